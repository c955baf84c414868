"""Plans read from files, and which workspace each is for."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.decoding import decode
from bot.basics.errors import InputError
from bot.offline.checkout import Checkout
from bot.offline.workspace_names import by_target, choices, in_directory, workspace_named
from bot.posts.reading import may_be_split, read_file
from bot.terraform.paths import is_within, join
from bot.terraform.plans.model import Plan
from bot.terraform.plans.refusals import MAX_BYTES, unpacked_text
from bot.workspaces.workspace import Target, Workspace


class Saved(Struct, frozen=True):
    """A file that has yet to be understood."""

    name: str
    data: bytes
    path: Path | None = None
    workspace: str | None = None


class PlanFile(Struct, frozen=True):
    """One plan. A comment or a Terragrunt log can hold several."""

    name: str
    plan: Plan
    target: Target = Target()
    """The workspace, as far as the file says."""
    path: Path | None = None
    workspace: str | None = None
    """The workspace's id, when the user gave it."""


def load(path: Path, workspace: str | None = None) -> Saved:
    try:
        with path.open("rb") as file:
            return Saved(str(path), file.read(MAX_BYTES + 1), path, workspace)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file=str(path)) from None


def load_argument(name: str, workspace: str | None = None) -> Saved:
    """`-` is standard input."""
    if name == "-":
        return Saved("<stdin>", sys.stdin.buffer.read(MAX_BYTES + 1), workspace=workspace)
    return load(Path(name), workspace)


def whole_posts(files: Iterable[Saved]) -> Iterator[Saved]:
    """Joins the parts of each comment that was split. They come last, so that only one large file is held at a time."""
    parts = []
    for saved in files:
        file = replace(saved, data=unpacked_text(saved.data, saved.name))
        if may_be_split(file.data):
            parts.append(file)
        else:
            yield file
    if parts:
        yield from _joined(parts)


def plans_in(files: Iterable[Saved]) -> tuple[PlanFile, ...]:
    return tuple(plan for file in whole_posts(files) for plan in _plans_of(file))


def _joined(files: list[Saved]) -> Iterator[Saved]:
    from bot.posts.parts import join_parts, split_parts

    parts = [(file, body) for file in files for body in split_parts(decode(file.data, file.name))]
    for indexes, text in join_parts([body for _, body in parts]):
        first, _ = parts[indexes[0]]
        yield replace(first, data=text.encode()) if len(parts) > len(files) or len(indexes) > 1 else first


def _plans_of(file: Saved) -> list[PlanFile]:
    plans = read_file(file.data, file.name).plans
    if not plans:
        reason = "holds the result of an apply, and no plan; give the output of `terraform plan`"
        raise InputError(reason, file=file.name)
    # A log can show one plan twice, as `plan` and then `show` print it.
    if file.workspace and len({posted.target for posted in plans}) > 1:
        raise InputError(f"holds {len(plans)} plans, so they cannot all be for {file.workspace}", file=file.name)
    return [PlanFile(file.name, posted.plan, posted.target, file.path, file.workspace) for posted in plans]


def workspace_for(file: PlanFile, checkout: Checkout, affected: Sequence[Workspace]) -> Workspace:
    """By the user's word, then the poster's, then the folder that holds the file, then the only one that fits."""
    if file.workspace is not None:
        named = workspace_named(file.workspace, checkout, affected)
        if named is None:
            raise InputError(
                f"is for {file.workspace}, but that is no folder with Terraform code{choices(affected)}",
                file=file.name,
            )
        return named
    if posted := by_target(file.target, checkout, affected):
        return posted
    directory = _likely_directory(file, checkout, affected)
    return in_directory(replace(file.target, directory=directory), affected)


def _likely_directory(file: PlanFile, checkout: Checkout, affected: Sequence[Workspace]) -> str:
    roots = list(dict.fromkeys(workspace.directory for workspace in affected))
    folder = checkout.directory_of(file.path) if file.path else None
    holder = checkout.after.owner(join(folder, "plan")) if folder else None
    if holder and holder != checkout.here and is_within(holder, checkout.here):
        return holder
    below = [root for root in roots if is_within(root, checkout.here)]
    if checkout.here in below or not below:
        return checkout.here
    if len(below) > 1:
        raise InputError(
            f"does not say which workspace it is for; write WORKSPACE={file.name}{choices(affected)}", file=file.name
        )
    return below[0]

"""Plans read from files, with what each says of its workspace."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.decoding import decode
from bot.basics.errors import InputError
from bot.posts.reading import may_be_split, read_file
from bot.terraform.plans.model import Plan
from bot.terraform.plans.refusals import MAX_BYTES
from bot.workspaces.model import Target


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
    for file in files:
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

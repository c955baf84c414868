"""Plans read from files, with what each says of its workspace."""

from pathlib import Path

from msgspec import Struct

from bot.basics.errors import InputError
from bot.posts.reading import read_file
from bot.terraform.plans.model import Plan
from bot.terraform.plans.refusals import MAX_BYTES
from bot.workspaces.model import Target


class PlanFile(Struct, frozen=True):
    """One plan. A comment or a Terragrunt log can hold several."""

    name: str
    plan: Plan
    target: Target = Target()
    """The workspace, as far as the file says."""
    path: Path | None = None
    workspace: str | None = None
    """The workspace's id, when the user gave it."""


def read_plan_file(path: Path, workspace: str | None = None) -> tuple[PlanFile, ...]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file=str(path)) from None
    return plans_in(data, str(path), path, workspace)


def plans_in(data: bytes, name: str, path: Path | None = None, workspace: str | None = None) -> tuple[PlanFile, ...]:
    post = read_file(data, name)
    if not post.plans:
        raise InputError("holds the result of an apply, and no plan; give the output of `terraform plan`", file=name)
    if workspace and len(post.plans) > 1:
        raise InputError(f"holds {len(post.plans)} plans, so they cannot all be for {workspace}", file=name)
    return tuple(PlanFile(name, posted.plan, posted.target, path, workspace) for posted in post.plans)

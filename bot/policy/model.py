"""The one schema of the operator's policy file and of `.stopbox.yml`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from bot.policy.globs import matches
from bot.terraform.paths import ancestors, normalise_directory

POLICY_FILE = ".stopbox.yml"

Mode = Literal["off", "observe", "comment", "enforce"]
BlockWith = Literal["status", "gate", "external-check"]


class _Section(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class WorkspaceSetting(_Section, frozen=True):
    dir: str
    """A directory, or a glob that changes the settings of the workspaces found in other ways."""
    name: str | None = None
    project: str | None = None
    aliases: tuple[str, ...] = ()
    plan: Literal["pull-request", "after-merge", "never"] | None = None
    """None leaves it as the workspace was found, which is mostly `pull-request`."""
    var_files: tuple[str, ...] = ()
    """From the workspace's directory, as `-var-file` takes them."""


class CleanupPolicy(_Section, frozen=True):
    mode: Literal["auto", "manual", "never"] = "auto"
    wait_hours: Annotated[float, Meta(ge=0, le=24 * 366)] = 0
    branches: tuple[str, ...] = ()
    """Globs of long-lived branches, beside the protected ones."""
    shared_modules: tuple[str, ...] = ()
    """Globs of directories that other repositories call. Their blocks stay."""
    reviewers: Literal["author", "code-owners", "none"] = "author"
    require_health: bool = False


class Policy(_Section, frozen=True):
    version: Literal[1] = 1
    mode: Mode = "enforce"
    posters: tuple[int | str, ...] = ()
    """Accounts, by id or login, whose plans count although they have no write access."""
    approvers: tuple[int | str, ...] = ()
    """Accounts and teams that may `waive` and `skip`. When empty, admins and maintainers may."""
    self_approval: bool = True
    require_commit: bool = False
    """Do not count a plan that only its time of posting ties to the commit."""
    ignore: tuple[str, ...] = ()
    """Globs of addresses whose changes are noise. Never hides a `stop`."""
    workspaces: tuple[WorkspaceSetting, ...] = ()
    no_recipe: Literal["auto", "quiet", "require-plan", "off"] = "auto"
    block_with: BlockWith = "status"
    """How the verdict blocks a merge on GitLab."""
    cleanup: CleanupPolicy = CleanupPolicy()
    stalled_after_days: Annotated[float, Meta(gt=0, le=3660)] = 7
    team: str | None = None
    protect: tuple[str, ...] = ()
    """Resource types, or globs of addresses, whose loss is a `stop` wherever a change reaches."""
    exclude: tuple[str, ...] = ()
    """Globs of paths that Stopbox does not read, such as templates."""
    promote: tuple[str, ...] = ()
    """Globs of workspaces, one for each environment, in the order in which they take an upgrade."""

    @property
    def names_every_loss(self) -> bool:
        """With no recipe: whether refactors are guarded, and losses of every kind count, anywhere in the plan."""
        return self.no_recipe in ("auto", "require-plan")

    def excludes(self, path: str) -> bool:
        """A glob that names a directory leaves out all that is in it."""
        globs = map(normalise_directory, self.exclude)
        return any(matches(glob, each) for glob in globs for each in (path, *ancestors(path)[:-1]))

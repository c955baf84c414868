"""The order in which a repository's workspaces take an upgrade."""

from bot.policy.globs import matches
from bot.policy.model import Policy
from bot.terraform.paths import normalise_directory


def listed_environment(policy: Policy, workspace_id: str, directory: str) -> int | None:
    """The position of the first glob in `promote` that fits."""
    globs = map(normalise_directory, policy.promote)
    return next((at for at, glob in enumerate(globs) if matches(glob, workspace_id) or matches(glob, directory)), None)


def environment_of(policy: Policy, workspace_id: str, directory: str) -> int:
    """A workspace that no glob fits waits for nothing, so it goes with the first."""
    return listed_environment(policy, workspace_id, directory) or 0

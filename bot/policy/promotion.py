"""The order in which a repository's workspaces take an upgrade."""

from bot.policy.globs import matches
from bot.policy.model import Policy
from bot.terraform.paths import normalise_directory


def environment_of(policy: Policy, workspace_id: str, directory: str) -> int:
    """The position of the first glob in `promote` that fits. A workspace that none fits waits for nothing."""
    globs = map(normalise_directory, policy.promote)
    return next((at for at, glob in enumerate(globs) if matches(glob, workspace_id) or matches(glob, directory)), 0)

"""The code without the paths that the policy's `exclude` names."""

from bot.policy.globs import matches
from bot.policy.model import Policy
from bot.terraform.configuration import Configuration
from bot.terraform.paths import ancestors, normalise_directory


def excluding(config: Configuration, policy: Policy) -> Configuration:
    """A glob that names a directory leaves out all that is in it."""
    if not policy.exclude:
        return config
    globs = [normalise_directory(glob) for glob in policy.exclude]

    def is_excluded(path: str) -> bool:
        return any(matches(glob, each) for glob in globs for each in (path, *ancestors(path)[:-1]))

    key = ("excluding", policy.exclude)
    if key not in config.memo:
        config.memo[key] = Configuration(config.tree, is_excluded=is_excluded, lenient=config.files.lenient)
    found: Configuration = config.memo[key]
    return found

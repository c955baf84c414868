"""The code without the paths that the policy's `exclude` names."""

from bot.policy.model import Policy
from bot.terraform.configuration import Configuration


def excluding(config: Configuration, policy: Policy) -> Configuration:
    if not policy.exclude:
        return config
    key = ("excluding", policy.exclude)
    if key not in config.memo:
        config.memo[key] = Configuration(config.tree, is_excluded=policy.excludes, lenient=config.files.lenient)
    found: Configuration = config.memo[key]
    return found

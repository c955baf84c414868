"""What the readers of `atlantis.yaml` and `digger.yml` share."""

from bot.basics.yaml_document import YamlDocument
from bot.policy.globs import is_glob, matches
from bot.terraform.configuration import Configuration


def read_settings(config: Configuration, *names: str) -> YamlDocument | None:
    """The first of these files that is at the top of the repository."""
    name = next((name for name in names if name in config.tree.files), None)
    return YamlDocument(config.files.read(name), name) if name else None


def expand_directory(config: Configuration, directory: str) -> list[str]:
    """In these files, `*` stays within one part of a path and `**` does not."""
    if not is_glob(directory):
        return [directory]
    found = [each for each in config.directories if matches(directory, each)]
    return found if "**" in directory else [each for each in found if each.count("/") == directory.count("/")]

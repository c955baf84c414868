"""Which files of code differ between two trees, and which directories may read them."""

from bot.terraform.configuration import Configuration
from bot.terraform.paths import VARIABLE_SUFFIXES, is_within, may_hold_a_version


def changed_files(before: Configuration, after: Configuration) -> frozenset[str]:
    data = filter(may_hold_a_version, {*before.tree.files, *after.tree.files})
    paths = {*before.files.paths, *after.files.paths, *data}
    return frozenset(path for path in paths if before.tree.files.get(path) != after.tree.files.get(path))


def directories_edited(before: Configuration, after: Configuration, paths: frozenset[str]) -> list[str]:
    """A variable file may be passed to the module that it lies in, or to any below. One outside them all, to any."""
    found = before.directories_reading(paths) | after.directories_reading(paths)
    loose = (
        (owner, path) for side in (before, after) for owner, own in side.loose_variable_files.items() for path in own
    )
    has_variables = any(path.endswith(VARIABLE_SUFFIXES) for path in paths)
    owners = {owner or "." for owner, path in loose if path in paths} if has_variables else ()
    return sorted(one for one in after.directories if one in found or any(is_within(one, owner) for owner in owners))

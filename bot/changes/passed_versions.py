"""OpenTofu lets a variable choose a source or a version, so a bump can be made in a variable file or in a caller."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from bot.basics.errors import InputError
from bot.changes.declarations import MOST_MODULES, Instance, Place
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall
from bot.terraform.module_reading import with_source_in
from bot.workspaces.instances import directories_reached

_Pair = tuple[ModuleCall, ModuleCall]


def as_passed(
    before: Configuration, after: Configuration, directories: Iterable[str], variable_files: Iterable[str]
) -> Iterator[_Pair]:
    """Each call with such a source, before and after, as each changed directory and variable file has it."""
    starts: list[tuple[str, str | None]] = [(directory, None) for directory in directories]
    for path in variable_files:
        owner = after.owner(path)
        starts += [(each, path) for each in ([owner] if owner else after.directories_with_computed_sources)]
    for directory, file in starts:
        # Code that the change leaves alone cannot fail it.
        with suppress(InputError):
            reached = (after.module(each) for each in directories_reached(after, directory))
            if any(call.has_computed_source for module in reached for call in module.calls):
                old, new = (Place(config, directory, variable_file=file) for config in (before, after))
                yield from filter(None, islice(_below(old, new), MOST_MODULES))


def _below(old: Place, new: Place) -> Iterator[_Pair | None]:
    """None for each module, so that those count towards the limit too."""
    yield None
    for call in new.config.module(new.directory).calls:
        earlier = old.config.module(old.directory).call(call.label)
        if earlier is None:
            continue
        if not call.is_unit and (call.has_computed_source or earlier.has_computed_source):
            yield with_source_in(earlier, old), with_source_in(call, new)
        if not call.is_unit and (was := Instance(old, earlier).inside) and (now := Instance(new, call).inside):
            yield from _below(was, now)

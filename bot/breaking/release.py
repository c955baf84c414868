"""All that a release breaks, in the module and its sub-modules, and the version that this calls for."""

import posixpath
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from bot.basics.errors import InputError
from bot.basics.wording import listed
from bot.breaking.defaults import default_breaks
from bot.breaking.forecasts import SampleForecast
from bot.breaking.inputs import input_breaks
from bot.breaking.model import Age, Break, Place, Versions
from bot.breaking.outputs import output_breaks
from bot.breaking.providers import provider_breaks
from bot.breaking.resources import dropped_moves, resource_breaks
from bot.breaking.samples import samples
from bot.drafting.comparison import traced_as
from bot.drafting.defaults import changed_defaults
from bot.drafting.successors import successors
from bot.editing.files import PendingFiles
from bot.editing.moved_blocks import file_for_blocks
from bot.terraform.address import Address
from bot.terraform.packages import Fetch, Package
from bot.terraform.paths import is_configuration_file, is_within, join
from bot.terraform.versions import Version
from bot.workspaces.roots import SAMPLE

Level = Literal["patch", "minor", "major"]
LEVELS: tuple[Level, ...] = ("patch", "minor", "major")


@dataclass
class ReleaseCheck:
    breaks: list[Break] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """What it leaves open, as sentences."""
    adds: bool = False
    """There is a new input, key, output, resource or sub-module, or another default."""

    def level(self, old: Version | None) -> Level:
        """In 0.x, each is one step lower."""
        steps = 2 if self.breaks else int(self.adds)
        return LEVELS[max(steps - (old is not None and old.major == 0), 0)]


def next_version(old: Version, level: Level) -> Version:
    if level == "major":
        return Version(old.major + 1)
    return (
        Version(old.major, old.minor + 1)
        if level == "minor"
        else Version(old.major, old.minor, old.patch + old.released)
    )


def check_release(old: Package, new: Package, fetch: Fetch) -> ReleaseCheck:
    """`fetch` is for the modules that these call."""
    (olds, examples), (news, _) = _folders("old", old), _folders("new", new)
    check = ReleaseCheck(adds=bool(set(news) - set(olds)))
    found: dict[Hashable, Break] = {}
    for folder in (one for one in news if one not in olds):
        traced_as("new", Versions(old, new, folder).new)  # Raises for code that cannot be read.
    olds = [one for one in olds if _is_readable(Versions(old, new, one), check.unchecked)]
    # A module comes before those that call it, so that a resource is told of once, in its own module.
    for folder in sorted(olds, key=lambda one: len(traced_as("old", Versions(old, new, one).old).flow.directories)):
        versions = Versions(old, new, folder)
        if folder not in news:
            found[folder] = _gone(versions)
        elif _has_changed(versions):
            for key, one in _breaks(versions, examples, fetch, check.unchecked):
                found.setdefault(key, one)
            check.adds = check.adds or _adds(versions)
    check.breaks = sorted(found.values(), key=lambda one: (one.module != ".", one.module))
    check.unchecked = list(dict.fromkeys(check.unchecked))
    return check


def with_moved_blocks(new: Package, breaks: list[Break]) -> dict[str, bytes]:
    """The files that change, from the top of the package."""
    pending = PendingFiles(new.code)
    for one in (one for one in breaks if one.moved_block):
        directory = join(new.directory, one.module)
        like = new.code.module(directory).files[0]
        pending.append(file_for_blocks(new.code, directory, is_unit=False), one.moved_block, like=like)
    return pending.files()


def _folders(side: Age, package: Package) -> tuple[list[str], list[str]]:
    """Those that callers may name, from the package's own; and the examples and tests, from its top."""
    modules, examples = [], []
    for directory in sorted(one for one in package.code.directories if is_within(one, package.directory)):
        folder = posixpath.relpath(f"/{directory}", f"/{package.directory}")
        parts = [] if folder == "." else folder.lower().split("/")
        if any(SAMPLE.fullmatch(part) or part == "test" for part in parts):
            examples.append(directory)
        elif not any(part.startswith(".") for part in parts):
            modules += [folder] * any(map(is_configuration_file, package.code.files.by_directory.get(directory, ())))
    if not modules:
        raise InputError(f"The {side} module has no Terraform code in `{package.directory}`, examples and tests aside.")
    return modules, examples


def _is_readable(versions: Versions, unchecked: list[str]) -> bool:
    """A folder that was broken already, such as a template, had no callers. The module at the top has to be read."""
    try:
        traced_as("old", versions.old)
    except InputError as error:
        if versions.folder == ".":
            raise
        unchecked.append(f"`{versions.folder}` is not compared. {error}.")
        return False
    return True


def _has_changed(versions: Versions) -> bool:
    def files(side: Age) -> dict[str, str]:
        code, directories = versions.package(side).code, traced_as(side, versions.package(side)).flow.directories
        own = (path for path in code.tree.files if not path.endswith(".md") and code.owner(path) in directories)
        return {versions.relative(side, path): code.tree.files[path] for path in own}

    return files("old") != files("new")


def _gone(versions: Versions) -> Break:
    likely = [versions.relative("new", one.directory) for one in successors(versions.old, versions.new_top)]
    hint = f"; {listed(likely[:1])} is most like it" if likely else ""
    what = "The module at the top" if versions.folder == "." else f"The sub-module `{versions.folder}`"
    at = Place("old", versions.old.code.module(versions.old.directory).files[0], 1)
    return versions.found("module-gone", versions.folder, f"{what} is gone, so its callers fail{hint}.", at)


def _breaks(
    versions: Versions, examples: list[str], fetch: Fetch, unchecked: list[str]
) -> Iterator[tuple[Hashable, Break]]:
    """Each with what it is about. Of several about one thing, the first says it best."""

    def about(one: Break) -> Hashable:
        return versions.folder, one.kind.startswith("output"), one.name

    def block_of(address: Address) -> Hashable:
        place = versions.resource("old", address)
        return place.file, place.line, address.name

    declared = [*input_breaks(versions), *default_breaks(versions), *output_breaks(versions), *dropped_moves(versions)]
    yield from ((about(one), one) for one in declared)
    yield from (((one.kind, one.message), one) for one in (*_raised_floors(versions), *provider_breaks(versions)))
    lost = list(resource_breaks(versions))
    for address, one in lost:
        successor = versions.comparison.resources.successors.get(str(address))
        # What a module does to its own calls, such as relabelling one, no sub-module tells of.
        is_own = not _is_in_the_same_calls(versions, address, successor)
        yield (about(one) if is_own and address.modules else block_of(address)), one
    refused = {one.name.partition(".")[0] for one in declared if one.kind.startswith("input")}
    told = {address for address, _ in lost}
    for sample in samples(versions, examples):
        forecast = SampleForecast(versions, sample, fetch)
        unchecked += forecast.unchecked
        yield from (
            (about(one), one) for one in forecast.breaks if one.kind != "input-refused" or one.name not in refused
        )
        for address, one in forecast.losses:
            calls = {Address(address.modules[: depth + 1]) for depth in range(len(address.modules))}
            if told.isdisjoint({address, *calls}):
                yield (about(one) if one.kind == "default-causes-loss" else block_of(address)), one


def _is_in_the_same_calls(versions: Versions, address: Address, successor: str | None) -> bool:
    old, new = versions.comparison.old.flow.resources[str(address)], versions.comparison.new.flow.resources
    if not (address.modules and address.type):
        return False
    if successor is None:
        return any(one.address.labels == address.labels for one in new.values())
    return (new[successor].address.labels, new[successor].repetition[:-1]) == (address.labels, old.repetition[:-1])


def _raised_floors(versions: Versions) -> Iterator[Break]:
    """A provider that the old module did not use holds no caller back."""
    old, new = versions.comparison.old, versions.comparison.new
    used = {"terraform", *old.floors, *(one.address.type.partition("_")[0] for one in old.flow.resources.values())}
    for module in map(versions.new.code.module, new.flow.directories):
        for one in module.requirements:
            floor, was = new.floors.get(one.name), old.floors.get(one.name)
            lowest = one.constraint.lowest if one.constraint else None
            sets_it = lowest and Version(lowest.major, lowest.minor, lowest.patch) == floor
            if floor and sets_it and one.name in used and floor > (was or Version(0)):
                what = "Terraform" if one.name == "terraform" else f"The provider `{one.name}`"
                message = f"{what} must now be {floor} or later, where {was or 'any version'} was enough."
                yield versions.found("floor-raised", one.name, message, Place("new", one.file, one.line))


def _adds(versions: Versions) -> bool:
    comparison = versions.comparison
    old, new = comparison.old, comparison.new
    managed = {name for name, one in new.flow.resources.items() if one.address.mode == "managed"}
    return bool(
        {one.path for one in new.inputs.walk()} - {one.path for one in old.inputs.walk()}
        or new.outputs.keys() - old.outputs.keys()
        or managed - set(comparison.resources.successors.values())
        or any(change for scope in comparison.inputs.walk() for change in changed_defaults(scope))
    )

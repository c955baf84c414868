"""The folders of a package that may have taken over from a sub-module that is gone."""

from msgspec.structs import replace

from bot.drafting.likeness import text_likeness
from bot.terraform.configuration import Configuration
from bot.terraform.packages import Package

_MOST_TRIED = 3


def submodules_of(code: Configuration) -> list[str]:
    """Those that callers may use directly, which by convention lie in `modules/`."""
    return sorted(one for one in code.directories if one.rpartition("/")[0] == "modules")


def successors(old: Package, new: Package) -> list[Package]:
    """Those that have the types of its resources, the most alike first."""
    wanted = _types(old)
    folders = (*{"."}.intersection(new.code.directories), *submodules_of(new.code))
    candidates = [replace(new, directory=folder) for folder in folders]

    def likeness(package: Package) -> float:
        own = _types(package)
        shared = len(own & wanted) / len(own | wanted) if own & wanted else 0
        return shared and shared + text_likeness(package.directory, old.directory)

    return sorted(filter(likeness, candidates), key=likeness, reverse=True)[:_MOST_TRIED]


def _types(package: Package) -> set[str]:
    return {resource.type for resource in package.code.resources(package.directory).by_address.values()}

"""Finds the campaign's module behind another remote module."""

from collections.abc import Hashable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.forecast.sides import package_of, reason_of
from bot.terraform.module import ModuleCall
from bot.terraform.packages import Unread
from bot.workflows.campaign.aims import Aim
from bot.workspaces.instances import directories_reached

_DEEPEST = 5


class Inside(Struct, frozen=True):
    """What a remote module holds."""

    wrapper: str = ""
    """The module that calls the campaign's: itself, or one below it."""
    pinned: str = ""
    is_current: bool = False
    unread: str = ""
    """Which module could not be looked into, and why."""


class Wrappers:
    """For one run. A module that many repositories call is looked into once."""

    def __init__(self) -> None:
        self._known: dict[Hashable, list[Inside]] = {}

    def inside(self, aim: Aim, call: ModuleCall) -> list[Inside]:
        if not aim.reads_modules:
            return [Inside(unread="Remote modules, where `no_recipe` or STOPBOX_MODULE_HOSTS lets none be read")]
        key = _key(call)
        if key not in self._known:
            self._known[key] = list(dict.fromkeys(_below(aim, call, {key}, _DEEPEST)))
        return self._known[key]


def _below(aim: Aim, call: ModuleCall, seen: set[Hashable], depth: int) -> Iterator[Inside]:
    name = f"`{call.source.safe}`{f' {call.version}' if call.version else ''}"
    package = package_of(call, "base", aim.fetch) if depth else Unread("it lies too many modules deep")
    if isinstance(package, Unread):
        yield Inside(unread=f"{name}: {package.reason}")
        return
    try:
        directories = sorted(directories_reached(package.code, package.directory))
        calls = [one for directory in directories for one in package.code.module(directory).calls]
    except InputError as error:
        yield Inside(unread=f"{name}: {reason_of(error)}")
        return
    for directory in directories:  # One repository can hold both the wrapper and the module.
        beside = replace(call, source=replace(call.source, subdirectory=directory))
        if aim.names(beside.source):
            yield Inside(name, call.pinned or call.source.ref or "", aim.is_current(beside))
    for one in (one for one in calls if one.source.kind != "local"):
        if aim.names(one.source):
            yield Inside(name, one.pinned or one.source.ref or "", aim.is_current(one))
        elif _key(one) not in seen:
            seen.add(_key(one))
            yield from _below(aim, one, seen, depth - 1)


def _key(call: ModuleCall) -> Hashable:
    return call.source.identity, call.source.ref, call.pinned

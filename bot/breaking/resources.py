"""The resources that are gone or have another address, and the `moved` blocks that are right for every caller."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from bot.breaking.model import Break, Place, Versions
from bot.drafting.dependencies import RESOURCE, Dependencies, Dependency, KeyPath
from bot.drafting.flow import Repetition, TracedResource
from bot.drafting.resources import carried, entrance_to
from bot.editing.moved_blocks import kept_moved_block
from bot.forecast.differences import NAMES
from bot.forecast.moves import StateBlocks
from bot.terraform.address import Address, ModuleStep
from bot.terraform.providers.resource_types import resource_type


def resource_breaks(versions: Versions) -> Iterator[tuple[Address, Break]]:
    """Each with the old address that it is about."""
    comparison = versions.comparison
    for name in comparison.resources.gone:
        old = comparison.old.flow.resources[name]
        if old.may_exist and not _is_provided_for(versions, old.address):
            fate = "it is" if old.address.type else "its resources are"
            message = f"`{name}` is gone, so {fate} destroyed."
            yield old.address, versions.found("resource-gone", name, message, versions.resource("old", old.address))
    for old, new in comparison.resources.unmoved:
        if old.may_exist and not _is_provided_for(versions, old.address):
            yield old.address, _unmoved(versions, old, new)


def dropped_moves(versions: Versions) -> Iterator[Break]:
    """Callers skip releases, so they need a block for as long as its target is there."""
    old, new = (one.code.module(one.directory) for one in (versions.old, versions.new))
    kept = {one.source for one in new.moved}
    for block in old.moved:
        # A block for a whole resource or call serves each of its keys, but one for a key serves no other.
        if not any(block.source == one or block.source.startswith(f"{one}[") for one in kept):
            message = (
                f"The `moved` block from `{block.source}` is gone, so a caller that has not applied it loses that."
            )
            yield versions.found("moved-block-gone", block.source, message, Place("old", block.file, block.line))


def _is_provided_for(versions: Versions, address: Address) -> bool:
    """Whether a `removed` block forgets it, or a `moved` block takes it into a module of another package."""
    code, directory, flow = versions.new.code, versions.new.directory, versions.comparison.new.flow
    target = carried(address, flow)
    calls = (str(Address(target.modules[: depth + 1])) for depth in range(len(target.modules)))
    if target != address and any(call in flow.resources for call in calls):
        return True
    for depth in range(len(address.modules) + 1):
        if StateBlocks(code.module(directory), code.resources(directory), address.modules[:depth]).forgets(address):
            return True
        call = code.module(directory).call(address.labels[depth]) if address.labels[depth:] else None
        if call is None or call.local_directory is None:
            break
        directory = call.local_directory
    return False


def _unmoved(versions: Versions, old: TracedResource, new: TracedResource) -> Break:
    name, at = str(old.address), versions.resource("new", new.address)
    if name in versions.comparison.resources.guessed or not _is_the_same_thing(versions, old, new):
        message = f"`{name}` is gone, so it is destroyed; if it has become `{new.address}`, it needs a `moved` block."
        return versions.found("resource-gone", name, message, versions.resource("old", old.address))
    fate = "has other keys" if old.address == new.address else f"is now `{new.address}`"
    message = f"`{name}` {fate}, and with no `moved` block it is destroyed"
    if ends := _whole_call(versions, old, new) or _whole_resource(versions, old, new):
        return versions.found("moved-block-missing", name, f"{message}.", at, kept_moved_block(*ends))
    return versions.found("moved-block-missing", name, f"{message}; the keys may differ from caller to caller.", at)


def _is_the_same_thing(versions: Versions, old: TracedResource, new: TracedResource) -> bool:
    """Whether all that names it, or would replace it, is made as it was; with none of those, all that it had."""
    table, successors = resource_type(old.address.type), versions.comparison.resources.successors
    telling = {*NAMES, *(table.forces if table else ())}
    arguments = [one for one in old.digests.keys() | new.digests.keys() if ".".join(one) in telling]
    for argument in arguments or old.digests:
        if old.digests.get(argument) != new.digests.get(argument):
            was, now = (one.arguments.get(argument, frozenset()) for one in (old, new))
            follows_a_move = any(
                successors.get(one.source[1]) != one.source[1] for one in was if one.source[0] == RESOURCE
            )
            is_rekeyed = old.keys[-1] != new.keys[-1] and "for_each" in (old.repetition[-1], new.repetition[-1])
            is_made_alike = follows_a_move and _sources(was, successors) == _sources(now, {})
            if not (is_rekeyed or is_made_alike or _is_a_renamed_input(versions, was, now)):
                return False
    return True


def _is_a_renamed_input(versions: Versions, was: Dependencies, now: Dependencies) -> bool:
    """Whether each is one input as it is, and the one has surely become the other."""
    sure = ((one.old.path, one.new.path) for one in versions.comparison.mappings if one.new and not one.doubt)
    return any(was == {Dependency(old)} and now == {Dependency(new)} for old, new in sure)


def _sources(value: Dependencies, successors: Mapping[str, str]) -> set[KeyPath]:
    return {tuple(successors.get(step, step) for step in one.source) for one in value if not one.decides}


def _whole_call(versions: Versions, old: TracedResource, new: TracedResource) -> tuple[Address, Address] | None:
    """For a call with a new label or a new switch, all of whose resources have gone the same way."""
    if not (old.address.modules and new.address.modules):
        return None
    was, now = old.address.modules[0], new.address.modules[0]
    before, after = (one.code.module(one.directory) for one in (versions.old, versions.new))
    if was != now and (after.call(was.label) or before.call(now.label)):
        return None
    comparison = versions.comparison
    for name, one in comparison.old.flow.resources.items():
        expected = str(replace(one.address, modules=(now, *one.address.modules[1:])))
        successor = (
            comparison.resources.successors.get(name)
            if one.address.mode == "managed" and one.address.modules[:1] == (was,)
            else None
        )
        if successor and not (
            successor == expected and _is_the_same_thing(versions, one, comparison.new.flow.resources[successor])
        ):
            return None
    keys = _keys(old.repetition[0], new.repetition[0], is_same=old.keys[0] == new.keys[0])
    if keys is None or any(one.target.partition("[")[0] == str(now) for one in after.moved):
        return None
    source, target = Address((ModuleStep(was.label, keys[0]),)), Address((ModuleStep(now.label, keys[1]),))
    return (source, target) if source != target else None


def _whole_resource(versions: Versions, old: TracedResource, new: TracedResource) -> tuple[Address, Address] | None:
    """A block has no wildcard for the keys of the calls on the way, so each of those must have one instance at most."""
    keys = _keys(old.repetition[-1], new.repetition[-1], is_same=old.keys[-1] == new.keys[-1])
    if not keys or not old.address.type or {*old.repetition[:-1], *new.repetition[:-1]} - {"single", "optional"}:
        return None
    source, target = _spelt(old, keys[0]), _spelt(new, keys[1])
    if entrance := entrance_to(new.address, versions.comparison.new.flow):
        # Terraform refuses a second block with the same `to`, so this one joins on to the first.
        return (source, entrance) if keys == (None, None) and entrance.key is None else None
    return (source, target) if source != target else None


def _keys(old: Repetition, new: Repetition, *, is_same: bool) -> tuple[int | None, int | None] | None:
    """Those of a block's two ends. With none at either, it moves every instance."""
    if "for_each" in (old, new):
        return (None, None) if old == new and is_same else None
    if "count" in (old, new) and not is_same:
        return None
    return (None, None) if (old == "single") == (new == "single") else (None, 0) if old == "single" else (0, None)


def _spelt(resource: TracedResource, key: int | None) -> Address:
    levels = zip(resource.address.labels, resource.repetition, strict=False)
    modules = tuple(ModuleStep(label, 0 if each == "optional" else None) for label, each in levels)
    return replace(resource.address, modules=modules, key=key)

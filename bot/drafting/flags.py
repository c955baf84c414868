"""New flags that decide whether an input still reaches the argument that it did, as `use_name_prefix` does."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bot.drafting.dependencies import EACH, RESOURCE, KeyPath
from bot.drafting.fields import Field
from bot.drafting.flow import INSTANCES, Flow, Supposing
from bot.drafting.inputs import EditScope, InputMapping
from bot.drafting.scoring import is_reshaped

_Argument = tuple[str, KeyPath]
"""With its resource's new address."""
_Fed = dict[_Argument, bool]
"""The arguments that one input reaches, and whether it reaches them unchanged."""
_Feeds = Mapping[_Argument, Mapping[str, bool]]
"""The inputs whose values reach each argument, and whether they reach it unchanged."""


@dataclass(frozen=True)
class NeededFlag:
    """Only with the opposite of its default does `mapping.new` feed the argument that `mapping.old` fed."""

    flag: Field
    mapping: InputMapping
    argument: _Argument


def settle_flags(call: EditScope, old: Flow, supposing: Supposing, successors: Mapping[str, str]) -> list[NeededFlag]:
    """Also corrects `call`'s mappings, where a flag shows that one new input does the work of two old ones."""
    fed: dict[str, _Fed] = defaultdict(dict)
    for (resource, argument), inputs in _feeds(old).items():
        for name, is_unchanged in inputs.items() if resource in successors else ():
            fed[name][successors[resource], argument] = is_unchanged
    needed = []
    for flag in _new_flags(call, {argument for own in fed.values() for argument in own}):
        flows = [supposing({str(flag): value}) for value in (flag.default, not flag.default)]
        default, opposite = map(_feeds, flows)
        call.mappings = [_corrected(call, one, fed[str(one.old)], flag, default, opposite) for one in call.mappings]
        for mapping in call.mappings:
            was = fed[str(mapping.old)]
            optional = {successors.get(one) for one in _left_to_others(call, mapping)}
            off = {one for one in optional if one and not flows[0].resources[one].may_exist}
            gained = [one for one in _only_in(opposite, default, was, mapping) if one[0] not in off]
            if _weight(gained, was) > _weight(_only_in(default, opposite, was, mapping), was):
                needed.append(NeededFlag(flag, mapping, max(gained, key=was.__getitem__)))
    return needed


def _left_to_others(call: EditScope, mapping: InputMapping) -> set[str]:
    """The old resources that another input switched on, one that has no sure successor. A call may not have them."""
    others = (one.old for one in call.mappings if one is not mapping and (one.doubt or not one.new))
    return {use.resource for other in others for use in other.uses if use.argument == INSTANCES}


def _new_flags(call: EditScope, arguments: set[_Argument]) -> Iterator[Field]:
    """Those that have a say in one of the arguments, or in whether its resource is there."""
    kept = {mapping.new for mapping in call.mappings if not mapping.doubt}
    watched = arguments | {(resource, INSTANCES) for resource, _ in arguments}
    for field in call.new.keys:
        is_new = field not in kept and isinstance(field.default, bool)
        if is_new and any((use.resource, use.argument) in watched for use in field.uses):
            yield field


def _corrected(
    call: EditScope, mapping: InputMapping, was: _Fed, flag: Field, default: _Feeds, opposite: _Feeds
) -> InputMapping:
    """To the one input that feeds the old one's argument with one value of the flag, where otherwise none does."""
    if not mapping.moves or (mapping.new and not mapping.doubt):
        return mapping
    chosen = [one for one in was if was[one] and any((use.resource, use.argument) == one for use in flag.uses)]
    for value, feeds, other in ((flag.default, default, opposite), (not flag.default, opposite, default)):
        for inputs in (feeds.get(one, {}) for one in chosen if not other.get(one)):
            new = call.new.children.get(next(iter(inputs))) if len(inputs) == 1 else None
            if new and not is_reshaped(mapping.old, new):
                doubt = f"that needs `{flag} = {str(value).lower()}`, and the new module changes the value on its way"
                return InputMapping(mapping.old, new, "" if inputs[str(new)] else doubt)
    return mapping


def _only_in(feeds: _Feeds, other: _Feeds, was: _Fed, mapping: InputMapping) -> list[_Argument]:
    name = mapping.new.path[0] if mapping.new else None
    return [one for one in was if name in feeds.get(one, ()) and name not in other.get(one, ())]


def _weight(arguments: list[_Argument], was: _Fed) -> tuple[int, int]:
    """An argument that was the very value counts for more than any that was only made of it."""
    return sum(was[one] for one in arguments), len(arguments)


def _feeds(flow: Flow) -> _Feeds:
    found: dict[_Argument, dict[str, bool]] = defaultdict(dict)
    for address, resource in flow.resources.items():
        for argument, value in resource.arguments.items() if resource.may_exist else ():
            for one in sorted(each for each in value if not each.decides and each.source[0] not in (RESOURCE, EACH)):
                inputs, name = found[address, argument], one.source[0]
                inputs[name] = inputs.get(name, False) or (one.role == "whole" and len(one.source) == 1)
    return found

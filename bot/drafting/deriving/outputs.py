"""What becomes of an output that is gone or has another shape: the new place with the same value for this caller."""

from collections.abc import Iterator
from contextlib import suppress

from bot.drafting.comparison import TracedModule
from bot.drafting.deriving.trial import Trial
from bot.drafting.likeness import text_likeness
from bot.drafting.outputs import OutputMapping, match_outputs
from bot.drafting.resources import ResourceMatch
from bot.forecast.inputs import is_blank
from bot.recipes.recipe import OutputChange
from bot.terraform.address import format_key
from bot.terraform.evaluator.operators import attribute
from bot.terraform.evaluator.values import EvaluationError, NotEvaluatedError, Value

_Places = dict[str, list[Value]]
"""A reference, with its value in each instance of the call."""


def output_changes(
    old: TracedModule, new: TracedModule, resources: ResourceMatch, best: Trial
) -> Iterator[OutputChange]:
    placed = best.attempt.placements.values()
    renamed = {one.old.path: one.target.path for one in placed if one.old and one.target}
    was, now = _outputs(best, 0, old), _outputs(best, 1, new)
    for mapping in match_outputs(old.outputs, new.outputs, resources.successors, renamed):
        yield from _by_value(mapping, was[mapping.old], now) or [_by_the_code(mapping)]
    for name in (name for name in was if name in now and _digests(was[name]) != _digests(now[name])):
        if not _has_another_shape(was[name], now[name]):
            fresh = {other: now[other] for other in now if other not in was}
            yield from (OutputChange(name, one) for one in [_place_of(was[name], OutputMapping(name), fresh)] if one)
            continue
        changes = _by_value(OutputMapping(name, name), was[name], {name: now[name]})
        yield from changes or [
            OutputChange(name, why=f"The new one of that name is {_shape(now[name][0]) or 'not the same'}.")
        ]


def _outputs(trial: Trial, side: int, traced: TracedModule) -> _Places:
    modules = [module for calls in trial.calls if (module := calls[side].inside)]
    return {name: [module.output(name) for module in modules] for name in traced.outputs}


def _has_another_shape(was: list[Value], now: list[Value]) -> bool:
    """An attribute that only an apply knows is taken for a single value."""
    shapes = [{_shape(one) for one in side if not is_blank(one)} for side in (was, now)]
    return all(len(one) == 1 and None not in one for one in shapes) and shapes[0] != shapes[1]


def _shape(value: Value) -> str | None:
    if isinstance(value.data, tuple | dict):
        return "a list" if isinstance(value.data, tuple) else "a map"
    is_an_attribute = value.term and value.term.is_set and value.term.text and not value.term.attributes
    return "a single value" if is_an_attribute or not value.term else None


def _by_value(mapping: OutputMapping, was: list[Value], now: _Places) -> list[OutputChange]:
    """The whole output, or else each of its elements."""
    if whole := _place_of(was, mapping, now):
        return [OutputChange(mapping.old, whole)]
    elements = {old: _place_of(values, mapping, now) for old, values in _elements(mapping.old, was).items()}
    return [OutputChange(old, new) for old, new in elements.items() if new]


def _by_the_code(mapping: OutputMapping) -> OutputChange:
    if mapping.doubt or not mapping.new:
        return OutputChange(mapping.old, why=f"It may be `{mapping.new}` now." if mapping.new else "")
    return OutputChange(mapping.old, mapping.new)


def _place_of(was: list[Value], mapping: OutputMapping, now: _Places) -> str | None:
    """An output is looked into only where the code or a name points, since a short value can be anywhere by chance."""
    if all(is_blank(one) or isinstance(one.data, bool) for one in was):
        return None
    name, *inside = (mapping.new or "").split(".")
    holders = {name: now[name], **_elements(name, now[name])} if name in now else {}
    key = mapping.old.rpartition("_")[2]
    objects = {name: values for name, values in now.items() if all(isinstance(one.data, dict) for one in values)}
    named = _attributes(objects, key) | _attributes(objects, mapping.old)
    places = named | now | holders | (_attributes(holders, inside[-1]) if inside else {})
    same = [place for place, values in places.items() if _digests(values) == _digests(was)]
    return max(
        same, key=lambda place: (place == mapping.new, text_likeness(place, mapping.old), -len(place)), default=None
    )


def _digests(values: list[Value]) -> list[bytes]:
    return [one.digest for one in values]


def _elements(reference: str, values: list[Value]) -> _Places:
    """Those that every instance of the call has."""
    keyed: list[dict[str | int, Value]] = [
        dict(one.data.items() if isinstance(one.data, dict) else enumerate(one.children)) for one in values
    ]
    keys = (key for key in keyed[0] if all(key in own for own in keyed)) if keyed else ()
    return {reference + format_key(key): [own[key] for own in keyed] for key in keys}


def _attributes(holders: _Places, name: str) -> _Places:
    found = {}
    for reference, values in holders.items():
        with suppress(EvaluationError, NotEvaluatedError):
            found[f"{reference}.{name}"] = [attribute(one, name) for one in values]
    return found

"""Values to try for what the call leaves out, so that something which is left in the plan goes."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from bot.drafting.defaults import can_be_pinned
from bot.drafting.dependencies import DECIDING, EACH
from bot.drafting.deriving.given import FORMS, Given, Leaf
from bot.drafting.deriving.leftovers import WRITE_ONLY, Leftover
from bot.drafting.deriving.placements import Attempt, Pin, Scope
from bot.drafting.deriving.proposals import Proposer
from bot.drafting.deriving.refusals import overlaps
from bot.drafting.deriving.trial import Trial
from bot.drafting.fields import SCALARS, Field
from bot.drafting.flow import INSTANCES
from bot.terraform.evaluator.conversion import convert
from bot.terraform.evaluator.plain import UNKNOWN, Plain, equal, is_known, plain
from bot.terraform.evaluator.values import NUMBER, SENSITIVE, EvaluationError, Value


def pins_for(
    trial: Trial, proposer: Proposer, literals: set[Leaf], words_for: Callable[[Field], list[str]]
) -> Iterator[tuple[Pin, list[Leftover]]]:
    """Each with what it may bear on.

    An input whose default is as it was is pinned only against a loss, a lost value or a new resource.
    """
    attempt = trial.attempt
    placed = {one.target for one in attempt.placements.values()}
    wanted = [one for one in trial.leftovers if not one.is_meant and (one.loss or one.size or _loses(one, trial))]
    for scope in attempt.scopes:
        for target in (one for one in scope.new.nested_keys() if one not in placed):
            old = proposer.predecessor(scope, target)
            felt = [one for one in wanted if _bears_on(target, one) or (old and _has_the_default_of(old, one.was))]
            is_needed = overlaps(target.path, trial.refused) and target.required
            if old and _has_same_default(old, target):
                felt = [one for one in felt if one.loss or _loses(one, trial) or _switches_on(target, one)]
            tried: list[Pin] = []
            pins = [*_pins(scope, target, old, felt, trial, literals)] if felt or is_needed else []
            if felt and not old:
                pins += [Pin(scope, target, word) for word in words_for(target) if word != target.default]
            for pin in pins:
                if not any(_is_same(pin, other) for other in tried):
                    tried.append(pin)
                    yield pin, felt


def with_required_keys(attempt: Attempt, proposer: Proposer) -> Attempt:
    """An object that the attempt begins must have them, and so must a write-only value its version."""
    for scope in attempt.scopes:
        placed = [one for one in attempt.placements.values() if one.scope is scope and one.target]
        pinned = [pin.target for pin in attempt.pins if pin.scope is scope]
        moved = [one.target for one in placed if one.target and one.target is not one.namesake]
        taken = {one.path for one in (*(one.target for one in placed), *pinned) if one}
        begun = {one.path[:end] for one in (*moved, *pinned) for end in range(1, len(one.path))}
        for holder in (one for one in scope.new.nested_keys() if one.path in begun):
            for key in (key for key in holder.keys if key.required and key.path not in taken | begun):
                if (value := _least_value(key, holder, proposer.predecessor(scope, key))) is not None:
                    attempt = attempt.with_pin(Pin(scope, key, value, is_a_default=True))
        for key in (key for key in scope.new.nested_keys() if key.path not in taken):
            if any(_is_the_version_of(key, one) for one in moved):
                attempt = attempt.with_pin(Pin(scope, key, 1, is_a_default=True))
    return attempt


def _least_value(key: Field, holder: Field, old: Field | None) -> Plain:
    from_the_holder = holder.default.get(key.path[-1]) if isinstance(holder.default, dict) else None
    empty: Plain = {} if key.keys and not any(one.required for one in key.keys) else None
    if isinstance(from_the_holder, dict):
        from_the_holder = {name: value for name, value in from_the_holder.items() if value is not None}
    values = (from_the_holder, old.default if old else None, empty)
    return next((value for value in values if value is not None and is_known(value)), None)


def _is_the_version_of(key: Field, value: Field) -> bool:
    """Terraform sends a write-only argument only when the number beside it changes."""
    fed, own = (
        {(use.resource, use.argument[-1]) for use in one.uses if use.role not in DECIDING} for one in (value, key)
    )
    versions = {(resource, f"{name}_version") for resource, name in fed if name.endswith(WRITE_ONLY)}
    return key.default is None and not own.isdisjoint(versions)


def _loses(leftover: Leftover, trial: Trial) -> bool:
    return any(leaf in trial.lost for leaf in leftover.made_of)


def _switches_on(target: Field, leftover: Leftover) -> bool:
    return target.shape == "bool" and leftover.action == "create"


def _has_same_default(old: Field, new: Field) -> bool:
    """The default of an object's key is also in that of the object."""
    return len(new.path) == 1 and is_known(old.default) and equal(old.default, new.default)


def _has_the_default_of(field: Field, value: Value) -> bool:
    """A flag inside an object has the default that the object gives it."""
    path = field.path[:1] if field.shape == "bool" else field.path
    return any(one.is_default and one.path == path for one in value.summary.origins | value.summary.choices)


def _bears_on(target: Field, leftover: Leftover) -> bool:
    if _has_the_default_of(target, leftover.now):
        return True
    kind, argument = f"managed.{leftover.instance.resource.type}", leftover.argument or INSTANCES
    uses = (use.argument for part in (target, target.element) if part for use in part.uses if use.kind == kind)
    return any(use[: len(argument)] == argument[: len(use)] for use in uses)


def _pins(
    scope: Scope,
    target: Field,
    old: Field | None,
    felt: list[Leftover],
    trial: Trial,
    literals: set[Leaf],
) -> Iterator[Pin]:
    values: list[Plain] = [old.default] if old and old.default is not None else []
    if target.default is None and values in ([[]], [{}]):
        values = []  # A module that trades the one for the other means the same by it.
    if target.shape == "bool":
        values += [not target.default] if isinstance(target.default, bool) else [False, True]
    yield from (Pin(scope, target, value, is_a_default=True) for value in values if _can_be_written(value, target))
    values = []
    for one in (
        one for one in felt if one.argument and not target.sensitive and SENSITIVE not in one.was.summary.origins
    ):
        own = (key for key, given in scope.given.keys.items() if any(v.digest == one.was.digest for v in given.values))
        if any(leaf in trial.lost and leaf in trial.attempt.call.given.leaves for leaf in one.made_of):
            # It needs a place of its own, unless it has one and is wanted in another too.
            own = (key for key in own if any(trial.spots.get(leaf) for leaf in scope.given.keys[key].leaves))
            yield from (
                Pin(scope, target, copy_of=key)
                for key in own
                if one.made_of and _can_take(target, scope.given.keys[key])
            )
        elif literals.issuperset(one.made_of) and _fits(plain(one.was), target):
            values.append(_as_declared(one.was, target))
        elif literals.issuperset(one.made_of) and one.loss and target.element and _fits(plain(one.was), target.element):
            values += [[plain(one.was)]] if target.shape == "list" else []  # Some modules take a list of none or one.
        if scope.given.path[-1:] == (EACH,) and isinstance(one.was.data, str) and not one.made_of:
            yield Pin(scope, target, is_old_key=True)
    is_a_collection = target.shape not in (*SCALARS, "any") or isinstance(target.default, dict)
    if felt and is_a_collection and (target.default is not None or target.required or target.keys):
        values.append([] if target.shape == "list" else {})
    values += _elements_for(felt) if target.shape == "map" and target.default in (None, {}, UNKNOWN) else []
    is_new = any(one.was.data is None for one in felt)
    values += [None] * (is_new and target.keeps_null and not target.required)
    yield from (Pin(scope, target, value) for value in values if _can_be_written(value, target))


def _can_take(target: Field, given: Given) -> bool:
    """What the code does not show is taken for a single value."""
    return target.shape == "any" or FORMS[target.shape] == given.form.replace("unknown", "single")


def _elements_for(felt: list[Leftover]) -> list[Plain]:
    """What a number or a flag used to make may need an element each now, whose key is often part of its name."""
    keys = [one.instance.address.key for one in felt if one.action == "delete"]
    positions = sorted({key or 0 for key in keys if not isinstance(key, str)})
    return [{str(at + start): {} for at in positions} for start in (1, 0) if positions]


def _as_declared(value: Value, target: Field) -> Plain:
    """A map of strings has made a string of a number."""
    with suppress(EvaluationError):
        return plain(convert(value, NUMBER) if target.shape == "number" else value)
    return plain(value)


def _fits(value: Plain, target: Field) -> bool:
    if isinstance(value, list | dict):
        return target.shape in (("list", "any") if isinstance(value, list) else ("map", "object", "any"))
    return (
        value is not None and target.shape in (*SCALARS, "any") and (target.shape != "bool" or isinstance(value, bool))
    )


def _can_be_written(value: Plain, target: Field) -> bool:
    return can_be_pinned(value) and (target.default is UNKNOWN or not equal(value, target.default))


def _is_same(one: Pin, other: Pin) -> bool:
    return one == other and equal(one.value, other.value)

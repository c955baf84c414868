"""An attempt in the words of a recipe, by which the call's text is then edited."""

import json
from collections.abc import Iterator
from dataclasses import replace

from bot.drafting.dependencies import EACH
from bot.drafting.deriving.given import Given
from bot.drafting.deriving.placements import Attempt, Pin, Placement, Scope
from bot.recipes.conditions import Condition
from bot.recipes.recipe import Edit
from bot.recipes.syntax import APPEND
from bot.terraform.evaluator.plain import plain


def edits_of(attempt: Attempt, scope: Scope) -> tuple[Edit, ...]:
    edits: list[Edit] = []
    begun = set()
    for one in (one for one in attempt.placements.values() if one.scope is scope):
        if one.element == APPEND and one.reshape != "each":  # Its list has one item, which the first key begins.
            one = replace(one, element="0") if one.steps[:-1] in begun else one
            begun.add(one.steps[:-1])
        edits += _edits(one)
        if one.inner and one.inner is not scope and (inner := edits_of(attempt, one.inner)):
            edits.append(Edit(scope=_path(one.inner.given, scope), edits=inner))
            if by := tuple(each.given.path[-1] for each in _splitting(attempt, one.inner)):
                edits.append(Edit(split=_path(one.inner.given, scope), by=by))
    return (*edits, *(_pin(pin) for pin in attempt.pins if pin.scope is scope))


def _splitting(attempt: Attempt, scope: Scope) -> list[Placement]:
    return [one for one in attempt.placements.values() if one.scope is scope and one.reshape == "split"]


def _path(given: Given, scope: Scope) -> str:
    return ".".join(given.path[len(scope.given.path) :])


def _edits(one: Placement) -> Iterator[Edit]:
    path = _path(one.given, one.scope)
    if one.target is None:
        yield Edit(drop=(path,))
        return
    if one.reshape == "each":
        yield Edit(rename={f"{path}.{EACH}": ".".join(one.steps)})
    elif one.reshape == "enclose":
        yield Edit(rename={path: ".".join((*one.steps, one.detail))})
    elif one.others:
        yield from _sorting(one, path)
    elif one.target is not one.namesake:
        yield Edit(rename={path: ".".join(one.steps)})
    yield from _reshaping(one, path)


def _reshaping(one: Placement, path: str) -> Iterator[Edit]:
    match one.reshape:
        case "wrap":
            yield Edit(wrap=(path,))
        case "unwrap" | "split":
            yield Edit(unwrap=(path,))
        case "to_map":
            yield Edit(to_map=(path,), keys=(one.detail,))
        case "to_list":
            yield Edit(to_list=(path,))
        case "invert":
            yield Edit(invert=(path,))
        case "replace":
            yield Edit(replace=(path,), old_value=plain(one.given.values[0]), new_value=json.loads(one.detail))
        case "trim":
            yield Edit(trim={path: one.detail})
        case "append":
            yield Edit(append={path: one.detail})


def _sorting(one: Placement, path: str) -> Iterator[Edit]:
    """Of two renames of one element, the first counts."""
    assert one.target is not None
    for word, target in (*one.others, (None, one.target)):
        when = Condition(old=f"{path}.{EACH}.{one.detail}", equals=word) if word else None
        yield Edit(rename={f"{path}.{EACH}": ".".join((*one.scope.steps_to(target), EACH))}, when=when)


def _pin(pin: Pin) -> Edit:
    path = ".".join(pin.scope.steps_to(pin.target))
    if pin.copy_of:
        return Edit(copy={pin.copy_of: path})
    return Edit(set={path: "{index}" if pin.is_old_key else pin.value})

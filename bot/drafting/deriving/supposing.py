"""The inputs that a call would give after an attempt, worked out on its values and not on its text."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeAlias

from bot.drafting.dependencies import EACH, KeyPath
from bot.drafting.deriving.placements import Attempt, Pin, Placement, Scope
from bot.recipes.syntax import APPEND
from bot.terraform.evaluator.conversion import convert
from bot.terraform.evaluator.functions import call_function
from bot.terraform.evaluator.operators import negate
from bot.terraform.evaluator.terms import concatenate
from bot.terraform.evaluator.values import NULL, STRING, EvaluationError, Value, known

_Made: TypeAlias = "dict[str, Value | _Made]"
_Element = tuple[str, Value]
"""With its key, or its position."""

_NOT_ZERO = 7
_PLAIN_KEY = re.compile(r"[\w./:@ -]{1,128}")


def supposed_inputs(attempt: Attempt, inputs: dict[str, Value]) -> dict[str, Value]:
    """Raises `EvaluationError` if a value cannot take the shape that is asked of it."""
    made = _Supposer(attempt).scope(attempt.call, ("", known(inputs))).data
    assert isinstance(made, dict)
    return made


def with_another_value(inputs: dict[str, Value], path: KeyPath) -> dict[str, Value]:
    return {name: _turned(value, path[1:]) if name == path[0] else value for name, value in inputs.items()}


def _turned(value: Value, path: KeyPath) -> Value:
    if not path:
        if isinstance(value.data, bool):
            return negate(value)
        return known(_NOT_ZERO).made_of(value) if value.data == 0 else value
    turned = {key: _turned(one, path[1:]) if path[0] in (key, EACH) else one for key, one in _elements(value)}
    if isinstance(value.data, dict | tuple):
        return known(turned if isinstance(value.data, dict) else [*turned.values()]).within(value)
    return value


def keys_by(template: str, collection: Value) -> list[str] | None:
    """As a recipe's `to_map` gives them. None unless each element gets one of its own."""
    keys = []
    for at, element in enumerate(collection.children):
        name = template.removeprefix("{field.").removesuffix("}")
        inner = element.data.get(name, NULL) if isinstance(element.data, dict) else NULL
        source = {"{index}": known(at), "{value}": element}.get(template, inner)
        keys.append(str(convert(source, STRING).data) if isinstance(source.data, str | int) else "")
    return keys if len(set(keys)) == len(keys) and all(map(_PLAIN_KEY.fullmatch, keys)) else None


class _Supposer:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

    def scope(self, scope: Scope, element: _Element) -> Value:
        key, value = element
        if not isinstance(value.data, dict):
            return value
        made: _Made = {}
        self._spread(value, scope.given.path, made, ())
        for pin in (pin for pin in self._attempt.pins if pin.scope is scope):
            if (pinned := _pinned(pin, key, value.data)) is not None:
                _put(made, scope.steps_to(pin.target), pinned)
        return _as_value(made).within(value)

    def _spread(self, value: Value, at: KeyPath, made: _Made, holder: KeyPath | None) -> None:
        for key, child in _elements(value):
            if placement := self._attempt.placements.get((*at, key)):
                self._place(placement, child, made)
            elif holder is not None:
                _put(made, (*holder, key), child)

    def _place(self, one: Placement, value: Value, made: _Made) -> None:
        path = one.given.path
        if one.target is None:
            if one.reshape == "spread" and one.detail == EACH:
                value, path = next(iter(value.children), NULL), (*path, EACH)
            if one.reshape == "spread":
                self._spread(value, path, made, None)
        elif one.reshape == "each":
            for index, item in _elements(value):
                key = one.element.replace("{index}", index) + index * (one.element == APPEND)
                _put(made, replace(one, element=key).steps, item)
        elif one.inner is one.scope and isinstance(value.data, dict):
            _put(made, one.steps, {})
            self._spread(value, path, made, one.steps)
        elif one.others and isinstance(value.data, dict | tuple):
            for key, element in self._keyed(one, value):
                word = element.data.get(one.detail, NULL).data if isinstance(element.data, dict) else None
                target = dict(one.others).get(str(word), one.target)
                _put(made, (*one.scope.steps_to(target), key), self._inside(one, (key, element)))
        else:
            _put(made, one.steps, self._reshaped(one, value))

    def _reshaped(self, one: Placement, value: Value) -> Value:
        if value.data is None:
            return value
        match one.reshape:
            case "invert":
                return negate(value)
            case "replace":
                return known(json.loads(one.detail)).made_of(value)
            case "trim":
                *start, last = (value.term and value.term.parts) or (value,)
                return concatenate([*start, call_function("trimsuffix", [last, known(one.detail)])]).made_of(value)
            case "append":
                return concatenate([value, known(one.detail)])
            case "enclose":
                return known({one.detail: self._inside(one, ("", value))})
            case "wrap":
                return known([self._inside(one, ("", value))])
        if not isinstance(value.data, dict | tuple):
            return value
        elements = {key: self._inside(one, (key, element)) for key, element in self._keyed(one, value)}
        if one.reshape in ("unwrap", "split"):
            return next(iter(elements.values()), NULL.within(value))
        if one.reshape == "to_list":
            return known([elements[key] for key in sorted(elements)]).within(value)
        is_map = one.reshape == "to_map" or isinstance(value.data, dict)
        return known(elements if is_map else [*elements.values()]).within(value)

    def _inside(self, one: Placement, element: _Element) -> Value:
        return self.scope(one.inner, element) if one.inner else element[1]

    def _keyed(self, one: Placement, collection: Value) -> Iterator[_Element]:
        elements = _elements(collection)
        if one.reshape == "to_map":
            keys = keys_by(one.detail, collection)
            if keys is None:
                raise EvaluationError("nothing gives each item a key of its own")
            elements = zip(keys, (element for _, element in elements), strict=True)
        inside = (each for each in self._attempt.placements.values() if each.scope is one.inner)
        by = [each.given.path[-1] for each in inside if each.reshape == "split"]
        for element in elements:
            yield from _split(element, by)


def _elements(collection: Value) -> Iterator[_Element]:
    data = collection.data
    pairs = data.items() if isinstance(data, dict) else enumerate(collection.children)
    return ((str(key), element.within(collection)) for key, element in pairs)


def _split(element: _Element, by: list[str]) -> list[_Element]:
    key, value = element
    data = value.data if isinstance(value.data, dict) else {}
    items = [{name: known([item])} for name in by for item in data.get(name, NULL).children]
    if len(items) < 2:
        return [element]
    shared = {name: child for name, child in data.items() if name not in by}
    return [(f"{key}-{number}", known(shared | item)) for number, item in enumerate(items, start=1)]


def _pinned(pin: Pin, key: str, given: dict[str, Value]) -> Value | None:
    return given.get(pin.copy_of) if pin.copy_of else known(key if pin.is_old_key else pin.value)


def _as_value(made: "Value | _Made") -> Value:
    if isinstance(made, Value):
        return made
    inner = {key: _as_value(one) for key, one in made.items()}
    return known([*inner.values()] if inner and all(key.startswith(APPEND) for key in inner) else inner)


def _put(made: _Made, steps: KeyPath, value: "Value | _Made") -> None:
    """What is there already stays."""
    for step in steps[:-1]:
        inner = made.setdefault(step, {})
        if not isinstance(inner, dict):
            return
        made = inner
    made.setdefault(steps[-1], value)

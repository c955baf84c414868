"""Expressions that give a value its new form at plan time, where it cannot be edited as it is written.

They leave a null a null and a missing key missing. None uses `try`, which is unknown until all of its value is known.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bot.recipes.recipe import Edit
from bot.recipes.syntax import APPEND, PLACEHOLDER, WILDCARD, steps_of
from bot.terraform.address import quote
from bot.terraform.evaluator.values import Value
from bot.terraform.hcl.editing import from_plain
from bot.terraform.hcl.parsing import parse_expression
from bot.terraform.hcl.syntax import Heredoc, Operation, children
from bot.translation.shapes import Shape

RESHAPING = ("to_map", "to_list", "key_of", "replace", "invert", "trim", "append", "wrap", "unwrap")
"""The verbs that change a value where it stands, in the order that they run."""
PLAIN_KEY = re.compile(r"[\w./:@ -]{1,128}")

_OLD_KEY = "{index}"
_LONGEST_LINE = 90
_MARKS = re.compile(r" == null \? null : |\bfor (?:key, value|(?:name, |index, )?item) in ")


def looks_bridged(text: str) -> bool:
    return bool(_MARKS.search(text))


def is_keyed_by_a_field(edit: Edit) -> bool:
    return any("{field." in template for template in edit.keys)


class NoBridgeError(Exception):
    """No expression is known to do what the edits ask."""


@dataclass
class Bridge:
    """What is to happen to one value, and inside it."""

    inside: dict[str, "Bridge"] = field(default_factory=dict)
    """By old key, or `*`."""
    name: str | None = None
    is_dropped: bool = False
    copies: list[str] = field(default_factory=list)
    reshapes: list[tuple[Edit, str]] = field(default_factory=list)
    pins: dict[str, Any] = field(default_factory=dict)
    is_impossible: bool = False
    """It matters only if the value is there."""

    def at(self, steps: Sequence[str]) -> "Bridge":
        return self.inside.setdefault(steps[0], Bridge()).at(steps[1:]) if steps else self

    def add(self, steps: Sequence[str], edit: Edit, subject: str, siblings: Sequence[Edit]) -> None:
        """`steps` lead from this value to the edit's subject. `siblings` stand in one list with the edit."""
        here = self.at(steps)
        if edit.edits:
            here._add_all(edit.edits)
        elif edit.verb in RESHAPING:
            here.reshapes.append((edit, subject))
        elif edit.verb == "drop" and steps[-1] != WILDCARD:
            here.is_dropped = True
        elif (name := _new_name(edit, subject, siblings)) is None:
            here.is_impossible = True
        elif edit.copy:
            here.copies.append(name)
        else:
            here.name = here.name or name

    def _add_all(self, edits: Sequence[Edit]) -> None:
        for edit in sorted((edit for edit in edits if edit.verb != "keep"), key=lambda edit: bool(edit.set)):
            for subject in edit.subjects:
                if edit.when:
                    self.at([] if edit.set else steps_of(subject)).is_impossible = True
                elif edit.set:
                    self.pin(steps_of(subject), edit.set[subject])
                else:
                    self.add(steps_of(subject), edit, subject, edits)

    def pin(self, steps: Sequence[str], value: Any) -> None:
        """The steps are the new module's."""
        first, *rest = steps
        if WILDCARD not in steps:
            self.pins[first] = _joined(self.pins.get(first), rest, value)
        if rest:
            inner = self.at([next((old for old, one in self.inside.items() if one.name == first), first)])
            inner.is_impossible |= any(edit.verb in ("wrap", "unwrap") for edit, _ in inner.reshapes)
            inner.pin(rest, value)

    def surely_old(self, shape: Shape) -> "Bridge":
        """For a value that a person may have translated: only the old keys that it is seen to have."""
        taken = {one.name for one in self.inside.values()}
        inside = {step: one.surely_old(shape.at(step)) for step, one in self.inside.items()}
        for step, one in self.inside.items():
            if step not in taken and shape.is_seen_to_have(step) and not one.is_impossible:
                inside[step].name, inside[step].is_dropped = one.name, one.is_dropped
        return Bridge(inside)

    def around(self, text: str, shape: Shape, old_key: str | None = None) -> str:
        """`text` itself if nothing in it has to change. `old_key` is the code for its key in a collection."""
        if self.is_impossible and shape.values:
            raise NoBridgeError
        if shape.is_absent:
            return text
        new = self._each(text, shape) if WILDCARD in self.inside else self._keys(text, shape, old_key)
        for edit, subject in sorted(self.reshapes, key=lambda pair: RESHAPING.index(pair[0].verb)):
            if is_keyed_by_a_field(edit) and WILDCARD in self.inside and shape.kind != "map":
                # One loop, since the field may not be in the new item.
                new = _as_map(text, shape, edit.keys, self.inside[WILDCARD].around("item", shape.at(WILDCARD)))
            else:
                new = _reshaped(new, shape, edit, subject)
        is_guarded = new != text and shape.may_be_null
        return f"{_operand(text)} == null ? null : {new}" if is_guarded else new

    def _each(self, text: str, shape: Shape) -> str:
        if len(self.inside) > 1 or self.pins:
            raise NoBridgeError
        item, key = _names(text, "item", "name")
        body = self.inside[WILDCARD].around(item, shape.at(WILDCARD), f"tostring({key})")
        if body == item:
            return text
        hints = ({"to_map": "list", "unwrap": "list", "to_list": "map"}.get(edit.verb) for edit, _ in self.reshapes)
        match shape.kind or next(filter(None, hints), None), f"tostring({key})" in body:
            case "map", _:
                return _loop("{}", f"{key}, {item}", text, f"{key} => {body}")
            case "list", True:
                return _loop("[]", f"{key}, {item}", text, body)
            case "list" | "set", False:
                return _loop("[]", item, text, body)
        raise NoBridgeError

    def _keys(self, text: str, shape: Shape, old_key: str | None) -> str:
        value, key = _names(text, "value", "key")
        present = {name: one for name, one in self.inside.items() if shape.at(name).values}
        if any(name.isdecimal() for name in present) or ((present or self.pins) and shape.kind in ("list", "set")):
            raise NoBridgeError
        changed = {
            name: new
            for name, one in present.items()
            if (new := one.around(value, shape.at(name))) != value and not one.is_dropped
        }
        renamed = {name: one.name for name, one in present.items() if one.name and not one.is_dropped}
        dropped = [name for name, one in present.items() if one.is_dropped]
        if any(shape.is_seen_to_have(new) and new not in (*renamed, *dropped) for new in renamed.values()):
            raise NoBridgeError

        def only(old: str, new: str, body: str) -> str:
            return _loop("{}", f"{key}, {value}", text, f"{quote(new)} => {body} if {key} == {quote(old)}")

        simple = {old: new for old, new in renamed.items() if old not in changed}
        left_out = [*dropped, *(name for name in changed if name in renamed)]
        rest = f"{_renaming(key, simple)} => {value}{_unless(key, left_out)}"
        parts = [
            *_pinned(self.pins, old_key),
            *(only(old, new, value) for old, one in present.items() for new in one.copies),
            _loop("{}", f"{key}, {value}", text, rest) if simple or left_out else text,
            *(only(old, renamed.get(old, old), body) for old, body in changed.items()),
        ]
        return parts[0] if len(parts) == 1 else _merged(parts)


def _new_name(edit: Edit, subject: str, siblings: Sequence[Edit]) -> str | None:
    """None unless the key stays in its object."""
    old, new = steps_of(subject), steps_of((edit.rename or edit.copy).get(subject, ""))
    if len(old) != len(new) or {old[-1], new[-1]} & {WILDCARD, APPEND} or "{" in new[-1]:
        return None
    moves = {tuple(steps_of(was)): steps_of(now) for one in siblings for was, now in one.rename.items()}
    start = next((old[:length] for length in range(len(old) - 1, 0, -1) if tuple(old[:length]) in moves), [])
    return new[-1] if [*moves.get(tuple(start), []), *old[len(start) : -1]] == new[:-1] else None


def _joined(group: Any, steps: Sequence[str], value: Any) -> Any:
    if not steps:
        return value
    others = group if isinstance(group, dict) else {}
    return others | {steps[0]: _joined(others.get(steps[0]), steps[1:], value)}


def _pinned(pins: Mapping[str, Any], old_key: str | None) -> Iterator[str]:
    table = from_plain(pins)
    for entry in table.walk():
        entry.inline = True
        if entry.text == quote(_OLD_KEY) and old_key:
            entry.text = old_key
        elif PLACEHOLDER.search(entry.text):
            raise NoBridgeError
    yield from [table.render()] if pins else ()


def _reshaped(text: str, shape: Shape, edit: Edit, subject: str) -> str:
    match edit.verb:
        case "invert":
            return f"!{_operand(text)}"
        case "trim":
            return f"trimsuffix({text}, {quote(edit.trim[subject])})"
        case "append":
            return f'"${{{text}}}{quote(edit.append[subject])[1:]}'
        case "wrap":
            return text if shape.kind in ("list", "set") else f"[{text}]"
        case "to_list":
            return text if shape.kind in ("list", "set") else _loop("[]", "item", text, "item")
        case "to_map":
            return text if shape.kind == "map" else _as_map(text, shape, edit.keys)
        case "unwrap" if all(isinstance(one.data, tuple) and len(one.data) < 2 for one in shape.values):
            return f"one({text})"
        # `==` converts nothing, and only a string is sure to be given as one.
        case "replace" if _is_a_word(edit.old_value) and isinstance(edit.new_value, str | None):
            return f"({_operand(text)} == {quote(edit.old_value)} ? {from_plain(edit.new_value).render()} : {text})"
    raise NoBridgeError


def _is_a_word(value: object) -> bool:
    return isinstance(value, str) and value not in ("true", "false") and not value[-1:].isdecimal()


def _as_map(text: str, shape: Shape, templates: Sequence[str], body: str = "item") -> str:
    """Should two items ever get one key, Terraform says so."""
    item, index = "item", "index"
    lists = [one for one in shape.examples if one.data is not None]
    for template in templates:
        references = PLACEHOLDER.findall(template)
        if references != ["index"] and (not lists or any(one.term for one in lists)):
            break
        if "index" in references and shape.kind == "set":
            break
        if references == ["index"] or all(_gives_keys(template, one) for one in lists):
            codes = {one: index if one == "index" else ".".join((item, *steps_of(one)[1:])) for one in references}
            key = PLACEHOLDER.sub(lambda found: f"${{{codes[found[1]]}}}", quote(template))  # noqa: B023
            key = codes[references[0]] if PLACEHOLDER.fullmatch(template) else key
            return _loop("{}", f"{index}, {item}" if "index" in references else item, text, f"{key} => {body}")
    raise NoBridgeError


def _gives_keys(template: str, items: Value) -> bool:
    def key(at: int, item: Value) -> str:
        return PLACEHOLDER.sub(lambda found: str(at) if found[1] == "index" else _text_at(found[1], item), template)

    keys = [key(*pair) for pair in enumerate(items.children)]
    return len(set(keys)) == len(keys) and all(map(PLAIN_KEY.fullmatch, keys))


def _text_at(reference: str, item: Value) -> str:
    """A line end, which no key has, if there is none."""
    first, *steps = steps_of(reference)
    if first not in ("value", "field") or "|" in reference or "@" in reference:
        raise NoBridgeError
    shape = Shape([item])
    for step in steps:
        shape = shape.at(step)
    return next((str(one.data) for one in shape.values if isinstance(one.data, str | int)), "\n")


def _renaming(key: str, names: Mapping[str, str]) -> str:
    if len(names) > 1:
        table = from_plain(names)
        table.inline = True
        return f"lookup({table.render()}, {key}, {key})"
    return next((f"({key} == {quote(old)} ? {quote(new)} : {key})" for old, new in names.items()), key)


def _unless(key: str, names: Sequence[str]) -> str:
    if len(names) > 1:
        return f" if !contains({from_plain(names).render()}, {key})"
    return "".join(f" if {key} != {quote(name)}" for name in names)


def _loop(brackets: str, names: str, collection: str, body: str) -> str:
    head = f"for {names} in {_operand(collection)} :"
    gap = "\n" if len(head + body) > _LONGEST_LINE or "\n" in head + body else ""
    return f"{brackets[0]}{gap}{head}{gap or ' '}{body}{gap}{brackets[1]}"


def _merged(parts: Sequence[str]) -> str:
    line = ", ".join(parts)
    is_short = len(line) <= _LONGEST_LINE and "\n" not in line
    return f"merge({line})" if is_short else "merge(\n" + "".join(f"{part},\n" for part in parts) + ")"


def _operand(text: str) -> str:
    match children(parse_expression(f"[\n{text}\n]"))[0]:
        case Heredoc():
            raise NoBridgeError
        case Operation(operator=operator) if operator != "()":
            return f"({text})"
    return text


def _names(collection: str, element: str, key: str) -> tuple[str, str]:
    """For a loop's variables, numbered if it goes through those of another."""
    outer = re.fullmatch(rf"{element}(\d*)", collection)
    number = int(outer[1] or 1) + 1 if outer else ""
    return f"{element}{number}", f"{key}{number}"

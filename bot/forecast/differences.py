"""Compares the arguments of one resource instance before and after, as its provider would."""

import json
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import zip_longest
from typing import Literal

from msgspec import Struct

from bot.forecast.arguments import BLOCKS, REPEATS
from bot.forecast.attributes import holds_a_policy, under_new_names
from bot.forecast.policies import Policy, policy_in
from bot.terraform.evaluator.arithmetic import number_text
from bot.terraform.evaluator.operators import surely_differ
from bot.terraform.evaluator.values import NULL, Term, Value, known
from bot.terraform.providers.resource_types import resource_type

NAMES = ("name", "name_prefix", "identifier", "bucket")
"""For a provider with no table, a changed name is a likely replacement."""
_ZEROS: tuple[Hashable, ...] = ("", "0", "false", (), frozenset())
_TYPED = ("terraform_data",)
"""Their arguments take any type, so `1` is not `"1"`."""


class Difference(Struct, frozen=True):
    path: str
    old: Value
    new: Value
    sure: bool
    forces: Literal["yes", "perhaps", "no"]
    is_planned: bool = True
    """False where an argument is dropped and the provider keeps the old value."""


def differences(type_name: str, old: Mapping[str, Value], new: Mapping[str, Value]) -> list[Difference]:
    return list(_Comparison(type_name).of_bodies(under_new_names(type_name, old, new), new, ""))


def canonical(value: Value, *, is_set: bool = False) -> Hashable:
    """Equal for values that a provider converts to the same. It is None for null."""
    data = value.data
    if isinstance(data, Term):
        return data.digest
    if isinstance(data, dict):
        return frozenset((key, canonical(element)) for key, element in data.items() if element.data is not None)
    if isinstance(data, tuple):
        elements = (canonical(element) for element in data)
        return frozenset(elements) if is_set else tuple(elements)
    if isinstance(data, bool):
        return str(data).lower()
    if isinstance(data, str) and data.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return "json", json.dumps(json.loads(data), sort_keys=True)
    return number_text(data) if isinstance(data, int | Fraction) else data


def without_blanks(value: Value) -> Value:
    """A data source reads the same with an argument that is empty as without it."""
    if isinstance(value.data, dict):
        inner = {key: without_blanks(element) for key, element in value.data.items()}
        return known({key: one for key, one in inner.items() if one.data not in (None, "", (), {})})
    return known([*map(without_blanks, value.data)]) if isinstance(value.data, tuple) else value


class _Comparison:
    def __init__(self, type_name: str) -> None:
        self._type_name = type_name
        self._table = resource_type(type_name)
        self._is_typed = type_name in _TYPED

    def of_bodies(self, old: Mapping[str, Value], new: Mapping[str, Value], prefix: str) -> Iterator[Difference]:
        for name in dict.fromkeys((*new, *old)):
            was, now = old.get(name, NULL), new.get(name, NULL)
            if was.digest == now.digest:
                continue
            path = prefix[:-1] if name == REPEATS else prefix + name
            if all(side.type is BLOCKS or side.data is None for side in (was, now)):
                yield from self._of_blocks(path, was, now)
            elif found := self._of_values(path, was, now, _swaps_a_prefix(name, old, new)):
                yield found

    def _of_blocks(self, path: str, old: Value, new: Value) -> Iterator[Difference]:
        table, olds, news = self._table, list(old.children), list(new.children)
        if table and path in table.sets:
            olds, news = self._unmatched(path, olds, news), self._unmatched(path, news, olds)
        is_kept = bool(table and path in table.computed and new.data is None)
        if path == "timeouts" and not (table and table.keeps_zero):
            return  # SDKv2 plans a change of these only beside another.
        for was, now in zip_longest(olds, news, fillvalue=NULL):
            inner = list(self.of_bodies(_body(was), _body(now), f"{path}."))
            if was.data is not None and now.data is not None:
                yield from inner
            elif inner or (table and path not in table.computed and self._forces(path) != "no"):
                forces = max((self._forces(path), *(one.forces for one in inner)), key=("no", "perhaps", "yes").index)
                is_open = not table or path in table.computed or REPEATS in _body(was) | _body(now)
                sure = not is_open and any(one.sure for one in inner) and forces == self._forces(path)
                yield Difference(path, was, now, sure, forces, not is_kept and any(one.is_planned for one in inner))

    def _unmatched(self, path: str, blocks: Sequence[Value], others: Sequence[Value]) -> list[Value]:
        matched = Counter(self._key(path, block) for block in others)
        return [block for block in blocks if not matched[self._key(path, block)]]

    def _key(self, path: str, block: Value) -> Hashable:
        def key(inner: str, value: Value) -> Hashable:
            if value.type is BLOCKS:
                return tuple(self._key(inner, one) for one in value.children)
            return self._planned(inner, value)

        found = ((name, key(f"{path}.{name}", value)) for name, value in _body(block).items())
        return frozenset(pair for pair in found if pair[1] != self._planned(f"{path}.{pair[0]}", NULL))

    def _planned(self, path: str, value: Value) -> Hashable:
        """None for all that means "not set"."""
        table = self._table
        if self._is_typed:
            return None if value.data is None else value.digest
        if policy := self._policy(path, value):
            return policy.key
        if table and value.data is None and path in table.defaults:
            value = known(table.defaults[path])
        found = canonical(value, is_set=bool(table and path in table.sets))
        return None if found in _ZEROS and not (table and table.keeps_zero) else found

    def _policy(self, path: str, value: Value) -> Policy | None:
        """Only SDKv2 overlooks another spelling in a plan."""
        overlooks = self._table and not self._table.keeps_zero and holds_a_policy(self._type_name, path)
        return policy_in(value) if overlooks and self._forces(path) == "no" and not value.summary.is_new else None

    def _of_values(self, path: str, old: Value, new: Value, swaps_a_prefix: bool) -> Difference | None:
        table = self._table
        if self._planned(path, old) == self._planned(path, new):
            return None
        is_computed = bool(table and path in table.computed)
        if is_computed and new.data is None:
            return Difference(path, old, new, sure=False, forces="no", is_planned=False)
        if old.data is not None and new.data is not None:
            if table and path in table.likely:
                return Difference(path, old, new, sure=False, forces="yes")
            sure = (self._is_typed and old.is_known and new.is_known) or _surely_differ(old, new)
        elif is_computed or not table:
            sure = swaps_a_prefix or new.summary.is_new
            # Most often it spells out what the provider chose, which for a name it cannot.
            if table and not sure and self._forces(path) == "yes" and not path.endswith(NAMES):
                return Difference(path, old, new, sure=False, forces="perhaps")
        else:
            given = old if new.data is None else new
            has_default = self._is_typed or path in table.defaults
            # A default that was not measured is most often a number, a bool or one word.
            is_no_default = isinstance(given.data, tuple | dict) or bool(given.term and given.term.is_set)
            sure = given.summary.is_new or (given.is_known if has_default else is_no_default)
        return Difference(path, old, new, sure and table is not None, self._forces(path))

    def _forces(self, path: str) -> Literal["yes", "perhaps", "no"]:
        table = self._table
        if table is None:
            return "yes" if path in NAMES else "no"
        if path in table.forces:
            return "yes"
        below = path not in table.blocks and any(one.startswith(f"{path}.") for one in table.forces)
        return "perhaps" if below or path in table.may_force else "no"


def _body(block: Value) -> dict[str, Value]:
    return {name: one.within(block) for name, one in block.data.items()} if isinstance(block.data, dict) else {}


def _swaps_a_prefix(name: str, old: Mapping[str, Value], new: Mapping[str, Value]) -> bool:
    """From `name` to `name_prefix`, or back to a name that the prefix did not make."""
    whole = name.removesuffix("_prefix")
    if name != whole:
        return old.get(whole, NULL).data is not None
    prefix, given = old.get(f"{name}_prefix", NULL).data, new.get(name, NULL).data
    return isinstance(prefix, str) and isinstance(given, str) and not given.removeprefix(prefix)[:8].isdigit()


def _surely_differ(old: Value, new: Value) -> bool:
    if new.summary.is_new:
        return True
    if isinstance(old.data, dict) and isinstance(new.data, dict):
        pairs = [(old.data.get(key, NULL), new.data.get(key, NULL)) for key in old.data.keys() | new.data.keys()]
        return any(canonical(was) != canonical(now) and _surely_differ(was, now) for was, now in pairs)
    if (before := policy_in(old)) and (after := policy_in(new)):
        return before.surely_differs_from(after)
    if old.is_known and new.is_known:
        return _loosely(old) != _loosely(new)
    if isinstance(old.data, tuple) and isinstance(new.data, tuple):
        return len(old.data) != len(new.data)
    return surely_differ(old, new)


def _loosely(value: Value) -> Hashable:
    """Without order, case, white space and lists of one, which providers often overlook."""
    data = value.data
    if isinstance(data, str):
        with suppress(ValueError, RecursionError):
            if isinstance(decoded := json.loads(data), dict | list):
                return _loosely(known(decoded))
        return "".join(data.split()).rstrip(".").lower()
    if isinstance(data, dict):
        return frozenset((key, _loosely(element)) for key, element in data.items() if element.data is not None)
    if isinstance(data, tuple):
        elements = frozenset(map(_loosely, data))
        return next(iter(elements)) if len(elements) == 1 else elements
    return canonical(value)

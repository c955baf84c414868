"""Follows an expression to the objects and lists that it is made of, and puts them together as one tree."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from bot.editing.elsewhere.places import (
    ClosedError,
    Followed,
    Graft,
    Origin,
    Site,
    Symbol,
    Written,
    mark,
    origin_of,
    read_site,
)
from bot.editing.elsewhere.readers import step_of
from bot.editing.elsewhere.symbols import Symbols
from bot.recipes.syntax import WILDCARD
from bot.terraform.address import format_key
from bot.terraform.hcl.editing import EditableValue, read_editable
from bot.terraform.hcl.syntax import (
    Expression,
    ForExpr,
    FunctionCall,
    ListExpr,
    Literal,
    ObjectExpr,
    Operation,
    Traversal,
    unwrap,
)
from bot.translation.paths import ANY_KEY, has_computed_key
from bot.translation.values import lf

T = TypeVar("T")

_MOST_STEPS = 2_000
_MOST_DEPTH = 60
_SIMPLE = re.compile(r'[\w.\[\]"-]+')
_UNSEEN = "Stopbox cannot follow its value to where it is written"


class Choices:
    """One way through the branches, variable files and elements that a value can come from."""

    def __init__(self, made: Mapping[Hashable, int] | None = None) -> None:
        self._made = dict(made or {})
        self.others: list[Choices] = []
        """The ways that branch off this one."""
        self.count = 0

    def among(self, point: Hashable, options: Sequence[T]) -> T:
        point = point, len(options)
        self.count += len(options) > 1
        if point not in self._made:
            self.others += [Choices(self._made | {point: at}) for at in range(1, len(options))]
            self._made[point] = 0
        return options[self._made[point]]


class Opener:
    def __init__(self, symbols: Symbols, choices: Choices) -> None:
        self._symbols = symbols
        self._choices = choices
        self._steps = 0
        self._depth = 0

    def open(self, written: Written | None) -> Graft:
        """Of the kind `expression` for a null, or a value that is not there."""
        self._steps += 1
        if self._steps > _MOST_STEPS or self._depth > _MOST_DEPTH:
            raise ClosedError("it is put together from too many parts")
        if written is None:
            return Graft("expression")
        self._depth += 1
        try:
            written = written.at(unwrap(written.expression))
            return self._open_type(written) if written.is_type else self._open(written)
        finally:
            self._depth -= 1

    def _open(self, written: Written) -> Graft:
        match written.expression:
            case Literal(value=None):
                return Graft("expression")
            case ObjectExpr() | ListExpr():
                site = read_site(written)
                return Graft(site.root.kind, [site])
            case ForExpr(groups=False) as loop:
                inner = replace(written, loops={**written.loops, **dict.fromkeys(loop.names, written)})
                return self._generic("object" if loop.key else "list", written, inner.child(loop.value, WILDCARD))
            case FunctionCall(name="merge" | "concat" as name, arguments=parts, expands=False):
                return joined("object" if name == "merge" else "list", [self.open(written.at(one)) for one in parts])
            case FunctionCall(name="tolist" | "tomap", arguments=(inner_value,)):
                return self.open(replace(written, expression=inner_value, only_keys=True))
            case FunctionCall(name="try" | "coalesce" as name, arguments=options, expands=False) if options:
                option = written.at(self._choices.among(written.place, options))
                return self.open(replace(option, only_keys=written.only_keys or name == "coalesce"))
            case FunctionCall(name="lookup", arguments=(table, key, *default)):
                if self._choices.among(written.place, range(1 + len(default))):
                    return self.open(written.at(default[0]))
                return self._select(written, written.at(table), [step_of(key)])
            case Operation(operator="?", operands=(condition, *branches)):
                # Both branches must have one type.
                is_free = any(isinstance(one, Literal) for one in branches)
                branch = self._choices.among((written.file, condition.text), branches)
                return self.open(replace(written, expression=branch, only_keys=written.only_keys or not is_free))
            case Traversal() as reference if WILDCARD not in reference.steps:
                return self._follow(written, reference)
        raise ClosedError(_UNSEEN)

    def _open_type(self, written: Written) -> Graft:
        match written.expression:
            case FunctionCall(name="object", arguments=(ObjectExpr() as attributes,)):
                return Graft("object", [read_site(written.at(attributes))])
            case FunctionCall(name="list" | "map" as name, arguments=(element,)) if "object" in element.text:
                return self._generic("list" if name == "list" else "object", written, written.child(element, WILDCARD))
            case FunctionCall(name="optional", arguments=(inner, *default)):
                options = [written.at(inner), *(replace(written, expression=one, is_type=False) for one in default)]
                return self.open(self._choices.among(written.place, options))
        if "object" in written.expression.text:
            raise ClosedError(f"the type at {written.where} decides the order of its elements")
        return Graft("expression")

    def _generic(self, kind: str, whole: Written, element: Written) -> Graft:
        """Two elements stand in for all, so an edit that depends on a key or a position comes out in two ways."""
        root = EditableValue("object" if kind == "object" else "list")
        site = Site(whole, root)
        root.origin = origin = Origin(whole.values, whole, kind, lf(whole.expression.text), None, site=site)
        is_empty = not whole.is_type and self._choices.among("loops", (False, True))
        for number in () if is_empty else (0, 1):
            entry = read_editable(lf(element.expression.text))
            entry.set_key(f"{ANY_KEY}{whole.expression.span.start}-{number}" if kind == "object" else None)
            root.add(entry)
            origin.children.append(mark(entry, element, site))
        return Graft(kind, [] if is_empty else [site], is_joined=True)

    def _follow(self, written: Written, reference: Traversal) -> Graft:
        root, steps = reference.root, [step_of(step) for step in reference.steps]
        if isinstance(root, Expression):
            return self._select(written, written.at(root), steps)
        collection: Written | None
        if (loop := written.loops.get(root)) and isinstance(loop.expression, ForExpr):
            symbol = Symbol("element", loop.file, root, loop.expression.span)
            collection = loop.at(loop.expression.collection) if root == loop.expression.names[-1] else None
        elif root == "each" and steps[:1] == ["value"] and (call := written.call) and call.for_each and call.block:
            symbol, steps = Symbol("element", call.file, root, call.block.span), steps[1:]
            collection = replace(written, expression=call.for_each, loops={})
        elif found := self._symbols.find(written, root, steps):
            symbol, steps, definitions = found
            return self._select(written, self._choices.among(symbol.home, definitions), steps, symbol)
        else:
            collection = None
        if collection is None:
            raise ClosedError(_UNSEEN)
        return self._select(written, self._part(replace(collection, trail=()), WILDCARD), steps, symbol)

    def _select(
        self, reference: Written, whole: Written | None, steps: Sequence[str], symbol: Symbol | None = None
    ) -> Graft:
        """What the reference selects is, to those before it on the trail, the value itself."""
        if whole and symbol:
            whole = replace(whole, trail=(Followed(symbol, reference.place), *whole.trail))
        elif whole:
            whole = replace(whole, trail=())
        for step in steps:
            whole = whole and self._part(whole, step)
        if whole is None:
            return self.open(None)
        only_keys = whole.only_keys or reference.only_keys
        return self.open(replace(whole, trail=(*reference.trail, *whole.trail), only_keys=only_keys))

    def _part(self, whole: Written, step: str) -> Written | None:
        """A position counts as any, since parts before it may have any length."""
        graft = self.open(whole)
        entries = list(entries_of(graft))
        if step != WILDCARD and graft.kind == "object":
            entries = [one for one in entries if one.key == step or has_computed_key(one) or ANY_KEY in (one.key or "")]
        parts = {(part := origin_of(one).written).place: part for one in entries}
        return self._choices.among(tuple(parts), [*parts.values()]) if parts else None


def joined(kind: str, parts: Sequence[Graft]) -> Graft:
    """As `merge` and `concat` put them together."""
    if any(part.kind not in (kind, "expression") for part in parts):
        raise ClosedError(_UNSEEN)
    graft = Graft(kind, [site for part in parts for site in part.sites], is_joined=True)
    origins = [origin for site in graft.sites for origin in site.origin.children if origin.key is not None]
    last = {origin.key: origin for origin in origins}
    graft.shadowed = {origin: last[origin.key] for origin in origins if last[origin.key] is not origin}
    return graft


def reference_to(whole: str, step: str | int) -> str:
    start = whole if _SIMPLE.fullmatch(whole) else f"({whole})"
    return f"{start}.{step}" if isinstance(step, str) and step.isidentifier() else start + format_key(step)


def entries_of(graft: Graft) -> Iterator[EditableValue]:
    return (one for site in graft.sites for one in site.root.children if one.origin not in graft.shadowed)


def put_in(entry: EditableValue, graft: Graft) -> None:
    """Makes the entry stand for what the graft is made of."""
    origin_of(entry).graft = graft
    if graft.kind == "expression":
        entry.assign(EditableValue("expression", "null"))
        return
    like = graft.sites[-1].root if graft.sites else EditableValue("list" if graft.kind == "list" else "object")
    entry.assign(replace(like, text="", closing=[*like.closing], children=[one.copy() for one in entries_of(graft)]))

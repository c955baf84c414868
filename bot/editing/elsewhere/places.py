"""Where each part of an input is written, and the references that lead there."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from bot.recipes.syntax import WILDCARD
from bot.terraform.hcl.editing import EditableValue, read_editable
from bot.terraform.hcl.syntax import Expression, ForExpr, ListExpr, ObjectExpr, Span
from bot.terraform.module import ModuleCall
from bot.translation.paths import ANY_KEY
from bot.translation.values import Scoped, Values, lf

Steps = tuple[str, ...]


class Place(NamedTuple):
    file: str
    span: Span


class Symbol(NamedTuple):
    """What a reference names. `included` is the `inputs` of a file that units include."""

    kind: Literal["local", "var", "included", "element"]
    home: str
    """A module's directory, or a file."""
    name: str
    within: Span | None = None
    """For `each.value` and a loop's variable: where the name counts."""


class Followed(NamedTuple):
    symbol: Symbol
    reference: Place
    steps: Steps = ()
    """From the symbol's value to the part in hand."""


@dataclass(frozen=True)
class Written:
    """An expression, and all that gives it its meaning."""

    expression: Expression
    file: str
    directory: str
    values: Values
    in_unit: bool = False
    call: ModuleCall | None = None
    """The block that it stands in."""
    loops: Mapping[str, "Written"] = field(default_factory=dict)
    """The `for` expression that binds each name."""
    trail: tuple[Followed, ...] = ()
    only_keys: bool = False
    """A type holds it to its shape, so keys can be renamed or dropped, and no more."""
    is_type: bool = False

    @property
    def place(self) -> Place:
        return Place(self.file, self.expression.span)

    @property
    def where(self) -> str:
        return f"`{self.file}:{self.expression.line}`"

    def at(self, expression: Expression) -> "Written":
        return replace(self, expression=expression)

    def child(self, expression: Expression, step: str) -> "Written":
        trail = tuple(one._replace(steps=(*one.steps, step)) for one in self.trail)
        return replace(self, expression=expression, trail=trail)


@dataclass(eq=False)
class Origin(Scoped):
    """An entry as it was read."""

    written: Written
    kind: str
    text: str
    key: str | None
    children: list["Origin"] = field(default_factory=list)
    site: "Site | None" = None
    graft: "Graft | None" = None
    is_made: bool = False
    """Stopbox wrote it, as a reference to a part of `written`."""
    beneath: Written | None = None
    """The included value that Terragrunt merges it with."""

    @property
    def name(self) -> "Name":
        return self.written.place, self.text if self.is_made else ""

    @property
    def step(self) -> str:
        return WILDCARD if self.key is None or ANY_KEY in self.key else self.key


Name = tuple[Place, str]
"""Of an expression that may be opened. It is the same in every reading of a call."""


@dataclass(eq=False)
class Site:
    """An object, a list or a `for` expression that is written out in one place."""

    written: Written
    root: EditableValue
    """As it was read."""
    owner: Name | None = None
    """The expression that was opened to reach it. None for the call's own inputs."""

    @property
    def origin(self) -> Origin:
        return origin_of(self.root)

    @property
    def is_loop(self) -> bool:
        return isinstance(self.written.expression, ForExpr)


@dataclass
class Graft:
    """What an expression is put together from."""

    kind: str
    sites: list[Site] = field(default_factory=list)
    shadowed: dict[Origin, Origin | None] = field(default_factory=dict)
    """Entries that are kept out of the translation, each with the later one whose key it shares."""
    is_joined: bool = False
    """By a function, which takes only this kind."""
    is_spelled: bool = False
    """It has no sites: each of its entries refers to a part of the expression."""


class ClosedError(Exception):
    """A value cannot be edited where it is written. The message follows "because"."""

    def __init__(self, why: str, names: Iterable[Name | None] = ()) -> None:
        super().__init__(why)
        self.names = [name for name in names if name]


def origin_of(entry: EditableValue) -> Origin:
    assert isinstance(entry.origin, Origin)
    return entry.origin


def read_site(written: Written, root: EditableValue | None = None) -> Site:
    site = Site(written, root or read_editable(lf(written.expression.text)))
    mark(site.root, written, site)
    return site


def mark(entry: EditableValue, written: Written, site: Site) -> Origin:
    """Gives an entry, and all in it, the expression that it was read from."""
    entry.origin = origin = Origin(written.values, written, entry.kind, entry.text, entry.key, site=site)
    match written.expression:
        case ObjectExpr(items=items):
            inner = [item.value for item in items]
        case ListExpr(items=elements):
            inner = [*elements]
        case _:
            inner = []
    for child, expression in zip(entry.children, inner, strict=False):
        origin.children.append(mark(child, written.child(expression, child.key or WILDCARD), site))
    return origin

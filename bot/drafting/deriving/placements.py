"""One attempt at a call: where each of its inputs and keys goes in the new module, and what is pinned."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from bot.basics.masking import is_secret_name
from bot.drafting.dependencies import DECIDING, EACH, KeyPath
from bot.drafting.deriving.given import Given
from bot.drafting.fields import Field
from bot.terraform.evaluator.plain import Plain

Reshape = Literal[
    "",
    "wrap",
    "unwrap",
    "split",
    "to_map",
    "to_list",
    "invert",
    "trim",
    "append",
    "replace",
    "spread",
    "each",
    "enclose",
]
"""A recipe's verbs. `split` unwraps too. `spread` gives up an object, or a collection of one, and keeps its keys.

`each` gives every item of a list an element of its own, and `enclose` makes an object the one element of a map.
"""


@dataclass(frozen=True, eq=False)
class Scope:
    """The whole call, or one element of a collection. Its keys stay inside it."""

    given: Given
    old: Field | None
    new: Field

    def steps_to(self, target: Field) -> KeyPath:
        return target.path[len(self.new.path) :]


@dataclass(frozen=True)
class Placement:
    given: Given
    scope: Scope
    old: Field | None
    """What the old module made of it."""
    namesake: Field | None
    """Where it lands with no edit of its own."""
    target: Field | None = None
    """None leaves it out."""
    reshape: Reshape = ""
    detail: str = ""
    """The keys of `to_map`, the ending of `trim` and `append`, a new value as JSON, or the key that `others` go by."""
    others: tuple[tuple[str, Field], ...] = ()
    """Where the elements go instead whose key `detail` has that value."""
    inner: Scope | None = None
    """That of its keys, or of its elements' keys, if they are placed too."""
    element: str = ""
    """For a target inside a collection's elements: the key of the one that is added for it, or `+` in a list."""

    @property
    def steps(self) -> KeyPath:
        """From its scope to its target."""
        assert self.target is not None
        return tuple(self.element if step == EACH else step for step in self.scope.steps_to(self.target))

    @property
    def is_an_edit(self) -> bool:
        return self.target is None or self.target is not self.namesake or bool(self.reshape)

    def holds(self, other: "Placement") -> bool:
        return other.given.path[: len(self.given.path)] == self.given.path


@dataclass(frozen=True)
class Pin:
    """A value for an input or a key that the call leaves out."""

    scope: Scope
    target: Field
    value: Plain = field(default=None, hash=False)
    copy_of: str = ""
    """In place of `value`: another key of the scope, by its old name."""
    is_old_key: bool = False
    """In place of `value`: the key that the element had."""
    is_a_default: bool = field(default=False, compare=False)
    """It is a flag, or the old module's default, and is not read off the plan."""

    @property
    def is_null(self) -> bool:
        return self.value is None and not self.copy_of and not self.is_old_key

    @property
    def is_a_secret(self) -> bool:
        """Then a person has to set it, from somewhere else than the repository."""
        fed = (use.argument[-1] for use in self.target.uses if use.role not in DECIDING)
        is_text = isinstance(self.value, str) and self.value and any(map(is_secret_name, (self.target.path[-1], *fed)))
        return bool(is_text or (self.target.sensitive and self.value and self.value is not True))


@dataclass(frozen=True)
class Attempt:
    call: Scope
    placements: Mapping[KeyPath, Placement] = field(default_factory=dict)
    """By the path in the call as it is written. What has none stays as it is, in whatever holds it."""
    pins: tuple[Pin, ...] = ()

    def under(self, top: Placement) -> Iterator[Placement]:
        return (one for one in self.placements.values() if top.holds(one))

    def with_placements(self, top: Placement, *below: Placement) -> "Attempt":
        """Whatever had one of the targets, and every pin of one, gives way."""
        new = (top, *below)
        taken = {one.target for one in new if one.target}
        rivals = [one for one in self.placements.values() if one.target in taken and not top.holds(one)]
        kept = (one for one in self.placements.values() if not any(other.holds(one) for other in (top, *rivals)))
        placements = {one.given.path: one for one in (*kept, *map(left_out, rivals), *new)}
        scopes = {self.call, *(one.inner for one in placements.values())}
        pins = (pin for pin in self.pins if pin.scope in scopes and pin.target not in taken)
        return Attempt(self.call, placements, tuple(pins))

    def without_placement(self, top: Placement) -> "Attempt":
        emptied = self.with_placements(left_out(top))
        return replace(
            emptied, placements={path: one for path, one in emptied.placements.items() if not top.holds(one)}
        )

    def with_pin(self, pin: Pin) -> "Attempt":
        return replace(self, pins=(*self.without_pin(pin).pins, pin))

    def without_pin(self, pin: Pin) -> "Attempt":
        return replace(self, pins=tuple(one for one in self.pins if one.target is not pin.target))

    @property
    def scopes(self) -> list[Scope]:
        return list(dict.fromkeys((self.call, *(one.inner for one in self.placements.values() if one.inner))))


def left_out(placement: Placement) -> Placement:
    return Placement(placement.given, placement.scope, placement.old, placement.namesake)

"""What a recipe can do to a call's inputs."""

from typing import Any

from msgspec import UNSET, field

from bot.migration.conditions import Condition, RecipePart

VERBS = (
    *("keep", "rename", "drop", "set", "replace", "wrap", "unwrap"),
    *("merge", "split", "to_map", "to_list", "key_of", "in"),
)


class Edit(RecipePart, frozen=True):
    """One verb, with an optional `when` and `why`. Paths are the old module's, but for targets and `set`."""

    keep: tuple[str, ...] = ()
    """Inputs that stay as they are."""
    rename: dict[str, str] = field(default_factory=dict)
    """Old path to new path. This also nests and un-nests."""
    drop: tuple[str, ...] = ()
    set: dict[str, Any] = field(default_factory=dict)
    """New path to a value, written only where the call has none."""
    replace: tuple[str, ...] = ()
    """Inputs whose literal `from` becomes the literal `to`."""
    old_value: Any = field(name="from", default=UNSET)
    new_value: Any = field(name="to", default=UNSET)
    wrap: tuple[str, ...] = ()
    """Single values that become a list of one."""
    unwrap: tuple[str, ...] = ()
    """Lists of one that become their item."""
    merge: str | None = None
    """Defaults that go `into` each element, whose own keys win. With `as`, one value under that key."""
    into: str | None = None
    merge_as: str | None = field(name="as", default=None)
    split: str | None = None
    """A map's elements, each of which becomes one element for every item of its lists that `by` names."""
    by: tuple[str, ...] = ()
    to_map: tuple[str, ...] = ()
    """Lists that become maps. The first of `keys` that gives each item its own key is used."""
    keys: tuple[str, ...] = ()
    to_list: tuple[str, ...] = ()
    """Maps that become the list of their values."""
    key_of: dict[str, str] = field(default_factory=dict)
    """An input that holds a position, to the list that it points into. The position becomes that item's new key."""
    scope: str | None = field(name="in", default=None)
    """Applies `edits` inside every object that this path matches."""
    edits: tuple["Edit", ...] = ()
    when: Condition | None = None
    why: str = ""

    def __post_init__(self) -> None:
        if len(self._verbs()) != 1:
            raise ValueError("An edit takes exactly one of " + ", ".join(f"`{verb}`" for verb in VERBS))
        companions = {
            "replace": ("`from` and `to`", [self.old_value is not UNSET, self.new_value is not UNSET]),
            "merge": ("`into`", [self.into is not None]),
            "split": ("`by`", [bool(self.by)]),
            "in": ("`edits`", [bool(self.edits)]),
            "to_map": ("`keys`", [bool(self.keys)]),
        }
        for verb, (names, given) in companions.items():
            if not all(given) if verb == self.verb else any(given):
                raise ValueError(f"Write `{verb}` together with {names}")

    @property
    def verb(self) -> str:
        return self._verbs()[0]

    @property
    def subjects(self) -> tuple[str, ...]:
        """The paths that follow the verb."""
        paths = self._operand(self.verb)
        return (paths,) if isinstance(paths, str) else tuple(paths)

    def _verbs(self) -> list[str]:
        return [verb for verb in VERBS if self._operand(verb)]

    def _operand(self, verb: str) -> Any:
        return getattr(self, "scope" if verb == "in" else verb)

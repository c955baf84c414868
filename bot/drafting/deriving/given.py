"""What a call gives to its module, in all its instances and workspaces together."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Literal

from bot.drafting.dependencies import EACH, KeyPath
from bot.forecast.inputs import is_blank, leaves
from bot.terraform.evaluator.values import Path, Value

Leaf = tuple[str, Path]
"""One value of a caller's: the name of the call's instance, and the input with the keys below it."""
Form = Literal["single", "list", "keys", "unknown"]

FORMS: dict[str, Form] = {
    **dict.fromkeys(("string", "number", "bool"), "single"),
    **dict.fromkeys(("list", "set", "tuple"), "list"),
    **dict.fromkeys(("map", "object"), "keys"),
}


def leaves_of(value: Value, call: str) -> dict[Leaf, Value]:
    return {(call, origin.path): leaf for origin, leaf in leaves(value, call)}


class Given:
    """The whole call, an input, a key inside one, or (`*`) the elements of a collection."""

    def __init__(self, path: KeyPath, found: Iterable[tuple[str, Value]]) -> None:
        """Each value comes with the name of its call's instance."""
        self.path = path
        self._found = list(found)
        self.values = [value for _, value in self._found if value.data is not None]

    def __str__(self) -> str:
        return ".".join(self.path)

    @cached_property
    def keys(self) -> dict[str, "Given"]:
        found = defaultdict(list)
        for call, value in self._found:
            for key, child in value.data.items() if isinstance(value.data, dict) else ():
                found[key].append((call, child))
        return {key: Given((*self.path, key), own) for key, own in found.items()}

    @cached_property
    def element(self) -> "Given":
        return Given((*self.path, EACH), ((call, child) for call, value in self._found for child in value.children))

    @cached_property
    def every_leaf(self) -> list[tuple[Leaf, Value]]:
        return [pair for call, value in self._found for pair in leaves_of(value, call).items()]

    @cached_property
    def leaves(self) -> dict[Leaf, Value]:
        """Those that say something."""
        return {leaf: value for leaf, value in self.every_leaf if not is_blank(value)}

    @property
    def is_a_known_flag(self) -> bool:
        return bool(self.values) and all(isinstance(value.data, bool) for value in self.values)

    @cached_property
    def form(self) -> Form:
        forms = {FORMS.get(value.type.kind, "unknown") for value in self.values}
        return forms.pop() if len(forms) == 1 else "unknown"

    @property
    def most_elements(self) -> int | None:
        """None if the code does not show them."""
        sizes = [len(value.data) for value in self.values if isinstance(value.data, tuple | dict)]
        return max(sizes, default=0) if len(sizes) == len(self.values) else None

    @property
    def texts(self) -> set[str]:
        """Empty unless every value is a known string."""
        known = [value.data for value in self.values if isinstance(value.data, str)]
        return set(known) if len(known) == len(self.values) else set()

"""The name that a person probably meant."""

from collections.abc import Iterable
from difflib import get_close_matches


def closest(word: str, known: Iterable[str], *, cutoff: float = 0.6) -> str | None:
    return next(iter(get_close_matches(word[:100], list(known), n=1, cutoff=cutoff)), None)


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to end an error with: the closest name, or else all of them."""
    names = list(known)
    if match := closest(word, names):
        return f"Did you mean `{match}`?"
    return "Choose from " + ", ".join(f"`{name}`" for name in names) + "."

"""Lists of names, as a sentence says them."""

from collections.abc import Sequence


def listed(names: Sequence[str], most: int = 4, *, conjunction: str | None = "and", quote: str = "`") -> str:
    """`a`, `b` and `c`, or the first few and how many more. With no conjunction, a whole list has only commas."""
    shown = [f"{quote}{name}{quote}" for name in names[:most]]
    if len(names) > most:
        return f"{', '.join(shown)} {conjunction or 'and'} {len(names) - most} more"
    if conjunction and len(shown) > 1:
        return f"{', '.join(shown[:-1])} {conjunction} {shown[-1]}"
    return ", ".join(shown)

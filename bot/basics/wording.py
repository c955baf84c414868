"""Names, and lists of them, as a sentence says them."""

import re
from collections.abc import Sequence

CONTROL = r"\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
"""For a pattern: what ends a line, moves a terminal's cursor, reverses text, or stands for a byte that is no text."""
_CONTROL = re.compile(f"[{CONTROL}]")


def one_line(text: str) -> str:
    return _CONTROL.sub(" ", text)


def listed(names: Sequence[str], most: int = 4, *, conjunction: str | None = "and", quote: str = "`") -> str:
    """`a`, `b` and `c`, or the first few and how many more. With no conjunction, a whole list has only commas."""
    shown = [f"{quote}{name}{quote}" for name in names[:most]]
    if len(names) > most:
        return f"{', '.join(shown)} {conjunction or 'and'} {len(names) - most} more"
    if conjunction and len(shown) > 1:
        return f"{', '.join(shown[:-1])} {conjunction} {shown[-1]}"
    return ", ".join(shown)

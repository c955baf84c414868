"""Output that was put on one line with `%0A`, as GitHub Actions' step outputs once had to be."""

import re
from urllib.parse import unquote

from bot.terraform.plans.cleaning import clean
from bot.terraform.plans.heredocs import without_heredocs

# A value that holds `%0A` is in quotes, or deeply indented.
_ENCODED_LINE = re.compile(r'\n(?:(?! {8})[^\n"%]|%(?!0[Aa])|"(?:[^\n"\\]|\\.)*+")*+%0[Aa][^\n]*+')
_TERRAFORMS_WORDS = re.compile(
    r"Plan: +\d|No changes\. |will perform the following|will be destroyed|must be replaced|complete! Resources|Error: "
)


def percent_decoded(text: str) -> str:
    """`text` is as `without_heredocs` leaves it, so that no line of a multi-line value is taken for output."""
    return _ENCODED_LINE.sub(_decoded, text) if "%0A" in text or "%0a" in text else text


def _decoded(line: re.Match[str]) -> str:
    decoded = clean(unquote(line[0][1:]))
    return without_heredocs(decoded) if _TERRAFORMS_WORDS.search(decoded) else line[0]

"""Functions of strings and of paths."""

import posixpath
import re
from collections.abc import Callable
from functools import partial

from bot.terraform.evaluator.functions.collections import elements
from bot.terraform.evaluator.functions.function import (
    STRINGS,
    Function,
    UnsureError,
    characters,
    check_length,
    of_text,
    of_values,
    whole,
)
from bot.terraform.evaluator.operators import required
from bot.terraform.evaluator.terms import concatenate
from bot.terraform.evaluator.values import BOOL, MOST_ELEMENTS, NUMBER, STRING, NotEvaluatedError, Value
from bot.terraform.paths import TOP

_SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def _join(separator: Value, *lists: Value) -> Value | None:
    required(separator, STRING)
    if any(one.term for one in lists):
        return None
    parts = [part for one in lists for element in elements(one) for part in (separator, element)][1:]
    return concatenate(parts).traced(choices=frozenset().union(*(one.choices for one in lists)))


def _in_case(change: Callable[[str], str], text: str) -> str:
    """Terraform changes each character on its own, and into one."""
    changed = change(text) if text.isascii() else "".join(map(change, text))
    if len(changed) != len(text):
        raise UnsureError("a letter has no single other case")
    return changed


def _title(text: str) -> str:
    if not text.isascii():
        raise UnsureError("words are told apart only in ASCII")
    return re.sub(r"\b[a-z]", lambda letter: letter[0].upper(), text)


def _split(separator: str, text: str) -> list[str]:
    if text.count(separator) > MOST_ELEMENTS:
        raise NotEvaluatedError(f"a value has more than {MOST_ELEMENTS:,} elements")
    return text.split(separator) if separator else list(text)


def _substr(text: str, offset: object, length: object) -> str:
    start, count = whole(offset), whole(length)
    rest = characters(text)[start:]
    # Terraform takes a length of zero to mean all the rest when the offset is negative.
    return "".join(rest if count < 0 or (count == 0 and start < 0) else rest[:count])


def _indent(spaces: object, text: str) -> str:
    if whole(spaces) < 0:
        raise UnsureError("the indent is negative")
    check_length(len(text) + whole(spaces) * (text.count("\n") + 1))
    return text.replace("\n", "\n" + " " * whole(spaces))


def _basename(path: str) -> str:
    if path.rstrip("/") == TOP:
        raise UnsureError("the code does not show what the repository's folder is called")
    return posixpath.basename(path.rstrip("/")) or ("/" if path else ".")


def _dirname(path: str) -> str:
    return posixpath.normpath(re.sub("/+", "/", posixpath.dirname(path)))


FUNCTIONS = {
    "basename": of_text(_basename, is_set=True),
    "chomp": of_text(lambda text: text.rstrip("\r\n")),
    "dirname": of_text(_dirname, is_set=True),
    "endswith": of_text(str.endswith, 2, BOOL),
    "indent": Function(_indent, (NUMBER, STRING), returns=STRING),
    "join": of_values(_join, STRING, STRINGS, rest=STRINGS, returns=STRING),
    "lower": of_text(partial(_in_case, str.lower)),
    "split": of_text(_split, 2, STRINGS),
    "startswith": of_text(str.startswith, 2, BOOL),
    "strcontains": of_text(str.__contains__, 2, BOOL),
    "strrev": of_text(lambda text: "".join(reversed(characters(text)))),
    "substr": Function(_substr, (STRING, NUMBER, NUMBER), returns=STRING),
    "title": of_text(_title),
    "trim": of_text(str.strip, 2),
    "trimprefix": of_text(str.removeprefix, 2),
    "trimspace": of_text(lambda text: text.strip(_SPACES)),
    "trimsuffix": of_text(str.removesuffix, 2),
    "upper": of_text(partial(_in_case, str.upper)),
}

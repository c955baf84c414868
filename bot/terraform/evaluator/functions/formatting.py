"""`format` and `formatlist`. They join their parts as a template does, so that both give the same term."""

import re
from collections.abc import Iterator
from fractions import Fraction

from bot.terraform.evaluator.arithmetic import Number, as_decimal, binary
from bot.terraform.evaluator.conversion import convert
from bot.terraform.evaluator.functions.collections import elements
from bot.terraform.evaluator.functions.documents import json_text
from bot.terraform.evaluator.functions.function import STRINGS, UnsureError, characters, check_length, of_values
from bot.terraform.evaluator.operators import required
from bot.terraform.evaluator.terms import concatenate, term
from bot.terraform.evaluator.values import ANY, BOOL, NUMBER, STRING, EvaluationError, Value, known

_PIECE = re.compile(
    r"(?P<text>[^%]+|%%)|%(?P<flags>[-+ #0]*+)(?P<width>[0-9]*+)(?P<precision>\.[0-9]*+)?"
    r"(?:\[(?P<position>[1-9][0-9]{0,8})\])?(?P<letter>[a-zA-Z])?"
)
_TYPES = {"v": ANY, "t": BOOL, "s": STRING, "q": STRING} | dict.fromkeys("bdoxXeEfgG", NUMBER)
_LONGEST_VERB = 16


def _format(pattern: Value, *arguments: Value) -> Value | None:
    text = required(pattern, STRING).data
    if isinstance(text, str):
        return concatenate(_parts(text, arguments)).made_of(pattern)
    # Where the known parts have a verb for each argument, the others are taken for plain text.
    found: list[Value] = []
    for part in pattern.term.parts if pattern.term else ():
        if not isinstance(part.data, str):
            found.append(part)
            continue
        verbs = [piece for piece in _PIECE.finditer(part.data) if not piece["text"]]
        if len(verbs) > len(arguments) or any(verb["position"] or verb["letter"] not in _TYPES for verb in verbs):
            return None
        found += _parts(part.data, arguments[: len(verbs)])
        arguments = arguments[len(verbs) :]
    return concatenate(found).made_of(pattern) if found and not arguments else None


def _parts(pattern: str, arguments: tuple[Value, ...]) -> Iterator[Value]:
    position = highest = 0
    for piece in _PIECE.finditer(pattern):
        if piece["text"]:
            yield known(piece["text"].replace("%%", "%"))
            continue
        position = int(piece["position"] or position + 1)
        highest = max(highest, position)
        if piece["letter"] not in _TYPES or position > len(arguments):
            raise EvaluationError("`format` has a verb that is not valid, or that has no argument")
        yield _verb(piece, arguments[position - 1])
    if highest < len(arguments):
        raise EvaluationError("`format` has more arguments than verbs")


def _verb(verb: re.Match[str], argument: Value) -> Value:
    flags, width, precision, letter = verb.group("flags", "width", "precision", "letter")
    value = argument if letter == "v" else required(argument, _TYPES[letter])
    if not value.is_known:
        is_plain = letter in "sdt" or (letter == "v" and value.type.kind == "string")
        if is_plain and not (flags or width or precision):
            return value
        return term(f"%{flags}{width}{precision or ''}{letter}", value, type=STRING, may_fail=True)
    if len(verb[0]) > _LONGEST_VERB:
        raise UnsureError("a verb is too long")
    least, digits = int(width or 0), int(precision[1:] or 0) if precision else None
    check_length(least + (digits or 0))
    data = value.data
    if letter == "t":
        text = "true" if data else "false"
    elif _TYPES[letter] is NUMBER:
        assert isinstance(data, int | Fraction)
        text = _number(data, flags, least, digits, letter)
    else:
        text = _text(value, "#" in flags, digits, letter)
        padding = ("0" if "0" in flags else " ") * (least and least - len(characters(text)))
        text = text + padding if "-" in flags else padding + text
    return known(text).made_of(value)


def _text(value: Value, as_json: bool, most: int | None, letter: str) -> str:
    data = value.data
    if letter != "v":
        text = "".join(characters(str(data))[:most]) if most else str(data)
        return json_text(known(text)) if letter == "q" else text
    if as_json or data is None or value.type.kind not in ("string", "number"):
        return json_text(value)
    return _shortest(data) if isinstance(data, int | Fraction) else str(data)


def _shortest(number: Number) -> str:
    decimal = as_decimal(number)
    if -4 <= decimal.adjusted() < 6:
        return format(decimal, "f")
    return f"{format(decimal, 'e').partition('e')[0].rstrip('0').rstrip('.')}e{decimal.adjusted():+03}"


def _number(number: Number, flags: str, width: int, precision: int | None, letter: str) -> str:
    if "#" in flags or (precision is not None and letter in "gG") or (precision == 0 and number == 0):
        raise UnsureError("a verb is a rare one")
    if letter in "bdoxX":
        if not isinstance(number, int):
            raise EvaluationError("a whole number is required")
        text = format(abs(number), letter).zfill(precision or 0)
    elif letter in "gG":
        text = _shortest(max(number, -number))
    else:
        exact, style = (
            as_decimal(binary(max(number, -number))),
            f".{6 if precision is None else precision}{letter.lower()}",
        )
        digits, _, exponent = format(exact if number else 0.0, style).partition("e")
        text = f"{digits}e{int(exponent):+03}" if exponent else digits
    text = text.upper() if letter.isupper() else text
    sign = "-" if number < 0 else "+" if "+" in flags else " " if " " in flags else ""
    if "-" in flags and "0" in flags:
        raise UnsureError("a verb is a rare one")
    if "0" in flags and (precision is None or letter not in "bdoxX"):
        return (sign + text.zfill(width - len(sign))).rjust(width)
    return (sign + text).ljust(width) if "-" in flags else (sign + text).rjust(width)


def _formatlist(pattern: Value, *arguments: Value) -> Value | None:
    if required(pattern, STRING).term or not all(map(_has_known_length, arguments)):
        return None
    lists = {at: elements(one) for at, one in enumerate(arguments) if isinstance(one.data, tuple)}
    lengths = {len(one) for one in lists.values()} or {1}
    if len(lengths) > 1:
        raise EvaluationError("the lists of `formatlist` differ in length")
    made, size = [], 0
    for row in range(lengths.pop()):
        text = _format(pattern, *(lists[at][row] if at in lists else one for at, one in enumerate(arguments)))
        assert text is not None
        check_length(size := size + len(str(pattern.data)) + text.size * 64)
        made.append(text)
    return convert(known(made), STRINGS)


def _has_known_length(value: Value) -> bool:
    if value.term:
        return value.type.kind in ("string", "number", "bool")
    return value.is_known or value.type.kind != "set"


FUNCTIONS = {
    "format": of_values(_format, STRING, rest=ANY, returns=STRING),
    "formatlist": of_values(_formatlist, STRING, rest=ANY, returns=STRINGS),
}

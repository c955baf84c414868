"""A value's outline: its text, with a digest between two marks in place of each part that is not known."""

from bot.terraform.evaluator.plain import UNKNOWN, as_text, plain
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import Origin, Value
from bot.terraform.hcl.syntax import Span

_MARK = "\0"
_ANY_INSTANCE = f"{_MARK}*{_MARK}"
_OF_AN_INSTANCE = Origin("", -1, Span(0, 0))
_STANDS_FOR = "="
_LONGEST = 512


def of_any_instance(reference: Value) -> Value:
    """An `each` or a `count` whose keys are not known."""
    return reference.traced(frozenset([_OF_AN_INSTANCE]))


def standing_for(name: Value, type: str) -> Value:
    """A resource whose attributes all have the outline of its name, which stays when its label changes."""
    text = _STANDS_FOR + outline(name)
    return term("resource", type, name, attributes=lambda attribute: term("of", name, attribute, text=text))


def outline(value: Value) -> str:
    """Empty for what is null or empty."""
    if found := value.term:
        if found.parts:
            return _shortened("".join(map(outline, found.parts)))
        if found.text.startswith(_STANDS_FOR):
            return found.text.removeprefix(_STANDS_FOR)
        return _ANY_INSTANCE if found.text.startswith(("each.", "count.")) else _opaque(value)
    if value.size > _LONGEST:
        return _opaque(value)
    if not isinstance(value.data, dict | tuple):
        text = as_text(plain(value))
        return "" if value.data is None else str(plain(value)) if text is UNKNOWN else _shortened(text)
    data = value.data
    items = [f"{key}={outline(data[key])}" for key in sorted(data)] if isinstance(data, dict) else [*map(outline, data)]
    joined = f"[{','.join(items)}]" if items else ""
    return _shortened(joined) if is_value(joined) else _hidden(joined)


def _opaque(value: Value) -> str:
    summary = value.summary
    by_instance = _OF_AN_INSTANCE in summary.origins or _OF_AN_INSTANCE in summary.choices
    return f"{_MARK}{value.digest.hex()}{_MARK}" + _ANY_INSTANCE * by_instance


def _hidden(text: str) -> str:
    return _opaque(term("outline", text)) + _ANY_INSTANCE * differs_by_instance(text)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else _hidden(text)


def is_value(text: str) -> bool:
    return _MARK not in text


def differs_by_instance(text: str) -> bool:
    """Whether it depends on a `count` or `for_each` that is not known."""
    return _ANY_INSTANCE in text


def shows_a_word(text: str) -> bool:
    """Whether its known start or end says more than a separator does."""
    return any(map(str.isalpha, text.partition(_MARK)[0] + text.rpartition(_MARK)[2]))


def may_be_equal(one: str, other: str) -> bool:
    """Whether the known start and end of one leave room for the other."""
    if is_value(one) and is_value(other):
        return one == other
    return _leaves_room(one, other) or _leaves_room(other, one)


def _leaves_room(text: str, other: str) -> bool:
    # Two that both depend on an instance, and are spelt differently around it, are taken to differ.
    if is_value(text) or (differs_by_instance(other) and _known_parts(text) != _known_parts(other)):
        return False
    start, end = text.partition(_MARK)[0], text.rpartition(_MARK)[2]
    return other.startswith(start) and other[len(start) :].endswith(end)


def _known_parts(text: str) -> list[str]:
    return [part for part in text.split(_MARK)[::2] if part]

"""A value as a comment may show it: short, and masked where it may be secret."""

import re
from collections.abc import Sequence
from fractions import Fraction

from bot.basics.masking import is_plain_name, sounds_secret
from bot.forecast.arguments import BLOCKS
from bot.terraform.address import format_key, quote
from bot.terraform.evaluator.arithmetic import number_text
from bot.terraform.evaluator.values import SENSITIVE, Path, Term, Value
from bot.terraform.hcl.redaction import redact

_LONGEST = 100
_MOST_ELEMENTS = 8
_NAMING = re.compile(
    r"(?:(?:\w+_)?(?:name|identifier|bucket|family|alias)|(?:cluster|replication_group)_id)(?:_prefix)?"
)
_RESOURCE_NAME = re.compile(r"[\w./-]+")


def shown(value: Value, names: Sequence[str], *, is_sensitive: bool = False) -> str:
    """Under each of its names it must look harmless: those given, and those of the inputs that it is made of."""
    origins = value.summary.origins
    if value.data is not None and (is_sensitive or SENSITIVE in origins):
        return "(sensitive)"
    if value.term:
        return "(known after apply)" if value.term.is_new else f"({value.term.text or 'unknown'})"
    if value.type is BLOCKS:
        return "(a block)"
    text = _as_hcl(value) if value.size <= _MOST_ELEMENTS else ""
    if not text or len(text) > _LONGEST:
        return "(text)" if isinstance(value.data, str) else "{...}" if isinstance(value.data, dict) else "[...]"
    every = sorted({*names, *(key for origin in origins for key in origin.path if isinstance(key, str))})
    if _names_a_resource(names[-1], value) and not any(map(sounds_secret, every)):
        return text
    for name in every:
        start = f"{re.sub(r'[^A-Za-z0-9]', '_', name).lstrip('0123456789') or 'value'} = "
        text = redact(start + text).removeprefix(start)
    return text


def _names_a_resource(argument: str, value: Value) -> bool:
    """A name is in every ARN and log line, so it may have any number of words, as long as none looks random."""
    name = value.data if isinstance(value.data, str) else ""
    return bool(_NAMING.fullmatch(argument) and _RESOURCE_NAME.fullmatch(name)) and is_plain_name(name)


def as_written(value: Value, name: str) -> str | None:
    """HCL to paste, if the whole value can be shown."""
    text = shown(value, [name])
    return text if value.is_known and value.size <= _MOST_ELEMENTS and text == _as_hcl(value) else None


def _as_hcl(value: Value) -> str:
    data = value.data
    if isinstance(data, dict):
        pairs = (
            f"{key if key.isidentifier() else quote(key)} = {_as_hcl(one)}"
            for key, one in data.items()
            if one.data is not None
        )
        return f"{{ {inner} }}" if (inner := ", ".join(pairs)) else "{}"
    if isinstance(data, tuple):
        return f"[{', '.join(map(_as_hcl, data))}]"
    if isinstance(data, Term):
        return "unknown"
    if isinstance(data, str):
        return quote(data)
    return number_text(data) if isinstance(data, Fraction) else "null" if data is None else str(data).lower()


def path_text(path: Path) -> str:
    return "".join(
        f".{key}" if isinstance(key, str) and key.isidentifier() else format_key(key) for key in path
    ).lstrip(".")

"""The entries of a drafted recipe, with their comments, and the YAML that they make."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

_WIDTH = 116
_INDENT = "  "


@dataclass(frozen=True)
class Line:
    """One item of a list. With no entry, it is only a comment."""

    entry: Any = None
    note: str = ""
    applied: bool = True
    """False writes the entry as a comment, for a person to switch on."""

    @property
    def is_live(self) -> bool:
        return self.applied and self.entry is not None


def unsure(note: str, entry: Any = None) -> Line:
    return Line(entry, f"UNSURE: {note}", applied=False)


def step(name: str, do: str, **conditions: Any) -> Line:
    return Line({"id": slug(name.replace(".", " ")), **conditions, "do": do})


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9.]+", "-", text.lower())[:150].strip("-.") or "module"


def comment(text: str) -> list[str]:
    printable = "".join(char if char.isprintable() else " " for char in text)
    return [
        f"# {line}" for line in textwrap.wrap(printable, _WIDTH - 8, break_long_words=False, break_on_hyphens=False)
    ]


def as_yaml(sections: Mapping[str, Any]) -> Iterator[str]:
    """A list of `Line` is written item by item, a mapping key by key, and anything else on one line."""
    for key, value in sections.items():
        if _holds_lines(value):
            # A key with only comments below it would be null.
            yield f"{key}:" if any(line.is_live for line in value) else f"# {key}:"
            yield from (_INDENT + text for line in value for text in _item(line))
        elif isinstance(value, dict) and (_has_lines_inside(value) or len(inline(value)) > _WIDTH - 20):
            yield f"{inline(key)}:"
            yield from (_INDENT + text for text in as_yaml(value))
        elif isinstance(value, str) and len(value) > _WIDTH - 20 and _can_be_folded(value):
            yield f"{key}: >-"
            yield from (_INDENT + line.removeprefix("# ") for line in comment(value))
        elif value != [] or key == "is":
            yield f"{inline(key)}: {inline(value)}"


def inline(value: Any) -> str:
    text = yaml.dump([value], Dumper=_Dumper, default_flow_style=True, sort_keys=False, width=1_000_000)
    return text.strip()[1:-1]


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    """Double quotes keep a line break on one line."""
    needs_quotes = not text.isprintable() or ('"' not in text and re.search(r"[][{},`]|: |^\d|^\*", text))
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"' if needs_quotes else None)


_Dumper.add_representer(str, _represent_text)


def _item(line: Line) -> Iterator[str]:
    yield from comment(line.note)
    if line.entry is None:
        return
    if isinstance(line.entry, dict) and (_has_lines_inside(line.entry) or len(inline(line.entry)) > _WIDTH - 8):
        first, *rest = as_yaml(line.entry)
    else:
        first, rest = inline(line.entry), []
    for text in (f"- {first}", *(_INDENT + text for text in rest)):
        yield text if line.is_live else f"# {text}"


def _holds_lines(value: Any) -> bool:
    return isinstance(value, Sequence) and any(isinstance(item, Line) for item in value)


def _has_lines_inside(mapping: Mapping[str, Any]) -> bool:
    return any(_has_lines_inside(each) if isinstance(each, dict) else _holds_lines(each) for each in mapping.values())


def _can_be_folded(text: str) -> bool:
    return text.isprintable() and text == " ".join(text.split())

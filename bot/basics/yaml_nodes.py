"""YAML as a tree that remembers its lines, read within limits on size, depth and aliases."""

from collections.abc import Iterator

import yaml
from msgspec import Struct

from bot.basics.decoding import decode
from bot.basics.errors import InputError
from bot.basics.masking import quotable

MAX_BYTES = 8_000_000
MAX_DEPTH = 64
MAX_NODES = 1_000_000
"""An alias counts as everything that it stands for."""

_USUAL_CAUSES = {
    "```": "remove the Markdown fence around it",
    "\u00a0": "it has a no-break space, as pasted text often does; type a plain one",
    "\t": "indent with spaces, not tabs",
}
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Scalar(Struct, frozen=True):
    line: int
    text: str
    quoted: bool = False


class Items(Struct, frozen=True):
    line: int
    items: list["Node"]


class Pairs(Struct, frozen=True):
    line: int
    values: dict[str, "Node"]
    key_lines: dict[str, int]


Node = Scalar | Items | Pairs


def read_nodes(data: bytes | str, file: str) -> Node | None:
    """The file's one document, or `None` when it holds only comments."""
    if len(data) > MAX_BYTES:
        raise InputError(f"is larger than {MAX_BYTES // 1_000_000} MB, the limit for a YAML file", file=file)
    text = decode(data, file) if isinstance(data, bytes) else data.removeprefix("\ufeff")
    try:
        return _Reader(yaml.parse(text, Loader=_LOADER), file).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        advice = _advice(text, line) if line else ""
        raise InputError(f"is not valid YAML: {error.problem}{advice}", file=file, line=line) from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError("is not YAML: it holds binary data or control characters", file=file) from None


def _advice(text: str, line: int) -> str:
    """A bad character is often noticed only on the line after it."""
    nearby = "\n".join(text.split("\n")[max(line - 2, 0) : line])
    return next((f"; {advice}" for found, advice in _USUAL_CAUSES.items() if found in nearby), "")


class _Reader:
    def __init__(self, events: Iterator[yaml.Event], file: str) -> None:
        self._events = events
        self._file = file
        self._anchors: dict[str, tuple[Node, int, int]] = {}
        self._count = 0
        self._deepest = 0

    def document(self) -> Node | None:
        found: Node | None = None
        for event in self._events:
            if not isinstance(event, yaml.DocumentStartEvent):
                continue
            node = self._node(next(self._events), 0)
            if isinstance(node, Scalar) and not node.text:
                continue
            if found is not None:
                raise self._error("holds a second YAML document; keep one to a file", node.line)
            found = node
        return found

    def _node(self, event: yaml.Event, depth: int) -> Node:
        line = event.start_mark.line + 1 if event.start_mark else 1
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event.anchor or "", depth, line)
        count_before, deepest_before = self._count, self._deepest
        self._deepest = depth
        self._spend(1, depth, line)
        node: Node
        if isinstance(event, yaml.ScalarEvent):
            node = Scalar(line, event.value, quoted=bool(event.style) or event.tag == "tag:yaml.org,2002:str")
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Items(line, list(self._children(depth)))
        else:
            node = self._pairs(line, depth)
        if anchor := getattr(event, "anchor", None):
            self._anchors[anchor] = (node, self._count - count_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return node

    def _alias(self, anchor: str, depth: int, line: int) -> Node:
        if anchor not in self._anchors:
            raise self._error("uses an alias with no anchor above it; quote a value that starts with `*`", line)
        node, size, height = self._anchors[anchor]
        self._spend(size, depth + height, line)
        return node

    def _spend(self, nodes: int, depth: int, line: int) -> None:
        self._count += nodes
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise self._error(f"is nested more than {MAX_DEPTH} levels deep", line)
        if self._count > MAX_NODES:
            raise self._error(f"holds more than {MAX_NODES:,} values once its aliases are expanded", line)

    def _children(self, depth: int) -> Iterator[Node]:
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield self._node(event, depth + 1)

    def _pairs(self, line: int, depth: int) -> Pairs:
        pairs = Pairs(line, {}, {})
        inherited: list[Node] = []
        children = self._children(depth)
        for key in children:
            value = next(children)
            if not isinstance(key, Scalar):
                raise self._error("has a key that is not text; quote a value that starts with `{` or `[`", key.line)
            if key.text == "<<" and not key.quoted:
                inherited += value.items if isinstance(value, Items) else [value]
            elif key.text in pairs.values:
                raise self._error(
                    f"`{quotable(key.text)}` is already set on line {pairs.key_lines[key.text]}", key.line
                )
            else:
                pairs.values[key.text] = value
                pairs.key_lines[key.text] = key.line
        for parent in inherited:
            if not isinstance(parent, Pairs):
                raise self._error("`<<` takes a mapping or a list of mappings", line)
            for name, value in parent.values.items():
                pairs.values.setdefault(name, value)
                pairs.key_lines.setdefault(name, parent.key_lines[name])
        return pairs

    def _error(self, reason: str, line: int) -> InputError:
        return InputError(reason, file=self._file, line=line)

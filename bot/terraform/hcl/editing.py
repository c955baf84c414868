"""Objects and lists that can be rearranged. Comments travel with their entry, and what is not edited keeps its text."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from bot.terraform.address import quote
from bot.terraform.hcl.tokens import TRIVIA, Token, is_enclosed, significant, tokenize, with_depth

_BARE_KEY = re.compile(r"(?!(?:for|null|true|false)$)[A-Za-z_][\w-]*", re.ASCII)
_HEREDOC_END = re.compile(r"<<-?([\w-]+)\r?\n.*^[ \t]*\1[ \t]*\Z", re.DOTALL | re.MULTILINE)


@dataclass(eq=False)
class EditableValue:
    """A value, with the key and the comments that it has in its object or list."""

    kind: Literal["object", "list", "expression"]
    text: str = ""
    """The value as it was written. Empty once its own entries have changed."""
    children: list["EditableValue"] = field(default_factory=list)
    key: str | None = None
    """`None` in a list, and for a key that is computed."""
    written_key: str = ""
    """Everything before the value, with the `=`."""
    above: list[str] = field(default_factory=list)
    """The lines above it: comments, and an empty string for a blank line."""
    beside: str = ""
    comma: bool = False
    opening: str = ""
    """The comment after the opening bracket."""
    closing: list[str] = field(default_factory=list)
    """The lines before the closing bracket."""
    inline: bool = False
    parent: "EditableValue | None" = field(default=None, repr=False)
    last_position: int = field(default=0, repr=False)
    """Where it was last seen among its siblings."""
    origin: object = field(default=None, repr=False)
    """Where it is written, for a tree that is put together from several places. A copy keeps it."""
    _by_key: dict[str, list["EditableValue"]] | None = field(default=None, init=False, repr=False)
    """The children by their keys, from the first `get` on."""

    def get(self, key: str) -> "EditableValue | None":
        if self._by_key is None:
            self._by_key = {}
            for child in self.children:
                self._index(child)
        candidates = self._by_key.get(key, [])
        # Of two with one key the last counts, and only `children` has the order.
        in_order = self.children if len(candidates) > 1 else candidates
        return next((child for child in reversed(in_order) if child.key == key), None)

    def position(self) -> int:
        siblings = self.parent.children if self.parent else [self]
        if siblings[self.last_position : self.last_position + 1] != [self]:
            self.last_position = siblings.index(self)
        return self.last_position

    def walk(self) -> Iterator["EditableValue"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def set_key(self, key: str | None) -> None:
        if key != self.key or key is None:
            self.answer_to(key)
            self.written_key = "" if key is None else f"{key if _BARE_KEY.fullmatch(key) else quote(key)} ="
            self._changed(self.parent)

    def answer_to(self, key: str | None) -> None:
        """Changes the key by which `get` finds it, and not how it is written."""
        self._leave_index()
        self.key = key
        if self.parent:
            self.parent._index(self)

    def add(self, child: "EditableValue", position: int | None = None) -> None:
        child.parent = self
        child.comma = any(sibling.comma for sibling in (*self.children[:1], *self.children[-1:]))
        self.inline = self.inline and bool(self.children)
        child.last_position = len(self.children) if position is None else position
        self.children.insert(child.last_position, child)
        self._index(child)
        self._changed(self)

    def detach(self, *, leave_comments: bool = False) -> None:
        """Blank lines stay behind, so that the neighbours keep their grouping."""
        if self.parent is None:
            return
        siblings = self.parent.children
        position = siblings.index(self)
        attached = len(self.above) - (self.above[::-1].index("") if "" in self.above else len(self.above))
        left = self.above + ([self.beside] if self.beside else []) if leave_comments else self.above[:attached]
        self.above = self.above[attached:]
        following = siblings[position + 1].above if position + 1 < len(siblings) else self.parent.closing
        following[:0] = left
        del siblings[position]
        self._leave_index()
        self._changed(self.parent)
        self.parent = None

    def assign(self, value: "EditableValue") -> None:
        """Take another's value, and keep this one's key, comments and place."""
        self.kind, self.text, self.children = value.kind, value.text, value.children
        self.opening, self.closing, self.inline = value.opening, value.closing, value.inline
        self._by_key = None
        for child in self.children:
            child.parent = self
        self._changed(self.parent)

    def copy(self) -> "EditableValue":
        twin = replace(self, above=[*self.above], closing=[*self.closing], parent=None)
        twin.children = [child.copy() for child in self.children]
        for child in twin.children:
            child.parent = twin
        return twin

    def render(self, *, is_body: bool = False) -> str:
        """The value's text, not yet indented or aligned. A block's body has no commas."""
        if self.text:
            return self.text
        left, right = "[]" if self.kind == "list" else "{}"
        rows = [f"{child.written_key} {child.render()}".lstrip() for child in self.children]
        has_comments = self.opening or any(self.closing) or any(c.beside or any(c.above) for c in self.children)
        if not has_comments and (not rows or (self.inline and not is_body and "\n" not in "".join(rows))):
            return left + ", ".join(rows) + right
        lines: list[str] = []
        for child, row in zip(self.children, rows, strict=True):
            lines += [*child.above, self._end_row(child, row, is_body)]
        return "\n".join([f"{left} {self.opening}".rstrip(), *_tidy([*lines, *self.closing]), right])

    def _end_row(self, child: "EditableValue", row: str, is_body: bool) -> str:
        # Nothing may follow a heredoc's closing marker on its line.
        if "<<" in row and _HEREDOC_END.search(row):
            return "\n".join(part for part in (row, "," * (self.kind == "list"), child.beside) if part)
        comma = self.kind == "list" or (child.comma and not self.inline and not is_body)
        return f"{row}{',' * comma} {child.beside}" if child.beside else row + "," * comma

    def _index(self, child: "EditableValue") -> None:
        if self._by_key is not None and child.key is not None:
            self._by_key.setdefault(child.key, []).append(child)

    def _leave_index(self) -> None:
        index = self.parent._by_key if self.parent else None
        if index and self.key in index:
            index[self.key] = [sibling for sibling in index[self.key] if sibling is not self]

    @staticmethod
    def _changed(entry: "EditableValue | None") -> None:
        while entry is not None:
            entry.text = ""
            entry = entry.parent


def from_plain(value: Any) -> EditableValue:
    """An entry for text, a number, a boolean, `None`, or lists and dicts of them."""
    if isinstance(value, dict):
        table = EditableValue("object")
        for key, item in value.items():
            child = from_plain(item)
            child.set_key(str(key))
            table.add(child)
        return table
    if isinstance(value, list | tuple):
        items = EditableValue("list")
        for item in value:
            items.add(from_plain(item))
        items.inline = True
        return items
    if isinstance(value, str):
        return EditableValue("expression", quote(value))
    return EditableValue("expression", "null" if value is None else str(value).lower())


def read_editable(text: str) -> EditableValue:
    """`text` is one valid expression, or a block from its opening brace."""
    return _value(text, tokenize(text))


def _tidy(lines: list[str]) -> list[str]:
    """No blank line at either end, and never two in a row."""
    kept = [line for at, line in enumerate(lines) if line or (at and lines[at - 1])]
    return kept[:-1] if kept and not kept[-1] else kept


def _value(source: str, tokens: list[Token]) -> EditableValue:
    text = source[tokens[0].start : tokens[-1].end]
    if tokens[0].kind not in ("{", "[") or not is_enclosed(tokens) or _is_for(tokens):
        return EditableValue("expression", text)
    entry = EditableValue("object" if tokens[0].kind == "{" else "list", text)
    entry.inline = not any(token.kind == "newline" and depth == 1 for token, depth in with_depth(tokens))
    _read_children(entry, source, tokens[1:-1])
    return entry


def _is_for(tokens: list[Token]) -> bool:
    start = significant(tokens)[1:3]
    return len(start) == 2 and start[0].text == "for" and start[1].kind == "name"


def _read_children(parent: EditableValue, source: str, tokens: list[Token]) -> None:
    above: list[str] = []
    on_first_line = True
    line_is_blank = False
    owner: EditableValue | None = None
    for piece in _pieces(tokens, ends_at_newline=parent.kind == "object"):
        first = piece[0]
        if first.kind == "newline":
            above += [""] * line_is_blank
            owner, on_first_line = None, False
        elif first.kind == ",":
            parent.children[-1].comma = True
        elif first.kind == "comment" and owner:
            owner.beside = f"{owner.beside} {first.text}".lstrip()
        elif first.kind == "comment" and on_first_line:
            parent.opening = f"{parent.opening} {first.text}".lstrip()
        elif first.kind == "comment":
            above.append(first.text)
        else:
            owner = _keyed(source, piece) if parent.kind == "object" else _value(source, piece)
            owner.above, owner.parent, above = above + owner.above, parent, []
            owner.last_position = len(parent.children)
            parent.children.append(owner)
        line_is_blank = first.kind == "newline"
    parent.closing = above


def _pieces(tokens: list[Token], *, ends_at_newline: bool) -> Iterator[list[Token]]:
    """Each entry's tokens, and by itself each token between two entries."""
    entry: list[Token] = []
    for token, depth in with_depth(tokens):
        if not depth and (token.kind == "," or (token.kind == "newline" and ends_at_newline)):
            yield from _with_trailing_trivia(entry)
            yield [token]
            entry = []
        elif entry or token.kind not in TRIVIA:
            entry.append(token)
        else:
            yield [token]
    yield from _with_trailing_trivia(entry)


def _with_trailing_trivia(tokens: list[Token]) -> Iterator[list[Token]]:
    end = len(tokens)
    while end and tokens[end - 1].kind in TRIVIA:
        end -= 1
    if end:
        yield tokens[:end]
    yield from ([token] for token in tokens[end:])


def _keyed(source: str, tokens: list[Token]) -> EditableValue:
    signs = (at for at, (token, depth) in enumerate(with_depth(tokens)) if not depth and token.kind in ("=", ":"))
    sign = next(signs, None)
    if sign is None:  # A nested block.
        return EditableValue("expression", source[tokens[0].start : tokens[-1].end])
    start = next(at for at in range(sign + 1, len(tokens)) if tokens[at].kind not in TRIVIA)
    key = significant(tokens[:sign])
    entry = _value(source, tokens[start:])
    entry.key = _literal_key(key)
    entry.written_key = f"{source[key[0].start : key[-1].end]} {tokens[sign].text}"
    entry.above = [token.text for token in tokens[:start] if token.kind == "comment" and token.start >= key[-1].end]
    return entry


def _literal_key(tokens: list[Token]) -> str | None:
    match [token.kind for token in tokens]:
        case ["name" | "number"]:
            return tokens[0].text
        case ["open-string", "close-string"]:
            return ""
        case ["open-string", "text", "close-string"]:
            try:
                key: str = json.loads(f'"{tokens[1].text}"', strict=False)
            except ValueError:
                return None
            return key.replace("$${", "${").replace("%%{", "%{")
    return None

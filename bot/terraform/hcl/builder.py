"""Turns tree-sitter's nodes into our own tree.

The nodes may come from a masked copy of the source, so all text is read from the source itself.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from bot.terraform.hcl.strings import dedent, strip_first_line, strip_last_line, unescape_heredoc, unescape_quoted
from bot.terraform.hcl.syntax import (
    Attribute,
    Block,
    Body,
    Expression,
    ForExpr,
    FunctionCall,
    HclComment,
    Heredoc,
    ListExpr,
    Literal,
    ObjectExpr,
    ObjectItem,
    Operation,
    Other,
    Span,
    Template,
    Traversal,
)

_WRAPPERS = {"operation", "literal_value", "collection_value", "template_expr", "for_expr"}
_STEPS = {"get_attr", "index", "splat"}
_MARKERS = {"template_if_intro", "template_else_intro", "template_if_end", "template_for_start", "template_for_end"}
_KEYWORDS = {"true": True, "false": False, "null": None}
_LONGEST_INTEGER = 100

_Place = tuple[Span, int, str]


class Builder:
    def __init__(self, source: bytes) -> None:
        self._source = source
        self._line_ends = [found.start() for found in re.finditer(b"\n", source)]

    def file(self, root: Node) -> Body:
        return self._body(root, Span(0, len(self._source)))

    def comment(self, node: Node) -> HclComment:
        text = self._text(node).rstrip("\r\n")
        return HclComment(Span(node.start_byte, node.start_byte + len(text.encode())), self._line(node), text)

    def _body(self, parent: Node, span: Span) -> Body:
        members = [member for body in _of_type(parent, "body") for member in body.children]
        attributes = tuple(self._attribute(member) for member in members if member.type == "attribute")
        return Body(span, attributes, tuple(self._block(member) for member in members if member.type == "block"))

    def _attribute(self, node: Node) -> Attribute:
        name, _, written = _parts(node)
        value = self._expression(written)
        return Attribute(Span(node.start_byte, value.span.end), self._line(node), self._text(name), value)

    def _block(self, node: Node) -> Block:
        kind, *labels = (
            self._text(part) if part.type == "identifier" else self._string(part)
            for part in _of_type(node, "identifier", "string_lit")
        )
        opening, closing = _of_type(node, "block_start", "block_end")
        body = self._body(node, Span(opening.end_byte, closing.start_byte))
        return Block(Span(node.start_byte, closing.end_byte), self._line(node), kind, tuple(labels), body)

    def _expression(self, node: Node) -> Expression:
        return self._term(_parts(node))

    def _term(self, nodes: Sequence[Node]) -> Expression:
        """The grammar has no node for a term: its parentheses and steps lie side by side in their parent."""
        end = len(nodes)
        while nodes[end - 1].type in _STEPS:
            end -= 1
        if nodes[0].type == "(":
            base: Expression = Operation(*self._place(nodes[0], nodes[end - 1]), "()", (self._expression(nodes[1]),))
        else:
            base = self._single(nodes[0])
        if end == len(nodes):
            return base
        root = base.root if isinstance(base, Traversal) and not base.steps else base
        return self._traversal(root, nodes[0], [step for node in nodes[end:] for step in _flat_steps(node)])

    def _traversal(self, root: str | Expression, first: Node, nodes: Sequence[tuple[str, Node]]) -> Expression:
        steps: list[str | Expression] = []
        splats: list[str] = []
        for at, (kind, node) in enumerate(nodes):
            if splats[-1:] == ["attr_splat"] and kind in ("new_index", "full_splat"):
                root = Traversal(*self._place(first, nodes[at - 1][1]), root, tuple(steps))
                if len(splats) > 1:
                    rest = (self._step(*one) for one in nodes[at:])
                    inner = tuple(one for one in (root, *rest) if isinstance(one, Expression))
                    return Other(*self._place(first, nodes[-1][1]), inner)
                steps, splats = [], []
            steps.append(self._step(kind, node))
            splats += [kind] * kind.endswith("_splat")
        return Traversal(*self._place(first, nodes[-1][1]), root, tuple(steps))

    def _single(self, node: Node) -> Expression:
        while node.type in _WRAPPERS:
            node = _parts(node)[0]
        place = self._place(node, node)
        match node.type:
            case "string_lit" if place[2].startswith("<<"):
                return Heredoc(*place, ())
            case "string_lit" | "numeric_lit" | "bool_lit" | "null_lit":
                is_whole = place[2].isdigit() and len(place[2]) <= _LONGEST_INTEGER
                return Literal(*place, self._scalar(node), place[2] * (node.type == "numeric_lit" and not is_whole))
            case "variable_expr":
                return Other(*place) if place[2].startswith("(") else Traversal(*place, place[2])
            case "tuple":
                return ListExpr(*place, self._expressions(node))
            case "object":
                return ObjectExpr(*place, tuple(self._item(item) for item in _of_type(node, "object_elem")))
            case "function_call":
                return self._call(node, place)
            case "conditional":
                return self._conditional(*self._expressions(node))
            case "unary_operation" | "binary_operation":
                return self._operation(node, place)
            case "for_tuple_expr" | "for_object_expr":
                return self._for(node, place)
            case "quoted_template" | "heredoc_template":
                return self._template(node, place)
        return self._expression(node)

    def _scalar(self, node: Node) -> str | int | float | bool | None:
        if node.type == "string_lit":
            return self._string(node)
        text = self._text(node)
        if text in _KEYWORDS:
            return _KEYWORDS[text]
        if text.isdigit() and len(text) <= _LONGEST_INTEGER:
            return int(text)
        number = float(text)
        return int(number) if number.is_integer() and number < 2**53 else number

    def _string(self, node: Node) -> str:
        return unescape_quoted(self._text(node).strip()[1:-1])

    def _step(self, kind: str, node: Node) -> str | Expression:
        if kind == "get_attr":
            return self._text(_parts(node)[-1])
        if kind == "legacy_index":
            span, line, text = self._place(node, node)
            return Literal(span, line, text, int(text[1:][:_LONGEST_INTEGER]))
        return self._expressions(node)[0] if kind == "new_index" else "*"

    def _item(self, node: Node) -> ObjectItem:
        key, value = self._expressions(node)
        if isinstance(key, Traversal | Literal) and re.fullmatch(r"[\w-]+", key.text):
            key = Literal(key.span, key.line, key.text, key.text)
        return ObjectItem(Span(key.span.start, value.span.end), key.line, key, value)

    def _call(self, node: Node, place: _Place) -> FunctionCall:
        name = self._text(_parts(node)[0])
        for arguments in _of_type(node, "function_arguments"):
            return FunctionCall(*place, name, self._expressions(arguments), bool(_of_type(arguments, "ellipsis")))
        return FunctionCall(*place, name, ())

    def _operation(self, node: Node, place: _Place) -> Expression:
        parts = _parts(node)
        at = next(index for index, part in enumerate(parts) if not part.is_named and part.type not in "()")
        operands = tuple(self._term(side) for side in (parts[:at], parts[at + 1 :]) if side)
        match parts[at].type, operands:
            case "-", (Literal(value=int() | float() as number, digits=digits),) if not isinstance(number, bool):
                return Literal(*place, -number, digits and f"-{digits}".removeprefix("--"))
        return Operation(*place, parts[at].type, operands)

    def _conditional(self, condition: Expression, when_true: Expression, when_false: Expression) -> Operation:
        """The grammar groups `a ? b : c ? d : e` from the left, and HCL from the right."""
        if isinstance(condition, Operation) and condition.operator == "?":
            first, second, third = condition.operands
            condition, when_true, when_false = first, second, self._conditional(third, when_true, when_false)
        span = Span(condition.span.start, when_false.span.end)
        text = self._source[span.start : span.end].decode()
        return Operation(span, condition.line, text, "?", (condition, when_true, when_false))

    def _for(self, node: Node, place: _Place) -> ForExpr:
        (intro,) = _of_type(node, "for_intro")
        *key, value = self._expressions(node)
        conditions = [found for part in _of_type(node, "for_cond") for found in self._expressions(part)]
        return ForExpr(
            *place,
            names=tuple(self._text(name) for name in _of_type(intro, "identifier")),
            collection=self._expressions(intro)[0],
            key=key[0] if key else None,
            value=value,
            condition=conditions[0] if conditions else None,
            groups=bool(_of_type(node, "ellipsis")),
        )

    def _template(self, node: Node, place: _Place) -> Template:
        # The grammar's literals drop white space at their edges, so take all that lies between the holes.
        holes = list(_holes(node))
        span, _, written = place
        quoted = node.type == "quoted_template"
        start = span.start + 1 if quoted else self._source.index(b"\n", span.start) + 1
        end = span.end - 1 if quoted else self._source.rindex(b"\n", span.start, span.end) + 1
        edges = [start, *(edge for hole in holes for edge in self._edges(hole)), end]
        unescape = unescape_quoted if quoted else unescape_heredoc
        texts = [unescape(self._source[edges[at] : edges[at + 1]].decode()) for at in range(0, len(edges), 2)]
        for at, hole in enumerate(holes):
            marks = self._text(hole).strip()
            if marks[2] == "~":
                texts[at] = texts[at].rstrip() if quoted else strip_last_line(texts[at])
            if marks[-2] == "~":
                texts[at + 1] = texts[at + 1].lstrip() if quoted else strip_first_line(texts[at + 1])
        if written.startswith("<<-"):
            texts = dedent(texts)
        text_after = {hole.start_byte: text for hole, text in zip(holes, texts[1:], strict=True)}
        kept = _as_text(self._pieces(node, text_after, texts[0])[-1])
        kept = kept[:1] if edges == [start, start, end, end] else kept
        return Template(*place, kept) if quoted else Heredoc(*place, kept)

    def _pieces(self, parent: Node, text_after: dict[int, str], opening: str) -> dict[int, list[str | Expression]]:
        """What stands in a template or a directive, by the start of the marker that it follows."""
        current: list[str | Expression] = [opening]
        found = {-1: current}
        for node in parent.children:
            if node.type in _MARKERS:
                current = found[node.start_byte] = [text_after[node.start_byte]]
            elif node.type == "template_interpolation":
                current += [self._expressions(node)[0], text_after[node.start_byte]]
            elif node.type == "template_directive":
                inner = _parts(node)[0]
                current += [self._directive(inner, text_after), text_after[_of_type(inner, *_MARKERS)[-1].start_byte]]
        return found

    def _directive(self, node: Node, text_after: dict[int, str]) -> Expression:
        place, pieces, markers = self._place(node, node), self._pieces(node, text_after, ""), _of_type(node, *_MARKERS)
        bodies = [Template(*place, _as_text(pieces[marker.start_byte])) for marker in markers[:-1]]
        (subject,) = self._expressions(markers[0])
        if node.type == "template_if":
            return Operation(*place, "?", (subject, *bodies, Literal(*place, ""))[:3])
        names = tuple(self._text(name) for name in _of_type(markers[0], "identifier"))
        loop = ForExpr(*place, names, subject, key=None, value=bodies[0], condition=None, groups=False)
        return FunctionCall(*place, "join", (Literal(*place, ""), loop))

    def _expressions(self, node: Node) -> tuple[Expression, ...]:
        return tuple(self._expression(child) for child in _of_type(node, "expression"))

    def _edges(self, node: Node) -> tuple[int, int]:
        """A token from the grammar's scanner can start with the white space before it."""
        start = node.start_byte
        while self._source[start] in b" \t\r\n":
            start += 1
        return start, node.end_byte

    def _place(self, first: Node, last: Node) -> _Place:
        start, end = self._edges(first)[0], last.end_byte
        return Span(start, end), bisect_left(self._line_ends, start) + 1, self._source[start:end].decode()

    def _line(self, node: Node) -> int:
        return bisect_left(self._line_ends, node.start_byte) + 1

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode()


def _parts(node: Node) -> list[Node]:
    return [child for child in node.children if child.type != "comment"]


def _of_type(node: Node, *types: str) -> list[Node]:
    return [child for child in node.children if child.type in types]


def _flat_steps(node: Node) -> list[tuple[str, Node]]:
    """Each with its kind. The grammar puts those that follow a splat inside it."""
    inner = node if node.type == "get_attr" else _parts(node)[0]
    if node.type != "splat":
        return [(inner.type, inner)]
    return [(inner.type, inner.children[0]), *(step for part in _of_type(inner, *_STEPS) for step in _flat_steps(part))]


def _holes(parent: Node) -> Iterator[Node]:
    """The interpolations and the markers of directives, however deep."""
    for node in parent.children:
        if node.type == "template_directive":
            yield from _holes(_parts(node)[0])
        elif node.type == "template_interpolation" or node.type in _MARKERS:
            yield node


def _as_text(pieces: Sequence[str | Expression]) -> tuple[str | Expression, ...]:
    """An expression that stood alone would be taken for the template's value, as it is in `"${a}"`."""
    kept = tuple(piece for piece in pieces if piece != "")
    return (*kept, "") if len(kept) == 1 and isinstance(kept[0], Expression) else kept

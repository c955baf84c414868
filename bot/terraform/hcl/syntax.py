"""The tree of an HCL file. Spans are byte offsets into `Document.source`."""

from collections.abc import Iterator

from msgspec import Struct

from bot.basics.decoding import encode


class Span(Struct, frozen=True, order=True):
    start: int
    end: int

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


class Expression(Struct, frozen=True):
    """`==` compares layout and place too; `meaning.same_meaning` does not."""

    span: Span
    line: int
    text: str
    """As written, with the file's own line ends. It may hold a secret."""


class Literal(Expression, frozen=True):
    """A number, a bool, null, or a quoted string with nothing interpolated."""

    value: str | int | float | bool | None
    digits: str = ""
    """A number exactly, where `value` may only be near it."""


class Template(Expression, frozen=True):
    """A quoted string with `${}` or `%{}` in it. Its literal parts are unescaped and trimmed as Terraform would.

    A directive is kept as the conditional or the `join` of a loop that it means. All of that has the directive's text.
    """

    parts: tuple[str | Expression, ...]


class Heredoc(Template, frozen=True):
    """Its span ends with the closing marker, which a line end must follow."""


class ListExpr(Expression, frozen=True):
    items: tuple[Expression, ...]


class ObjectItem(Struct, frozen=True):
    span: Span
    line: int
    key: Expression
    """A bare key is a `Literal`."""
    value: Expression

    @property
    def name(self) -> str | None:
        """None when the key is computed."""
        return self.key.value if isinstance(self.key, Literal) and isinstance(self.key.value, str) else None


class ObjectExpr(Expression, frozen=True):
    items: tuple[ObjectItem, ...]

    def get(self, name: str) -> Expression | None:
        return next((item.value for item in reversed(self.items) if item.name == name), None)


class Traversal(Expression, frozen=True):
    """`var.a[0].b` has the root `var`. A step is an attribute's name, an index, or `*` for a splat.

    A splat takes in all later steps. The older `.*` ends at a bracket, so `a.*.b[0]` has the root `a.*.b`.
    """

    root: str | Expression
    steps: tuple[str | Expression, ...] = ()


class FunctionCall(Expression, frozen=True):
    name: str
    arguments: tuple[Expression, ...]
    expands: bool = False
    """Whether `...` follows the last argument."""


class Operation(Expression, frozen=True):
    """A unary or binary operator, `?` for a conditional, or `()` for parentheses."""

    operator: str
    operands: tuple[Expression, ...]


class ForExpr(Expression, frozen=True):
    names: tuple[str, ...]
    collection: Expression
    key: Expression | None
    """None when it makes a list."""
    value: Expression
    condition: Expression | None
    groups: bool


class Other(Expression, frozen=True):
    """What Stopbox does not look into."""

    inner: tuple[Expression, ...] = ()


class Attribute(Struct, frozen=True):
    span: Span
    line: int
    name: str
    value: Expression


class Block(Struct, frozen=True):
    span: Span
    line: int
    type: str
    labels: tuple[str, ...]
    body: "Body"


class Body(Struct, frozen=True):
    span: Span
    """A whole file, or all that lies between a block's braces."""
    attributes: tuple[Attribute, ...] = ()
    blocks: tuple[Block, ...] = ()

    def attribute(self, name: str) -> Attribute | None:
        return next((attribute for attribute in self.attributes if attribute.name == name), None)

    def get(self, name: str) -> Expression | None:
        attribute = self.attribute(name)
        return attribute.value if attribute else None

    def blocks_of(self, type: str) -> tuple[Block, ...]:
        return tuple(block for block in self.blocks if block.type == type)


class HclComment(Struct, frozen=True):
    """The span and the text leave out the line end."""

    span: Span
    line: int
    text: str


class Document(Struct, frozen=True):
    source: bytes
    """The file as UTF-8, with its own line ends and without a byte order mark."""
    body: Body
    comments: tuple[HclComment, ...] = ()
    mark: bytes = b""
    codec: str = "utf-8"

    @property
    def newline(self) -> str:
        return "\r\n" if self.source.count(b"\r\n") * 2 > self.source.count(b"\n") else "\n"

    def comments_in(self, span: Span) -> tuple[HclComment, ...]:
        return tuple(comment for comment in self.comments if span.holds(comment.span))

    def encode(self, source: bytes) -> bytes:
        """An edited `source`, saved the way this file was."""
        return encode(source.decode(), self.mark, self.codec)


def children(expression: Expression) -> tuple[Expression, ...]:
    found: tuple[str | Expression | None, ...]
    match expression:
        case (
            Template(parts=found)
            | ListExpr(items=found)
            | FunctionCall(arguments=found)
            | Operation(operands=found)
            | Other(inner=found)
        ):
            pass
        case ObjectExpr(items=items):
            found = tuple(part for item in items for part in (item.key, item.value))
        case Traversal(root=root, steps=steps):
            found = (root, *steps)
        case ForExpr():
            found = (expression.collection, expression.key, expression.value, expression.condition)
        case _:
            found = ()
    return tuple(child for child in found if isinstance(child, Expression))


def walk(expression: Expression) -> Iterator[Expression]:
    """The expression and all that are inside it, in the order written."""
    waiting = [expression]
    while waiting:
        current = waiting.pop()
        yield current
        waiting.extend(reversed(children(current)))


def expressions_in(body: Body) -> Iterator[Expression]:
    """Those that are evaluated, so none of a block that only names addresses."""
    yield from (attribute.value for attribute in body.attributes)
    for block in body.blocks:
        yield from () if block.type in ("moved", "removed", "import") else expressions_in(block.body)


def unwrap(expression: Expression) -> Expression:
    """Without the parentheses, or the `"${...}"`, that change nothing."""
    match expression:
        case Operation(operator="()", operands=(inner,)) | Template(parts=(Expression() as inner,)):
            return unwrap(inner)
    return expression

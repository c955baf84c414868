"""Reading an expression or a block's body into entries that can be edited."""

import json
from collections.abc import Iterator

from bot.terraform.hcl.editing import Entry
from bot.terraform.hcl.lexing import TRIVIA, Token, is_enclosed, significant, tokenize, with_depth


def read_entry(text: str) -> Entry:
    """`text` is one valid expression, or a block from its opening brace."""
    return _value(text, tokenize(text))


def _value(source: str, tokens: list[Token]) -> Entry:
    text = source[tokens[0].start : tokens[-1].end]
    if tokens[0].kind not in ("{", "[") or not is_enclosed(tokens) or _is_for(tokens):
        return Entry("expression", text)
    entry = Entry("object" if tokens[0].kind == "{" else "list", text)
    entry.inline = not any(token.kind == "newline" and depth == 1 for token, depth in with_depth(tokens))
    _read_children(entry, source, tokens[1:-1])
    return entry


def _is_for(tokens: list[Token]) -> bool:
    start = significant(tokens)[1:3]
    return len(start) == 2 and start[0].text == "for" and start[1].kind == "name"


def _read_children(parent: Entry, source: str, tokens: list[Token]) -> None:
    above: list[str] = []
    on_first_line = True
    line_is_blank = False
    owner: Entry | None = None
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


def _keyed(source: str, tokens: list[Token]) -> Entry:
    signs = (at for at, (token, depth) in enumerate(with_depth(tokens)) if not depth and token.kind in ("=", ":"))
    sign = next(signs, None)
    if sign is None:  # A nested block.
        return Entry("expression", source[tokens[0].start : tokens[-1].end])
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

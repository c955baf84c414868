"""An edit as the comment shows it: the lines that change, inside their brackets, with what may be secret masked."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from msgspec import Struct

from bot.basics.decoding import decode_reversibly
from bot.basics.masking import MASK
from bot.editing.shown_call import masked
from bot.recipes.recipe import Recipe
from bot.terraform.hcl.tokens import CLOSING, OPENING, TRIVIA, tokenize
from bot.terraform.tree import Tree

_BLOCK = re.compile(r'[\w-]+(?:\s+"[^"]*"|\s+[\w-]+)*\s*\{')
_STATE_BLOCK = re.compile(r"(?:moved|removed|import)\s*\{")
_MASKED_COMMENT = re.compile(rf"\s*(?:# {re.escape(MASK)}|/\* {re.escape(MASK)} \*/)")
_LONGEST_LINE = 300


class BlockDiff(Struct, frozen=True):
    """Of one block, or of all that a file has outside blocks."""

    file: str
    text: str
    shape: str
    """Equal for edits that differ only in labels and literals."""


class _Line(NamedTuple):
    number: int
    shown: str
    tokens: tuple[str, ...]
    """Without white space and comments, so that a line which is only aligned anew has not changed."""
    shape: str
    openers: tuple[int, ...]
    """The lines that open the brackets around it, from the outermost."""
    closes: tuple[int, ...]


def block_diffs(
    tree: Tree, files: Mapping[str, bytes], recipes: Iterable[Recipe], sensitive: Collection[str] = ()
) -> list[BlockDiff]:
    """It leaves out added `moved`, `removed` and `import` blocks, which are shown whole and unmasked."""
    recipes, found = list(recipes), []
    for path, content in files.items():
        old, new = (_blocks(data, recipes, sensitive) for data in (_old(tree, path), content))
        for header in {**new, **old}:
            before, after = old.get(header, []), new.get(header, [])
            lines = list(_diff(before, after))
            signs = {sign for sign, _ in lines}
            if signs - {" "} and not (_STATE_BLOCK.match(header) and "-" not in signs):
                text = "\n".join(f"{sign}{_shortened(line.shown)}" for sign, line in lines)
                found.append(BlockDiff(path, text, "\n".join(sign + line.shape for sign, line in lines)))
    return found


def adds_state_blocks(tree: Tree, files: Mapping[str, bytes]) -> bool:
    def count(data: bytes) -> int:
        return sum(bool(_STATE_BLOCK.match(line)) for line in decode_reversibly(data)[0].splitlines())

    return any(count(content) > count(_old(tree, path)) for path, content in files.items())


def _old(tree: Tree, path: str) -> bytes:
    return tree.read(path) if path in tree.files else b""


def _blocks(data: bytes, recipes: Sequence[Recipe], sensitive: Collection[str]) -> dict[str, list[_Line]]:
    text = decode_reversibly(data)[0].replace("\r\n", "\n")
    written, blocks = text.split("\n"), defaultdict(list)
    for line in _lines(text, masked(text, recipes, sensitive).split("\n")):
        header = _BLOCK.match(written[(*line.openers, line.number)[0]].strip())
        blocks[" ".join(header[0].split()) if header else ""].append(line)
    return blocks


def _lines(text: str, shown: Sequence[str]) -> Iterator[_Line]:
    """Those with code on them."""
    tokens, shapes, closes = defaultdict(list), defaultdict(list), defaultdict(list)
    openers: dict[int, tuple[int, ...]] = {}
    stack: list[int] = []
    number = at = 0
    for token in tokenize(text):
        number, at = number + text.count("\n", at, token.start), token.start
        if token.kind in TRIVIA:
            continue
        if number not in openers:
            openers[number] = tuple(stack)
        tokens[number].append(token.text)
        shapes[number].append("" if token.kind in ("text", "number") else token.text)
        if token.kind in OPENING:
            stack.append(number)
        elif token.kind in CLOSING and stack:
            closes[number].append(stack.pop())
    for number, own in tokens.items():
        line = _MASKED_COMMENT.sub("", shown[number])
        yield _Line(number, line, tuple(own), " ".join(shapes[number]), openers[number], tuple(closes[number]))


def _diff(old: Sequence[_Line], new: Sequence[_Line]) -> Iterator[tuple[str, _Line]]:
    """Of the lines that stay, only those that open or close a bracket around a change."""
    steps = SequenceMatcher(None, [one.tokens for one in old], [one.tokens for one in new]).get_opcodes()
    changes = [step for step in steps if step[0] != "equal"]
    around_old = {
        at for _, start, end, _, _ in changes for line in old[start:end] for at in (*line.openers, line.number)
    }
    around_new = {
        at for _, _, _, start, end in changes for line in new[start:end] for at in (*line.openers, line.number)
    }
    for kind, old_start, old_end, new_start, new_end in steps:
        was, now = old[old_start:old_end], new[new_start:new_end]
        if kind == "equal":
            pairs = zip(was, now, strict=True)
            yield from ((" ", one) for other, one in pairs if _frames(other, around_old) or _frames(one, around_new))
        else:
            yield from (*(("-", one) for one in was), *(("+", one) for one in now))


def _frames(line: _Line, openers: set[int]) -> bool:
    return not openers.isdisjoint((line.number, *line.closes))


def _shortened(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…"

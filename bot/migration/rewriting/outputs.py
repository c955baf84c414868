"""References to a call's outputs, rewritten wherever they stand in the calling module."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.migration.recipe import OutputChange
from bot.migration.translation.outcome import Translation
from bot.migration.translation.paths import Match, child_at, find, steps_of
from bot.migration.translation.templates import UnfilledError
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.lexing import Token, significant, tokenize
from bot.terraform.module import ModuleCall

_NAME = re.compile(r"[\w-]+")
_INDEX = re.compile(r'\[\s*(?:(\d+)|"([^"\\$%]*)")\s*\]|\.(\d+)\b')


@dataclass(frozen=True)
class Reference:
    start: int
    end: int
    replacement: str | None = None
    problem: str = ""


@dataclass(frozen=True)
class OutputRewriter:
    label: str
    translation: Translation
    reused_too: bool
    """Whether the references are known to be old, so that a name which both modules have can be rewritten."""

    def rewrite(self, text: str) -> str:
        for reference in reversed(list(self.references(text))):
            if reference.replacement is not None:
                text = text[: reference.start] + reference.replacement + text[reference.end :]
        return text

    def references(self, text: str) -> Iterator[Reference]:
        if self.label not in text:
            return
        changes = self.translation.recipe.outputs
        taken = set() if self.reused_too else {_name(change.new) for change in changes if change.new}
        for name in _output_names(significant(tokenize(text)), self.label):
            candidates = [change for change in changes if _name(change.old) == name.text and name.text not in taken]
            if candidates:
                yield self._reference(candidates, text, name)

    def _reference(self, candidates: list[OutputChange], text: str, name: Token) -> Reference:
        change = next((each for each in candidates if text.startswith(each.old, name.start)), None)
        if change is None or change.new is None:
            why = (change or candidates[0]).why
            state = "is gone from the new module" if change else "has another shape in the new module"
            return Reference(name.start, name.end, problem=f"The output `{name.text}` {state}. {why}".strip())
        end = name.start + len(change.old)
        if change.each is None:
            return Reference(name.start, end, change.new)
        index = _INDEX.match(text, end)
        try:
            item = self._item(change.each, index)
            return Reference(name.start, index.end() if index else end, self._fill(change.new, item))
        except UnfilledError as error:
            problem = f"The output `{name.text}` becomes `{change.new}` for each item, but {error}."
            return Reference(name.start, end, problem=problem)

    def _item(self, each: str, index: re.Match[str] | None) -> Match:
        if index is None:
            raise UnfilledError("this reference has no literal index")
        collections = find(Match(self.translation.old.root), steps_of(each.removesuffix(".*"))).matches
        item = child_at(collections[0].entry, index[index.lastindex or 0]) if collections else None
        if item is None:
            raise UnfilledError("the call does not write that item out")
        return Match(item, (item,))

    def _fill(self, template: str, item: Match) -> str:
        return self.translation.templates.fill_code(template, item)


def referenced_outputs(config: Configuration, call: ModuleCall) -> list[str]:
    texts = (config.document(path).source.decode() for path in config.module(call.directory).files)
    tokens = (significant(tokenize(text)) for text in texts if call.label in text)
    return [name.text for each in tokens for name in _output_names(each, call.label)]


def uses_whole_call(text: str, label: str) -> bool:
    """Whether the call is passed on as an object, where its outputs' names cannot be followed."""
    tokens = significant(tokenize(text)) if label in text else []
    for at, after in _calls(tokens, label):
        if _kinds(tokens, after, 1) == ["."]:
            continue
        argument = next((tokens[n - 1].text for n in range(at, 0, -1) if tokens[n].kind == "="), "")
        if argument not in ("depends_on", "from", "to"):
            return True
    return False


def _output_names(tokens: Sequence[Token], label: str) -> Iterator[Token]:
    for _, after in _calls(tokens, label):
        if _kinds(tokens, after, 2) == [".", "name"]:
            yield tokens[after + 1]


def _calls(tokens: Sequence[Token], label: str) -> Iterator[tuple[int, int]]:
    """Where each `module.LABEL` starts, and the position after it and its instance key."""
    for at, token in enumerate(tokens):
        if token.text != "module" or token.kind != "name" or (at and tokens[at - 1].kind == "."):
            continue
        if _kinds(tokens, at + 1, 2) == [".", "name"] and tokens[at + 2].text == label:
            yield at, _after_key(tokens, at + 3)


def _after_key(tokens: Sequence[Token], at: int) -> int:
    if _kinds(tokens, at, 2) in ([".", "*"], [".", "number"]):
        return at + 2
    if _kinds(tokens, at, 1) != ["["]:
        return at
    depth = 0
    for position in range(at, len(tokens)):
        depth += tokens[position].nesting
        if depth == 0:
            return position + 1
    return at


def _kinds(tokens: Sequence[Token], at: int, count: int) -> list[str]:
    return [token.kind for token in tokens[at : at + count]]


def _name(reference: str) -> str:
    found = _NAME.match(reference)
    return found[0] if found else ""

"""References to a call's outputs, rewritten wherever they stand in the calling module."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bot.editing.indirect_reads import Names, Read, names_of_call, reads_in
from bot.recipes.recipe import OutputChange
from bot.recipes.syntax import steps_of
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.editing import EditableValue
from bot.terraform.hcl.tokens import Token, significant, tokenize
from bot.terraform.module import ModuleCall
from bot.translation.matching import Translation
from bot.translation.paths import Match, child_at, find
from bot.translation.placeholders import UnfilledError

_NAME = re.compile(r"[\w-]+")
_INDEX = re.compile(r'\[\s*(?:(\d+)|"([^"\\$%]*)")\s*\]|\.(\d+)\b')
_ELEMENT_OPENS = re.compile(r"(?<![\w.:-])element\(\s*\Z")
_ELEMENT_CLOSES = re.compile(r"\s*,\s*(\d+)\s*\)")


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
    of_dependency: bool = False
    """Whether the label is that of a Terragrunt `dependency`, and not of a module."""
    names: Names = field(default_factory=dict)
    """What else holds the call's instances in the file's module."""

    def rewrite(self, text: str) -> str:
        for reference in reversed(list(self.references(text))):
            if reference.replacement is not None:
                text = text[: reference.start] + reference.replacement + text[reference.end :]
        return text

    def references(self, text: str) -> Iterator[Reference]:
        changes = self.translation.recipe.outputs
        taken = set() if self.reused_too else {_name(change.new) for change in changes if change.new}
        reads = _reads(text, self.label, self.names, of_dependency=self.of_dependency)
        for read in reads:
            name = read.name.text
            candidates = [change for change in changes if _name(change.old) == name and name not in taken]
            if not candidates:
                continue
            if read.is_sure:
                yield self._reference(candidates, text, read)
            elif not any(_is_beside(text, read, one) and one.name.text == candidates[0].new for one in reads):
                state = f"is now `{candidates[0].new}`" if candidates[0].new else "is gone"
                problem = f"The output `{name}` {state}, but this may also read something else. Change it by hand."
                yield Reference(read.name.start, read.name.end, problem=problem)

    def _reference(self, candidates: list[OutputChange], text: str, read: Read) -> Reference:
        name = read.name
        change = next((each for each in candidates if text.startswith(each.old, name.start)), None)
        if change is None or change.new is None:
            why = (change or candidates[0]).why
            state = "is gone from the new module" if change else "has another shape in the new module"
            return Reference(name.start, name.end, problem=f"The output `{name.text}` {state}. {why}".strip())
        end = name.start + len(change.old)
        if name.kind == "text" and not _NAME.fullmatch(change.new):
            return Reference(
                name.start, end, problem=f"The output `{name.text}` is now `{change.new}`. Change it by hand."
            )
        if change.each is None:
            return Reference(name.start, end, change.new)
        try:
            return self._for_items(change.each, change.new, text, Reference(read.start, end), name.start)
        except UnfilledError as error:
            problem = f"The output `{name.text}` becomes `{change.new}` for each item, but {error}."
            return Reference(name.start, end, problem=problem)

    def _for_items(self, each: str, template: str, text: str, whole: Reference, name_start: int) -> Reference:
        """`whole` spans the reference from `module` to the output's name."""
        collection, call = self._collection(each), text[whole.start : name_start]
        if index := _INDEX.match(text, whole.end):
            item = child_at(collection, index[index.lastindex or 0])
            return Reference(name_start, index.end(), self._fill(template, item))
        if collection.kind != "list" or "*" in call:
            raise UnfilledError("this reference has no literal index")
        items = [call + self._fill(template, item) for item in collection.children]
        opens = _ELEMENT_OPENS.search(text, max(whole.start - 80, 0), whole.start)
        if items and opens and (closes := _ELEMENT_CLOSES.match(text, whole.end)):
            return Reference(opens.start(), closes.end(), items[int(closes[1]) % len(items)])
        return Reference(whole.start, whole.end, f"[{', '.join(items)}]")

    def _collection(self, each: str) -> EditableValue:
        found = find(Match(self.translation.old.root), steps_of(each.removesuffix(".*"))).matches
        if not found or found[0].entry.kind == "expression":
            raise UnfilledError("the call does not write the items out")
        return found[0].entry

    def _fill(self, template: str, item: EditableValue | None) -> str:
        if item is None:
            raise UnfilledError("the call does not write that item out")
        return self.translation.templates.fill_code(template, Match(item, (item,)))


def files_that_may_read(config: Configuration, call: ModuleCall) -> Iterator[tuple[str, str, Names]]:
    """Each with the call's label, which is empty outside its own module, and the other names that it has there."""
    for directory, names in names_of_call(config, call).items():
        for path in config.module(directory).files:
            yield path, call.label if directory == call.directory else "", {} if path.endswith(".json") else names


def _reads(text: str, label: str, names: Names, *, of_dependency: bool = False) -> list[Read]:
    tokens = significant(tokenize(text)) if label and label in text else []
    direct = (Read(call.start, name, True) for call, name in _output_names(tokens, label, of_dependency))
    found = {read.name.start: read for read in (*reads_in(text, names), *direct)}
    return [found[start] for start in sorted(found)]


def _is_beside(text: str, one: Read, other: Read) -> bool:
    """As in `try(m.new, m.old)`."""
    return "\n" not in text[min(one.start, other.start) : max(one.start, other.start)]


def referenced_outputs(config: Configuration, call: ModuleCall) -> list[str]:
    """Each with its literal index, since an output may keep its name and change its shape."""
    texts = (
        (config.document(path).source.decode(), label, own) for path, label, own in files_that_may_read(config, call)
    )
    names = ((text, read.name) for text, label, own in texts for read in _reads(text, label, own))
    return [name.text + (index[0] if (index := _INDEX.match(text, name.end)) else "") for text, name in names]


def output_names(text: str, label: str, *, of_dependency: bool = False) -> list[str]:
    return [read.name.text for read in _reads(text, label, {}, of_dependency=of_dependency)]


def uses_whole_call(text: str, label: str, *, of_dependency: bool = False) -> bool:
    """Whether the call is passed on as an object, where its outputs' names cannot be followed."""
    tokens = significant(tokenize(text)) if label in text else []
    for at, after in _calls(tokens, label, of_dependency):
        if _kinds(tokens, after, 1) == ["."]:
            continue
        argument = next((tokens[n - 1].text for n in range(at, 0, -1) if tokens[n].kind == "="), "")
        if argument not in ("depends_on", "from", "to"):
            return True
    return False


def _output_names(tokens: Sequence[Token], label: str, of_dependency: bool) -> Iterator[tuple[Token, Token]]:
    """The `module` that each reference starts with, and the output's name."""
    for at, after in _calls(tokens, label, of_dependency):
        if _kinds(tokens, after, 2) == [".", "name"]:
            yield tokens[at], tokens[after + 1]


def _calls(tokens: Sequence[Token], label: str, of_dependency: bool) -> Iterator[tuple[int, int]]:
    """Where each `module.LABEL` starts, and the position after it and its instance key, or after `.outputs`."""
    root = "dependency" if of_dependency else "module"
    for at, token in enumerate(tokens):
        if token.text != root or token.kind != "name" or (at and tokens[at - 1].kind == "."):
            continue
        if _kinds(tokens, at + 1, 2) != [".", "name"] or tokens[at + 2].text != label:
            continue
        if not of_dependency:
            yield at, _after_key(tokens, at + 3)
        elif [token.text for token in tokens[at + 3 : at + 5]] == [".", "outputs"]:
            yield at, at + 5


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

"""What other Terragrunt units read of a unit's outputs: `dependency.X.outputs.NAME`, and their `mock_outputs`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from bot.basics.errors import InputError
from bot.editing.files import PendingFiles
from bot.editing.generated import why_generated
from bot.editing.references import OutputRewriter, output_names, uses_whole_call
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.parsing import parse
from bot.terraform.hcl.syntax import Expression, ObjectExpr
from bot.terraform.hcl.tokens import format_hcl
from bot.terraform.module import ModuleCall
from bot.terraform.paths import directory_of
from bot.terraform.terragrunt import Unit
from bot.translation.matching import Translation


@dataclass(frozen=True)
class Dependent:
    """One file's use of one `dependency` label."""

    path: str
    label: str
    targets: frozenset[str | None]
    """The units that the label leads to, for all those that include the file. None for one that is not known."""


def dependents_of(config: Configuration, call: ModuleCall) -> list[Dependent]:
    if dependents_of not in config.memo:
        targets: dict[tuple[str, str], set[str | None]] = defaultdict(set)
        for directory in config.directories:
            with suppress(InputError):
                for path, label, target in _dependencies(unit) if (unit := config.unit(directory)) else ():
                    targets[path, label].add(target)
        config.memo[dependents_of] = [Dependent(*key, frozenset(own)) for key, own in targets.items()]
    return [one for one in config.memo[dependents_of] if call.directory in one.targets]


def _dependencies(unit: Unit) -> Iterator[tuple[str, str, str | None]]:
    paths = [*(one.path for one in unit.includes), unit.file]
    targets = {}
    for path in paths:
        for block in unit.body(path).blocks_of("dependency"):
            if block.labels and (written := block.body.get("config_path")):
                found = unit.locate(unit.value(path, written).data, unit.directory)
                targets[block.labels[0]] = found and directory_of(found)
    return ((path, *pair) for pair in targets.items() for path in paths if "dependency" in unit.files.text(path))


class Dependents:
    """`has_moved` tells whether the unit in a directory has the new module, or gets it in this change."""

    def __init__(self, config: Configuration, pending: PendingFiles, has_moved: Callable[[str], bool]) -> None:
        self._config = config
        self._pending = pending
        self._has_moved = has_moved
        self.problems: list[str] = []
        self.reasons: list[str] = []

    def follow(
        self, dependent: Dependent, links: list[Translation], earlier: Configuration | None, is_old: bool
    ) -> None:
        path, label = dependent.path, dependent.label
        text = start = self._config.document(path).source.decode()
        if earlier and path in earlier.tree.files:
            is_old = _names_read(earlier.files.text(path), label) == _names_read(text, label)
        for_both = not all(target and self._has_moved(target) for target in dependent.targets)
        edits = []
        for link in links:
            edit = _FileEdit(
                OutputRewriter(label, link, is_old, of_dependency=True), for_both, len(dependent.targets) > 1
            )
            self.problems += (f"`{path}:{line}`: {problem}" for line, problem in edit.problems(text))
            text = text if path.endswith(".json") else edit.rewrite(text)
            edits.append(edit)
        if uses_whole_call(text, label, of_dependency=True):
            self.problems.append(f"`{path}` uses `dependency.{label}.outputs` as a whole, and some outputs change.")
        if path.endswith(".json") or (text != start and why_generated(self._config, path)):
            why = why_generated(self._config, path) or f"`{path}` is written in JSON"
            self.problems.append(f"Some outputs that `dependency.{label}` reads are renamed, but {why}.")
        elif text != start:
            for at, edit in enumerate(edits):
                self._pending.afterwards(path, edit.rewrite, once_for=(label, at))
            how = (
                "under either name, since it also serves units that have yet to move"
                if for_both
                else "by their new names"
            )
            self.reasons.append(f"`{path}` has this unit as `dependency.{label}`, and reads its renamed outputs {how}.")


def _names_read(text: str, label: str) -> list[str]:
    return output_names(text, label, of_dependency=True)


@dataclass(frozen=True)
class _FileEdit:
    rewriter: OutputRewriter
    for_both: bool
    """Whether the file also serves units whose dependency still has the old outputs."""
    is_shared: bool

    @property
    def _start(self) -> str:
        return f"dependency.{self.rewriter.label}.outputs."

    @property
    def _renamed(self) -> dict[str, str]:
        """The outputs that get a new name and no more."""
        changes = self.rewriter.translation.recipe.outputs
        taken = set() if self.rewriter.reused_too and not self.for_both else {change.new for change in changes}
        plain = (one for one in changes if not one.each and one.old.isidentifier() and one.old not in taken)
        return {one.old: one.new for one in plain if one.new and one.new.isidentifier()}

    def problems(self, text: str) -> Iterator[tuple[int, str]]:
        for reference in self.rewriter.references(text):
            line, name = text.count("\n", 0, reference.start) + 1, text[reference.start : reference.end]
            if reference.problem:
                yield line, reference.problem
            elif self.is_shared and name not in self._renamed:
                yield line, "An output changes its shape, and several units share this file. Change it by hand."
        olds = {change.old.partition(".")[0] for change in self.rewriter.translation.recipe.outputs if change.new}
        read = {*_names_read(text, self.rewriter.label)} if any(self.rewriter.references(text)) else set()
        for mocks in self._mocks(text):
            keys = {item.name for item in mocks.items} - {*self._renamed} if isinstance(mocks, ObjectExpr) else olds
            for name in sorted(olds & read & keys):
                yield mocks.line, f"The output `{name}` changes. Give `mock_outputs` its new form by hand."

    def rewrite(self, text: str) -> str:
        """The old name is tried first: the old module may have an output of the new name, and the mocks do."""
        for old, new in self._renamed.items():
            both = rf"try\({re.escape(self._start + old)}, ({re.escape(self._start + new)})\)"
            text = re.sub(both, self._start + old, text)
        for reference in reversed(list(self.rewriter.references(text))):
            old, before, after = text[reference.start : reference.end], text[: reference.start], text[reference.end :]
            if reference.replacement is None or (self.is_shared and old not in self._renamed):
                continue
            if self.for_both and before.endswith(self._start):
                both = f"try({self._start}{old}, {self._start}{reference.replacement})"
                text = before.removesuffix(self._start) + both + after
            elif not self.for_both:
                text = before + reference.replacement + after
        return self._with_new_mocks(text)

    def _mocks(self, text: str) -> list[Expression]:
        blocks = (one for one in parse(text).body.blocks_of("dependency") if one.labels == (self.rewriter.label,))
        return [mocks for block in blocks if (mocks := block.body.get("mock_outputs"))]

    def _with_new_mocks(self, text: str) -> str:
        source, renamed = text.encode(), self._renamed
        for mocks in (one for one in self._mocks(text) if isinstance(one, ObjectExpr)):
            staying = {item.name for item in mocks.items} - renamed.keys()
            for item in reversed(mocks.items):
                if item.name and (new := renamed.get(item.name)) and new not in staying:
                    key = item.key.text.replace(item.name, new).encode()
                    source = source[: item.key.span.start] + key + source[item.key.span.end :]
        is_tidy = source != text.encode() and format_hcl(text) == text
        return format_hcl(source.decode()) if is_tidy else source.decode()

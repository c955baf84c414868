"""The changes to files that carry out a migration: each call's inputs, source and blocks. Nothing here writes them."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct

from bot.editing.call import NotEditableError, open_call
from bot.editing.choose import (
    CallToMigrate,
    about_the_choice,
    below_floors,
    literal_credentials,
    wrong_blocks,
)
from bot.editing.files import PendingFiles
from bot.editing.moved_blocks import (
    addressed_moves,
    can_import,
    file_for_blocks,
    keys_from_code,
    keys_only_in_blocks,
    state_blocks,
    state_mv,
)
from bot.editing.references import OutputRewriter, referenced_outputs, uses_whole_call
from bot.editing.shown_call import shown_call
from bot.recipes.book import new_pattern, short_name
from bot.recipes.recipe import ModulePattern, Recipe
from bot.terraform.address import Key
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall
from bot.translation.differences import restore
from bot.translation.expected_call import ExpectedCall, expect, translate_with_callers_keys
from bot.translation.follow_ups import (
    StateChanges,
    feature_warning,
    features_switched_on,
    missing_imports,
    open_steps,
    rejections,
    state_changes,
)
from bot.translation.inputs import Inputs, inputs_anywhere
from bot.translation.matching import Problem, match_edits
from bot.translation.paths import steps_to


class CallRewrite(Struct, frozen=True):
    """Problems and warnings are sentences with code between backticks. They hold names and never values."""

    file: str
    line: int
    label: str
    recipe: Recipe
    old_name: str
    new_name: str
    problems: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    masked_call: str = ""
    """Only what changes. Empty when the call cannot be edited."""
    moved_file: str = ""
    moved_blocks: str = ""
    """All that the call needs, whether they are there already or not."""
    state_mv: str = ""
    dropped: tuple[str, ...] = ()
    """A sentence for each input that the recipe leaves out on purpose."""
    upgrades: tuple[str, ...] = ()
    """Those of the warnings that ask for a later Terraform or provider."""
    reasons: tuple[str, ...] = ()
    """Why each line of a derived edit is there, and what it spares."""
    directory: str = ""
    unknown_moves: dict[str, str] = {}
    """Those of the problems that ask for a `moved` block, each with the recipe's `from`."""


class Rewrite(Struct, frozen=True):
    files: dict[str, bytes]
    """Only those that change."""
    calls: tuple[CallRewrite, ...]
    problems: tuple[str, ...] = ()
    """What is left for a person beside the calls' own problems."""

    @property
    def needs_a_person(self) -> bool:
        return bool(self.problems) or any(call.problems for call in self.calls)


def rewrite(config: Configuration, calls: Iterable[CallToMigrate]) -> Rewrite:
    """It proves nothing: `bot.fixing` does that."""
    pending = PendingFiles(config)
    done = []
    for one in calls:
        rewriter = _CallRewriter(config, one, pending)
        done += rewriter.unfinished() if one.looks_finished else [rewriter.run(one.keys)]
    return Rewrite(pending.files(), tuple(done))


class _CallRewriter:
    def __init__(self, config: Configuration, to_migrate: CallToMigrate, pending: PendingFiles) -> None:
        self._config = config
        self._to_migrate = to_migrate
        self._call = to_migrate.call
        self._pending = pending
        self._problems: list[str] = []
        self._warnings: list[str] = []
        self._upgrades: tuple[str, ...] = ()
        self._adds_blocks = False

    def unfinished(self) -> list[CallRewrite]:
        """For a call that is translated already. Without its old form, only what the new module refuses can be told."""
        if self._to_migrate.earlier is None:
            new = inputs_anywhere(self._config, self._call)
            self._problems += [
                follow_up.text for follow_up in self._rejections(expect(new, self._to_migrate.recipe, partly=True), new)
            ]
            return [self._result()] if self._problems else []
        result = self.run(keys_only_in_blocks(self._config, self._call))
        return [result] if result.masked_call and (result.problems or self._adds_blocks) else []

    def run(self, planned_keys: Sequence[Key]) -> CallRewrite:
        try:
            new, expected_call, text = self._rewrite_call()
        except NotEditableError as error:
            return left_alone(self._to_migrate, str(error))
        changes = state_changes(expected_call)
        keys = self._keys(changes, planned_keys)
        old = self._to_migrate.earlier.call if self._to_migrate.earlier else self._call
        file = file_for_blocks(self._config, self._call.directory, is_unit=self._call.is_unit)
        needed = addressed_moves(self._call, changes, keys, old.label)
        moves = [move for move in needed if move not in self._to_migrate.refused_moves]
        blocks = list(state_blocks(self._config, self._call, changes, moves))
        for block in blocks:
            if not block.is_present:
                self._pending.append(file, block.text, like=self._call.file)
                self._adds_blocks = True
        self._rewrite_outputs(expected_call)
        self._review(new, expected_call, changes)
        self._warnings += wrong_blocks(self._config, self._call, self._to_migrate.recipe, dict(moves))
        dropped = [item for link in expected_call.links for item in link.dropped.items()]
        return self._result(
            masked_call=shown_call(text, [old, self._call], self._to_migrate.recipe),
            moved_file=file if blocks else "",
            moved_blocks="\n\n".join(block.text for block in blocks),
            state_mv=state_mv(self._config, self._call, moves),
            unknown_moves={one.text: one.about for one in changes.problems if one.action == "unknown-move"},
            dropped=tuple(f"`{path}` is left out" + (f": {why}." if why else ".") for path, why in dropped),
        )

    def _rewrite_call(self) -> tuple[Inputs, ExpectedCall, str]:
        to_migrate = self._to_migrate
        values = inputs_anywhere(self._config, self._call).values
        editable = open_call(self._config, self._call)
        written = Inputs(editable.inputs, values)
        expected_call = expect(written, to_migrate.recipe, partly=to_migrate.progress != "old")
        new = written if to_migrate.progress == "new" else expected_call.inputs
        if to_migrate.progress != "new":
            self._problems += [problem.text for problem in expected_call.problems]
        if to_migrate.earlier and (to_migrate.restore or to_migrate.progress != "old"):
            old = inputs_anywhere(to_migrate.earlier.config, to_migrate.earlier.call)
            expected_call = translate_with_callers_keys(old, to_migrate.recipe, new.root)
            self._problems += _unknown_inputs(expected_call, new) if to_migrate.looks_finished else []
            self._problems += restore(expected_call, new, to_migrate.earlier.call) if to_migrate.restore else []
        return (
            new,
            expected_call,
            editable.save(new.root, to_migrate.recipe if to_migrate.bump else None, self._pending),
        )

    def _keys(self, changes: StateChanges, planned: Sequence[Key]) -> list[Key]:
        keys, complete = keys_from_code(self._config, self._call)
        if changes.moves and not complete and not planned:
            argument = "count" if self._call.count else "for_each"
            self._problems.append(
                f"Each instance needs its own `moved` blocks, and the code does not show every key of `{argument}`. "
                "Plan this change, then run `stopbox migrate --write --plan FILE` or comment `/stopbox fix`."
            )
        return list(dict.fromkeys([*keys, *planned]))

    def _rewrite_outputs(self, expected_call: ExpectedCall) -> None:
        call, links = self._call, [link for link in expected_call.links if link.recipe.outputs]
        if links and call.is_unit:
            self._warnings.append("Some outputs change. Check the units that have this one as a `dependency`.")
            return
        references_are_old = bool(links) and self._references_are_old()
        for path in self._config.module(call.directory).files if links else ():
            text = self._config.document(path).source.decode()
            for link in links:
                rewriter = OutputRewriter(call.label, link, reused_too=references_are_old)
                for reference in rewriter.references(text):
                    line = text.count("\n", 0, reference.start) + 1
                    if reference.problem or path.endswith(".json"):
                        self._problems.append(f"`{path}:{line}`: {reference.problem or 'An output is renamed.'}")
                if not path.endswith(".json"):
                    self._pending.afterwards(path, rewriter.rewrite)
                text = rewriter.rewrite(text)
            if uses_whole_call(text, call.label):
                self._warnings.append(f"`{path}` uses `module.{call.label}` as a whole, and some outputs change.")

    def _references_are_old(self) -> bool:
        earlier = self._to_migrate.earlier
        if earlier is None:
            return self._to_migrate.progress == "old"
        return referenced_outputs(earlier.config, earlier.call) == referenced_outputs(self._config, self._call)

    def _review(self, new: Inputs, expected_call: ExpectedCall, changes: StateChanges) -> None:
        config, call, recipe = self._config, self._call, self._to_migrate.recipe
        follow_ups = [
            *changes.problems,
            *missing_imports(changes, config, call.directory),
            *open_steps(expected_call, new, self._to_migrate.earlier.call if self._to_migrate.earlier else call),
        ]
        follow_ups += self._rejections(expected_call, new)
        self._problems += [*(follow_up.text for follow_up in follow_ups), *call.doubts, *self._included_inputs()]
        if changes.imports and not can_import(config, call):
            targets = ", ".join(f"`{target}`" for target, _ in changes.imports)
            self._problems.append(f"In each root module, add an `import` block for each instance's {targets}.")
        self._upgrades = tuple(below_floors(config, self._to_migrate, changes))
        self._warnings += [
            *literal_credentials(new.root, recipe),
            *self._upgrades,
            *map(feature_warning, features_switched_on(expected_call, new)),
            *about_the_choice(self._to_migrate),
        ]

    def _rejections(self, expected_call: ExpectedCall, new: Inputs) -> list[Problem]:
        # What is missing may be in what a person has yet to translate, or in what a unit includes.
        is_whole = not self._problems and not self._call.written_in and not self._call.doubts
        return list(rejections(expected_call, new)) if is_whole else []

    def _included_inputs(self) -> list[str]:
        if not self._call.written_in or self._to_migrate.progress == "new":
            return []
        operations = match_edits(self._to_migrate.recipe.inputs, inputs_anywhere(self._config, self._call)).found
        names = [steps_to(each.match.entry)[0] for each in operations if each.edit.verb not in ("keep", "set", "drop")]
        return [
            f"`{name}` comes from `{self._call.written_in[name]}`, which other units may share. Translate it by hand: "
            "Terragrunt ignores an old input in silence."
            for name in names
            if name in self._call.written_in
        ]

    def _result(self, **details: Any) -> CallRewrite:
        problems, warnings = tuple(dict.fromkeys(self._problems)), tuple(dict.fromkeys(self._warnings))
        return _described(self._to_migrate, problems=problems, warnings=warnings, upgrades=self._upgrades, **details)


def left_alone(to_migrate: CallToMigrate, because: str) -> CallRewrite:
    return _described(to_migrate, problems=(f"Stopbox left this call as it is, because {because}.",))


def _described(to_migrate: CallToMigrate, **details: Any) -> CallRewrite:
    call, new = to_migrate.call, new_pattern(to_migrate.recipe)
    old = to_migrate.earlier.call if to_migrate.earlier else call if to_migrate.bump else None
    return CallRewrite(
        call.file,
        call.line,
        call.label,
        to_migrate.recipe,
        _name(to_migrate.recipe.old, old or call, old.pinned if old else None),
        _name(new, call, new.version if to_migrate.bump and call.source.kind != "local" else call.pinned),
        directory=call.directory,
        **details,
    )


def _name(pattern: ModulePattern, call: ModuleCall, version: str | None) -> str:
    """A derived recipe names no module."""
    own = ModulePattern(call.source.safe_name, subdir=call.source.subdirectory)
    return short_name(own if pattern == ModulePattern() else pattern, version)


def _unknown_inputs(expected_call: ExpectedCall, new: Inputs) -> list[str]:
    """Those that the recipe does not know, and that are still in the call."""
    return [each.text for each in expected_call.problems if each.action == "unknown-input" and new.root.get(each.about)]

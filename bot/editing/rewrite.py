"""The changes to files that carry out a migration: each call's inputs, source and blocks. Nothing here writes them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from bot.editing.call import NotEditableError
from bot.editing.choose import (
    CallToMigrate,
    about_the_choice,
    below_floors,
    has_the_new_module,
    literal_credentials,
    wrong_blocks,
)
from bot.editing.dependents import Dependents, dependents_of
from bot.editing.elsewhere.plan import Translated, translate_calls
from bot.editing.files import PendingFiles
from bot.editing.generated import why_generated
from bot.editing.indirect_reads import passes_on
from bot.editing.moved_blocks import (
    addressed_moves,
    can_import,
    file_for_blocks,
    is_only_relabelled,
    keys_from_code,
    keys_only_in_blocks,
    state_blocks,
    state_mv,
)
from bot.editing.references import OutputRewriter, files_that_may_read, referenced_outputs, uses_whole_call
from bot.editing.shown_call import shown_call
from bot.recipes.patterns import new_pattern, short_name
from bot.recipes.recipe import DERIVED, ModulePattern, Recipe
from bot.terraform.address import Key
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall
from bot.terraform.terragrunt_inputs import ANY_OTHER, given_by_unit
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
from bot.translation.inputs import Inputs, inputs_anywhere, written_out
from bot.translation.matching import Problem, Translation
from bot.translation.paths import shown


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
    """Why each line of a derived edit is there and what it spares, and why a value is edited elsewhere or bridged."""
    directory: str = ""
    _unknown_moves: dict[str, str] = {}
    """Those of the problems that ask for a `moved` block, each with the recipe's `from`."""

    def without_unknown_moves(self, is_settled: Callable[[str], bool]) -> "CallRewrite":
        """It is asked of each old address."""
        settled = {sentence for sentence, source in self._unknown_moves.items() if is_settled(source)}
        return replace(self, problems=tuple(one for one in self.problems if one not in settled))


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
    pending, calls = PendingFiles(config), list(calls)
    translated = translate_calls(config, [one for one in calls if one.earlier or not one.looks_finished], pending)
    edited = [one for one in calls if isinstance(translated.get(one.call), Translated)]
    done = []
    for one in calls:
        rewriter = _CallRewriter(config, one, translated.get(one.call), edited, pending)
        done += rewriter.unfinished() if one.looks_finished else [rewriter.run(one.keys)]
    return Rewrite(pending.files(), tuple(done))


class _CallRewriter:
    def __init__(
        self,
        config: Configuration,
        to_migrate: CallToMigrate,
        translated: Translated | NotEditableError | None,
        edited: Sequence[CallToMigrate],
        pending: PendingFiles,
    ) -> None:
        self._translated = translated
        self._edited = edited
        self._reasons: list[str] = []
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
        return [result] if result.masked_call and (result.problems or result.reasons or self._adds_blocks) else []

    def run(self, planned_keys: Sequence[Key]) -> CallRewrite:
        if not isinstance(self._translated, Translated):
            return left_alone(self._to_migrate, str(self._translated))
        new, expected_call, text = self._rewrite_call(self._translated)
        changes = state_changes(expected_call)
        keys = self._keys(changes, planned_keys)
        old = self._to_migrate.earlier.call if self._to_migrate.earlier else self._call
        file = file_for_blocks(self._config, self._call.directory, is_unit=self._call.is_unit)
        # With no written recipe both modules are read, so in doubt their instances show whether it is the same call.
        is_same = self._to_migrate.recipe.id != DERIVED or is_only_relabelled(old, self._call)
        needed = addressed_moves(self._call, changes, keys, old.label if is_same else self._call.label)
        moves = [move for move in needed if move not in self._to_migrate.refused_moves]
        blocks = list(state_blocks(self._config, self._call, changes, moves))
        for block in blocks:
            if not block.is_present:
                self._pending.append(file, block.text, like=self._call.file)
                self._adds_blocks = True
        self._rewrite_outputs(expected_call)
        self._review(new, expected_call, changes)
        self._warnings += wrong_blocks(
            self._config, self._call, self._to_migrate.recipe, {} if expected_call.guessed else dict(moves)
        )
        dropped = [item for link in expected_call.links for item in link.dropped.items()]
        return self._result(
            reasons=tuple(dict.fromkeys(self._reasons)),
            masked_call=shown_call(text, [old, self._call], self._to_migrate.recipe),
            moved_file=file if blocks else "",
            moved_blocks="\n\n".join(block.text for block in blocks),
            state_mv=state_mv(self._config, self._call, moves),
            _unknown_moves={one.text: one.about for one in changes.problems if one.action == "unknown-move"},
            dropped=tuple(f"`{path}` is left out" + (f": {why}." if why else ".") for path, why in dropped),
        )

    def _rewrite_call(self, translated: Translated) -> tuple[Inputs, ExpectedCall, str]:
        to_migrate, own, seen = self._to_migrate, translated.own, translated.seen
        self._problems += translated.problems
        self._warnings += translated.warnings
        self._reasons += translated.reasons
        earlier = to_migrate.earlier if to_migrate.restore or to_migrate.progress != "old" else None
        old = inputs_anywhere(earlier.config, earlier.call) if earlier else inputs_anywhere(self._config, self._call)
        whole = _with_inherited(seen, inputs_anywhere(self._config, self._call), to_migrate)
        partly = not earlier and to_migrate.progress != "old"
        expected_call = translate_with_callers_keys(written_out(old), to_migrate.recipe, whole, partly=partly)
        self._problems += _unknown_inputs(expected_call, own) if earlier and to_migrate.looks_finished else []
        if earlier and to_migrate.restore:
            as_written = translate_with_callers_keys(old, to_migrate.recipe, whole)
            self._problems += restore(as_written, own, earlier.call, whole)
        text = translated.editable.save(own.root, to_migrate.recipe if to_migrate.bump else None, self._pending)
        return whole, expected_call, text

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
            self._rewrite_dependents(links)
            return
        references_are_old = bool(links) and self._references_are_old()
        for path, label, names in files_that_may_read(self._config, call) if links else ():
            text = start = self._config.document(path).source.decode()
            generated = why_generated(self._config, path)
            for link in links:
                rewriter = OutputRewriter(label, link, reused_too=references_are_old, names=names)
                for reference in rewriter.references(text):
                    line = text.count("\n", 0, reference.start) + 1
                    if reference.problem or path.endswith(".json"):
                        self._problems.append(f"`{path}:{line}`: {reference.problem or 'An output is renamed.'}")
                if not path.endswith(".json") and not generated:
                    self._pending.afterwards(path, rewriter.rewrite)
                text = rewriter.rewrite(text)
            if generated and text != start:
                self._problems.append(f"Some outputs of this call are renamed, but {generated}.")
            elif text != start and not path.endswith(".json"):
                self._reasons.append(f"`{path}` reads outputs of this call that are renamed, and follows them.")
            if passes_on(text, names) if names else uses_whole_call(text, label):
                self._warnings.append(f"`{path}` uses `module.{call.label}` as a whole, and some outputs change.")

    def _rewrite_dependents(self, links: list[Translation]) -> None:
        config, earlier = self._config, self._to_migrate.earlier

        def has_moved(directory: str) -> bool:
            unit = config.module(directory).unit
            is_edited = any(one.call == unit and one.recipe == self._to_migrate.recipe for one in self._edited)
            return unit is not None and (is_edited or has_the_new_module(unit, self._to_migrate))

        dependents = Dependents(config, self._pending, has_moved)
        for one in dependents_of(config, self._call):
            dependents.follow(one, links, earlier.config if earlier else None, self._to_migrate.progress == "old")
        self._problems += dependents.problems
        self._reasons += dependents.reasons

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
        self._problems += [*(follow_up.text for follow_up in follow_ups), *self._doubts()]
        if changes.imports and not can_import(config, call):
            targets = ", ".join(f"`{target}`" for target, _ in changes.imports)
            self._problems.append(f"In each root module, add an `import` block for each instance's {targets}.")
        self._upgrades = tuple(below_floors(config, self._to_migrate, changes))
        self._warnings += [
            *(literal_credentials(new.root, recipe) if recipe.id != DERIVED else ()),
            *self._upgrades,
            *map(feature_warning, features_switched_on(expected_call, new)),
            *about_the_choice(self._to_migrate),
        ]

    def _rejections(self, expected_call: ExpectedCall, new: Inputs) -> list[Problem]:
        # What is missing may be in what a person has yet to translate, or in what a unit includes.
        is_whole = not self._problems and not self._call.written_in and not self._call.doubts
        return list(rejections(expected_call, new)) if is_whole else []

    def _doubts(self) -> list[str]:
        """Not those about inputs that could be worked out after all."""
        unit = self._config.unit(self._call.directory) if self._call.is_unit else None
        is_listed = unit and given_by_unit(unit, ANY_OTHER) is None
        return [one for one in self._call.doubts if not (unit and is_listed and one in unit.doubts_of_inputs)]

    def _result(self, **details: Any) -> CallRewrite:
        problems, warnings = (tuple(dict.fromkeys(map(shown, one))) for one in (self._problems, self._warnings))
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


def _with_inherited(seen: Inputs, given: Inputs, to_migrate: CallToMigrate) -> Inputs:
    """A call that needs no translation was not followed into the files that it includes."""
    for entry in given.root.children if to_migrate.progress == "new" else ():
        if seen.root.get(entry.key or "") is None:
            seen.root.add(entry.copy())
    return seen

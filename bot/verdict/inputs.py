"""Compares the new call with the translation of the old one. A plan cannot show most of what a call loses."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from bot.changes.detect import Migration
from bot.editing.references import OutputRewriter
from bot.recipes.conditions import Condition, Side, Truth
from bot.recipes.recipe import NO_RECIPE
from bot.records.findings import Finding
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.editing import EditableValue
from bot.terraform.module import ModuleCall
from bot.translation.differences import Difference, differences
from bot.translation.expected_call import translate_with_callers_keys
from bot.translation.follow_ups import (
    feature_warning,
    features_switched_on,
    missing_imports,
    open_steps,
    rejections,
    state_changes,
)
from bot.translation.inputs import Inputs, holds_for, inputs_in
from bot.translation.matching import Problem
from bot.translation.paths import covers, path_of
from bot.workspaces.instances import Instance, as_the_code_sees, instances, label_paths, variable_files_of_states
from bot.workspaces.workspace import Workspace

_MOST_STATES = 20


def call_findings(
    migration: Migration,
    before: Configuration,
    after: Configuration,
    workspace: Workspace,
    others: Sequence[Migration] = (),
) -> tuple[Finding, ...]:
    """A finding about an input has its new path as its one attribute, and `KIND-input` as its action.

    `others` are the migrations of the same change, whose renamed outputs this call's inputs may refer to.
    """
    if migration.recipe.id == NO_RECIPE:
        return ()
    rewriters = [
        OutputRewriter(each.new.label, link, reused_too=True)
        for each in others
        if each.recipe.outputs and each.new.directory == migration.new.directory
        for link in _comparison(each, before, after, workspace).expected_call.links
    ]
    comparisons = [_comparison(migration, before, after, workspace)]
    # What a variable hides shows with each file that may be passed for it.
    if any(link.unseen for link in comparisons[0].expected_call.links):
        states = (replace(workspace, var_files=(file,)) for file in variable_files_of_states(after, workspace))
        comparisons = [
            _comparison(migration, before, after, one) for one in islice(states, _MOST_STATES)
        ] or comparisons
    found = (finding for comparison in comparisons for finding in comparison.findings(rewriters))
    return tuple({(one.action, one.attributes, one.message): one for one in found}.values())


def expected_moves(
    migration: Migration, before: Configuration, after: Configuration, workspace: Workspace
) -> tuple[tuple[str, str], ...]:
    """`from` and `to`, relative to the call, with the caller's own keys."""
    return tuple(state_changes(_comparison(migration, before, after, workspace).expected_call).moves)


def condition_holds(condition: Condition | None, config: Configuration, instance: Instance) -> Truth:
    """For a condition that reads only one call: `instance` is of that call, in `config`."""
    inputs = inputs_in(config, instance.call, [instance])
    sides: dict[Side, Inputs] = {"old": inputs, "new": inputs}
    truth = holds_for(condition, sides)
    # An input that seems absent may be among those that could not be read.
    unread = condition and any(path.split(".")[0] not in instance.call.inputs for _, path in condition.inputs())
    return None if instance.call.doubts and unread else truth


def _comparison(
    migration: Migration, before: Configuration, after: Configuration, workspace: Workspace
) -> "_Comparison":
    workspace = as_the_code_sees((before, after), workspace)
    # A recipe cannot be hashed, and its id is not enough: a rollout keeps the text that it began with.
    known: list[_Comparison] = after.memo.setdefault((_Comparison, migration.old, migration.new, before, workspace), [])
    comparison = next((each for each in known if each.recipe == migration.recipe), None)
    if comparison is None:
        comparison = _Comparison(migration, before, after, workspace)
        known.append(comparison)
    return comparison


class _Comparison:
    def __init__(self, migration: Migration, before: Configuration, after: Configuration, workspace: Workspace) -> None:
        self.recipe = migration.recipe
        self._migration = migration
        self._after = after
        self._workspace = workspace
        self._new = _resolved(after, migration.new, workspace)
        self.expected_call = translate_with_callers_keys(
            _resolved(before, migration.old, workspace), migration.recipe, self._new
        )
        labels = next(iter(label_paths(after, workspace.directory, migration.new)), (migration.new.label,))
        self._address = ".".join(f"module.{label}" for label in labels if label) or None

    def findings(self, rewriters: Sequence[OutputRewriter]) -> tuple[Finding, ...]:
        found = []
        for difference in self._differences:
            if not self._only_follows_outputs(difference, rewriters):
                message, fixable = _describe(difference, self._migration.new)
                found.append(self._finding(f"{difference.kind}-input", difference.path, message, fixable=fixable))
        return (*found, *self._checks)

    @cached_property
    def _differences(self) -> list[Difference]:
        return [each for each in differences(self.expected_call, self._new) if not self._is_excused(each)]

    def _only_follows_outputs(self, difference: Difference, rewriters: Sequence[OutputRewriter]) -> bool:
        if difference.kind != "unclear" or not (rewriters and difference.expected and difference.actual):
            return False
        text = difference.expected.render()
        for rewriter in rewriters:
            text = rewriter.rewrite(text)
        meaning = self._new.values.meaning
        return meaning(EditableValue("expression", text)) == meaning(difference.actual)

    @cached_property
    def _checks(self) -> tuple[Finding, ...]:
        return tuple(self._features_and_problems())

    def _features_and_problems(self) -> Iterator[Finding]:
        for feature in features_switched_on(self.expected_call, self._new):
            paths = [path for _, path in feature.when.inputs()] if feature.when else []
            yield self._finding("feature", paths[0], feature_warning(feature))
        for problem in self._problems():
            yield self._finding(problem.action, problem.about, problem.text)

    def _problems(self) -> Iterator[Problem]:
        old, new = self._migration.old, self._migration.new
        for problem in self.expected_call.problems:
            # Terraform refuses an unknown input itself; Terragrunt passes over it in silence.
            is_silent = new.is_unit and problem.about in new.inputs and problem.about not in new.written_in
            if problem.action != "unknown-input" or is_silent:
                yield problem
        if doubts := " ".join(dict.fromkeys((*old.doubts, *new.doubts))):
            yield Problem("unread-inputs", "inputs", f"Stopbox cannot compare all of this call's inputs. {doubts}")
        changes = state_changes(self.expected_call)
        yield from changes.problems
        yield from missing_imports(changes, self._after, self._workspace.directory)
        yield from open_steps(self.expected_call, self._new, old)
        yield from rejections(self.expected_call, self._new)

    def _is_excused(self, difference: Difference) -> bool:
        recipe = self.recipe
        if difference.kind == "added":
            return any(covers(path, difference.path) for path in self._paths_with_their_own_rule())
        if difference.kind == "left-over":
            # Other units share an included file. If its value did not reach the new path, that is a finding of its own.
            return self._migration.new.is_unit and difference.path in self._migration.new.written_in
        if difference.kind == "unclear" and difference.expected:
            # Taking a credential out of the code is what the warning about it asks for.
            was_literal = difference.expected.text.startswith('"')
            return was_literal and any(covers(path, difference.path) for path in recipe.secrets)
        return False

    def _paths_with_their_own_rule(self) -> Iterator[str]:
        recipe = self.recipe
        sides: dict[Side, Inputs] = {"old": self.expected_call.links[0].old, "new": self._new}
        switches = [feature.when for feature in recipe.later if holds_for(feature.when, sides) is not None]
        yield from recipe.may_add
        for condition in filter(None, (*switches, *(step.done for step in recipe.steps))):
            yield from (path for side, path in condition.inputs() if side == "new")

    def _finding(self, action: str, about: str, message: str, *, fixable: bool = False) -> Finding:
        return Finding("unexpected", message, self._address, action, (about,), fixable=fixable)


def _resolved(config: Configuration, call: ModuleCall, workspace: Workspace) -> Inputs:
    inputs = inputs_in(config, call, instances(config, workspace, call))
    return Inputs(inputs.values.resolved(inputs.root), inputs.values)


def _describe(difference: Difference, call: ModuleCall) -> tuple[str, bool]:
    """The message, and whether translating again would fix it."""
    path, old_path = difference.path, difference.old_path
    source = f"the old call's `{old_path}`" if old_path else "what the recipe writes there"
    match difference.kind:
        case "lost" if old_path == path:
            return f"The old call set `{path}`; the new one lacks it.", True
        case "lost" if old_path:
            return f"The old call set `{old_path}`; the new one lacks `{path}`.", True
        case "lost":
            return f"The new call lacks `{path}`, which keeps the old module's behaviour.", True
        case "misspelt":
            written = path_of(difference.actual) if difference.actual else path
            return f"`{written}` looks like a misspelling of `{path}`. An unknown key is dropped in silence.", True
        case "replaced":
            written = path_of(difference.actual) if difference.actual else path
            return f"The new call has `{written}` in place of `{path}`, and the recipe knows neither.", False
        case "unbridged":
            return f"`{path}` is passed on as it was, but the new module needs it in another form.", True
        case "left-over":
            silent = call.is_unit or "." in path
            consequence = "It is ignored in silence" if silent else "Terraform will refuse it"
            return f"`{path}` is an input of the old module only. {consequence}.", True
        case "changed":
            return f"`{path}` differs from {source}.", False
        case "added":
            return f"The new call sets `{path}`, which does not come from the old one.", False
    return f"Stopbox cannot tell whether `{path or 'inputs'}` equals {source}: an expression builds it.", False

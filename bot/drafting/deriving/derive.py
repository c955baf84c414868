"""A recipe for one call, from the code of the two modules alone."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.wording import listed
from bot.changes.detect import Migration
from bot.drafting.comparison import traced
from bot.drafting.deriving.meanings import Meanings
from bot.drafting.deriving.outputs import output_changes
from bot.drafting.deriving.pins import with_required_keys
from bot.drafting.deriving.placements import Scope
from bot.drafting.deriving.proposals import Proposer
from bot.drafting.deriving.reasons import failure, offers, pin_reason, secret_to_set
from bot.drafting.deriving.recipe_edits import edits_of
from bot.drafting.deriving.search import Search
from bot.drafting.deriving.settling import Settling
from bot.drafting.deriving.trial import Trial
from bot.drafting.deriving.trials import Subject, Trials, cases_of
from bot.drafting.deriving.written import keys_behind
from bot.drafting.resources import Seen, match_resources
from bot.drafting.scoring import InputScorer
from bot.drafting.successors import successors
from bot.forecast.sides import FAILURES, has_code, package_of, reason_of
from bot.recipes.recipe import DERIVED, Edit, Recipe
from bot.recipes.syntax import steps_of
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.expressions import Budget
from bot.terraform.module import ModuleCall
from bot.terraform.packages import Fetch, Package, Side, Unread
from bot.verdict.rules import built_in_cost
from bot.workspaces.workspace import Workspace


class Derived(Struct, frozen=True):
    """Its sentences hold no value that may be a secret."""

    recipe: Recipe = Recipe(id=DERIVED)
    """From the call as it is written now, however much of it a person has translated. It has no moves."""
    subdirectory: str | None = None
    """The sub-module to call in place of one that is gone. Empty for the top of the package."""
    reasons: tuple[str, ...] = ()
    unsettled: tuple[str, ...] = ()
    offers: tuple[str, ...] = ()
    """Pins that are not made, since each would switch a new protection off."""

    def without(self, path: str, why: str) -> "Derived | None":
        """With all the edits of this input, by its old name or its new one, left to a person. None if it has none."""
        edits, name = self.recipe.inputs, re.split(r"[.\[]", path)[0]
        renames = ((steps_of(old)[0], steps_of(new)[0]) for edit in edits for old, new in edit.rename.items())
        olds = {old for old, new in renames if name in (old, new)} or {name}
        names = {name, *olds}
        kept = tuple(edit for edit in edits if names.isdisjoint(steps_of(one)[0] for one in _written_by(edit)))
        if kept == edits:
            return None
        return replace(
            self,
            recipe=replace(self.recipe, inputs=kept),
            reasons=tuple(one for one in self.reasons if re.split("[`. ]", one)[1] not in names),
            unsettled=(*self.unsettled, f"{why} So Stopbox left {listed(sorted(olds))} alone."),
        )


def _written_by(edit: Edit) -> tuple[str, ...]:
    return edit.targets if edit.copy else edit.subjects


def derive(
    before: Configuration,
    after: Configuration,
    migration: Migration,
    workspaces: Sequence[Workspace],
    fetch: Fetch,
    budget: Budget,
) -> Derived | Unread:
    """`workspaces` are those that reach the call."""
    old, new = _package(before, migration.old, "base", fetch), _package(after, migration.new, "head", fetch)
    if isinstance(old, Unread):
        return old
    if isinstance(new, Unread):
        return new
    if not has_code(old):
        return Unread("the old module has no Terraform files")

    def deriver(package: Package) -> _Deriver:
        code = before.leniently, after
        subjects = (Subject(code, migration, (old, package), one, fetch, budget) for one in workspaces)
        cases = [case for subject in subjects for case in cases_of(subject)]
        return _Deriver(after, migration.new, (old, package), Trials(cases))

    try:
        derived = deriver(new).derived()[0] if has_code(new) else _for_a_successor(old, new, deriver)
        budget.spend(0)
    except FAILURES as error:
        return Unread(reason_of(error))
    return derived


def _for_a_successor(old: Package, gone: Package, deriver: Callable[[Package], "_Deriver"]) -> Derived:
    """That in which the first attempt loses least. Of two that do as well, the more alike."""
    derivers = {package.directory: deriver(package) for package in successors(old, gone)}
    folder = min(derivers, key=lambda one: derivers[one].first.distance[1:3], default=None)
    is_gone = f"`source` names the sub-module `{gone.directory}`, which is gone"
    if folder is None:
        return Derived(unsettled=(f"{is_gone}, and no other has its resources.",))
    (derived, best), where = derivers[folder].derived(), "the top of the module" if folder == "." else f"`{folder}`"
    if not _keeps_what_matters(best):
        doubt = f"It may be {where} now, but Stopbox found no one call of that which keeps this call's resources."
        return Derived(unsettled=(f"{is_gone}. {doubt}",))
    reason = f"The sub-module `{gone.directory}` is gone, and {where} has its resources now."
    return replace(derived, subdirectory="" if folder == "." else folder, reasons=(reason, *derived.reasons))


def _keeps_what_matters(best: Trial) -> bool:
    """Whether all that holds data stays, and at least one resource."""
    lost = {one.instance.previous or one.instance for one in best.leftovers if one.loss}
    had = {one for old, _ in best.calls for one in old.parent.expansion.resources()}
    costs = (built_in_cost(one.address) for one in lost)
    return not any(cost and cost.holds for cost in costs) and (not had or bool(had - lost))


def _package(code: Configuration, call: ModuleCall, side: Side, fetch: Fetch) -> Package | Unread:
    return Package(code, call.local_directory) if call.local_directory else package_of(call, side, fetch)


class _Deriver:
    def __init__(
        self, config: Configuration, call: ModuleCall, packages: tuple[Package, Package], trials: Trials
    ) -> None:
        old, new = map(traced, packages)
        self._old, self._new, self._trials = old, new, trials
        self._meanings = Meanings(trials, *packages, partial(keys_behind, config.module(call.directory), call))
        self._resources = match_resources(old.flow, new.flow, Seen())
        self._proposer = Proposer(Scope(trials.given, old.inputs, new.inputs), InputScorer(self._resources))
        self._search = Search(trials, self._proposer, self._meanings)
        attempt = self._proposer.first_attempt(self._ignored() if call.is_unit else frozenset())
        first = self._search.with_keys_that_still_work(trials.of(with_required_keys(attempt, self._proposer)))
        self.first = self._search.with_pins(first, only_flags=True)

    def derived(self) -> tuple[Derived, Trial]:
        search, settling = self._search, Settling(self._trials, self._proposer, self._meanings)
        found = search.without_needless_reshaping(search.best_from(self.first))
        best, spared = search.without_needless_pins(settling.proved(found))
        secrets = [secret_to_set(pin, spared.pop(pin)) for pin in best.attempt.pins if pin.is_a_secret]
        attempt = settling.to_write(best.attempt)
        unsettled = (*settling.unsettled.values(), *settling.remarks.values(), *secrets)
        outputs = tuple(output_changes(self._old, self._new, self._resources, best))
        reasons = (settling.reason(one, best) for one in attempt.placements.values() if one.is_an_edit)
        left = {one.name for one in best.leftovers}
        declined = (pair for pair in search.declined.values() if any(one.name in left for one in pair[1]))
        derived = Derived(
            Recipe(id=DERIVED, inputs=edits_of(attempt, attempt.call), outputs=outputs),
            reasons=(*reasons, *(pin_reason(*pair) for pair in spared.items())),
            unsettled=unsettled or tuple(failure(best.errors)),
            offers=tuple(offers(declined)),
        )
        if derived.recipe.inputs:
            given = (*self._old.inputs.children.items(), *self._new.inputs.children.items())
            sensitive = tuple(dict.fromkeys(name for name, one in given if one.sensitive))
            derived = replace(derived, recipe=replace(derived.recipe, secrets=sensitive))
        return derived, best

    def _ignored(self) -> frozenset[str]:
        """Units share inputs that their module never had, or that this unit gives under the new name too."""
        spare = [name for name in self._trials.given.keys if name not in self._new.inputs.children]
        return frozenset(
            name for name in spare if name not in self._old.inputs.children or self._trials.is_given_twice(name)
        )

"""The fix of some calls in a checkout, each held against the oldest code that has it."""

import dataclasses
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.changes.detect import Detection, Migration, detect
from bot.changes.excluding import excluding
from bot.changes.recognising import detect_reading
from bot.editing.choose import CallToMigrate, calls_to_finish
from bot.editing.rewrite import Rewrite, rewrite
from bot.fixing.fix import fix
from bot.fixing.model import Code, Fix, Moves
from bot.modules.local import local_fetch
from bot.offline.checkout import Checkout
from bot.offline.fetching import sparing_fetch
from bot.policy.model import Policy
from bot.recipes.book import RecipeBook
from bot.records.findings import Finding
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall
from bot.terraform.plans.model import Plan
from bot.verdict.call import PlanContext
from bot.verdict.judge import judge
from bot.workspaces.find import find_workspaces
from bot.workspaces.workspace import Workspace

Place = tuple[str, str]
"""A call's directory and label."""


def place_of(call: ModuleCall) -> Place:
    return call.directory, call.label


@dataclasses.dataclass(frozen=True)
class Fixes:
    checkout: Checkout
    history: Sequence[Configuration]
    """Oldest first. That is what the workspaces have applied; a later one serves for a call that it lacks."""
    book: RecipeBook
    offline: bool
    plans: Sequence[Plan] = ()
    reads_published: bool = True

    def of(
        self,
        after: Configuration,
        written: Sequence[CallToMigrate],
        is_wanted: Callable[[Migration], bool],
        holds_refactors: Callable[[str], bool],
    ) -> Fix:
        """Besides the `written` calls, the bumps that are wanted and the refactors in some directories."""
        written = [one for one in written if one.earlier or not one.looks_finished or rewrite(after, [one]).calls]
        book, found = self.book, []
        fetch = local_fetch(self.checkout.top / self.checkout.here, offline=self.offline)
        for before in self.history:
            book, detection = detect_reading(before, after.leniently, book, fetch, published=self.reads_published)
            found.append(detection)
        whole, edited = Fix(Rewrite({}, ())), after
        # The oldest comes last, so that its forecast is of all the edits.
        for age, before in reversed(list(enumerate(self.history))):
            detection = found[age] if edited is after else detect(before, edited.leniently, book)
            own = {place_of(one.call): one for one in written if self._age(one.call, found) == age}
            bumps, with_recipe = (
                [one for one in these if is_wanted(one) and self._age(one.new, found) == age]
                for these in (detection.without_recipe, detection.migrations)
            )
            own |= {place_of(one.call): one for one in _begun(with_recipe, before, edited, own)}
            bumps = [one for one in bumps if place_of(one.new) not in own or own[place_of(one.new)].looks_finished]
            for bump in bumps:
                own.pop(place_of(bump.new), None)
            directories = {one.directory for one in detection.refactors if age == 0 and holds_refactors(one.directory)}
            if own or bumps or directories:
                done = dataclasses.replace(self, book=book)._fix(before, edited, [*own.values()], bumps, directories)
                whole, edited = _joined(whole, done), edited.with_files(done.rewrite.files)
        refused = dict.fromkeys(text for one in found for text in one.refused_recipes)
        return replace(whole, unproved=(*whole.unproved, *refused))

    def _age(self, call: ModuleCall, found: Sequence[Detection]) -> int:
        for age, (before, detection) in enumerate(zip(self.history, found, strict=True)):
            bumped = (place_of(one.new) for one in (*detection.migrations, *detection.without_recipe))
            if before.leniently.module(call.directory).call(call.label) or place_of(call) in bumped:
                return age
        return len(self.history) - 1

    def _fix(
        self,
        before: Configuration,
        after: Configuration,
        written: Sequence[CallToMigrate],
        bumps: Sequence[Migration],
        directories: Collection[str],
    ) -> Fix:
        calls = [(one.call, one.recipe) for one in written]
        calls += [(one.earlier.call, one.recipe) for one in written if one.earlier]
        fetch = sparing_fetch(self.checkout, calls, bumps, has_refactors=bool(directories), offline=self.offline)
        policy = self._policy(is_needed=bool(bumps or directories))
        seen = excluding(after, policy).leniently
        find = partial(find_workspaces, seen, policy=policy, base=before.leniently)
        bumps = [one for one in bumps if not policy.excludes(one.new.file)]
        directories = set(directories).intersection(seen.directories)
        code = Code(before.leniently, after, self.book, fetch, find)
        reached = {*directories, *(one.new.directory for one in bumps)}
        if self.plans and reached and len(workspaces := code.states(reached)) == 1:  # A plan does not say whose it is.
            code = dataclasses.replace(code, plan_findings={workspaces[0].id: self._findings(code, workspaces[0])})
        done = fix(code, written, bumps, reached if code.plan_findings else directories)
        if done.unproved and not bumps and not directories:
            # The recipe is taken on trust, and what else the branch does is not this command's to judge.
            return replace(done, rewrite=replace(done.rewrite, problems=done.moves.problems))
        return done

    def _findings(self, code: Code, workspace: Workspace) -> list[Finding]:
        found = detect(code.before, code.after.leniently, self.book)
        bumps = (*found.migrations, *found.without_recipe)
        context = PlanContext(bumps, code.before, code.after, workspace, refactors=found.refactors)
        return [finding for plan in self.plans for finding in judge(plan, context).findings]

    def _policy(self, *, is_needed: bool) -> Policy:
        """Broken settings do not hold up a written recipe."""
        try:
            return self.checkout.with_policy()[0]
        except InputError:
            if is_needed:
                raise
            return Policy()


def _begun(
    migrations: Sequence[Migration], before: Configuration, after: Configuration, known: Collection[Place]
) -> Iterator[CallToMigrate]:
    """Those that only a comparison of the two trees shows, as under a new label. Lost inputs stay out."""
    for one in calls_to_finish([one for one in migrations if place_of(one.new) not in known], before, after):
        yield dataclasses.replace(one, restore=False, looks_finished=one.progress == "new")


def _joined(first: Fix, then: Fix) -> Fix:
    one, other = first.rewrite, then.rewrite
    problems = tuple(dict.fromkeys((*one.problems, *other.problems)))
    moves = Moves(
        first.moves.files | then.moves.files,
        first.moves.blocks | then.moves.blocks,
        first.moves.commands | then.moves.commands,
        instead_of_blocks=first.moves.instead_of_blocks | then.moves.instead_of_blocks,
    )
    return Fix(
        Rewrite(one.files | other.files, (*one.calls, *other.calls), problems),
        moves,
        first.left | then.left,
        tuple(dict.fromkeys((*first.unproved, *then.unproved))),
        (*first.underived, *then.underived),
    )

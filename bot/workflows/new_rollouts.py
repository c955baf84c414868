"""The rollouts that a merge begins: one for each written recipe, and one for all its other changes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec.structs import replace

from bot.changes.detect import Migration
from bot.forges.model import Pull
from bot.recipes.recipe import NO_RECIPE, Recipe
from bot.records.pull import PullState
from bot.records.rollout import CLEANUP_BRANCHES, OLD_BLOCKS_BRANCH, OwnedBlock, Rollout, TakenRoot
from bot.report.check import check_for
from bot.report.headline import Review
from bot.review.decision import decide
from bot.review.facts import Facts, PullRequestCode
from bot.rollout.blocks import as_owned, corrections, owned_blocks
from bot.workflows.gather_promotions import promotions_of
from bot.workflows.merged_change import call_of
from bot.workflows.module_callers import ModuleCallers
from bot.workflows.record import RecordedPull
from bot.workflows.session import Session
from bot.workspaces.instances import directories_reached


def new_rollouts(session: Session, recorded: RecordedPull, facts: Facts, earlier: PullState) -> list[Rollout]:
    pull, code = recorded.pull, facts.code
    if code is None or pull.merged_at is None:
        return []
    is_cleanup = pull.head_branch.startswith(CLEANUP_BRANCHES) and not pull.from_fork
    if is_cleanup and not (code.migrations(facts.policy) or code.added_blocks(facts.policy)):
        # Every workspace had applied the blocks that it deletes.
        is_of_old_blocks = pull.head_branch == OLD_BLOCKS_BRANCH
        return _Merge(recorded, facts, code, pull.merged_at).of_old_blocks(session) if is_of_old_blocks else []
    if not code.changed_directories(facts.policy):
        return []
    live = [one for one in session.store.rollouts.live(pull.ref.repo) if one.pull != pull.ref]
    merge = _Merge(recorded, facts, code, pull.merged_at)
    by_recipe: dict[str, list[Migration]] = defaultdict(list)
    for migration in code.detection.migrations:
        by_recipe[migration.recipe.id].append(migration)
    rollouts = [merge.rollout(own[0].recipe, own, _blocks_of(code, own)) for own in by_recipe.values()]
    taken = {block for one in rollouts for block in one.blocks} | _corrections(session, pull, code, live)
    rollouts += merge.with_no_recipe(taken)
    if not rollouts:
        return []
    callers = ModuleCallers(session, facts.policy, pull.ref, pull.base_branch, pull.merge_commit or pull.head)
    awaited = {call_of(one) for one in code.migrations(facts.policy) if callers.is_awaited(one)}
    if earlier.check and earlier.check.state == "failure":
        facts = replace(facts, promotions=promotions_of(session, recorded, facts))
    check = check_for(Review(decision=decide(replace(facts, merged=False)), head=pull.head), pull.url)
    is_past = earlier.check and earlier.enforced and check.state != "success"
    return [
        replace(
            one,
            promoted_since=_begun_elsewhere(session, one, live),
            awaited=tuple(call for call in one.calls if call in awaited),
            promoting=not awaited.isdisjoint(one.calls),
            adopted=earlier.check is None,
            merged_past=check.title if is_past else None,
        )
        for one in rollouts
    ]


class _Merge:
    def __init__(self, recorded: RecordedPull, facts: Facts, code: PullRequestCode, at: datetime) -> None:
        self._recorded = recorded
        self._facts = facts
        self._code = code
        self._at = at

    def rollout(
        self, recipe: Recipe, migrations: Sequence[Migration], blocks: Sequence[OwnedBlock], more: Iterable[str] = ()
    ) -> Rollout:
        pull = self._recorded.pull
        rollout = Rollout(
            pull=pull.ref,
            recipe_id=recipe.id,
            recipe_text=recipe.text,
            before=self._recorded.diff.merge_base,
            head=pull.head,
            merge_commit=pull.merge_commit or pull.head,
            base_branch=pull.base_branch,
            merged_at=self._at,
            calls=tuple(map(call_of, migrations)),
            blocks=tuple(blocks),
            workspaces=(),
            other_directories=tuple(sorted(set(more))),
            head_branch="" if pull.from_fork else pull.head_branch,
        )
        directories, after = rollout.directories, self._code.after
        changed = self._facts.changed_workspaces
        reached = (one for one in changed if not directories.isdisjoint(directories_reached(after, one.directory)))
        return replace(rollout, workspaces=tuple(reached))

    def of_old_blocks(self, session: Session) -> list[Rollout]:
        """Their clean-up keeps them, so that a state which missed them is blocked, and has a place for overrides."""
        code, base = self._code, self._recorded.diff.merge_base
        blocks = list(dict.fromkeys(map(as_owned, code.detection.removed_blocks)))
        rollout = self.rollout(code.recipes.no_recipe, (), blocks)
        workspaces = session.workspaces(
            code.after, rollout.directories, self._facts.policy, base=code.base, base_branch=rollout.base_branch
        )
        finished = replace(
            rollout,
            head=base,
            workspaces=workspaces,
            applied=tuple(one.id for one in workspaces),
            taken=dict.fromkeys(sorted(rollout.directories), TakenRoot(base, self._at)),
            ended="cleaned up",
        )
        return [finished] if blocks else []

    def with_no_recipe(self, taken: set[OwnedBlock]) -> list[Rollout]:
        """Only blocks give it something to follow. With none, it is kept to judge the plans that come later."""
        code, policy = self._code, self._facts.policy
        bumps = [one for one in code.migrations(policy) if one.recipe.id == NO_RECIPE]
        added = (*map(as_owned, code.added_blocks(policy)), *_blocks_of(code, bumps, only_moved=True))
        blocks = [block for block in dict.fromkeys(added) if block not in taken]
        unguarded = [one for one in code.refactors(policy) if not one.has_block]
        more = {one.directory for one in unguarded} | {one.directory for one in code.detection.removed_moves}
        rollout = self.rollout(code.recipes.no_recipe, [*bumps, *code.detection.reverts], blocks, more)
        if not rollout.workspaces:
            return []
        carriers = {one.directory for one in rollout.calls} | {one.directory for one in unguarded}
        roots = dict.fromkeys(one.directory for one in rollout.workspaces)
        unplanned = tuple(root for root in roots if not carriers.isdisjoint(directories_reached(code.after, root)))
        is_minor = not (blocks or unguarded or any(one.is_major for one in bumps))
        return [replace(rollout, unplanned=unplanned, is_minor=is_minor, ended=None if blocks else "no blocks")]


def _blocks_of(code: PullRequestCode, migrations: Sequence[Migration], *, only_moved: bool = False) -> list[OwnedBlock]:
    added = code.detection.added_moves if only_moved else code.detection.added_blocks
    return list(dict.fromkeys(block for one in migrations for block in owned_blocks(one, code.after, added)))


def _corrections(session: Session, pull: Pull, code: PullRequestCode, live: Sequence[Rollout]) -> set[OwnedBlock]:
    """A corrected block stays with the rollout that it was written for."""
    removed = set(map(as_owned, code.detection.removed_blocks))
    mended = (one for one in live if one.base_branch == pull.base_branch and not removed.isdisjoint(one.blocks))
    return {
        block
        for one in mended
        for block in corrections(one.blocks, session.configuration(one.head), code.after).values()
    }


def _begun_elsewhere(session: Session, rollout: Rollout, live: Sequence[Rollout]) -> datetime | None:
    starts = []
    for other in live:
        is_same = not set(other.calls).isdisjoint(rollout.calls) or not set(other.blocks).isdisjoint(rollout.blocks)
        if other.base_branch != rollout.base_branch and other.recipe_id == rollout.recipe_id and is_same:
            starts.append(other.promoted_since or other.merged_at)
            starts += [item.at for item in session.store.evidence.for_pull(other.pull)]
    return min(starts, default=None)

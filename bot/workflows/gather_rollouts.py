"""Gathers the other changes that a pull request's workspaces may not have applied yet, or that its branch lacks."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice, takewhile

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.refs import PullRef
from bot.changes.detect import detect, renamed_since
from bot.forges.errors import NotFoundError
from bot.policy.model import Policy
from bot.recipes.book import RecipeBook
from bot.recipes.recipe import NO_RECIPE
from bot.records.pull import PullState
from bot.records.rollout import BLOCKS_REMOVED, OLD_BLOCKS_BRANCH, CallRef, OwnedBlock, Rollout
from bot.review.current_plan import may_lose
from bot.review.facts import Facts, LiveRollout, PullRequestCode
from bot.review.workspace import own_context
from bot.rollout.blocks import as_owned, code_state_of, present, stranded
from bot.terraform.configuration import Configuration
from bot.terraform.paths import directory_of
from bot.verdict.call import PlanContext
from bot.workflows.old_blocks_context import OldBlocksContext
from bot.workflows.record import RecordedPull
from bot.workflows.rollout_context import RolloutContext
from bot.workflows.session import Session
from bot.workspaces.instances import directories_reaching
from bot.workspaces.reads import reads_any
from bot.workspaces.workspace import Target, Workspace, match

_MOST_MERGES = 10
"""Each costs three trees. A branch that lacks more is told to update by the newest."""


def live_rollouts(
    session: Session,
    recorded: RecordedPull,
    code: PullRequestCode,
    planned: Sequence[Target],
    about_to_plan: Sequence[Target],
) -> list[LiveRollout]:
    """In the workspaces that the pull request changes in any way, or has planned."""
    if recorded.pull.state != "open":
        return []
    losing = [*about_to_plan, *(item.target for item in recorded.evidence if may_lose(item.plan))]
    return _Meeting(session, recorded, code, planned, losing).rollouts()


def lacked_by(session: Session, commit: str, rollouts: Iterable[Rollout]) -> list[Rollout]:
    """`rollouts` are of one branch, newest first."""
    changes = (one for one in rollouts if not one.taken)  # To lack a clean-up undoes nothing.
    newer = takewhile(lambda one: not session.repository.contains(commit, one.merge_commit), changes)
    with suppress(NotFoundError):
        return list(islice(newer, _MOST_MERGES))
    return []


def newest_of_each_call(rollouts: Iterable[Rollout]) -> Iterator[Rollout]:
    """Of those that are given newest first. A later bump of the same calls judges all that an earlier one would."""
    seen: set[tuple[str, CallRef, str]] = set()
    for rollout in rollouts:
        own = {(rollout.base_branch, call, root) for call in rollout.calls for root in rollout.unplanned}
        if not own or not own <= seen:
            seen |= own
            yield rollout


def undone_by(
    session: Session,
    code: Configuration,
    other: PullState,
    reached: Sequence[Workspace],
    policy: Policy,
    recipes: RecipeBook,
) -> Iterator[LiveRollout]:
    """Where `code` lacks a change that has begun to apply from a pull request which is not merged."""
    if not reached:
        return
    before, after = session.configuration(other.merge_base).leniently, session.configuration(other.head)
    theirs = PullRequestCode(before, after, after, frozenset(), recipes, detect(before, after, recipes))
    for workspace in reached:
        context = own_context(Facts(policy=policy), theirs, workspace)
        state = code_state_of(code, context.migrations, [as_owned(one) for one in context.added_blocks], after)
        if state == "old" or (state == BLOCKS_REMOVED and not context.migrations):
            context = replace(context, purpose="other pull request", migrated=True)
            yield LiveRollout(other.ref, workspace, context, "old", "old", begun=True, is_merged=False)


class _Meeting:
    def __init__(
        self,
        session: Session,
        recorded: RecordedPull,
        code: PullRequestCode,
        planned: Sequence[Target],
        losing: Sequence[Target],
    ) -> None:
        self._session = session
        self._recorded = recorded
        self._code = code
        self._planned = planned
        self._losing = losing
        self._branch = recorded.pull.base_branch

    def rollouts(self) -> list[LiveRollout]:
        found = [one for stored in self._recorded.rollouts for one in self._met(stored)]
        found += self._old_blocks()
        ended = (*self._unplanned(), *self._lacked(), *self._cleaned_up_early())
        for stored in {(one.pull, one.recipe_id): one for one in ended}.values():
            # What has ended must not fail ordinary work because its commits are gone.
            with suppress(NotFoundError, InputError):
                found += self._met(stored)
        for other in self._session.store.pulls.begun(self._session.repo.ref):
            if other.ref != self._recorded.pull.ref and other.base_branch == self._branch:
                with suppress(NotFoundError, InputError):
                    found += self._begun_unmerged(other)
        return found

    def _old_blocks(self) -> Iterator[LiveRollout]:
        """They bear only on their own clean-up. Whoever else deletes one takes it back from Stopbox."""
        pull, diff = self._recorded.pull, self._recorded.diff
        if pull.head_branch != OLD_BLOCKS_BRANCH or pull.from_fork:
            return
        stored = self._session.store.rollouts.of_old_blocks(pull.ref.repo)
        yield from self._let_go(stored.blocks if stored else ())
        if stored and stored.base_branch == self._branch:
            rollout = OldBlocksContext(self._session, stored, self._recorded.policy, diff.base_tip)
            met = (rollout.as_met(one, diff.merge_base, pull.head) for one in rollout.workspaces)
            yield from filter(_loses_blocks, met)

    def _let_go(self, adopted: Collection[OwnedBlock]) -> Iterator[LiveRollout]:
        """Where the clean-up deletes a block that has been given back since it was built."""
        code, policy, nobody = self._code, self._recorded.policy, PullRef.none_in(self._session.repo.ref)
        for directory in sorted(set(map(directory_of, code.paths))):
            was, stays = ({*map(as_owned, one.module(directory).state_blocks)} for one in (code.before, code.after))
            if present(code.base, was - stays - set(adopted)):
                found = self._session.workspaces(
                    code.base, [directory], policy, base=code.base, base_branch=self._branch
                )
                for workspace in found or [Workspace(directory)]:
                    context = PlanContext((), code.before, code.after, workspace, "cleanup", policy=policy)
                    yield LiveRollout(nobody, workspace, context, "migrated", BLOCKS_REMOVED, is_let_go=True)

    def _unplanned(self) -> Iterable[Rollout]:
        """They ask for no plan, so they matter only once there is one with a loss."""
        stored = self._session.store.rollouts.unplanned(self._session.repo.ref) if self._losing else ()
        return newest_of_each_call(one for one in stored if one.ended and one.base_branch == self._branch)

    def _cleaned_up_early(self) -> Iterator[Rollout]:
        finished = self._session.store.rollouts.finished(self._session.repo.ref) if self._losing else ()
        return (one for one in finished if one.base_branch == self._branch and self._strands(one))

    def _strands(self, stored: Rollout) -> bool:
        return any(stranded(stored.blocks, item.plan) for item in self._recorded.evidence)

    def _lacked(self) -> list[Rollout]:
        diff = self._recorded.diff
        if diff.merge_base == diff.base_tip:
            return []
        ended = (
            one
            for one in self._session.store.rollouts.finished(self._session.repo.ref)
            if one.base_branch == self._branch and (self._losing or not one.is_minor)
        )
        near = (one for one in ended if any(each.directory in self._near for each in one.workspaces))
        return lacked_by(self._session, diff.merge_base, near)

    @cached_property
    def _near(self) -> set[str]:
        """The root modules that the pull request may bear on, found without reading the others."""
        code = self._code
        changed = code.after.directories_reading(code.paths) | set(filter(None, map(code.after.owner, code.paths)))
        reaching = {root for directory in changed for root in directories_reaching(code.after, directory)}
        return reaching | {target.directory for target in self._planned if target.directory}

    def _met(self, stored: Rollout) -> Iterator[LiveRollout]:
        diff, code, head = self._recorded.diff, self._code, self._recorded.pull.head
        rollout = RolloutContext(self._session, stored, self._recorded.policy, diff.base_tip)
        here = {one: self._at_head(rollout, one) for one in rollout.workspaces}
        workspaces = [one for one in here.values() if one]
        has_planned, has_loss = (_named(targets, workspaces) for targets in (self._planned, self._losing))
        for at_base, workspace in here.items():
            if workspace is None:
                continue
            is_on_branch = workspace.directory in code.after.directories
            configs = (code.before, code.after) if is_on_branch else (code.base,)
            touched = any(reads_any(config, one, code.paths) for config in configs for one in {at_base, workspace})
            if not (touched or workspace in has_planned) or rollout.is_reverted(at_base):
                continue
            met = replace(rollout.as_met(at_base, diff.merge_base, head), workspace=workspace)
            shows_loss = workspace in has_loss or (touched and self._has_unplaced_loss(workspaces))
            has_a_say = _has_a_say(rollout, at_base, met, shows_loss=shows_loss) or (
                shows_loss and met.at_head == BLOCKS_REMOVED and self._strands(stored)
            )
            if has_a_say and (is_on_branch or _loses_blocks(met)):
                yield met

    def _at_head(self, rollout: RolloutContext, workspace: Workspace) -> Workspace | None:
        """Where the branch has it. None if the pull request deletes it."""
        before, after, directory = self._code.before, self._code.after, workspace.directory
        if directory in after.directories:
            return workspace
        if directory not in before.directories:
            older = rollout.as_merged(workspace)
            return older if older.directory in after.directories else workspace
        renamed = renamed_since(before, after, [directory]).get(directory)
        return replace(workspace, directory=renamed, aliases=(*workspace.aliases, directory)) if renamed else None

    def _has_unplaced_loss(self, workspaces: Sequence[Workspace]) -> bool:
        return any(one.directory is None or len(match(one, workspaces)) > 1 for one in self._losing)

    def _begun_unmerged(self, other: PullState) -> Iterator[LiveRollout]:
        code, has_planned = self._code, _named(self._planned, other.begun)
        reached = [
            one
            for one in other.begun
            if one.directory in code.after.directories
            and (one in has_planned or reads_any(code.after, one, code.paths))
        ]
        if not other.open:  # It may have been undone long ago, so only a loss is worth a word.
            has_loss = _named(self._losing, other.begun)
            reached = [one for one in reached if one in has_loss]
        return undone_by(self._session, code.after, other, reached, self._recorded.policy, code.recipes)


def _has_a_say(rollout: RolloutContext, workspace: Workspace, met: LiveRollout, *, shows_loss: bool) -> bool:
    stored = rollout.rollout
    is_followed = not stored.ended and rollout.is_followed(workspace)
    if met.at_head == "old":
        return shows_loss or stored.recipe_id != NO_RECIPE or (met.begun and not stored.is_minor)
    if is_followed and (stored.recipe_id != NO_RECIPE or _loses_blocks(met)):
        return True
    return shows_loss and ((is_followed and not met.applied) or rollout.is_unplanned(workspace))


def _loses_blocks(met: LiveRollout) -> bool:
    return met.at_head == BLOCKS_REMOVED and met.at_merge_base == "migrated"


def _named(targets: Iterable[Target], workspaces: Collection[Workspace]) -> set[Workspace]:
    fitting = (match(target, workspaces) for target in targets if target != Target())
    return {fits[0] for fits in fitting if len(fits) == 1}

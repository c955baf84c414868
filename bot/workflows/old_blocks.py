"""Follows a repository's old blocks, and opens one clean-up for all the root modules that no longer need theirs."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.refs import Job
from bot.forges.errors import ForgeError
from bot.forges.model import Pull
from bot.records.rollout import OLD_BLOCKS_BRANCH, OwnedBlock, Rollout
from bot.report.old_blocks import old_blocks_title, render_old_blocks_cleanup
from bot.review.rollout_status import CleanupStatus, RolloutStatus, WorkspaceStatus
from bot.rollout.blocks import present, without_blocks
from bot.workflows.adopting import keeping, save_unless_changed, still_taken
from bot.workflows.cleanup import held_by, keep_up, not_reopened, open_cleanup
from bot.workflows.holds import holds_on
from bot.workflows.old_blocks_context import WAIT_FOR_OTHER_ROOTS, OldBlocksContext
from bot.workflows.old_blocks_progress import save_old_blocks_progress
from bot.workflows.publishing import writes
from bot.workflows.session import Session


def follow_old_blocks(session: Session) -> None:
    stored = session.store.rollouts.of_old_blocks(session.repo.ref)
    if stored is None:
        return
    last = next(iter(session.repository.pulls_from(OLD_BLOCKS_BRANCH)), None)
    tip = session.tip(stored.base_branch)
    policy = session.best_policy(tip) if tip else session.operator_policy()
    if policy.mode == "off":
        return
    rollout = still_taken(session, _after(stored, last), policy, tip) if tip else keeping(stored, ())
    done = _cleaned_up(session, stored, rollout, tip) if tip else []
    reports: dict[str, RolloutStatus] = {}
    if tip and rollout.blocks:
        context = OldBlocksContext(session, rollout, policy, tip)
        cleanup = _Cleanup(session, context, stored, last)
        reports = cleanup.advance()
        statuses = [status for report in reports.values() for status in report.statuses]
        stored = cleanup.stored
        rollout = replace(
            cleanup.rollout,
            workspaces=tuple(context.workspaces),
            applied=tuple(one.workspace.id for one in statuses if one.apply.applied),
            code_states=context.code_states_worth_keeping(),
        )
    save_old_blocks_progress(session, policy, list(reports.values()), done)
    if rollout != stored and not save_unless_changed(session, rollout, stored):
        session.store.jobs.enqueue(Job.for_pull(stored.pull))
    now, then = ((one.applied, one.blocks, one.workspaces) for one in (rollout, stored))
    if last and last.state == "open" and now != then:
        session.store.jobs.enqueue(Job.for_pull(last.ref))  # Its check rests on the evidence.


def _cleaned_up(session: Session, before: Rollout, now: Rollout, tip: str) -> list[str]:
    """The workspaces that had applied, and whose blocks have all just gone."""
    let_go = [one for one in before.blocks if one.directory not in now.taken]
    roots = {one.directory for one in let_go}
    try:
        roots -= {one.directory for one in present(session.configuration(tip), let_go)}
    except InputError:
        return []
    return [one.id for one in before.workspaces if one.directory in roots and one.id in before.applied]


def _after(rollout: Rollout, last: Pull | None) -> Rollout:
    """Once a clean-up has ended. A block that it was merged without, a person wanted to keep."""
    if last and last.state == "open":
        return rollout
    if last and last.state == "merged" and last.ref.number == rollout.cleanup:
        rollout = keeping(rollout, {one for one in rollout.blocks if not rollout.taken[one.directory].is_proposed})
    return replace(_proposing(rollout, ()), cleanup=None)


def _proposing(rollout: Rollout, roots: Collection[str]) -> Rollout:
    return replace(
        rollout, taken={root: replace(one, is_proposed=root in roots) for root, one in rollout.taken.items()}
    )


class _Cleanup:
    def __init__(self, session: Session, context: OldBlocksContext, stored: Rollout, last: Pull | None) -> None:
        self._session = session
        self._context = context
        self._last = last
        self.stored = stored
        self.rollout = context.rollout
        statuses = defaultdict(list)
        for workspace in context.workspaces:
            statuses[workspace.directory].append(WorkspaceStatus(workspace, context.apply_status(workspace)))
        # An order is for the next clean-up alone.
        since = (last.merged_at or last.updated_at) if last else None
        began = self.rollout.merged_at
        self._orders = tuple(one for one in context.overrides if one.kind == "cleanup" and one.at >= (since or began))
        self._reports = {
            root: RolloutStatus(self.rollout, context.recipe, tuple(statuses[root]), self._orders)
            for root in sorted(self.rollout.taken)
        }

    def advance(self) -> dict[str, RolloutStatus]:
        """How each root module stands."""
        ready = [root for root, report in self._reports.items() if report.all_applied]
        try:
            self._session.policy_at(self._context.tip)  # Settings that cannot be read may forbid a clean-up.
            is_open = self._last and self._last.state == "open"
            found = self._keep_up(self._last, ready) if self._last and is_open else self._open_if_due(ready)
        except (InputError, ForgeError) as error:
            found = dict.fromkeys(ready, held_by(error))
        return {root: replace(one, cleanup=found.get(root, CleanupStatus())) for root, one in self._reports.items()}

    def _keep_up(self, cleanup: Pull, ready: Sequence[str]) -> dict[str, CleanupStatus]:
        """It gains no root module while it is open, since its text lists the evidence."""
        context, number = self._context, cleanup.ref.number
        roots = [root for root, one in self.rollout.taken.items() if one.is_proposed]
        if not roots and self.rollout.cleanup != number:  # A person has reopened it.
            lacking = (one for one in context.workspaces if context.code_state(cleanup.head, one) != "migrated")
            roots = [one.directory for one in lacking if one.directory in ready]
        if roots and writes(context.policy):
            edits = without_blocks(self._session.configuration(context.tip), self._blocks_in(roots))
            workspaces = [one for one in context.workspaces if one.directory in roots]
            keep_up(self._session, context, cleanup, edits, workspaces, author=None)
        self.rollout = replace(_proposing(self.rollout, roots), cleanup=number)
        later = CleanupStatus(
            holds=(f"pull request {number}, for other root modules, is still open",), awaits_other_roots=True
        )
        return dict.fromkeys(ready, later) | dict.fromkeys(roots, CleanupStatus(number, cleanup.url))

    def _open_if_due(self, ready: Sequence[str]) -> dict[str, CleanupStatus]:
        holds = {root: self._holds_on(root) for root in ready}
        free = [root for root in ready if not holds[root]]
        closed = self._last.url if self._last and self._last.state == "closed" else None
        found = {root: CleanupStatus(url=closed, holds=holds[root]) for root in ready}
        if not free:
            return found
        due = max(self.rollout.merged_at, (self._last and self._last.merged_at) or self.rollout.merged_at)
        due += WAIT_FOR_OTHER_ROOTS
        if len(free) < len(self._reports) and not self._orders and self._session.now < due:
            others = len(self._reports) - len(free)
            hold = f"{others} of {len(self._reports)} root modules can still join it, until `{due:%Y-%m-%d}`"
            return found | dict.fromkeys(free, CleanupStatus(holds=(hold,), awaits_other_roots=True))
        if not writes(self._context.policy):
            return found | dict.fromkeys(free, CleanupStatus(holds=(f"`mode` is `{self._context.policy.mode}`",)))
        return found | dict.fromkeys(free, self._open({root: self._reports[root] for root in free}))

    def _holds_on(self, root: str) -> tuple[str, ...]:
        context, last = self._context, self._last
        if context.policy.cleanup.mode == "never":
            return ("`cleanup.mode` is `never`",)
        if any(order.at >= self.rollout.taken[root].at for order in self._orders):
            return ()
        if last and last.state == "closed":
            return not_reopened(last).holds
        report = replace(self._reports[root], rollout=self.rollout)
        holds, behind = holds_on(self._session, context, report, self._blocks_in([root]))
        self.rollout = replace(self.rollout, branches_behind=behind)
        return holds

    def _open(self, reports: Mapping[str, RolloutStatus]) -> CleanupStatus:
        session, blocks = self._session, self._blocks_in(reports)
        edits = without_blocks(session.configuration(self._context.tip), blocks)
        # Saved first: its review must know which root modules it is for, and so must this job after a crash.
        proposing = _proposing(self.rollout, reports)
        if not save_unless_changed(session, proposing, self.stored):
            return CleanupStatus(holds=("`stopbox adopt` has just taken more blocks",))
        self.stored = self.rollout = proposing
        waiting = [root for root in self._reports if root not in reports]
        body = render_old_blocks_cleanup(list(reports.values()), blocks, sorted(edits), waiting)
        title = old_blocks_title(blocks)
        opened = open_cleanup(session, self._context, OLD_BLOCKS_BRANCH, edits, title, body, author=None)
        self.rollout = replace(proposing, cleanup=opened.ref.number)
        return CleanupStatus(opened.ref.number, opened.url)

    def _blocks_in(self, roots: Collection[str]) -> list[OwnedBlock]:
        return [block for block in self.rollout.blocks if block.directory in roots]

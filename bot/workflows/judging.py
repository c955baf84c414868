"""Hands a snapshot to the rules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cache, cached_property

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.forges.errors import NotFoundError
from bot.posts.atlantis import HIDDEN
from bot.records.evidence import Evidence
from bot.records.rollout import Side
from bot.review.current_plan import Selection, Selector
from bot.review.decision import Decision, decide
from bot.review.outcome import Duty, assess
from bot.review.workspace import Code, Guard, guard_duty, newcomer_duty, own_duties, unplanned_duties, unreadable_duty
from bot.rollout.applied import Standing, standing_of
from bot.rollout.blocks import side_of
from bot.terraform.tree import changed_paths
from bot.verdict.call import Case
from bot.verdict.judge import judge
from bot.workflows.session import Session
from bot.workflows.snapshot import Snapshot
from bot.workspaces.reads import reads_any
from bot.workspaces.workspace import Workspace, match

SILENCE_MEANS_EMPTY_AFTER = timedelta(minutes=30)
"""How long the clean-up waits for a plan of a workspace that has applied. Some posters never post an empty one."""


class Judging:
    def __init__(self, session: Session, snapshot: Snapshot) -> None:
        self._session = session
        self._snapshot = snapshot
        self._overrides = session.store.overrides.for_pull(snapshot.pull.ref)
        self._moved_since = cache(self._paths_moved_since)
        self.standings: dict[str, Standing] = {}
        """Of the pull request's own workspaces, which may apply before the merge. Filled by deciding."""

    def decision(self) -> Decision:
        return self._decide([item for item in self._snapshot.evidence if item.kind == "plan"], before_apply=False)

    def decision_on(self, plan: Evidence) -> Decision:
        """For the step that gates an apply: this plan alone, with no allowance for `plan: after-merge`."""
        return self._decide([plan], before_apply=True)

    @property
    def silence_ends_in(self) -> timedelta:
        return self._snapshot.timeline.pushes[-1].at + SILENCE_MEANS_EMPTY_AFTER - self._session.now

    def _decide(self, plans: Sequence[Evidence], *, before_apply: bool) -> Decision:
        snapshot, code = self._snapshot, self._snapshot.code
        if snapshot.unreadable:
            return self._cannot_read(snapshot.unreadable)
        if code is None:
            return Decision()
        selector = Selector(snapshot.pull.head, snapshot.timeline, snapshot.policy.require_commit, self._base_has_moved)
        try:
            duties = self._duties(code)
            if before_apply:
                duties = [replace(one, workspace=replace(one.workspace, plan="pull-request")) for one in duties]
            return decide(duties, _without_hidden(plans, duties), self._overrides, code, selector)
        except InputError as error:
            return self._cannot_read(error)

    def _cannot_read(self, error: InputError) -> Decision:
        return Decision((assess([unreadable_duty(error, self._snapshot.pull.head)], Selection(), self._overrides),))

    def _duties(self, code: Code) -> list[Duty]:
        duties = [duty for workspace in self._snapshot.own_workspaces for duty in self._own_duties(code, workspace)]
        if not any(duty.role == "migration" for duty in duties):
            duties += unplanned_duties(code)
        reverted = {duty.workspace.id for duty in duties if duty.role == "revert"}
        guards = (duty for duty in self._guard_duties() if duty.workspace.id not in reverted)
        return [*duties, *guards, *map(newcomer_duty, code.newcomers)]

    def _own_duties(self, code: Code, workspace: Workspace) -> list[Duty]:
        duties = list(own_duties(code, self._snapshot.policy, workspace, migrated=False))
        evidence = self._evidence_by_workspace[workspace.id]
        # Plans alone are for the decision to judge; leaving them out spares fetching their commits.
        evidence = evidence if any(item.kind == "apply" for item in evidence) else []
        case = duties[0].case if duties else None
        standing = self.standings[workspace.id] = self._standing(case, evidence) if case else Standing()
        return list(own_duties(code, self._snapshot.policy, workspace, migrated=True)) if standing.migrated else duties

    def _guard_duties(self) -> Iterator[Duty]:
        snapshot = self._snapshot
        for followed, workspace in snapshot.guarded:
            case = followed.bystander_case(workspace, migrated=followed.standing(workspace).applied)
            sides = (followed.side(commit, workspace) for commit in (snapshot.diff.merge_base, snapshot.pull.head))
            guard = Guard(followed.rollout.pull.number, case, *sides)
            yield guard_duty(guard, expects_plan=self._expects_plan(workspace))

    def _standing(self, case: Case, evidence: Sequence[Evidence]) -> Standing:
        def side(item: Evidence) -> Side:
            if item.commit == self._snapshot.pull.head:
                return "migrated"
            try:
                is_old = item.commit and side_of(self._session.configuration(item.commit), case.migrations, ()) == "old"
            except (NotFoundError, InputError):
                return "unknown"
            return "old" if is_old else "unknown"

        return standing_of(
            case.workspace,
            evidence,
            self._overrides,
            side,
            lambda plan, migrated: judge(plan.plan, replace(case, migrated=migrated)),
        )

    @cached_property
    def _evidence_by_workspace(self) -> defaultdict[str, list[Evidence]]:
        workspaces = self._snapshot.workspaces
        by_workspace = defaultdict(list)
        for item in self._snapshot.evidence:
            if item.trusted and len(fits := match(item.target, workspaces)) == 1:
                by_workspace[fits[0].id].append(item)
        return by_workspace

    def _expects_plan(self, workspace: Workspace) -> bool:
        evidence, head = self._evidence_by_workspace[workspace.id], self._snapshot.pull.head
        # A poster that is silent about an empty plan also deletes its last comment when the plan becomes one.
        plans = [item for item in evidence if item.plan and item.commit in (head, None) and not item.withdrawn]
        return not all(map(_is_hidden, plans)) if plans else self.silence_ends_in > timedelta()

    def _base_has_moved(self, base: str, workspace: Workspace) -> bool:
        code, paths = self._snapshot.code, self._moved_since(base)
        return bool(code and paths and any(reads_any(config, workspace, paths) for config in (code.after, code.base)))

    def _paths_moved_since(self, base: str) -> frozenset[str]:
        """What the base branch has changed since it was at `base`, less what the head has taken in already."""
        diff, tree = self._snapshot.diff, self._session.repository.tree
        if diff.base_tip in (base, diff.merge_base):
            return frozenset()
        not_in_head = changed_paths(tree(diff.merge_base), tree(diff.base_tip))
        try:
            return not_in_head & changed_paths(tree(base), tree(diff.base_tip))
        except NotFoundError:
            return not_in_head


def _without_hidden(plans: Sequence[Evidence], duties: Sequence[Duty]) -> list[Evidence]:
    """Where a plan is needed, a hidden one is kept, so that the comment says why it is not enough."""
    needy = [duty.workspace for duty in duties if duty.needs_plan and duty.role != "cleanup"]
    return [plan for plan in plans if not _is_hidden(plan) or match(plan.target, needy)]


def _is_hidden(evidence: Evidence) -> bool:
    """Atlantis can be set to name a project with no changes and leave its section out."""
    return evidence.plan is not None and HIDDEN in evidence.plan.gaps

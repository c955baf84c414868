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
from bot.records.rollout import CodeState
from bot.review.current_plan import Selection, Selector
from bot.review.decision import Decision, decide
from bot.review.outcome import WorkspaceCheck, outcome_of
from bot.review.workspace import (
    LiveRollout,
    PullRequestCode,
    added_on_base_check,
    own_checks,
    rollout_check,
    unplanned_checks,
    unreadable_check,
)
from bot.rollout.applied import ApplyStatus, apply_status
from bot.rollout.blocks import code_state_of
from bot.terraform.tree import changed_paths
from bot.verdict.call import PlanContext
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
        self.apply_statuses: dict[str, ApplyStatus] = {}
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
            checks = self._checks(code)
            if before_apply:
                checks = [replace(one, workspace=replace(one.workspace, plan="pull-request")) for one in checks]
            return decide(checks, _without_hidden(plans, checks), self._overrides, code, selector)
        except InputError as error:
            return self._cannot_read(error)

    def _cannot_read(self, error: InputError) -> Decision:
        return Decision(
            (outcome_of([unreadable_check(error, self._snapshot.pull.head)], Selection(), self._overrides),)
        )

    def _checks(self, code: PullRequestCode) -> list[WorkspaceCheck]:
        checks = [check for workspace in self._snapshot.own_workspaces for check in self._own_checks(code, workspace)]
        if not any(check.role == "migration" for check in checks):
            checks += unplanned_checks(code)
        reverted = {check.workspace.id for check in checks if check.role == "revert"}
        guards = (check for check in self._guard_checks() if check.workspace.id not in reverted)
        return [*checks, *guards, *map(added_on_base_check, code.added_on_base)]

    def _own_checks(self, code: PullRequestCode, workspace: Workspace) -> list[WorkspaceCheck]:
        checks = list(own_checks(code, self._snapshot.policy, workspace, migrated=False))
        evidence = self._evidence_by_workspace[workspace.id]
        # Plans alone are for the decision to judge; leaving them out spares fetching their commits.
        evidence = evidence if any(item.kind == "apply" for item in evidence) else []
        context = checks[0].context if checks else None
        apply_status = self.apply_statuses[workspace.id] = (
            self._apply_status(context, evidence) if context else ApplyStatus()
        )
        return (
            list(own_checks(code, self._snapshot.policy, workspace, migrated=True)) if apply_status.migrated else checks
        )

    def _guard_checks(self) -> Iterator[WorkspaceCheck]:
        snapshot = self._snapshot
        for followed, workspace in snapshot.in_rollout:
            context = followed.other_pull_context(workspace, migrated=followed.apply_status(workspace).applied)
            code_states = (
                followed.code_state(commit, workspace) for commit in (snapshot.diff.merge_base, snapshot.pull.head)
            )
            guard = LiveRollout(followed.rollout.pull.number, context, *code_states)
            yield rollout_check(guard, expects_plan=self._expects_plan(workspace))

    def _apply_status(self, context: PlanContext, evidence: Sequence[Evidence]) -> ApplyStatus:
        def code_state(item: Evidence) -> CodeState:
            if item.commit == self._snapshot.pull.head:
                return "migrated"
            try:
                is_old = (
                    item.commit
                    and code_state_of(self._session.configuration(item.commit), context.migrations, ()) == "old"
                )
            except (NotFoundError, InputError):
                return "unknown"
            return "old" if is_old else "unknown"

        return apply_status(
            context.workspace,
            evidence,
            self._overrides,
            code_state,
            lambda plan, migrated: judge(plan.plan, replace(context, migrated=migrated)),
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


def _without_hidden(plans: Sequence[Evidence], checks: Sequence[WorkspaceCheck]) -> list[Evidence]:
    """Where a plan is needed, a hidden one is kept, so that the comment says why it is not enough."""
    needy = [check.workspace for check in checks if check.needs_plan and check.role != "cleanup"]
    return [plan for plan in plans if not _is_hidden(plan) or match(plan.target, needy)]


def _is_hidden(evidence: Evidence) -> bool:
    """Atlantis can be set to name a project with no changes and leave its section out."""
    return evidence.plan is not None and HIDDEN in evidence.plan.gaps

"""Hands a snapshot to the rules."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cache, cached_property

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.forges.errors import NotFoundError
from bot.migration.evidence import Evidence
from bot.migration.judge import judge
from bot.migration.review.decision import Decision, decide
from bot.migration.review.duties import Code, Guard, guard_duty, own_duties, reaching, unplanned_duties, unreadable_duty
from bot.migration.review.outcomes import Duty
from bot.migration.review.selection import Selection, select_plan
from bot.migration.rollout import Side
from bot.migration.sides import side_of
from bot.migration.standing import Standing, standing_of
from bot.terraform.paths import is_terraform_path
from bot.terraform.tree import changed_paths
from bot.workflows.followed import Followed
from bot.workflows.session import Session
from bot.workflows.snapshot import Snapshot
from bot.workspaces.matching import directory_of_target, match
from bot.workspaces.model import Target, Workspace
from bot.workspaces.reads import reads_any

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
        snapshot = self._snapshot
        try:
            if snapshot.unreadable:
                raise snapshot.unreadable
            if snapshot.code is None:
                return Decision()
            duties = self._duties(snapshot.code)
            if before_apply:
                duties = [replace(one, workspace=replace(one.workspace, plan="pull-request")) for one in duties]
            elif all(duty.role in ("cleanup", "no recipe") for duty in duties):
                plans = [plan for plan in plans if not _says_nothing(plan)]
            return decide(
                duties,
                plans,
                self._overrides,
                self._select,
                is_elsewhere=self._is_elsewhere,
                nameless_plans_count=self._changes_one_workspace,
            )
        except InputError as error:
            duty = unreadable_duty(error, snapshot.pull.head)
            return decide([duty], (), self._overrides, self._select, is_elsewhere=bool, nameless_plans_count=False)

    def _is_elsewhere(self, target: Target) -> bool:
        """For a target that fits no workspace here: whether it names some other root module of the repository."""
        code = self._snapshot.code
        return code is not None and (directory_of_target(target) in {*code.before.directories, *code.after.directories})

    def _duties(self, code: Code) -> list[Duty]:
        duties: list[Duty] = []
        for workspace in self._snapshot.own_workspaces:
            standing = self.standings[workspace.id] = self._own_standing(code, workspace)
            duties += own_duties(code, self._snapshot.policy, workspace, migrated=standing.migrated)
        if not any(duty.role == "migration" for duty in duties):
            duties += unplanned_duties(code)
        reverted = {duty.workspace.id for duty in duties if duty.role == "revert"}
        for guard in self._guards():
            workspace = guard.case.workspace
            if workspace.id not in reverted:
                duties.append(guard_duty(guard, expects_plan=self._expects_plan(workspace)))
        return duties

    def _guards(self) -> list[Guard]:
        snapshot = self._snapshot
        followed: dict[tuple[int, str], Followed] = {}
        guards = []
        for rollout, workspace in snapshot.guarded:
            key = (rollout.pull.number, rollout.recipe_id)
            one = followed.setdefault(key, Followed(self._session, rollout, snapshot.policy, snapshot.diff.base_tip))
            case = one.bystander_case(workspace, migrated=one.standing(workspace).applied)
            sides = (one.side(commit, workspace) for commit in (snapshot.diff.merge_base, snapshot.pull.head))
            guards.append(Guard(rollout.pull.number, case, *sides))
        return guards

    def _own_standing(self, code: Code, workspace: Workspace) -> Standing:
        evidence = self._evidence_by_workspace.get(workspace.id, [])
        if not any(item.kind == "apply" for item in evidence):
            evidence = []  # Plans alone are for the decision to judge; this spares fetching their commits.
        duty = next(own_duties(code, self._snapshot.policy, workspace, migrated=False), None)
        if duty is None or duty.case is None:
            return Standing()
        case = duty.case

        def side(item: Evidence) -> Side:
            if item.commit == self._snapshot.pull.head:
                return "migrated"
            try:
                config = self._session.configuration(item.commit or self._snapshot.pull.head)
                is_old = side_of(config, reaching(case.migrations, code.after, workspace), ()) == "old"
            except (NotFoundError, InputError):
                return "unknown"
            return "old" if is_old else "unknown"

        return standing_of(
            workspace,
            evidence,
            self._overrides,
            side,
            lambda plan, migrated: judge(plan.plan, replace(case, migrated=migrated)),
        )

    @cached_property
    def _evidence_by_workspace(self) -> dict[str, list[Evidence]]:
        workspaces = self._snapshot.workspaces
        by_workspace: dict[str, list[Evidence]] = {}
        for item in self._snapshot.evidence:
            if item.trusted and len(fits := match(item.target, workspaces)) == 1:
                by_workspace.setdefault(fits[0].id, []).append(item)
        return by_workspace

    def _expects_plan(self, workspace: Workspace) -> bool:
        plans = (item for item in self._evidence_by_workspace.get(workspace.id, []) if item.kind == "plan")
        spoke = any(plan.commit in (self._snapshot.pull.head, None) and not _says_nothing(plan) for plan in plans)
        return spoke or self.silence_ends_in > timedelta()

    @cached_property
    def _changes_one_workspace(self) -> bool:
        """If it changes other Terraform code too, a plan that names no workspace may be that code's."""
        code, workspaces = self._snapshot.code, self._snapshot.workspaces
        if code is None or len(workspaces) != 1:
            return False
        return all(
            any(reads_any(config, workspaces[0], {path}) for config in (code.before, code.after))
            for path in code.paths
            if is_terraform_path(path)
        )

    def _select(self, workspace: Workspace, plans: Sequence[Evidence]) -> Selection:
        snapshot = self._snapshot

        def base_moved_since(base: str) -> bool:
            code, paths = snapshot.code, self._moved_since(base)
            configs = (code.after, code.base) if code and paths else ()
            return any(reads_any(config, workspace, paths) for config in configs)

        return select_plan(
            plans,
            snapshot.pull.head,
            snapshot.timeline,
            require_commit=snapshot.policy.require_commit,
            base_moved_since=base_moved_since,
        )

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


def _says_nothing(evidence: Evidence) -> bool:
    """Atlantis can be set to name a project with no changes and leave its section out."""
    plan = evidence.plan
    errored = plan is not None and any(gap.kind == "errored" for gap in plan.gaps)
    return plan is not None and not plan.changes and plan.counts is None and not errored

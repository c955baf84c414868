"""A stored rollout, joined again with its evidence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property, lru_cache

from msgspec.structs import replace

from bot.basics.refs import PullRef
from bot.forges.model import Branch, Pull
from bot.policy.model import Policy
from bot.records.evidence import Evidence
from bot.records.findings import Judgement
from bot.records.overrides import Override
from bot.records.rollout import CodeState, Rollout
from bot.review.facts import LiveRollout
from bot.rollout.applied import ApplyStatus, apply_status
from bot.rollout.states import says_its_state
from bot.rollout.traces import OF_AN_EMPTY_STATE, Traces
from bot.rollout.unseen_states import unused_variable_files
from bot.verdict.judge import judge
from bot.workflows.rollout_code import RolloutCode
from bot.workflows.session import Session
from bot.workspaces.workspace import Target, Workspace, match


class RolloutContext(RolloutCode):
    """Gathers the facts of a rollout, each once. Make it after the evidence and the overrides have been recorded."""

    def __init__(self, session: Session, rollout: Rollout, policy: Policy, tip: str) -> None:
        super().__init__(session, rollout, policy, tip)
        self._apply_statuses: dict[str, ApplyStatus] = {}
        self._earlier_heads: set[str] = set()

    @cached_property
    def overrides(self) -> list[Override]:
        """Its own, under the names that the workspaces have now."""
        ids = {self.as_merged(one).id: one.id for one in self.workspaces}
        stored = self._session.store.overrides.for_pull(self.rollout.pull)
        return [replace(one, workspace=ids.get(one.workspace, one.workspace)) for one in stored]

    @cached_property
    def open_pulls(self) -> list[Pull]:
        return self._session.repository.open_pulls()

    @cached_property
    def branches(self) -> list[Branch]:
        return self._session.repository.branches()

    def overrides_in(self, workspace: Workspace) -> list[Override]:
        """Also what was accepted on the pull requests that planned it later, once their code has merged."""
        store, own = self._session.store, self.rollout.pull
        numbers = {item.pull for item in self.evidence_of(workspace) if item.pull and item.plan} - {own.number}
        states = filter(None, (store.pulls.get(PullRef(own.repo, number)) for number in sorted(numbers)))
        later = (one for state in states if state.merged for one in store.overrides.for_pull(state.ref))
        return [*self.overrides, *(one for one in later if one.kind in ("accept", "waive"))]

    def as_met(self, workspace: Workspace, merge_base: str, head: str) -> LiveRollout:
        """As a change from one commit to another meets it in that workspace."""
        status = self.apply_status(workspace)
        applied = status.applied or bool(self.rollout.ended and workspace.id in self.rollout.applied)
        return LiveRollout(
            self.rollout.pull,
            workspace,
            replace(self.context(workspace), migrated=applied or status.failed_since),
            self.code_state(merge_base, workspace),
            self.code_state(head, workspace),
            applied=applied,
            begun=applied or status.begun,
            planned=status.planned,
            is_newcomer=self.is_newcomer(workspace),
        )

    def is_newcomer(self, workspace: Workspace) -> bool:
        """Nothing showed it at the merge, so it may have been created on the new code."""
        known = {self.as_merged(one).id for one in self.rollout.workspaces} - set(self.rollout.newcomers)
        return self.as_merged(workspace).id not in known

    def is_unplanned(self, workspace: Workspace) -> bool:
        if self.as_merged(workspace).directory not in self.rollout.unplanned or self.is_reverted(workspace):
            return False
        return not self.apply_status(workspace).planned

    def unplanned_directories(self) -> tuple[str, ...]:
        tip = self._session.configuration(self.tip)
        left = {
            self.as_merged(one).directory
            for one in self.workspaces
            if self.is_unplanned(one) or unused_variable_files(tip, one.directory, self.workspaces, self.policy)
        }
        return tuple(directory for directory in self.rollout.unplanned if directory in left)

    def code_states_worth_keeping(self) -> dict[str, dict[str, CodeState]]:
        named = {item.commit for items in self._evidence.values() for item in items} | self._earlier_heads
        return {commit: code_states for commit, code_states in self.code_states.items() if commit in named}

    def apply_status(self, workspace: Workspace) -> ApplyStatus:
        if workspace.id not in self._apply_statuses:
            tip = self._session.configuration(self.tip)
            self._apply_statuses[workspace.id] = apply_status(
                workspace,
                self.evidence_of(workspace),
                self.overrides_in(workspace),
                lambda evidence: self._code_state_of_evidence(evidence, workspace),
                lambda plan, migrated: self._judge(plan, workspace, migrated),
                lambda evidence: says_its_state(evidence, workspace, tip, self.policy),
            )
        return self._apply_statuses[workspace.id]

    def is_of_another_branch(self, evidence: Evidence, workspace: Workspace) -> bool:
        """Environment branches give their states the same names, so a promotion must not live off the stage before."""
        rollout = self.rollout
        if not rollout.promoted_since or workspace.plan == "after-merge" or evidence.pull == rollout.pull.number:
            return False
        if evidence.commit is None or self.code_state(evidence.commit, workspace) == "old":
            return False
        return not self._session.repository.contains(evidence.commit, rollout.merge_commit)

    def evidence_of(self, workspace: Workspace) -> Sequence[Evidence]:
        return self._evidence.get(workspace.id, ())

    @cached_property
    def _evidence(self) -> dict[str, list[Evidence]]:
        own = self._session.store.evidence.for_pull(self.rollout.pull)
        others = filter(self._may_count, self._evidence_elsewhere(own))
        latest = {item.origin or item.key: item for item in (*own, *others) if item.counted}
        fits = lru_cache(maxsize=None)(lambda target: match(target, self.workspaces))
        by_workspace = defaultdict(list)
        for item in latest.values():
            found = fits(item.target)
            if len(found) == 1 and not self.is_of_another_branch(item, found[0]):
                by_workspace[found[0].id].append(item)
        return by_workspace

    def _evidence_elsewhere(self, own: Sequence[Evidence]) -> Iterator[Evidence]:
        """Since the migration began, and before that the plans that a tool may have saved and applied since."""
        log, pull = self._session.store.evidence, self.rollout.pull
        since = self._began(own)
        recent = [item for item in log.since(pull.repo, since) if item.pull != pull.number]
        for number in {item.pull for item in recent if item.pull and item.kind == "apply"}:
            yield from (item for item in log.for_pull(PullRef(pull.repo, number)) if item.plan and item.at < since)
        yield from recent

    def _began(self, own: Sequence[Evidence]) -> datetime:
        return min([self.rollout.promoted_since or self.rollout.merged_at, *(item.at for item in own)])

    def _may_count(self, evidence: Evidence) -> bool:
        """What names no workspace can be placed only where it was posted, and a fork's code can plan any state."""
        return evidence.target != Target() and not (evidence.from_fork and evidence.kind == "plan")

    def _code_state_of_evidence(self, evidence: Evidence, workspace: Workspace) -> CodeState:
        if evidence.commit is None:
            return "unknown"
        code_state = self.code_state(evidence.commit, workspace)
        if code_state != "migrated":
            return code_state
        if self.lacks_a_correction(evidence.commit, workspace):
            return "unknown"
        if evidence.pull == self.rollout.pull.number and evidence.at <= self.rollout.merged_at:
            return code_state if evidence.commit in (self.rollout.head, self.rollout.merge_commit) else "unknown"
        return "unknown" if self._may_be_of_old_code(evidence, workspace) else code_state

    def _may_be_of_old_code(self, evidence: Evidence, workspace: Workspace) -> bool:
        """A run that names no commit may have begun, or saved its plan, before any push that came before it."""
        if evidence.binding != "time" or evidence.pull in (None, self.rollout.pull.number):
            return False
        if evidence.plan and Traces(self.context(workspace)).has_work_left(evidence.plan):
            return False
        pushes = self._session.store.pushes.for_pull(PullRef(self.rollout.pull.repo, evidence.pull or 0))
        replaced = [push.commit for push in pushes if push.at <= evidence.at and push.commit != evidence.commit]
        self._earlier_heads.update(replaced)
        return any(self.code_state(commit, workspace) == "old" for commit in replaced)

    def _judge(self, evidence: Evidence, workspace: Workspace, migrated: bool) -> Judgement:
        """The findings are those of all the pull request's changes. The effect is that on this rollout's part."""
        plan = evidence.plan
        if plan is None or (plan.changes and plan.starts_from_nothing and self.is_newcomer(workspace)):
            return Judgement()
        own = replace(self.context(workspace), migrated=migrated)
        if evidence.pull == self.rollout.pull.number:
            own = replace(own, purpose="migration")
        whole = replace(self.whole_context(workspace), purpose=own.purpose, migrated=migrated)
        judgement = judge(plan, whole)
        if own.has_recipe:
            return (
                judgement if own.migrations == whole.migrations else replace(judgement, effect=judge(plan, own).effect)
            )
        traces = Traces(own)
        doubts = (OF_AN_EMPTY_STATE,) if traces.is_of_an_empty_state(plan) else ()
        return Judgement((*judgement.findings, *doubts), traces.effect_of(plan))

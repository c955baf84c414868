"""Whether a workspace has applied a migration, from its evidence in the order that it happened."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from bot.records.evidence import Evidence
from bot.records.findings import Judgement, verdict_of
from bot.records.overrides import Override, covering
from bot.records.progress import HistoryEntry
from bot.records.rollout import BLOCKS_REMOVED, CodeState
from bot.workspaces.workspace import Workspace

_ATLANTIS_WEBHOOK = "atlantis-webhook"
_ORDER_IN_A_SECOND = {"plan": 0, "apply": 1, "applied": 2, "health": 3}


class ApplyStatus(Struct, frozen=True):
    proof: HistoryEntry | None = None
    migrated: bool = False
    """The state has moved, if only by an apply of an earlier head, which is no proof."""
    why_not_applied: str = ""
    """Why the latest attempt is no evidence."""
    healthy: bool | None = None
    alerts: tuple[str, ...] = ()
    history: tuple[HistoryEntry, ...] = ()
    begun: bool = False
    """An apply of the new code has run, if only to fail."""
    failed_since: bool = False
    """It had applied, and a later apply failed: perhaps that of another state which goes by the same name."""
    planned: bool = False
    """It has shown a whole plan of the new code with no loss left, or has applied."""

    @property
    def applied(self) -> bool:
        return self.proof is not None


def apply_status(
    workspace: Workspace,
    evidence: Iterable[Evidence],
    overrides: Sequence[Override],
    code_state: Callable[[Evidence], CodeState],
    judge: Callable[[Evidence, bool], Judgement],
    says_its_state: Callable[[Evidence], bool],
) -> ApplyStatus:
    """`judge` is told whether the workspace is known to have migrated by the time of that plan."""
    reader = _EvidenceReader(workspace, overrides, code_state, judge)
    events: list[Evidence | Override] = [item for item in evidence if item.counted]
    events += [record for record in overrides if record.kind == "applied" and record.workspace == workspace.id]
    for event in sorted(events, key=lambda event: (event.at, _ORDER_IN_A_SECOND[event.kind])):
        if isinstance(event, Override):
            reader.read_record(event)
        elif event.kind != "health" and not says_its_state(event):
            reader.read_unnamed(event)
        else:
            {"plan": reader.read_plan, "apply": reader.read_apply, "health": reader.read_health}[event.kind](event)
    return ApplyStatus(
        reader.proof,
        reader.migrated,
        reader.why_not_applied,
        reader.healthy,
        tuple(reader.alerts),
        tuple(reader.history),
        reader.begun or reader.migrated,
        reader.failed_since,
        reader.migrated or any(reader.harmless.values()),
    )


class _JudgedPlan(Struct, frozen=True):
    evidence: Evidence
    code_state: CodeState
    judgement: Judgement

    @property
    def partial(self) -> bool:
        gaps = self.evidence.plan.gaps if self.evidence.plan else ()
        return any(gap.kind in ("targeted", "refresh-only", "deferred") for gap in gaps)

    @property
    def of_another_state(self) -> bool:
        plan = self.evidence.plan
        is_doubted = any(finding.kind == "incomplete" for finding in self.judgement.findings)
        return bool(plan and plan.complete and self.judgement.effect == "none" and is_doubted)


class _EvidenceReader:
    def __init__(
        self,
        workspace: Workspace,
        overrides: Sequence[Override],
        code_state: Callable[[Evidence], CodeState],
        judge: Callable[[Evidence, bool], Judgement],
    ) -> None:
        self._workspace = workspace
        self._overrides = overrides
        self._code_state = code_state
        self._judge = judge
        self._plans: list[_JudgedPlan] = []
        self.migrated = False
        self.begun = False
        self.failed_since = False
        self.harmless: dict[str | None, bool] = {}
        """Whether the last plan of each commit was."""
        self.proof: HistoryEntry | None = None
        self.why_not_applied = ""
        self.healthy: bool | None = None
        self.alerts: list[str] = []
        self.history: list[HistoryEntry] = []

    def read_record(self, record: Override) -> None:
        reason = f": {record.reason}" if record.reason else ""
        self._prove(HistoryEntry(record.at, f"recorded as applied by `{record.author}`{reason}"))

    def read_unnamed(self, evidence: Evidence) -> None:
        """It proves nothing and revokes nothing."""
        if evidence.kind == "plan":
            self._plans.append(_JudgedPlan(evidence, self._code_state(evidence), self._judge(evidence, self.migrated)))
        elif not self.proof:
            self.why_not_applied = "its last apply does not say which state it was of"
            self._note(evidence, self.why_not_applied)

    def read_plan(self, plan: Evidence) -> None:
        code_state = self._code_state(plan)
        judgement = self._judge(plan, self.migrated)
        self._plans.append(_JudgedPlan(plan, code_state, judgement))
        if code_state in ("migrated", BLOCKS_REMOVED):
            self.harmless[plan.commit] = self._is_harmless(plan, judgement)
        if code_state in ("migrated", BLOCKS_REMOVED) and judgement.effect == "migrates":
            if self.proof:
                self._revoke(plan, "a later plan still has the migration to do")
            else:
                self.migrated = self.failed_since = False
                self._note(plan, f"planned at {_commit(plan)}: {judgement.verdict}")
        elif code_state == "migrated" and judgement.effect == "already migrated" and not self.proof:
            self._prove(HistoryEntry(plan.at, f"a plan of {_commit(plan)} has nothing left to move", plan.url))

    def read_apply(self, apply: Evidence) -> None:
        plan = self._plan_behind(apply)
        code_state = plan.code_state if plan else self._code_state(apply)
        if code_state == "old":
            self.migrated = self.begun = self.failed_since = False
            if self.proof:
                self._revoke(apply, "the old code was applied again")
        elif self.proof:
            if not apply.ok and code_state == "migrated":
                self._revoke(apply, "an apply failed after the one that succeeded, and may have been of another state")
                self.migrated = self.failed_since = True
        elif why_not_applied := _why_no_evidence(apply, plan):
            self.begun |= code_state == "migrated" and not (plan and plan.of_another_state)
            self.why_not_applied = why_not_applied
            self._note(apply, why_not_applied)
        elif code_state == "migrated":
            self.healthy = None
            self._alert_if_unverified()
            self._prove(HistoryEntry(apply.at, f"applied at {_commit(apply)}", apply.url))
        elif plan and plan.judgement.effect == "migrates":
            # Not the verified code, but the state has moved: the next empty plan is honest.
            self.migrated = True
            self.why_not_applied = "it applied a commit other than the verified one; an empty plan would settle it"
            self._note(apply, self.why_not_applied)

    def read_health(self, health: Evidence) -> None:
        if self._code_state(health) != "old":
            self.healthy = health.ok
            self._note(health, "healthy" if health.ok else f"not healthy: {health.detail}")

    def _is_harmless(self, evidence: Evidence, judgement: Judgement) -> bool:
        plan = evidence.plan
        if plan is None or not plan.complete or plan.unplanned or (plan.changes and plan.starts_from_nothing):
            return False
        return all(covering(one, self._workspace, self._overrides) for one in judgement.findings if one.is_loss)

    def _plan_behind(self, apply: Evidence) -> _JudgedPlan | None:
        """A tool that comments applies the plan that it last saved, whatever has been pushed since."""
        applies_saved_plan = apply.binding != "stated" or apply.poster == _ATLANTIS_WEBHOOK
        for plan in reversed(self._plans):
            if plan.evidence.pull == apply.pull if applies_saved_plan else plan.evidence.commit == apply.commit:
                return plan
        return None

    def _alert_if_unverified(self) -> None:
        plan = next((plan for plan in reversed(self._plans) if plan.code_state == "migrated"), None)
        findings = plan.judgement.findings if plan else ()
        verdict = verdict_of(one for one in findings if not covering(one, self._workspace, self._overrides))
        if plan is None or verdict == "incomplete":
            self.alerts.append("applied a plan that Stopbox had not verified")
        elif verdict != "pass":
            self.alerts.append(f"applied a plan whose verdict was `{verdict}`")

    def _prove(self, proof: HistoryEntry) -> None:
        self.proof = proof
        self.migrated = True
        self.failed_since = False
        self.why_not_applied = ""
        self.history.append(proof)

    def _revoke(self, evidence: Evidence, reason: str) -> None:
        self.proof = None
        self.why_not_applied = reason
        self.migrated = False
        self._note(evidence, reason)

    def _note(self, evidence: Evidence, text: str) -> None:
        self.history.append(HistoryEntry(evidence.at, text, evidence.url))


def _why_no_evidence(apply: Evidence, plan: _JudgedPlan | None) -> str:
    if not apply.ok:
        return "its last apply failed"
    if not apply.full or (plan and plan.partial):
        return "its last apply was targeted, refresh-only or a destroy"
    if plan and plan.of_another_state:
        return "the plan that it applied had no trace of the migration"
    if plan is None and apply.poster == _ATLANTIS_WEBHOOK:
        return "Atlantis reported an apply, but without its plan Stopbox cannot tell that it was a full one"
    return ""


def _commit(evidence: Evidence) -> str:
    return f"`{(evidence.commit or '')[:7]}`"

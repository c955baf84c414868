"""What more is asked of a plan that only the caller's word ties to the code. Against the wrong code, any would pass."""

from msgspec.structs import replace

from bot.records.findings import Finding, worst_first
from bot.review.facts import Facts, PullRequestCode
from bot.review.outcome import Outcome
from bot.terraform.plans.model import Plan
from bot.verdict.gaps import gap_findings
from bot.verdict.unchanged import CARRIES_A_MIGRATION

_OLDER_CODE = "If the old module is in older code, give that with --before or --base."
_NO_MIGRATION = "This change migrates no module here, so no stop box applies."


def held_against_the_code(facts: Facts, outcome: Outcome) -> Outcome:
    plan = outcome.plan.counted.plan if outcome.plan.counted else None
    if facts.code is None or plan is None or ("migration" in outcome.roles and outcome.rows):
        return outcome
    findings = gap_findings(plan, ())
    notes = tuple(f"{note} {_OLDER_CODE}" if note == CARRIES_A_MIGRATION else note for note in outcome.notes)
    if label := _uncalled_label(facts.code, plan, outcome):
        findings.append(_other_code(label, outcome.workspace.directory))
    elif outcome.is_everyday:
        notes += (_NO_MIGRATION,)
    return replace(outcome, findings=worst_first((*outcome.findings, *findings)), notes=notes)


def _uncalled_label(code: PullRequestCode, plan: Plan, outcome: Outcome) -> str | None:
    """A call that the plan changes and the code lacks."""
    root = outcome.workspace.directory
    if code.after.unit(root):
        return None
    called = {call.label for call in code.after.module(root).calls}
    elsewhere = {each.old.label for each in code.detection.migrations if each.old.directory != root}
    is_everyday = outcome.is_everyday
    for change in plan.changes:
        label = next(iter(change.parsed.labels), None)
        # The state can hold a call that the code has dropped.
        is_removal = change.actions in (("delete",), ("forget",))
        if label and label not in called and (label in elsewhere or (is_everyday and not is_removal)):
            return label
    return None


def _other_code(label: str, directory: str) -> Finding:
    return Finding(
        "incomplete",
        f"The plan changes `module.{label}`, which the code in `{directory}` does not call.",
        f"module.{label}",
        "other-code",
        cause="It is a plan of other code. Give that with --after, or name its root module with --workspace.",
    )

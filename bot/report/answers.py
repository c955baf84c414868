"""The answer to an uploaded plan."""

from bot.records.evidence import Answer
from bot.report.wording import names, why_uncounted
from bot.review.decision import Decision

_ADVICE = {
    "stop": "Do not apply. Mend the cause, or have an approver comment `/stopbox waive REASON`, and run this again.",
    "incomplete": "Stopbox cannot pass this plan. Plan in full, and run this again.",
    "unexpected": "Mend these, or comment `/stopbox accept REASON` on the pull request, and run this again.",
}


def answer_for(decision: Decision) -> Answer:
    """`decision` is on that one plan, so the pull request's other workspaces have none."""
    judged = Decision(tuple(one for one in decision.outcomes if one.selection.newest or "unreadable" in one.roles))
    findings = tuple(finding for outcome in judged.outcomes for finding in outcome.findings)
    if judged.verdict != "pass":
        lapsed = "".join(f"It does not count: {one.selection.why_not}. " for one in judged.waiting)
        return Answer(judged.verdict, lapsed + _ADVICE[judged.verdict], findings)
    if judged.outcomes:
        return Answer("pass", f"The plan of {names([one.workspace.id for one in judged.outcomes])} passes.")
    if decision.uncounted:
        why = why_uncounted(decision.uncounted[0], [outcome.workspace for outcome in decision.outcomes])
        return Answer("incomplete", f"Stopbox cannot tell whose plan this is. {why}")
    return Answer("pass", "No migration reaches this workspace.")

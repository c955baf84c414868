"""The answer to an uploaded plan."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.basics.refs import PullRef
from bot.records.evidence import Answer
from bot.report.forecast import unread_modules
from bot.report.wording import names, why_uncounted
from bot.review.decision import Decision
from bot.workspaces.workspace import Workspace

_ADVICE = {
    "stop": "Do not apply. Mend the cause, or have an approver comment `/stopbox waive REASON`, and run this again.",
    "incomplete": "Stopbox cannot pass this plan. Plan in full, and run this again.",
    "unexpected": "Mend these, or comment `/stopbox accept REASON` on the pull request, and run this again.",
}


def answer_for(decision: Decision, workspaces: Sequence[Workspace]) -> Answer:
    """`decision` is on that one plan, and `workspaces` are those that it could have been of."""
    if decision.awaits_module and not any(outcome.findings or outcome.waiting for outcome in decision.outcomes):
        return Answer("incomplete", f"{unread_modules(decision.outcomes)}. Run this again in a few minutes.")
    if decision.verdict != "pass":
        lapsed = "".join(f"It does not count: {one.plan.why_not}. " for one in decision.waiting)
        findings = tuple(finding for outcome in decision.outcomes for finding in outcome.findings)
        if decision.uncounted and decision.roles == {"unmatched plan"}:
            lapsed += f"Stopbox cannot tell whose plan this is. {why_uncounted(decision.uncounted[0], workspaces)} "
        return Answer(decision.verdict, lapsed + _ADVICE[decision.verdict], findings)
    if decision.outcomes:
        return Answer("pass", f"The plan of {names([one.workspace.id for one in decision.outcomes])} passes.")
    if decision.uncounted:
        why = why_uncounted(decision.uncounted[0], workspaces)
        return Answer("incomplete", f"Stopbox cannot tell whose plan this is. {why}")
    return Answer("pass", "No migration reaches this workspace.")


def held_against(answer: Answer, pulls: Sequence[PullRef]) -> Answer:
    *others, last = (str(pull.number) for pull in pulls)
    which = f"changes of pull requests {', '.join(others)} and {last}" if others else f"change of pull request {last}"
    return replace(answer, message=f"{answer.message} It was held against the {which}.")


def undoes_unmerged(decision: Decision, pull: PullRef) -> Answer:
    message = (
        f"Do not apply. This workspace has begun to apply pull request {pull.number}, which this code lacks. "
        "Merge that one and plan again. To undo it, close it and comment `/stopbox skip WORKSPACE REASON` there."
    )
    return replace(answer_for(decision, ()), message=message)

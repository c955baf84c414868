"""A pull request's decision for a terminal, or as JSON."""

from collections.abc import Iterator

from bot.basics.masking import mask_credentials
from bot.forecast.model import Row
from bot.records.findings import Finding
from bot.report.comment import override_lines
from bot.report.forecast import shown_forecast
from bot.report.headline import Review, headline_of
from bot.report.wording import grouped_findings, how_to_plan, names, why_uncounted
from bot.review.outcome import Outcome

_MOST_FINDINGS = 40
_MARGIN = " " * 14


def result_of(review: Review) -> str:
    """The verdict; but a missing plan and an unrelated change are neither an alarm nor a pass worth counting."""
    decision = review.decision
    if decision.state == "pending":
        return "waiting"
    return decision.verdict if decision.worth_a_comment else "no migration"


def explanation_lines(review: Review) -> Iterator[str]:
    decision, headline = review.decision, headline_of(review)
    yield f"{headline.icon} {headline.title}"
    yield f"The check: {decision.state}. {headline.next_step}".rstrip()
    if decision.outcomes:
        yield ""
    width = max((len(outcome.workspace.id) for outcome in decision.outcomes), default=0)
    for outcome in decision.outcomes:
        yield f"  {outcome.workspace.id:{width}}  {_verdict(outcome):10}  {_plan(outcome, review)}"
    remarks = (f"  {label:12}{text}" for label, text in _remarks(review))
    if details := [*_finding_lines(review), *_forecast_lines(review), *remarks]:
        yield from ("", *details)


def explanation_data(review: Review) -> dict[str, object]:
    decision = review.decision
    return {
        "result": result_of(review),
        "check": decision.state,
        "verdict": decision.verdict,
        "headline": headline_of(review).title,
        "workspaces": [
            {
                "workspace": outcome.workspace.id,
                "verdict": outcome.verdict,
                "plan": _plan(outcome, review),
                "findings": [_finding_data(finding) for finding in outcome.findings],
                "overridden": [_finding_data(finding) for finding, _ in outcome.overridden],
                "forecast": [_row_data(row) for row in outcome.forecast.rows] if outcome.forecast else None,
            }
            for outcome in decision.outcomes
        ],
        "remarks": [{"kind": kind, "message": text} for kind, text in _remarks(review)],
    }


def _verdict(outcome: Outcome) -> str:
    is_waiting = outcome.waiting or (outcome.awaits_module and not outcome.findings)
    return "waiting" if is_waiting and outcome.verdict != "stop" else outcome.verdict


def _plan(outcome: Outcome, review: Review) -> str:
    plan = outcome.plan
    if current := plan.counted:
        counts = current.plan.counts if current.plan else None
        summary = f"+{counts.add} ~{counts.change} -{counts.destroy}" if counts else "no summary"
        return f"{summary}, from {current.author}"
    if plan.why_not:
        return f"Its last plan does not count: {plan.why_not}."
    return f"No plan. {how_to_plan(outcome.workspace, review.posters)}" if outcome.waiting else "No plan is needed."


def _finding_lines(review: Review) -> Iterator[str]:
    groups = grouped_findings(review.decision.outcomes)
    # What is given as the cause of another finding in the same workspace need not be said again.
    causes = {(id_, group.finding.cause) for group in groups for id_ in group.workspaces}
    groups = [one for one in groups if any((id_, one.finding.message) not in causes for id_ in one.workspaces)]
    for group in groups[:_MOST_FINDINGS]:
        finding = group.finding
        yield f"  {finding.kind:12}{names(group.workspaces)}: {finding.message}"
        block = mask_credentials(finding.moved_block).splitlines()
        yield from (_MARGIN + text for text in (finding.cause, finding.cost, *block) if text)
    if len(groups) > _MOST_FINDINGS:
        yield f"{_MARGIN}and {len(groups) - _MOST_FINDINGS} more; --json lists them all"


def _forecast_lines(review: Review) -> Iterator[str]:
    rows = shown_forecast(review.decision.outcomes).rows
    for row in rows[:_MOST_FINDINGS]:
        yield f"  {'forecast':12}{row.action} `{row.address}`{f' (the plan: {row.actual})' if row.actual else ''}"
        yield from [_MARGIN + row.why] if row.why else []
    if len(rows) > _MOST_FINDINGS:
        yield f"{_MARGIN}and {len(rows) - _MOST_FINDINGS} more; --json lists them all"


def _remarks(review: Review) -> Iterator[tuple[str, str]]:
    decision = review.decision
    workspaces = [outcome.workspace for outcome in decision.outcomes if outcome.roles != {"unmatched plan"}]
    for override, ids in override_lines(decision.outcomes):
        yield "override", f"`/stopbox {override.kind}` by {override.author} in {names(ids)}: {override.reason}"
    for reply in review.replies:
        if reply.refused:
            yield "refused", f"`/stopbox {reply.command}` by {reply.author}: {reply.text}"
    for uncounted in decision.uncounted:
        yield "not counted", f"A plan from {uncounted.evidence.author}: {why_uncounted(uncounted, workspaces)}"
    reasons = (reason for outcome in decision.outcomes for reason in outcome.reasons)
    for note in dict.fromkeys((*reasons, *review.warnings, *shown_forecast(decision.outcomes).caveats)):
        yield "note", note


def _finding_data(finding: Finding) -> dict[str, object]:
    return {"kind": finding.kind, "address": finding.address, "message": finding.message, "cause": finding.cause}


def _row_data(row: Row) -> dict[str, object]:
    return {"address": row.address, "action": row.action, "sure": row.sure}

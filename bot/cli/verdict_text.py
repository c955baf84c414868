"""A verification as plain text for a CI log. The verdict comes last, where a log opens."""

from collections.abc import Iterator
from itertools import groupby
from textwrap import indent

from bot.migration.findings import Finding, Verdict
from bot.offline.verification import PlanVerdict, Verification

_MOST_OF_A_KIND = 40
_MARGIN = " " * 14

_NEXT_STEP: dict[Verdict, str] = {
    "stop": "Do not apply.",
    "incomplete": "Stopbox cannot tell whether this is safe. Plan again.",
    "unexpected": "Mend each finding, or have a person review it, before you apply.",
    "pass": "",
}


def verification_text(verification: Verification) -> str:
    paragraphs = ["\n".join(verification.migrations), *("\n".join(_plan_lines(plan)) for plan in verification.plans)]
    return "\n\n".join(filter(None, (*paragraphs, "\n".join(_closing_lines(verification)))))


def _plan_lines(plan: PlanVerdict) -> Iterator[str]:
    name = plan.file if plan.workspace == "." and plan.file else plan.workspace
    counts = plan.counts
    facts = (
        plan.file if plan.file != name else "",
        f"+{counts.add} ~{counts.change} -{counts.destroy}" if counts else "",
    )
    details = ", ".join(filter(None, facts))
    yield f"{name}{f' ({details})' if details else ''}: {plan.verdict}"
    causes = {finding.cause for finding in plan.findings}
    # What is given as the cause of another finding need not be said again.
    to_show = [finding for finding in plan.findings if finding.message not in causes]
    for kind, group in groupby(to_show, key=lambda finding: finding.kind):
        findings = list(group)
        yield from _finding_lines(findings[:_MOST_OF_A_KIND])
        if len(findings) > _MOST_OF_A_KIND:
            yield f"  {kind:12}and {len(findings) - _MOST_OF_A_KIND} more; --json lists them all"
    yield from (f"  {'note':12}{note}" for note in plan.notes)
    blocks = dict.fromkeys((*(finding.moved_block for finding in plan.findings), *plan.moved_blocks))
    if shown := [block.rstrip() for block in blocks if block][:_MOST_OF_A_KIND]:
        yield f"  {'to paste':12}These `moved` blocks would keep what looks renamed:"
        yield from (indent(block, _MARGIN) for block in shown)


def _finding_lines(findings: list[Finding]) -> Iterator[str]:
    """Findings with one cause are listed together, and the cause is given once."""
    by_cause: dict[str, list[Finding]] = {}
    for finding in findings:
        by_cause.setdefault(finding.cause, []).append(finding)
    for cause, alike in by_cause.items():
        yield from (f"  {finding.kind:12}{finding.message} {finding.cost}".rstrip() for finding in alike)
        if cause:
            yield _MARGIN + cause


def _closing_lines(verification: Verification) -> Iterator[str]:
    if verification.unplanned:
        yield f"Also affected, with no plan here: {', '.join(verification.unplanned)}"
    if any(finding.fixable for finding in verification.findings):
        yield "`stopbox migrate --write` on the old call, or `/stopbox fix` on the pull request, mends some of this."
    yield f"Verdict: {verification.verdict}. {_NEXT_STEP[verification.verdict]}".rstrip()

"""What `stopbox campaign` prints."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bot.records.campaign import Campaign
from bot.report.markdown import plain
from bot.report.wording import counted
from bot.workflows.campaign.model import OUTCOMES, Caller, Result, State
from bot.workflows.campaign.target import is_unreleased

_MOST_NOTES = 5
_HEADINGS: dict[State, str] = {
    "opened": "Opened",
    "updated": "Updated",
    "ready": "Would open",
    "capped": "Waiting for room under --max-open",
    "waiting": "Waiting for an earlier environment",
    "open": "Open already",
    "has a person's commits": "Not updated: the branch has a person's commits",
    "person's pull request": "Left alone: another pull request migrates it",
    "closed": "Left alone: a person closed the pull request",
    "switched off": "Left alone: Stopbox may not write here",
    "needs upgrade": "Need a provider or Terraform upgrade first",
    "by hand": "Need a person: Stopbox cannot edit the calls",
    "merged before": "Need a person: the pull request was merged, but the old module is here",
    "branch taken": "Need a person: the campaign's branch is in use",
    "out of date": "Need a person: the pull request could not be updated",
    "failed": "Failed",
}
_TOLD_BY_THE_TABLE: tuple[State, ...] = ("ready", "by hand", "needs upgrade")


def report(campaign: Campaign, results: Sequence[Result]) -> list[str]:
    """With a recipe, the table has only the callers that the recipe does not reach."""
    rows = [
        (result, one) for result in results for one in result.callers if campaign.module or one.outcome != "up to date"
    ]
    lines = [*_table(rows), ""] if rows else []
    for state, heading in _HEADINGS.items():
        group = [result for result in results if result.state == state]
        if state in _TOLD_BY_THE_TABLE:
            group = [result for result in group if result.calls and not campaign.module]
        lines += [f"{heading} ({len(group)})", *_lines(group), ""] if group else []
    if unread := Counter(text for result in results for text in result.unread):
        lines.append(f"Not looked into, and may call the module ({len(unread)})")
        lines += [*(f"  {plain(text)} (in {count} of the repositories)" for text, count in sorted(unread.items())), ""]
    lines.append(f"Repositories read: {len(results)}. With the old module: {sum(bool(one.calls) for one in results)}.")
    if not is_unreleased(campaign) and any(result.state == "ready" for result in results):
        lines.append("Pass --open to open the pull requests.")
    return lines


def entry(campaign: Campaign, results: Sequence[Result]) -> dict[str, object]:
    repositories = [
        {
            "repository": result.repo.path,
            "state": result.state,
            "team": result.team,
            "calls": result.calls,
            "workspaces": result.workspaces,
            "pull": result.pull,
            "url": result.url,
            "notes": result.notes,
            "environment": result.environment,
            "callers": result.callers,
            "unread": result.unread,
        }
        for result in results
    ]
    return {"recipe": campaign.name, "branch": campaign.branch(), "repositories": repositories}


def _table(rows: Sequence[tuple[Result, Caller]]) -> Iterator[str]:
    cells = [("OUTCOME", "REPOSITORY", "CALL", "AT", "WHY")]
    for result, one in sorted(rows, key=lambda row: OUTCOMES.index(row[1].outcome)):
        call = f"{one.file} (unit)" if one.is_unit else f"{one.file}:{one.line}"
        at = {"commit": f"commit {one.at[:7]}", "branch": f"branch {one.at}"}.get(one.pin, one.at or one.pin)
        cells.append((one.outcome, result.repo.path, call, at, plain(one.reason)))
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    counts = Counter(one.outcome for _, one in rows)
    yield ""
    yield f"{counted(len(rows), 'call')}: {'; '.join(f'{one} {counts[one]}' for one in OUTCOMES if counts[one])}."


def _lines(group: Sequence[Result]) -> Iterator[str]:
    width = max(len(result.repo.path) for result in group)
    for result in group:
        size = f"{counted(result.calls, 'call')}, {counted(len(result.workspaces), 'workspace')}"
        yield f"  {result.repo.path:{width}}  {size if result.calls else ''}  {result.url or ''}".rstrip()
        yield from (f"    - {plain(note)}" for note in result.notes[:_MOST_NOTES])
        if len(result.notes) > _MOST_NOTES:
            yield f"    - and {len(result.notes) - _MOST_NOTES} more, which --json lists"

"""What `stopbox campaign` prints."""

from collections.abc import Iterator, Sequence

import msgspec

from bot.report.markdown import plain
from bot.report.wording import counted
from bot.workflows.campaign.model import Campaign, Result, State

_MOST_NOTES = 5
_HEADINGS: dict[State, str] = {
    "opened": "Opened",
    "ready": "Would open",
    "capped": "Waiting for room under --max-open",
    "open": "Open already",
    "person's pull request": "Left alone: a person's migration is open",
    "closed": "Left alone: a person closed the pull request",
    "switched off": "Left alone: Stopbox may not write here",
    "needs upgrade": "Need a provider or Terraform upgrade first",
    "by hand": "Need a person: Stopbox cannot edit the calls",
    "merged before": "Need a person: the pull request was merged, but the old module is here",
    "branch taken": "Need a person: the campaign's branch is in use",
    "failed": "Failed",
}


def as_text(results: Sequence[Result]) -> str:
    lines = []
    for state, heading in _HEADINGS.items():
        if group := [result for result in results if result.state == state]:
            lines += [f"{heading} ({len(group)})", *_lines(group), ""]
    callers = sum(bool(result.calls) for result in results)
    lines.append(f"Repositories read: {len(results)}. With the old module: {callers}.")
    if any(result.state == "ready" for result in results):
        lines.append("Pass --open to open the pull requests.")
    return "\n".join(lines)


def as_json(campaign: Campaign, results: Sequence[Result]) -> bytes:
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
        }
        for result in results
    ]
    return msgspec.json.encode({"recipe": campaign.recipe.id, "branch": campaign.branch, "repositories": repositories})


def _lines(group: Sequence[Result]) -> Iterator[str]:
    width = max(len(result.repo.path) for result in group)
    for result in group:
        size = f"{counted(result.calls, 'call')}, {counted(len(result.workspaces), 'workspace')}"
        yield f"  {result.repo.path:{width}}  {size if result.calls else ''}  {result.url or ''}".rstrip()
        yield from (f"    - {plain(note)}" for note in result.notes[:_MOST_NOTES])
        if len(result.notes) > _MOST_NOTES:
            yield f"    - and {len(result.notes) - _MOST_NOTES} more, which --json lists"

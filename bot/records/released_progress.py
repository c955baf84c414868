"""Rows that the first release stored name no actor and no time. Their history and wording tell most of it."""

import re

from msgspec.structs import replace

from bot.records.findings import WORST_FIRST
from bot.records.progress import MAINTAINER, Progress, WorstFinding, actor

_A_PERSON = "a person: "


def filled_in(row: Progress) -> Progress:
    """Any other row comes back as it is."""
    if row.since or row.who or not row.waiting_for:
        return row
    said = row.waiting_for.removeprefix(_A_PERSON)
    if row.stage == "not started":
        if said == row.waiting_for:
            return row
        if closed := re.match(r"pull request (\d+) was closed", said):
            return replace(row, who=MAINTAINER, abandoned=True, waiting_for=f"pull request {closed[1]} to be reopened")
        return replace(row, who=MAINTAINER, waiting_for=f"a change by hand: {said}")
    if not row.history or (row.stage == "applied" and not said.startswith("the clean-up")):
        return row
    opened = re.fullmatch("opened by `(.+)`", row.history[0].text)
    since = row.history[0 if row.stage == "open" else -1].at
    row = replace(row, who=actor(opened[1]) if opened else MAINTAINER, since=since)
    if said != row.waiting_for:
        return replace(row, waiting_for=f"a fix: {said}", worst=_finding(row, said))
    if row.url and (cleanup := re.match(r"the clean-up, pull request (\d+)", said)):
        return replace(row, waiting_url=f"{row.url.rpartition('/')[0]}/{cleanup[1]}")
    return replace(row, abandoned="reopened" in said)


def _finding(row: Progress, message: str) -> WorstFinding | None:
    verdicts = [entry.text.rpartition(": ")[2] for entry in row.history if entry.text.startswith("planned")]
    return next((WorstFinding(kind, message) for kind in WORST_FIRST if [kind] == verdicts[-1:]), None)

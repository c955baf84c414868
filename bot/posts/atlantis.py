"""Atlantis: one comment for each command, with a section for each project. It names no commit."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import astuple, replace

from bot.posts.model import HIDDEN, Post, PostedPlan
from bot.posts.sections import (
    SPLIT,
    applies_in,
    directory,
    fenced,
    plans_before_apply,
    plans_in,
    sections,
    stated_counts,
    unfenced,
)
from bot.terraform.plans.model import Gap, Plan
from bot.terraform.plans.run import ERRORED, with_gaps
from bot.workspaces.workspace import Target

CONTINUES = "**Warning**: Output length greater than max comment size. Continued in next comment."
CONTINUED = r"Continued (?:(?P<command>[\w -]{1,30}) output )?from previous comment\."

_PROJECT = r"(?:project: `(?P<project>[^`\n]*+)` )?dir: `(?P<directory>[^`\n]*+)` workspace: `(?P<workspace>[^`\n]*+)`"
_TITLE = re.compile(
    rf"\nRan (?P<command>[A-Z][\w `]{{1,30}}?) (?:for|in) (?:{_PROJECT}|(?P<number>\d{{1,6}}) projects?:)"
)
_CONTINUATION = re.compile(rf"\n(?:{CONTINUED}|> \*\*Warning\*\*: Command output is larger than the maximum)")
_ROSTER = re.compile(rf"\n\d+\. {_PROJECT}")
_HEADING = re.compile(rf"\n### \d+\. {_PROJECT}")
_FAILURE = re.compile(r"\n\*\*(?P<command>Plan|Apply) (?:Error|Failed)\*\*")
_ABOUT_APPLY = re.compile(r"\n(?:### Apply Summary|\*\*Apply (?:Error|Failed)\*\*|Apply complete!)")
_CONTINUES = f"\n{CONTINUES}"
_SUPERSEDED = "\n<!--- +-Superseded Command-+ --->"

_UNNAMED = Gap("cut-short", "the comment counts more projects than it names")
_DROPPED = Gap("cut-short", "its summary differs from the one that Atlantis gives, so some of it was dropped")


def read(text: str) -> Post | None:
    title = _TITLE.search(text)
    command = title["command"].lower() if title else _untitled_command(text)
    if command is None:
        return None
    post = Post("atlantis", superseded=_SUPERSEDED in text)
    if command not in ("plan", "apply"):
        return post
    projects = list(_projects(text, title))
    if command == "plan":
        return replace(post, plans=tuple(plan for project in projects for plan in _plans(*project)))
    plans, applies = [], []
    for target, section, gap in projects:
        ok = False if _FAILURE.search(section) else None if gap or _CONTINUES in section else True
        applies += applies_in(section, target, ok=ok)
        plans += plans_before_apply(section, target)
    return replace(post, plans=tuple(plans), applies=tuple(applies))


def _untitled_command(text: str) -> str | None:
    """For a later part, a failure before any project was found, and a template with a title of its own."""
    continuation = _CONTINUATION.search(text)
    if continuation and continuation["command"]:
        return continuation["command"].lower()
    if continuation or _HEADING.search(text) or _FAILURE.search(text):
        return "apply" if _ABOUT_APPLY.search(text) else "plan"
    return None


def _projects(text: str, title: re.Match[str] | None) -> Iterator[tuple[Target, str, Gap | None]]:
    """Each project that the comment names or shows, its section, and why that may not be whole."""
    if title and title["directory"] is not None:
        yield _target(title), text[title.end() :], None
        return
    first = _HEADING.search(text)
    front = text[: first.start()] if first else text
    if _CONTINUATION.search(front):
        if fenced(front).strip():
            yield Target(), front, SPLIT
    elif not first and _FAILURE.search(front):
        yield Target(), front, None
    shown = [(_target(heading), section, None) for heading, section in sections(_HEADING, text)]
    yield from shown
    unlisted = Counter(map(_target, _ROSTER.finditer(front))) - Counter(target for target, _, _ in shown)
    yield from ((target, "", SPLIT if _CONTINUES in text else HIDDEN) for target in unlisted.elements())
    if title and int(title["number"]) > len(shown) + unlisted.total():
        yield Target(), "", _UNNAMED


def _target(project: re.Match[str]) -> Target:
    return Target(directory(project["directory"]), project["workspace"], project["project"])


def _plans(target: Target, section: str, gap: Gap | None) -> list[PostedPlan]:
    gaps = [gap] if gap else []
    if _FAILURE.search(section):
        gaps.append(ERRORED)
    if _CONTINUES in section:
        gaps.append(SPLIT)
    plans = plans_in(section, target, gaps)
    if _adds_up(section, [posted.plan for posted in plans]):
        return plans
    return [replace(posted, plan=with_gaps(posted.plan, _DROPPED)) for posted in plans]


def _adds_up(section: str, plans: list[Plan]) -> bool:
    """Below the fold Atlantis repeats the first summary line or their sum, which must not be more than is shown."""
    repeated = stated_counts(unfenced(section))
    if repeated is None or not all(plan.complete for plan in plans):
        return True
    lines = [astuple(counts) for line in fenced(section).split("\n") if (counts := stated_counts(line))]
    return all(stated <= sum(line[at] for line in lines) for at, stated in enumerate(astuple(repeated)))

"""Atlantis: one comment for each command, with a section for each project. It names no commit."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import astuple, replace

from bot.posts import atlantis_templates
from bot.posts.model import HIDDEN, Post, PostedApply, PostedPlan, RefusedApply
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
from bot.terraform.plans.output import read_output
from bot.terraform.plans.run import ERRORED, with_gaps
from bot.workspaces.workspace import Target

CONTINUES = "**Warning**: Output length greater than max comment size. Continued in next comment."
CONTINUED = r"Continued (?:(?P<command>[\w -]{1,30}) output )?from previous comment\."

# Each has the words of both languages that Atlantis comes in: English and Spanish.
_PROJECT = (
    r"(?:(?:project|proyecto): `(?P<project>[^`\n]*+)` )?(?:dir|directorio): `(?P<directory>[^`\n]*+)` "
    r"(?:workspace|espacio de trabajo): `(?P<workspace>[^`\n]*+)`"
)
_TITLE = re.compile(
    r"\n(?:Ran|Se ejecutó) (?P<command>[^\W\da-z][\w `'’-]{1,40}?) (?:for|in|para|en) "
    rf"(?:{_PROJECT}|(?P<number>\d{{1,6}}) (?:project|proyecto)s?:)"
)
_COMMANDS = {"Plan": "plan", "Planificar": "plan", "Apply": "apply", "Aplicar": "apply"}
_OTHER_COMMANDS = re.compile(r"Policy Check|Approve Policies|Import|State|Versi[oó]n|\w+ políticas|Estado")
_CONTINUATION = re.compile(rf"\n(?:{CONTINUED}|> \*\*Warning\*\*: Command output is larger than the maximum)")
_ROSTER = re.compile(rf"\n\d+\. {_PROJECT}")
_HEADING = re.compile(rf"\n### \d+\. {_PROJECT}")
_FAILURE = re.compile(
    r"\n\*\*(?:(?:Plan|Apply) (?:Error|Failed)|Error en (?:Planificar|Aplicar)|(?:Planificar|Aplicar) falló)\*\*"
)
_ABOUT_APPLY = re.compile(
    r"\n(?:### (?:Apply Summary|Resumen de apply)|Apply complete!"
    r"|\*\*(?:Apply (?:Error|Failed)|Error en Aplicar|Aplicar falló)\*\*)"
)
# "Failed" is Atlantis's own refusal, where "Error" is a step's. The gate is a step, but comes before Terraform.
_REFUSAL = re.compile(
    r"\n(?:\*\*(?:Apply Failed|Aplicar falló)\*\*|[^\n]{0,40}?running [^\n]{0,20}?stopbox (?:gate|upload plan)\b)"
)
_CONTINUES = f"\n{CONTINUES}"
_SUPERSEDED = "\n<!--- +-Superseded Command-+ --->"

_UNNAMED = Gap("cut-short", "the comment counts more projects than it names")
_DROPPED = Gap("cut-short", "its summary differs from the one that Atlantis gives, so some of it was dropped")


def read(text: str) -> Post | None:
    """A saved text can hold several comments, one after the other."""
    starts = [0, *(title.start() for title in list(_TITLE.finditer(text))[1:])]
    pieces = (text[start:end] for start, end in zip(starts, [*starts[1:], len(text)], strict=True))
    posts = [post for piece in pieces if (post := _read_comment(piece))]
    if not posts:
        return None
    plans, applies = (plan for post in posts for plan in post.plans), (one for post in posts for one in post.applies)
    return Post("atlantis", tuple(plans), tuple(applies), superseded=_SUPERSEDED in text)


def _read_comment(text: str) -> Post | None:
    title = _TITLE.search(text)
    command = _command(title["command"], text) if title else _untitled_command(text)
    if command is None:
        return None
    if command not in ("plan", "apply"):
        return Post("atlantis")
    is_reworded = title and title["number"] and not _HEADING.search(text)
    if is_reworded and (post := atlantis_templates.read(text, is_atlantis=True)):
        return post
    projects = list(_projects(text, title))
    if command == "plan":
        return Post("atlantis", tuple(plan for project in projects for plan in _plans(*project)))
    plans = (plan for target, section, _ in projects for plan in plans_before_apply(section, target))
    return Post("atlantis", tuple(plans), tuple(one for project in projects for one in _applies(*project)))


def _command(word: str, text: str) -> str:
    """A language file can give a command any title. Terraform's output then tells which it was."""
    if word in _COMMANDS or _OTHER_COMMANDS.match(word):
        return _COMMANDS.get(word, "other")
    runs = [run for run in read_output(fenced(text)) if not run.scrap]
    return "apply" if any(run.applied for run in runs) else "plan" if runs else "other"


def _applies(target: Target, section: str, gap: Gap | None) -> list[PostedApply]:
    failed = _FAILURE.search(section) is not None
    if failed and _REFUSAL.search(section) and not any(run.applied for run in read_output(fenced(section))):
        return [RefusedApply(False, target)]
    return applies_in(section, target, ok=False if failed else None if gap or _CONTINUES in section else True)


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

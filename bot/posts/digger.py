"""Digger: folds within folds, to which it appends each new run. It names only the project."""

import re

from bot.posts.model import Post, PostedApply, PostedPlan
from bot.posts.sections import applies_in, plans_in, sections
from bot.terraform.plans.cleaning import unescape
from bot.terraform.plans.model import Plan
from bot.terraform.plans.run import ERRORED, NOTHING
from bot.workspaces.workspace import Target

_TITLE = re.compile(
    r"\n {0,2}(?:<details[^>\n]*+><summary>)?(?:(?:plan|apply) for (?P<project>[^\n<]{1,200}?) \d{4}-\d\d-\d\d \d\d:"
    r"|Digger (?:run report at|latest run report))"
)
_REPORT = re.compile(
    r"\n {0,2}(?:<details[^>\n]*+><summary>(?P<title>[^\n]{1,300}?)</summary>"
    r"|(?:→ )?No changes in terraform output for (?P<unchanged>[^\n]{1,300}))"
)
_NAMED = re.compile(r" for <b>(.*?)</b>")
_TAG = re.compile(r"</?\w+>|[*`]")


def read(text: str) -> Post | None:
    plans: list[PostedPlan] = []
    applies: list[PostedApply] = []
    numbers: list[int] = []
    for title, run in sections(_TITLE, text):
        for report, section in sections(_REPORT, run):
            heading = report["title"] or ""
            named = _NAMED.search(heading)
            project = named[1] if named else title["project"] or _TAG.sub("", report["unchanged"] or "").strip()
            target = Target(label=unescape(project) or None)
            if report["unchanged"]:
                plans.append(PostedPlan(Plan(counts=NOTHING), target))
            elif heading.startswith(("Plan output", "Plan for ")):
                plans += plans_in(section, target)
            elif heading.startswith(("Apply output", "Apply for ")):
                applies += applies_in(section, target, ok=None)
            elif heading.startswith(("Apply error", "Error during apply")) or (
                heading.startswith("Error during") and "apply for " in title[0]
            ):
                applies.append(PostedApply(False, target))
            elif heading.startswith(("Error during", "Plan error")):
                plans += plans_in(section, target, [ERRORED])
            numbers += [len(numbers)] * (len(plans) - len(numbers))
    if not plans and not applies:
        return None
    return Post("digger", tuple(plans), tuple(applies), edits="append", run_numbers=tuple(numbers))

"""Terrateam: one comment for each command, with a section for each workspace and its steps. It names no commit."""

import re

from bot.posts.model import Post, PostedApply, PostedPlan
from bot.posts.sections import TRUNCATED, applies_in, directory, plans_in, sections, unfenced
from bot.terraform.plans.run import ERRORED
from bot.workspaces.workspace import Target

_TITLE = re.compile(r"\n## (?:Terrateam (?P<command>Plan|Apply) Output|(?P<plural>Plans|Applies)) (?P<outcome>:\w+:)")
_WORKSPACE = re.compile(
    r"\n {0,2}\*\*Dir\*\*: (?P<directory>[^\n]*+)\s*+\*\*Workspace\*\*: (?P<workspace>[^\n]*+)"
    r"(?:\s*+\*\*Success\*\*: (?P<success>\S*+))?"
)
_SUCCESS = (":thumbsup:", ":white_check_mark:")
_OMITTED = re.compile(r"No output shown due to comment size|exceeds the Git\w+ comment size")


def read(text: str) -> Post | None:
    title = _TITLE.search(text)
    if title is None:
        return None
    workspaces = [
        (_target(heading), section, heading["success"] in _SUCCESS if heading["success"] else None)
        for heading, section in sections(_WORKSPACE, text)
    ] or [(Target(), text, None if title["outcome"] in _SUCCESS else False)]
    plans: list[PostedPlan] = []
    applies: list[PostedApply] = []
    for target, section, ok in workspaces:
        if title["command"] == "Apply" or title["plural"] == "Applies":
            applies += applies_in(section, target, ok=ok)
        else:
            gaps = [ERRORED] if ok is False else [TRUNCATED] if _OMITTED.search(unfenced(section)) else []
            plans += plans_in(section, target, gaps)
    return Post("terrateam", tuple(plans), tuple(applies), superseded="\n**Already applied.**" in text)


def _target(heading: re.Match[str]) -> Target:
    return Target(directory(heading["directory"].strip("` ")), heading["workspace"].strip("` "))

"""The script in the README of hashicorp/setup-terraform, which many workflows copy and alter."""

import re

from bot.posts.model import Post, PostedPlan
from bot.posts.sections import directory, plans_in, sections
from bot.terraform.plans.run import ERRORED
from bot.workspaces.workspace import Target

_TITLE = re.compile(r"\n *+#{2,4} (?:Terraform|OpenTofu|Tofu) Plan ?📖[^`\n]{0,10}`(?P<outcome>\w*)`")
_DIRECTORY = re.compile(r"\n *+\*Pushe[^\n]{0,300}?Working Directory: `([^`\n]+)`")
# The script's own indentation often ends up before a fence, and the plan's first line right after it.
_FENCE = re.compile(r"\n {0,7}+```(?:terraform\b|hcl\b|diff\b)?+(?=[^\n`]*+(?:\n|\Z))")


def read(text: str) -> Post | None:
    plans: list[PostedPlan] = []
    named = set(_DIRECTORY.findall(text))
    for title, section in sections(_TITLE, text):
        places = named if len(named) == 1 else _DIRECTORY.findall(section)
        target = Target(next(map(directory, places), None))
        # Only standard output is posted, so this word may be the one sign of a failure.
        gaps = [] if title["outcome"] in ("success", "") else [ERRORED]
        plans += plans_in(_FENCE.sub("\n```\n", section), target, gaps)
    return Post("setup-terraform", tuple(plans), edits="replace") if plans else None

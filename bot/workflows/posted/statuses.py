"""What a poster's commit statuses say about which commit it planned. Its comments name none."""

import re
from collections.abc import Sequence
from typing import Literal

from bot.forges.model import Status
from bot.posts.model import PostedPlan
from bot.workflows.posted.runs import PostedRun

POSTERS_WITH_STATUSES = ("atlantis", "digger", "terrateam")

Testimony = Literal["confirms", "denies", "silent"]

_SUMMARY = re.compile(r"(\d+) to add, (\d+) to change, (\d+) to destroy")
_ATLANTIS_PLAN = re.compile(r"[^/]+/plan(?:: |$)")


def testimony(run: PostedRun, statuses: Sequence[Status], earlier: Sequence[PostedRun]) -> Testimony:
    """Whether the statuses of one commit show that `run` planned it."""
    names = _status_names(run)
    own = [status for status in statuses if any(f"/{status.name}".endswith(f"/{name}") for name in names)]
    before = sorted((status for status in own if status.at.replace(microsecond=0) <= run.at), key=_finished_last)
    if run.post.poster != "atlantis":
        return "confirms" if before else "silent"
    # Atlantis finishes a project's status before it comments, so each finished status vouches for one comment.
    if before and _agrees(before[-1], run):
        vouched = (one for one in earlier if one.result.target == run.result.target and one.comment != run.comment)
        taken = any(before[-1].at < one.at and _agrees(before[-1], one) for one in vouched)
        return "denies" if taken else "confirms"
    return "denies" if own or _is_planning(statuses) else "silent"


def _status_names(run: PostedRun) -> list[str]:
    target = run.result.target
    project = target.project or target.label
    if run.post.poster == "digger":
        return [f"{project}/plan"]
    if run.post.poster == "terrateam":
        return [f"terrateam plan: {target.directory} {target.name}"]
    return [f"plan: {target.directory}/{target.name}", *([f"plan: {project}"] if project else [])]


def _finished_last(status: Status) -> tuple[float, bool]:
    return status.at.timestamp(), status.state != "pending"


def _is_planning(statuses: Sequence[Status]) -> bool:
    """Atlantis has begun on this commit but has not come to the project, so a comment about it is an older run's."""
    overall = [one for one in statuses if _ATLANTIS_PLAN.fullmatch(one.name) and not one.name.startswith("stopbox/")]
    return bool(overall) and all(status.state == "pending" for status in overall)


def _agrees(status: Status, run: PostedRun) -> bool:
    if not isinstance(run.result, PostedPlan) or status.state == "pending":
        return False
    plan = run.result.plan
    if (status.state == "failure") != any(gap.kind == "errored" for gap in plan.gaps):
        return False
    summary = _SUMMARY.search(status.description)
    if not summary or not plan.counts:
        return True
    return tuple(map(int, summary.groups())) == (plan.counts.add, plan.counts.change, plan.counts.destroy)

"""Ties a posted run to a commit, by the commit that it states, its poster's commit statuses, or its time."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from bot.basics.errors import UnavailableError
from bot.forges.errors import ForgeError
from bot.forges.model import Pull, Status
from bot.posts.model import PostedPlan
from bot.records.evidence import Binding, Evidence, Push
from bot.records.pull import PullState
from bot.review.timeline import Timeline
from bot.workflows.posted.runs import PostedRun
from bot.workflows.session import Session

POSTERS_WITH_STATUSES = ("atlantis", "digger", "terrateam")

_Confirmation = Literal["confirms", "denies", "silent"]

_SUMMARY = re.compile(r"(\d+) to add, (\d+) to change, (\d+) to destroy")
_PLAN_STATUS = re.compile(r".+/plan(?:: |$)|terrateam plan|(?:Terraform Cloud|HCP Terraform)/")
_ATLANTIS_PLAN = re.compile(r"[^/]+/plan(?:: |$)")

FORGE_LAG = timedelta(seconds=20)
"""How long a forge may take to show a push."""
_LONGEST_PLAN = timedelta(hours=6)
_STARTED_EARLIER = "its poster's statuses show that it was not made from this commit: it started before a push"
_UNPLACED = "Stopbox cannot tell whether it was posted before or after the last push"
_NO_STATUSES = "it may have started before the last push, and Stopbox may not read the commit statuses that would tell"


def statuses_confirm(run: PostedRun, statuses: Sequence[Status], earlier: Sequence[PostedRun]) -> _Confirmation:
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


class PlanCommit(Struct, frozen=True):
    commit: str | None
    binding: Binding
    doubt: str | None = None


class CommitMatcher:
    """Asks the forge for statuses and past pushes only when a run needs them."""

    def __init__(self, session: Session, pull: Pull, state: PullState) -> None:
        self._session = session
        self._pull = pull
        self._last_comment = state.last_comment if state.head == pull.head else None
        self._statuses: dict[str, list[Status] | None] = {}
        self._asked_for_pushes = False
        self.timeline = self._stored_timeline()
        if not self.timeline.ends_with(pull.head, pull.base_branch):
            if self._forge_is_behind():
                raise UnavailableError("the forge does not show the last push yet", retry_after=2)
            seen_at = max(session.now, pull.updated_at, *(push.at for push in self.timeline.pushes))
            self._add_pushes([Push(pull.head, pull.base_branch, seen_at, exact=False)])

    def bind(self, run: PostedRun, earlier: Sequence[PostedRun], known: Evidence | None) -> PlanCommit:
        if known and known.commit and self.timeline.head_at(known.at) in (known.commit, None):
            return PlanCommit(known.commit, known.binding)
        if run.result.commit and (stated := self._stated(run.result.commit, run.at)):
            return PlanCommit(stated, "stated")
        commit = self._head_when_posted(run, known)
        if commit is None:
            return PlanCommit(None, "time", _UNPLACED)
        if commit == self._pull.head and isinstance(run.result, PostedPlan):
            return self._checked_against_statuses(run, earlier)
        return PlanCommit(commit, "time")

    def statuses_for(self, run: PostedRun) -> list[Status]:
        """The head's statuses, if binding this run is going to need them."""
        needed = run.post.poster in POSTERS_WITH_STATUSES and isinstance(run.result, PostedPlan)
        return (self._statuses_of(self._pull.head) or []) if needed else []

    def _forge_is_behind(self) -> bool:
        """A webhook can tell of a push before the forge's own API does."""
        pull, pushes = self._pull, self.timeline.pushes
        shows_an_earlier_one = any((push.commit, push.base_branch) == (pull.head, pull.base_branch) for push in pushes)
        return shows_an_earlier_one and pushes[-1].exact and self._session.now - pushes[-1].at < FORGE_LAG

    def _stated(self, commit: str, moment: datetime) -> str | None:
        """The head that a stated commit stands for. CI often states a temporary merge of the head into the base."""
        heads = [push.commit for push in self.timeline.pushes]
        if full := next((head for head in heads if len(commit) >= 7 and head.startswith(commit)), None):
            return full
        if self._pull.merged_at and moment >= self._pull.merged_at:
            return commit
        if head := self._session.head_behind(commit, heads):
            return head
        # A run that a comment started is given the base branch's commit, whichever one it then checks out.
        tip = self._session.tip(self._pull.base_branch)
        return None if tip and self._session.repository.contains(tip, commit) else commit

    def _head_when_posted(self, run: PostedRun, known: Evidence | None) -> str | None:
        commit = self._head_at(known.at if known else run.at)
        is_new_edit = run.post.edits != "keep" and known is None
        if self._last_comment is not None and (run.comment.id > self._last_comment or is_new_edit):
            return commit or self._pull.head  # It was not there at the last review, which was at this head.
        if run.post.edits != "keep" and run.may_predate_its_edit and commit != self._head_at(run.comment.created_at):
            return None
        return commit

    def _head_at(self, moment: datetime) -> str | None:
        if self.timeline.head_at(moment) is None and not self._asked_for_pushes and not self._is_exact():
            self._asked_for_pushes = True
            pushes = self._session.repository.pushes(self._pull)
            self._session.is_partial |= not pushes
            self._add_pushes(pushes)
        return self.timeline.head_at(moment)

    def _is_exact(self) -> bool:
        pushes = self.timeline.pushes
        return all(push.exact for push in pushes) and pushes[0].at <= self._pull.created_at

    def _checked_against_statuses(self, run: PostedRun, earlier: Sequence[PostedRun]) -> PlanCommit:
        head = self._pull.head
        if run.post.poster not in POSTERS_WITH_STATUSES:
            return PlanCommit(head, "time")
        statuses = self._statuses_of(head)
        said = statuses_confirm(run, statuses or [], earlier)
        if said == "confirms":
            return PlanCommit(head, "status")
        if said == "denies":
            return PlanCommit(None, "status", _STARTED_EARLIER)
        replaced = self.timeline.push_before(head)
        recently_pushed = run.at - self.timeline.pushes[-1].at < _LONGEST_PLAN
        if not recently_pushed or run.post.poster != "atlantis":
            return PlanCommit(head, "time")
        if not replaced:
            # The first head that Stopbox knows of need not be the pull request's first.
            may_have_replaced = self.timeline.pushes[0].at > self._pull.created_at
            return (
                PlanCommit(None, "time", _NO_STATUSES)
                if statuses is None and may_have_replaced
                else PlanCommit(head, "time")
            )
        before = self._statuses_of(replaced.commit)
        if statuses is None or before is None:
            return PlanCommit(None, "time", _NO_STATUSES)
        return (
            PlanCommit(replaced.commit, "status")
            if statuses_confirm(run, before, earlier) == "confirms"
            else PlanCommit(head, "time")
        )

    def _statuses_of(self, commit: str) -> list[Status] | None:
        """None if the forge refuses."""
        if commit not in self._statuses:
            try:
                self._statuses[commit] = self._session.repository.statuses(commit)
            except ForgeError:
                self._statuses[commit] = None
                self._session.is_partial = True
        return self._statuses[commit]

    def _add_pushes(self, pushes: Sequence[Push]) -> None:
        for push in pushes:
            self._session.store.pushes.add(self._pull.ref, push)
        self.timeline = self._stored_timeline()

    def _stored_timeline(self) -> Timeline:
        return Timeline.of(self._pull.created_at, self._session.store.pushes.for_pull(self._pull.ref))


def says_it_is_planning(statuses: Sequence[Status], now: datetime) -> bool:
    """Whether a known poster has a plan of that commit under way. One that has hung for hours never will."""
    latest = {status.name: status for status in sorted(statuses, key=_finished_last)}
    planning = (one for name, one in latest.items() if _PLAN_STATUS.match(name) and not name.startswith("stopbox/"))
    return any(status.state == "pending" and now - status.at < _LONGEST_PLAN for status in planning)

"""Takes a merged bump on to the next environment, and opens a campaign's pull request there once it is its turn."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.refs import PullRef
from bot.changes.bumps import is_behind
from bot.changes.detect import Migration
from bot.forges.errors import ForgeError
from bot.forges.model import Pull
from bot.policy.promotion import environment_of
from bot.records.campaign import Campaign
from bot.records.rollout import Rollout
from bot.review.promotion import Standing, is_ready, waited_for, what_they_lack
from bot.review.rollout_status import NextEnvironment, RolloutStatus
from bot.workflows.campaign.aims import aim_of
from bot.workflows.campaign.opening import open_pull
from bot.workflows.campaign_bumps import started_campaign
from bot.workflows.gather_promotions import awaited_bumps
from bot.workflows.module_callers import Caller, ModuleCallers
from bot.workflows.publishing import writes
from bot.workflows.rollout_context import RolloutContext
from bot.workflows.session import Session


def advance_promotion(session: Session, context: RolloutContext, report: RolloutStatus) -> RolloutStatus:
    rollout, policy = report.rollout, context.policy
    if policy.promote:
        health = {one.workspace.id: one.apply.healthy for one in report.followed if one.apply.applied}
        rollout = replace(rollout, health=health)
    statuses = [one for one in report.followed if awaited_bumps(context, one.workspace)]
    if not statuses or rollout.ended in ("reverted", "carried on") or session.tip(rollout.base_branch) is None:
        return replace(report, rollout=replace(rollout, promoting=False))
    bumps = [bump for one in statuses for bump in awaited_bumps(context, one.workspace)]
    own = min(environment_of(policy, one.workspace.id, one.workspace.directory) for one in statuses)
    promoter = _Promoter(session, context, own)
    found = [promoter.next_of(*one) for one in _by_campaign(session, rollout, bumps).items()] if policy.promote else []
    upcoming = tuple(dict.fromkeys(filter(None, found)))
    is_done = all(is_ready(policy, one.apply) if policy.promote else one.apply.applied for one in statuses)
    is_awaited = promoter.has_callers_behind and not promoter.is_superseded()
    return replace(report, rollout=replace(rollout, promoting=is_awaited or not is_done), upcoming=upcoming)


def _by_campaign(
    session: Session, rollout: Rollout, bumps: Sequence[Migration]
) -> dict[Campaign | None, list[Migration]]:
    """A campaign's pull requests all go to the default branch."""
    found: dict[Campaign | None, list[Migration]] = defaultdict(list)
    for bump in bumps:
        found[started_campaign(session, bump) if rollout.base_branch == session.repo.default_branch else None].append(
            bump
        )
    return found


class _Promoter:
    """For one rollout, whose first environment is `own`."""

    def __init__(self, session: Session, context: RolloutContext, own: int) -> None:
        self._session = session
        self._rollout = rollout = context.rollout
        self._policy = context.policy
        self._tip = context.tip
        self._own = own
        self._callers = ModuleCallers(session, context.policy, rollout.pull, rollout.base_branch, context.tip)
        self.has_callers_behind = False

    def is_superseded(self) -> bool:
        """Whether later bumps of the same calls are what the next environment now waits for."""
        return all(self._newer(self._callers.last_rollout(call)) for call in self._rollout.awaited)

    def next_of(self, campaign: Campaign | None, bumps: Sequence[Migration]) -> NextEnvironment | None:
        try:
            return self._next(campaign, bumps)
        except (ForgeError, InputError) as error:
            self.has_callers_behind = True  # Nothing shows otherwise, so the sweep tries again.
            return NextEnvironment(needs=(f"Stopbox will try again: {error}",), is_opened=campaign is not None)

    def _next(self, campaign: Campaign | None, bumps: Sequence[Migration]) -> NextEnvironment | None:
        callers = {one: bump for bump in bumps for one in self._callers.of(bump)}
        behind = [one for one, bump in callers.items() if is_behind(one.call, bump.old, bump.new)]
        if campaign:
            behind = self._callers.where(aim_of(self._session, campaign, self._policy, self._tip).is_old)
        environment = min((one.environment for one in behind if one.environment > self._own), default=None)
        self.has_callers_behind |= environment is not None
        if campaign and (successor := self._successor([one for one in callers if one not in behind], environment)):
            return self._taken(successor[0], self._session.repository.pull(successor[1].number))
        if environment is None:
            return None
        standings = [Standing(one.workspace, is_behind=True) for one in behind]
        earlier = (one for one in callers if one.environment < environment and one not in behind)
        standings += [self._callers.standing(one, callers[one]) for one in earlier]
        waits = what_they_lack(waited_for(self._policy, standings, environment))
        upcoming = NextEnvironment(self._policy.promote[environment], waits_for=waits, is_opened=campaign is not None)
        return self._opened(campaign, environment, upcoming) if campaign else upcoming

    def _successor(self, bumped: Sequence[Caller], environment: int | None) -> tuple[int, PullRef] | None:
        """A later merge on the way to that environment. Only the last opens it, so that two never do at once."""
        last = len(self._policy.promote) if environment is None else environment
        on_the_way = (one for one in bumped if self._own <= one.environment <= last)
        rollouts = ((one.environment, self._newer(self._callers.last_rollout(one.ref))) for one in on_the_way)
        return min(((at, one.pull) for at, one in rollouts if one), default=None)

    def _newer(self, other: Rollout | None) -> Rollout | None:
        own = self._rollout
        return other if other and other.awaited and (other.merged_at, other.pull) > (own.merged_at, own.pull) else None

    def _taken(self, environment: int, pull: Pull) -> NextEnvironment:
        return NextEnvironment(self._policy.promote[environment], pull.ref.number, pull.url, is_opened=True)

    def _opened(self, campaign: Campaign, environment: int, upcoming: NextEnvironment) -> NextEnvironment:
        if last := next(iter(self._session.repository.pulls_from(campaign.branch(environment))), None):
            what = "was closed" if last.state == "closed" else "was merged, but the old version is still there"
            ended = () if last.state == "open" else (f"It {what}, and Stopbox does not open another.",)
            return replace(self._taken(environment, last), needs=ended)
        if upcoming.waits_for or not writes(self._policy):
            return upcoming
        self._session.check_lease()
        result = open_pull(self._session, campaign, environment)
        needs = result.notes if result.pull else result.notes or (f"Stopbox opened nothing: {result.state}.",)
        return replace(upcoming, pull=result.pull, url=result.url, needs=needs)

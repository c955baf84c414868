"""Takes a merged bump on to the next environment, and opens a campaign's pull request there once it is its turn."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.refs import PullRef
from bot.changes.bumps import is_behind
from bot.changes.detect import Migration
from bot.forges.errors import ForgeError
from bot.forges.model import Pull
from bot.policy.promotion import environment_of
from bot.records.campaign import Campaign
from bot.records.rollout import CallRef, Rollout
from bot.review.promotion import Standing, is_ready, waited_for, what_they_lack
from bot.review.rollout_status import NextEnvironment, RolloutStatus
from bot.workflows.campaign.aims import aim_of
from bot.workflows.campaign.branches import branch_of
from bot.workflows.campaign.opening import open_pull
from bot.workflows.campaign.recording import record_left_behind
from bot.workflows.campaign_bumps import asks_for, started_campaign
from bot.workflows.gather_promotions import awaited_bumps
from bot.workflows.merged_change import MergedChange, call_of, every_call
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
    return replace(report, rollout=replace(rollout, promoting=promoter.is_awaited or not is_done), upcoming=upcoming)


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
        self.is_awaited = False
        """Set once `next_of` has found a later environment that waits for this rollout."""

    def next_of(self, campaign: Campaign | None, bumps: Sequence[Migration]) -> NextEnvironment | None:
        try:
            return self._of_campaign(campaign, bumps) if campaign else self._of_people(bumps)
        except (ForgeError, InputError) as error:
            self.is_awaited = True  # Nothing shows otherwise, so the sweep tries again.
            return NextEnvironment(needs=(f"Stopbox will try again: {error}",), is_opened=campaign is not None)

    def _of_people(self, bumps: Sequence[Migration]) -> NextEnvironment | None:
        if all((newer := self._newer(call_of(bump))) and newer.awaited for bump in bumps):
            return None  # Later bumps of the same calls are what the next environment waits for.
        behind = [one for bump in bumps for one in self._callers.of(bump) if is_behind(one.call, bump.old, bump.new)]
        environment = self._first_later(behind)
        return None if environment is None else self._upcoming(environment, bumps, behind)

    def _of_campaign(self, campaign: Campaign, bumps: Sequence[Migration]) -> NextEnvironment | None:
        is_old = aim_of(self._session, campaign, self._policy, self._tip).is_old
        behind = self._callers.where(is_old)
        environment = self._first_later(behind)
        last = len(self._policy.promote) if environment is None else environment
        near = {one for bump in bumps for one in self._callers.of(bump) if self._own <= one.environment <= last}
        for caller, pull, bump in self._bumped_since(near):
            if asks_for(campaign, bump):
                # Only the campaign's latest merge opens the next, so that two never do at once.
                return self._taken(caller.environment, self._session.repository.pull(pull.number))
        if environment is None:
            return None
        if writes(self._policy) and any(one.environment == self._own for one in behind):
            record_left_behind(self._session, campaign, self._own)
        upcoming = replace(self._upcoming(environment, bumps, behind), is_opened=True)
        for _, pull, bump in self._bumped_since(one for one in behind if one.environment == environment):
            if not is_old(bump.old):
                return replace(upcoming, waits_for="", needs=(f"Pull request {pull.number} reverted the bump there.",))
        return self._opened(campaign, environment, upcoming)

    def _first_later(self, behind: Sequence[Caller]) -> int | None:
        environment = min((one.environment for one in behind if one.environment > self._own), default=None)
        self.is_awaited |= environment is not None
        return environment

    def _upcoming(self, environment: int, bumps: Sequence[Migration], behind: Sequence[Caller]) -> NextEnvironment:
        earlier = {one: bump for bump in bumps for one in self._callers.of(bump) if one.environment < environment}
        standings = {one: self._callers.standing(one, bump) for one, bump in earlier.items()}
        standings |= {one: Standing(one.workspace, is_behind=True) for one in behind}
        waits = waited_for(self._policy, standings.values(), environment)
        return NextEnvironment(self._policy.promote[environment], waits_for=what_they_lack(waits))

    def _bumped_since(self, callers: Iterable[Caller]) -> Iterator[tuple[Caller, PullRef, Migration]]:
        for caller in sorted(callers, key=lambda one: (one.environment, one.workspace.id, one.call.label)):
            if newer := self._newer(caller.ref):
                bumps = every_call(MergedChange.of(self._session, newer).verified.detection)
                yield from ((caller, newer.pull, one) for one in bumps if call_of(one) == caller.ref)

    def _newer(self, call: CallRef) -> Rollout | None:
        own, other = self._rollout, next(iter(self._callers.rollouts_of(call)), None)
        return other if other and (other.merged_at, other.pull) > (own.merged_at, own.pull) else None

    def _taken(self, environment: int, pull: Pull) -> NextEnvironment:
        return NextEnvironment(self._policy.promote[environment], pull.ref.number, pull.url, is_opened=True)

    def _opened(self, campaign: Campaign, environment: int, upcoming: NextEnvironment) -> NextEnvironment:
        branch = branch_of(self._session, campaign, self._policy, environment)
        if last := next(iter(self._session.repository.pulls_from(branch)), None):
            what = "was closed" if last.state == "closed" else "was merged, but the old version is still there"
            ended = () if last.state == "open" else (f"It {what}, and Stopbox does not open another.",)
            return replace(self._taken(environment, last), needs=ended)
        if upcoming.waits_for or not writes(self._policy):
            return upcoming
        self._session.check_lease()
        result = open_pull(self._session, campaign, environment)
        needs = result.notes if result.pull else result.notes or (f"Stopbox opened nothing: {result.state}.",)
        return replace(upcoming, pull=result.pull, url=result.url, needs=needs)

"""A campaign over an organisation: survey every repository, then write to those that there is room for."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from msgspec.structs import replace

from bot.basics.errors import StopboxError
from bot.basics.refs import Repo
from bot.forges.protocol import Forge
from bot.records.campaign import Campaign
from bot.terraform.versions import parse_version
from bot.workflows.campaign.callers import Callers
from bot.workflows.campaign.model import HURT, Result, Scope
from bot.workflows.campaign.opening import open_surveyed
from bot.workflows.campaign.pacing import Pacer
from bot.workflows.campaign.recording import record
from bot.workflows.campaign.sharing import SharedModules, SharingSession
from bot.workflows.campaign.survey import Survey, survey_of
from bot.workflows.campaign.target import is_unreleased
from bot.workflows.campaign.updating import update_pull
from bot.workflows.campaign.wrappers import Wrappers
from bot.workflows.session import Services

_log = logging.getLogger(__name__)

_AT_ONCE = 4

_Step = Callable[[Survey, Result], Result]


class CampaignRun:
    def __init__(self, services: Services, forge: Forge, campaign: Campaign, scope: Scope, pacer: Pacer) -> None:
        self._services = services
        self._forge = forge
        self._campaign = campaign
        self._scope = scope
        self._pacer = pacer
        self._modules = SharedModules()
        self._wrappers = Wrappers()

    def repositories(self) -> list[Repo]:
        repos = self._pacer.patiently(lambda: list(self._forge.repos(self._scope.organisation)))
        return sorted(filter(self._scope.covers, repos), key=lambda repo: repo.path.lower())

    def survey(self, repos: Sequence[Repo]) -> Iterator[Result]:
        for result in self._side_by_side(repos, self._listed):
            if result.opened_at:
                self._pacer.note_opened(result.opened_at)  # So that a run after an interruption keeps to the pace.
            yield result

    def survey_unpinned(self, surveyed: Sequence[Result]) -> Iterator[Result]:
        """Those on a branch or a range again, held against the newest old version that any caller pins."""
        direct = [(result.repo, one) for result in surveyed for one in result.callers if one.is_direct]
        old = {parse_version(one.at) for _, one in direct if one.pin == "version" and one.outcome != "up to date"}
        previous = max(filter(None, old), default=None)
        if previous and self._campaign.module and not is_unreleased(self._campaign):
            repos = dict.fromkeys(repo for repo, one in direct if one.follows and one.outcome != "up to date")
            yield from self._side_by_side(list(repos), partial(self._listed, previous=str(previous)))

    def room(self, surveyed: Sequence[Result]) -> int:
        """How many more pull requests may be open."""
        most = self._scope.most_open
        return len(surveyed) if most is None else max(0, most - sum(one.state == "open" for one in surveyed))

    def open(self, surveyed: Sequence[Result]) -> Iterator[Result]:
        """What becomes of those that are ready, until the cap is reached."""
        room = self.room(surveyed)
        for ready in (result for result in surveyed if result.state == "ready"):
            if room == 0:
                return
            result = self._written(ready, open_surveyed)
            if result.state == "open":
                result = replace(result, state="opened")  # By an attempt that did not end well.
            if result.state in ("opened", "failed"):
                self._pacer.note_opened(self._services.store.now())
            room -= result.state == "opened"
            yield result

    def update(self, surveyed: Sequence[Result]) -> Iterator[Result]:
        """What becomes of those that are open."""
        for one in (result for result in surveyed if result.state == "open"):
            result = self._written(one, update_pull)
            if result.state in ("updated", "out of date", "failed"):
                self._pacer.note_opened(self._services.store.now())
            yield result

    def _listed(self, survey: Survey, result: Result, previous: str | None = None) -> Result:
        listing = Callers(survey, self._wrappers, previous)
        callers = tuple(listing.all())
        if not is_unreleased(self._campaign):
            record(survey, result)
        result = replace(result, callers=callers, unread=tuple(dict.fromkeys(listing.unread)))
        if result.state != "no caller" or all(one.outcome == "up to date" for one in callers):
            return result
        notes = tuple(f"`{one.file}:{one.line}`: {one.reason}" for one in callers if one.outcome in HURT)
        return replace(result, state="by hand" if notes else "nothing to edit", notes=notes)

    def _written(self, surveyed: Result, step: _Step) -> Result:
        """It surveys again, since the first survey may be hours old by now."""
        self._pacer.await_turn()
        result = self._alone(surveyed.repo, step)
        return replace(result, callers=surveyed.callers, unread=surveyed.unread)

    def _side_by_side(self, repos: Sequence[Repo], step: _Step) -> Iterator[Result]:
        """Only this thread ever waits, so that a pause holds back every reader and Ctrl-C ends it."""
        begun: deque[tuple[Repo, Future[Result]]] = deque()

        def oldest() -> Result:
            repo, future = begun.popleft()
            return self._alone(repo, step, future)

        with ThreadPoolExecutor(_AT_ONCE) as pool:
            for repo in repos:
                while begun and (len(begun) == _AT_ONCE or self._pacer.is_short()):
                    yield oldest()
                if self._pacer.is_short():
                    yield self._alone(repo, step)
                else:
                    begun.append((repo, pool.submit(self._attempt, repo, step)))
            while begun:
                yield oldest()

    def _attempt(self, repo: Repo, step: _Step) -> Result:
        survey = survey_of(SharingSession(self._services, repo, self._modules), self._campaign, self._scope.teams)
        return survey if isinstance(survey, Result) else step(survey, survey.next_result())

    def _alone(self, repo: Repo, step: _Step, first: Future[Result] | None = None) -> Result:
        """Whatever goes wrong in one repository is its result, and the rest go on."""
        begun = [first] if first else []

        def attempt() -> Result:
            if begun:
                return begun.pop().result()
            self._pacer.spare_quota(lambda: self._forge.find(repo.path))
            return self._attempt(repo, step)

        try:
            return self._pacer.patiently(attempt)
        except StopboxError as error:
            return Result(repo, "failed", notes=(str(error),))
        except Exception as error:
            _log.error("campaign crashed in a repository", exc_info=error, extra={"repo": repo.path})
            return Result(repo, "failed", notes=(f"an internal error ({type(error).__name__})",))


def capped(results: Sequence[Result], room: int) -> list[Result]:
    """The same results, with those that are ready but have no room marked."""
    beyond = set([result.repo for result in results if result.state == "ready"][room:])
    return [replace(result, state="capped") if result.repo in beyond else result for result in results]

"""A campaign over an organisation: survey every repository, then open the pull requests that there is room for."""

import logging
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from bot.basics.errors import StopboxError
from bot.basics.refs import Repo
from bot.forges.protocol import Forge
from bot.records.campaign import Campaign
from bot.workflows.campaign.model import Result, Scope
from bot.workflows.campaign.opening import open_surveyed
from bot.workflows.campaign.pacing import Pacer
from bot.workflows.campaign.recording import mark_started, record
from bot.workflows.campaign.survey import survey_of
from bot.workflows.session import Services, Session

_log = logging.getLogger(__name__)


class CampaignRun:
    def __init__(self, services: Services, forge: Forge, campaign: Campaign, scope: Scope, pacer: Pacer) -> None:
        self._services = services
        self._forge = forge
        self._campaign = campaign
        self._scope = scope
        self._pacer = pacer

    def repositories(self) -> list[Repo]:
        repos = self._pacer.patiently(lambda: list(self._forge.repos(self._scope.organisation)))
        return sorted(filter(self._scope.covers, repos), key=lambda repo: repo.path.lower())

    def survey(self, repo: Repo) -> Result:
        result = self._alone(repo, self._survey)
        if result.opened_at:
            self._pacer.note_opened(result.opened_at)  # So that a run after an interruption keeps to the pace.
        return result

    def room(self, surveyed: Sequence[Result]) -> int:
        """How many more pull requests may be open."""
        most = self._scope.most_open
        return len(surveyed) if most is None else max(0, most - sum(one.state == "open" for one in surveyed))

    def open(self, surveyed: Sequence[Result]) -> Iterator[Result]:
        """What becomes of those that are ready, until the cap is reached."""
        for begun in (result for result in surveyed if result.state == "person's pull request"):
            mark_started(Session(self._services, begun.repo), self._campaign.name)
        room = self.room(surveyed)
        for ready in (result for result in surveyed if result.state == "ready"):
            if room == 0:
                return
            self._pacer.await_turn()
            result = self._alone(ready.repo, self._open)
            if result.state == "open":
                result = replace(result, state="opened")  # By an attempt that did not end well.
            if result.state in ("opened", "failed"):
                self._pacer.note_opened(self._services.store.now())
            room -= result.state == "opened"
            yield result

    def _survey(self, session: Session) -> Result:
        survey = survey_of(session, self._campaign, self._scope.teams)
        if isinstance(survey, Result):
            return survey
        result = survey.result(min(survey.environments, default=0))
        record(survey, result)
        return result

    def _open(self, session: Session) -> Result:
        # The first survey may be hours old by now.
        survey = survey_of(session, self._campaign, self._scope.teams)
        if isinstance(survey, Result):
            return survey
        return open_surveyed(survey, survey.result(min(survey.environments, default=0)))

    def _alone(self, repo: Repo, step: Callable[[Session], Result]) -> Result:
        """Whatever goes wrong in one repository is its result, and the rest go on."""

        def attempt() -> Result:
            self._pacer.spare_quota(lambda: self._forge.find(repo.path))
            return step(Session(self._services, repo))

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

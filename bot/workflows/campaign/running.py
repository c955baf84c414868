"""A campaign over an organisation: survey every repository, then open the pull requests that there is room for."""

import logging
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from bot.basics.errors import StopboxError
from bot.basics.refs import Job, Repo
from bot.forges.errors import ForgeError
from bot.forges.protocol import Forge
from bot.report.campaign import campaign_title, render_campaign
from bot.workflows.campaign.model import Campaign, Result
from bot.workflows.campaign.pacing import Pacer
from bot.workflows.campaign.survey import Proposal, Survey
from bot.workflows.session import Services, Session

_log = logging.getLogger(__name__)


class CampaignRun:
    def __init__(self, services: Services, forge: Forge, campaign: Campaign, pacer: Pacer) -> None:
        self._services = services
        self._forge = forge
        self._campaign = campaign
        self._pacer = pacer

    def repositories(self) -> list[Repo]:
        repos = self._pacer.patiently(lambda: list(self._forge.repos(self._campaign.organisation)))
        return sorted(filter(self._campaign.covers, repos), key=lambda repo: repo.path.lower())

    def survey(self, repo: Repo) -> Result:
        result = self._alone(repo, lambda session: Survey(session, self._campaign).run())
        if result.opened_at:
            self._pacer.note_opened(result.opened_at)  # So that a run after an interruption keeps to the pace.
        return result

    def room(self, surveyed: Sequence[Result]) -> int:
        """How many more pull requests may be open."""
        most = self._campaign.most_open
        return len(surveyed) if most is None else max(0, most - sum(one.state == "open" for one in surveyed))

    def open(self, surveyed: Sequence[Result]) -> Iterator[Result]:
        """What becomes of those that are ready, until the cap is reached."""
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

    def _open(self, session: Session) -> Result:
        # The first survey may be hours old by now.
        survey = Survey(session, self._campaign)
        result = survey.run()
        if survey.proposal is None:
            return result
        try:
            return self._publish(session, result, survey.proposal)
        except ForgeError as error:
            # Another run may have been quicker, or only the labels refused. Either way it counts towards the cap.
            after = Survey(Session(self._services, session.repo), self._campaign).run()
            if after.state != "open":
                raise
            return replace(after, notes=(str(error),))

    def _publish(self, session: Session, result: Result, proposal: Proposal) -> Result:
        campaign, repository = self._campaign, session.repository
        title, body = campaign_title(campaign.recipe), render_campaign(proposal.proposed, result.workspaces)
        if not proposal.pushed:
            repository.start_branch(campaign.branch, proposal.parent, proposal.proposed.fix.rewrite.files, title)
        session.store.repos.remember(session.repo)
        pull = repository.open_pull(
            campaign.branch, session.repo.default_branch, title, body, draft=campaign.draft, labels=campaign.labels
        )
        session.store.jobs.enqueue(Job.for_pull(pull.ref))
        return replace(result, state="opened", pull=pull.ref.number, url=pull.url, opened_at=pull.created_at)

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

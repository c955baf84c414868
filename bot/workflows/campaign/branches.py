"""Which of a campaign's branches is an environment's, although `promote` may have changed since the first was used."""

from itertools import count

from bot.policy.model import Policy
from bot.records.campaign import Campaign
from bot.workflows.session import Session


def stored(session: Session, name: str) -> Campaign | None:
    return next((one for one in session.store.campaigns.in_repo(session.repo.ref) if one.name == name), None)


def glob_of(policy: Policy, environment: int) -> str:
    return policy.promote[environment] if policy.promote else ""


def branch_of(session: Session, campaign: Campaign, policy: Policy, environment: int) -> str:
    """The one that it has had, or else the first from its position on that is not another environment's."""
    globs = dict((stored(session, campaign.name) or campaign).branches)
    if own := next((branch for branch, glob in globs.items() if glob == glob_of(policy, environment)), None):
        return own

    def is_taken(branch: str) -> bool:
        """A glob that is gone may only have been respelt, and then its open or closed pull request still stands."""
        return branch in globs and (
            globs[branch] in policy.promote
            or any(one.state == "merged" for one in session.repository.pulls_from(branch))
        )

    return next(branch for branch in map(campaign.branch, count(environment)) if not is_taken(branch))

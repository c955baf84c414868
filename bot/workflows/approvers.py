"""Who is among a policy's `approvers`: accounts, and the members of teams."""

from collections.abc import Iterable

from msgspec import Struct

from bot.basics.refs import Account
from bot.forges.errors import ForgeError
from bot.policy.model import Policy
from bot.workflows.posted.evidence import is_listed
from bot.workflows.session import Session

MAKE_TEAM_READABLE = (
    "Check the name, and let Stopbox read the members (on GitHub, the Members permission; on GitLab, "
    "membership of the group). Or list the accounts under `approvers`."
)


class Approval(Struct, frozen=True):
    granted: bool
    unreadable_teams: tuple[str, ...] = ()
    """Those that the account may yet be in."""


def approval_of(session: Session, policy: Policy, account: Account) -> Approval:
    if is_listed(account, (one.removeprefix("@") if isinstance(one, str) else one for one in policy.approvers)):
        return Approval(True)
    unreadable = []
    # On GitLab, `@acme` may be a group as well as an account.
    for name in (one for one in policy.approvers if isinstance(one, str) and ("/" in one or one.startswith("@"))):
        try:
            if account.id in session.repository.team_members(name.removeprefix("@")):
                return Approval(True)
        except ForgeError:
            unreadable.append(name)
    return Approval(False, teams_among(unreadable))


def teams_among(approvers: Iterable[int | str]) -> tuple[str, ...]:
    return tuple(one for one in approvers if isinstance(one, str) and "/" in one)

"""Whose plans count, and whether a comment is still what its author wrote."""

from collections.abc import Callable, Iterable, Sequence

from bot.basics.refs import Account
from bot.forges.model import Comment, Permission, Pull, Status
from bot.policy.model import Policy
from bot.workflows.session import Session


def is_listed(account: Account, listed: Iterable[int | str]) -> bool:
    return any(one == account.id if isinstance(one, int) else one.lower() == account.login.lower() for one in listed)


def may_post(session: Session, policy: Policy, author: Account, statuses: Callable[[], Sequence[Status]]) -> bool:
    if is_listed(author, policy.posters):
        return True
    # Setting a status takes write access, so one that is fetched anyway saves a call.
    if any(status.author and status.author.id == author.id for status in statuses()):
        return True
    return session.permission(author) >= Permission.WRITE


def tampering(session: Session, pull: Pull, comments: Sequence[Comment]) -> dict[int, str]:
    """Why each of these comments may not be its author's word, by id. Anyone with write access can edit any."""
    if not comments:
        return {}
    editors = session.repository.editors(pull.ref.number, comments)
    reasons = {}
    for comment in comments:
        if comment.id not in editors:
            reasons[comment.id] = "its comment was edited, and the forge does not say by whom"
        elif other := next((one for one in editors[comment.id] if one.id != comment.author.id), None):
            reasons[comment.id] = f"its comment was edited by `{other.login}`, who did not post it"
    return reasons

"""Sends each notification once, whatever the forge and the store are doing."""

import logging
from contextlib import suppress

from bot.basics.errors import StopboxError, UnavailableError
from bot.forges.model import Pull
from bot.policy.model import Policy
from bot.report.notices import stop_notice
from bot.review.decision import Decision
from bot.workflows.posted.runs import digest
from bot.workflows.session import Session

log = logging.getLogger(__name__)


def notify_of_stop(session: Session, policy: Policy, pull: Pull, decision: Decision) -> None:
    """In `observe` mode too, where nothing else tells anyone."""
    stops = [(workspace.id, finding.identity) for workspace, finding in decision.stops]
    if stops and policy.mode != "off":
        text = stop_notice(session.repo.path, pull.ref.number, pull.url, decision)
        notify_once(session, f"stop:{pull.ref.number}:{stops}", text)


def notify_once(session: Session, key: str, text: str) -> None:
    notify, sent = session.services.notify, session.services.notices_sent
    key = f"{session.repo.ref}:{digest(key)}"
    if notify is None:
        return
    # While the store is down, this process's memory decides. A second notification is better than none.
    with suppress(UnavailableError):
        if session.store.notices.seen(key):
            sent.put(key, True, 1)
            return
    if not sent.get(key):
        try:
            notify(text)
        except StopboxError:
            log.warning("the notification webhook did not answer; the next review tries again")
            session.is_partial = True
            return
        sent.put(key, True, 1)
    session.store.notices.record(key)

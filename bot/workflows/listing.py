"""Keeps a repository's rows in step with the repository itself, since no review rewrites those that are finished."""

from contextlib import suppress

from bot.forges.errors import ForgeError
from bot.workflows.session import Session


def refresh_listing(session: Session) -> bool:
    """Says whether the repository is known to be archived. The forge is asked only about one that has rows."""
    store, ref = session.store, session.repo.ref
    if not store.progress.has_rows(ref):
        return False
    with suppress(ForgeError):  # The rest of the sweep matters more, and the next one asks again.
        repo, is_archived = session.repository.current()
        if is_archived:
            store.progress.set_aside(ref)
            return True
        if repo != session.repo:
            store.repos.remember(repo)
        tip = session.tip(repo.default_branch) if repo.default_branch else None
        policy = session.best_policy(tip) if tip else session.operator_policy()
        if policy.mode == "off" and any(row.who or row.pull for row in store.progress.in_repo(ref)):
            store.progress.set_aside(ref)  # No review would ever take them off the list.
        else:
            store.progress.relabel(ref, repo.path, policy.team, policy.stalled_after_days)
    return False

"""The names that earlier plans gave, for as long as they count."""

from datetime import timedelta

from bot.basics.refs import RepoRef
from bot.store.database import Store
from bot.workspaces.workspace import Target, directory_of_target

REMEMBERED_FOR = timedelta(days=180)


def remembered_targets(store: Store, repo: RepoRef) -> list[Target]:
    """None expires while a live rollout may be waiting for its apply."""
    every = store.targets.seen(repo)
    kept = set(store.targets.seen(repo, store.now() - REMEMBERED_FOR)) if every else set()
    for rollout in store.rollouts.waiting(repo) if len(kept) < len(every) else ():
        directories = {workspace.directory for workspace in rollout.workspaces}
        at_merge = store.targets.seen(repo, rollout.merged_at - REMEMBERED_FOR)
        kept.update(target for target in at_merge if directory_of_target(target) in directories)
    return [target for target in every if target in kept]

"""What a fast-forward merge left on the target branch.

A merge train or an automatic rebase copies the commits first, and GitLab does not say where the copies are.
"""

from datetime import timedelta
from itertools import dropwhile, takewhile

from msgspec import Struct

from bot.basics.errors import UnavailableError
from bot.forges.cache import Cache
from bot.forges.errors import ForgeError
from bot.forges.gitlab.api import GitLabApi
from bot.forges.gitlab.files import GitLabFiles
from bot.forges.model import Pull

_LONGEST_WAIT = timedelta(days=1)
_CLOCK_SLACK = timedelta(seconds=1)


class Landing(Struct, frozen=True):
    commit: str
    onto: str | None = None
    """The target branch's tip before the merge. None if the head itself landed, on its merge base."""


class _Commit(Struct):
    id: str
    message: str = ""
    author_name: str = ""
    authored_date: str | None = None
    parent_ids: tuple[str, ...] = ()

    @property
    def likeness(self) -> tuple[str, str, str | None]:
        """What a rebase keeps."""
        return self.message, self.author_name, self.authored_date


def landing_of(api: GitLabApi, cache: Cache, pull: Pull) -> Landing:
    """Two calls, once."""
    key = ("landing", pull.ref.number)
    if isinstance(known := cache.get(pull.ref.repo, key), Landing):
        return known
    try:
        landing = _find(api, pull)
    except ForgeError as error:
        if _was_copied(api, cache, pull):
            raise UnavailableError(str(error)) from None  # A wrong commit would stay in the rollout for good.
        return Landing(pull.head)
    cache.put(pull.ref.repo, key, landing)
    return landing


def _was_copied(api: GitLabApi, cache: Cache, pull: Pull) -> bool:
    """False too if the target branch is gone: a plain fast-forward is the usual kind."""
    tip = GitLabFiles(api, cache, pull.ref.repo).tip(pull.base_branch)
    path = f"/projects/{pull.ref.repo.id}/repository/merge_base"
    return tip is not None and api.get(path, _Commit, **{"refs[]": [tip, pull.head]}).id != pull.head


def _find(api: GitLabApi, pull: Pull) -> Landing:
    project, merged_at = f"/projects/{pull.ref.repo.id}", pull.merged_at or pull.updated_at
    own = [commit.likeness for commit in api.list(f"{project}/merge_requests/{pull.ref.number}/commits", _Commit)]
    history = api.list(
        f"{project}/repository/commits",
        _Commit,
        ref_name=pull.base_branch,
        first_parent="true",
        since=(merged_at - _LONGEST_WAIT).isoformat(),
        until=(merged_at + _CLOCK_SLACK).isoformat(),
    )
    from_newest_copy = dropwhile(lambda commit: commit.likeness not in own, history)
    copies = list(takewhile(lambda commit: commit.likeness in own, from_newest_copy))[: len(own)]
    if not copies or copies[0].id == pull.head:
        return Landing(pull.head)
    return Landing(copies[0].id, next(iter(copies[-1].parent_ids), None))

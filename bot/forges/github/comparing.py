"""Diffs and ancestry, from GitHub's compare endpoint, or from a pull request's own lists where that says nothing."""

from datetime import UTC, timedelta
from urllib.parse import quote

from msgspec import Struct

from bot.basics.errors import UnavailableError
from bot.forges.errors import NotFoundError
from bot.forges.github import payloads
from bot.forges.github.api import GitHubApi, GitHubRefusedError
from bot.forges.github.commits import tip
from bot.forges.github.payloads import Hashed
from bot.forges.model import Diff, Pull

_MOST_FILES = 300


class _Authorship(Struct):
    message: str = ""
    author: dict[str, object] | None = None


class _Commit(Struct):
    sha: str
    commit: _Authorship | None = None
    parents: list[Hashed] = []


class _Committer(Struct):
    date: payloads.Time


class _Dated(Struct):
    committer: _Committer


class _File(Struct):
    filename: str
    previous_filename: str | None = None


class _Comparison(Struct):
    base_commit: _Commit | None = None
    merge_base_commit: Hashed | None = None
    status: str = ""
    commits: list[_Commit] = []
    files: list[_File] = []


def diff(api: GitHubApi, pull: Pull) -> Diff:
    exact = _exact_base(pull)
    found = _compare(api, exact, pull.head) if exact else _Comparison()
    if pull.state == "open" and found.merge_base_commit is None:
        # The policy and the recipes are read at the tip, so a stale one will not do.
        found = _compare(api, tip(api, pull.base_branch) or pull.base, pull.head)
    # If the base holds the head, it was merged a moment ago or by a push, and the diff would look empty.
    if found.merge_base_commit in (None, Hashed(pull.head)):
        found = _compare(api, pull.base, pull.head)
    try:
        return _compared(pull, found) or _listed(api, pull)
    except NotFoundError:
        raise _not_yet(pull) from None


def contains(api: GitHubApi, commit: str, ancestor: str) -> bool | None:
    # Compared this way round, the usual answer is `behind`, which comes with no commits or files.
    status = _compare(api, commit, ancestor).status
    return status in ("behind", "identical") if status else _history_lists(api, commit, ancestor)


def _history_lists(api: GitHubApi, commit: str, ancestor: str) -> bool | None:
    """For when GitHub will not compare the two, which must not read as "no". None if it does not know one of them."""
    try:
        at = api.get(f"/git/commits/{quote(ancestor, safe='')}", _Dated).committer.date
        since, until = (f"{at.astimezone(UTC) + timedelta(seconds=step):%Y-%m-%dT%H:%M:%SZ}" for step in (-1, 1))
        return Hashed(ancestor) in api.each("/commits", list[Hashed], sha=commit, since=since, until=until)
    except NotFoundError:
        return None


def _compared(pull: Pull, found: _Comparison) -> Diff | None:
    """None if it shows no change, which would be green at once and so wants a second source."""
    if not (found.base_commit and found.merge_base_commit and found.files):
        return None
    base_is_rebased_copy = any(own.commit and own.commit == found.base_commit.commit for own in found.commits)
    base_tip = pull.base if pull.state == "merged" and base_is_rebased_copy else found.base_commit.sha
    return Diff(base_tip, found.merge_base_commit.sha, _paths(found.files) if len(found.files) < _MOST_FILES else None)


def _listed(api: GitHubApi, pull: Pull) -> Diff:
    """The lists are of whatever the head is now, so that is read again after them."""
    path = f"/pulls/{pull.ref.number}"
    commits = list(api.each(f"{path}/commits", list[_Commit]))
    files = list(api.each(f"{path}/files", list[_File]))
    now = api.get(path, payloads.Pull)
    if (now.head.sha, now.base.ref) != (pull.head, pull.base_branch):
        raise _not_yet(pull)
    base_tip = (tip(api, pull.base_branch) if now.state == "open" else None) or pull.base
    if not commits and now.changed_files == 0:
        return Diff(base_tip, pull.head, frozenset())
    return Diff(base_tip, _merge_base(pull, commits), _paths(files) if len(files) == now.changed_files else None)


def _merge_base(pull: Pull, commits: list[_Commit]) -> str:
    """Where the branch left its base, or where it last merged that in. The commits come oldest first."""
    own = {commit.sha for commit in commits}
    outside = [parent.sha for commit in commits for parent in commit.parents if parent.sha not in own]
    if pull.head not in own or not outside:
        raise _not_yet(pull)
    return outside[-1]


def _paths(files: list[_File]) -> frozenset[str]:
    return frozenset(path for file in files for path in (file.filename, file.previous_filename) if path)


def _not_yet(pull: Pull) -> UnavailableError:
    return UnavailableError(f"GitHub cannot yet compare pull request {pull.ref.number} with its base")


def _exact_base(pull: Pull) -> str | None:
    """Better than `pull.base`, which may be stale.

    The first parent of a merge, a squash or the last rebased commit has the merge base that the branch had before.
    """
    if pull.state == "open":
        return pull.base_branch
    if pull.merge_commit and pull.merge_commit != pull.head:
        return f"{pull.merge_commit}^"
    return None


def _compare(api: GitHubApi, base: str, head: str) -> _Comparison:
    """Empty if GitHub refuses it."""
    try:
        return api.get(f"/compare/{quote(base)}...{quote(head)}", _Comparison)
    except GitHubRefusedError as error:
        if error.status == 401:
            raise
        return _Comparison()

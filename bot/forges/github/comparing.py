"""Diffs and ancestry, from GitHub's compare endpoint."""

from contextlib import suppress
from urllib.parse import quote

from msgspec import Struct

from bot.basics.errors import UnavailableError
from bot.forges.errors import NotFoundError
from bot.forges.github.api import Api
from bot.forges.github.payloads import Hashed
from bot.forges.model import Diff, Pull

_MOST_FILES = 300


class _Authorship(Struct):
    message: str
    author: dict[str, object] | None = None


class _Commit(Struct):
    sha: str
    commit: _Authorship | None = None


class _File(Struct):
    filename: str
    previous_filename: str | None = None


class _Comparison(Struct):
    base_commit: _Commit
    merge_base_commit: Hashed
    status: str = ""
    commits: list[_Commit] = []
    files: list[_File] | None = None

    def diff(self, base_tip: str | None = None) -> Diff:
        paths = None
        if self.files is not None and len(self.files) < _MOST_FILES:
            paths = frozenset(path for file in self.files for path in (file.filename, file.previous_filename) if path)
        return Diff(base_tip or self.base_commit.sha, self.merge_base_commit.sha, paths)

    @property
    def base_is_rebased_copy(self) -> bool:
        return any(own.commit and own.commit == self.base_commit.commit for own in self.commits)


def diff(api: Api, pull: Pull) -> Diff:
    if base := _exact_base(pull):
        with suppress(NotFoundError):
            comparison = _compare(api, base, pull.head)
            # If the base holds the head, it was merged a moment ago or by a push, and the diff would look empty.
            if comparison.merge_base_commit.sha != pull.head:
                rebased = pull.state == "merged" and comparison.base_is_rebased_copy
                return comparison.diff(pull.base if rebased else None)
    try:
        return _compare(api, pull.base, pull.head).diff()
    except NotFoundError:
        raise UnavailableError(f"GitHub cannot yet compare pull request {pull.ref.number} with its base") from None


def contains(api: Api, commit: str, ancestor: str) -> bool | None:
    try:
        # Compared this way round, the usual answer is `behind`, which comes with no commits or files.
        return _compare(api, commit, ancestor).status in ("behind", "identical")
    except NotFoundError:
        return None


def _exact_base(pull: Pull) -> str | None:
    """Better than `pull.base`, which may be stale.

    The first parent of a merge, a squash or the last rebased commit has the merge base that the branch had before.
    """
    if pull.state == "open":
        return pull.base_branch
    if pull.merge_commit and pull.merge_commit != pull.head:
        return f"{pull.merge_commit}^"
    return None


def _compare(api: Api, base: str, head: str) -> _Comparison:
    return api.get(f"/compare/{quote(base)}...{quote(head)}", _Comparison)

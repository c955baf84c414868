import pytest

from bot.basics.errors import UnavailableError
from bot.basics.refs import RepoRef
from bot.forges.cache import Cache
from bot.forges.remote import Listing, Remote
from bot.terraform.tree import blob_hash

ONE, OTHER = RepoRef("github", "host", 1), RepoRef("github", "host", 2)
COMMIT = "c" * 40


class Source:
    def __init__(self, files, *, damage=b""):
        self.files, self.damage, self.calls = files, damage, []

    def list_tree(self, commit):
        self.calls.append("tree")
        return Listing({path: blob_hash(data) for path, data in self.files.items()})

    def read_blobs(self, commit, wanted):
        self.calls.append("bulk")
        return [self.files[path] + self.damage for path in wanted]

    def read_blob(self, blob):
        self.calls.append("blob")
        return next(data for data in self.files.values() if blob_hash(data) == blob) + self.damage

    def read_file(self, commit, path):
        self.calls.append("file")
        return self.files.get(path)


def test_the_least_recently_used_entry_goes_first():
    cache = Cache(max_bytes=25_000)
    for key in "ab":
        cache.put(ONE, key, key, 10_000)
    cache.get(ONE, "a")
    cache.put(ONE, "c", "c", 10_000)
    cache.put(ONE, "too big", "d", 30_000)
    assert [cache.get(ONE, key) for key in ("a", "b", "c", "too big")] == ["a", None, "c", None]


def test_one_repository_never_sees_another_s_files():
    cache, source = Cache(), Source({"a": b"private"})
    for repo in (ONE, OTHER):
        Remote(cache, repo, source).tree(COMMIT).read("a")
    assert source.calls == ["tree", "blob"] * 2


def test_a_full_cache_does_not_undo_a_prefetch():
    source = Source({"a": b"1", "b": b"2"})
    tree = Remote(Cache(max_bytes=0), ONE, source).tree(COMMIT)
    tree.prefetch(["a", "b", "absent"])
    assert (tree.read("a"), tree.read("b"), source.calls) == (b"1", b"2", ["tree", "bulk"])


def test_content_that_fails_its_hash_is_never_returned():
    tree = Remote(Cache(), ONE, Source({"a": b"1"}, damage=b"!")).tree(COMMIT)
    tree.prefetch(["a"])
    with pytest.raises(UnavailableError, match="damaged"):
        tree.read("a")


def test_only_what_cannot_change_is_kept():
    source = Source({"a": b"1"})
    remote = Remote(Cache(), ONE, source)
    for ref in ("main", "main", COMMIT, COMMIT):
        remote.file(ref, "a")
    assert source.calls == ["file"] * 3
    assert [remote.contains(COMMIT, "a" * 40, lambda answer=answer: answer) for answer in (None, True, False)] == [
        False,
        True,
        True,
    ]

"""Diffs and trees, where GitHub's usual route for them says nothing."""

import math

import pytest
from msgspec.structs import replace

from bot.basics.errors import UnavailableError
from bot.sandbox.routing import Reply


@pytest.fixture
def on(on_github):
    on_github.traffic.fail(on="/compare/", status=422, times=math.inf)
    return on_github


@pytest.mark.parametrize("empty", [lambda body: {}, lambda body: body | {"files": []}], ids=["bare", "no-files"])
def test_an_empty_comparison_is_not_taken_for_no_change(on_github, empty):
    face, start = on_github.sandbox.face, on_github.repo.resolve()
    handle = face.handle
    face.handle = lambda asked: Reply(empty(handle(asked).body)) if "/compare/" in asked.path else handle(asked)
    on_github.repo.open_pull("topic", {"envs/prod/main.tf": None, "prod.tf": "# prod\n"})
    diff = on_github.remote.diff(on_github.remote.pull(1))
    assert (diff.merge_base, diff.paths) == (start, {"envs/prod/main.tf", "prod.tf"})


def test_a_pull_request_that_changes_nothing_does_not_wait(on):
    on.repo.set_branch("same", on.repo.resolve())
    on.repo.open_pull("same")
    assert on.remote.diff(on.remote.pull(1)).paths == frozenset()


def test_the_merge_base_is_where_the_base_was_last_merged_in(on):
    made, git = on.repo.open_pull("topic", {"a.tf": "a"}), on.repo.git
    parents = (made.head, on.repo.push("main", {"other.tf": "x"}))
    merge = git.write_commit(parents, git.merged(*parents), "Update", "author", on.sandbox.world.clock.now())
    on.repo.set_branch("topic", merge)
    diff = on.remote.diff(on.remote.pull(1))
    assert (diff.merge_base, diff.paths) == (parents[1], {"a.tf"})


def test_a_list_of_files_that_is_cut_short_cannot_tell(on):
    on.sandbox.face.limits.pull_files = 1
    on.repo.open_pull("topic", {"README.md": "New", "z.tf": "z"})
    assert on.remote.diff(on.remote.pull(1)).paths is None


def test_the_files_of_a_newer_head_are_not_passed_off_as_an_older_one_s(on):
    made = on.repo.open_pull("topic", {"a.tf": "a"})
    pull = on.remote.pull(1)
    made.push({"a.tf": None, "README.md": "New"})
    with pytest.raises(UnavailableError):
        on.remote.diff(pull)


def test_ancestry_that_is_refused_is_read_from_the_history(on):
    start, side = on.repo.resolve(), on.repo.push("side", {"b.tf": "b"})
    tip = on.repo.push("main", {"a.tf": "a"})
    assert [on.remote.contains(tip, commit) for commit in (start, side)] == [True, False]


def test_a_refused_tree_is_listed_by_directory(on):
    on.traffic.fail(on="/git/trees/", status=403, times=math.inf)
    tree = on.remote.tree(on.repo.resolve())
    assert {path: tree.read(path) for path in tree.files} == on.repo.files()


def test_a_stale_base_does_not_lend_its_changes_to_an_empty_pull_request(on_github):
    made = on_github.repo.open_pull("topic", {"a.tf": "a"})
    stale = on_github.remote.pull(1).base
    on_github.repo.push("main", {"other.tf": "x"})
    made.rebase()
    made.push({"a.tf": None})
    assert on_github.remote.diff(replace(on_github.remote.pull(1), base=stale)).paths == frozenset()

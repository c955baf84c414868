"""What every forge must do when Stopbox writes, and when a call fails."""

import pytest

from bot.basics.errors import UnavailableError
from bot.forges.errors import ConflictError, NotFoundError
from bot.records.pull import Check
from bot.sandbox.errors import MergeRefusedError


@pytest.fixture
def made(on):
    return on.repo.open_pull("topic", {"a.tf": "a"})


def write_check(on, made, check):
    on.remote.write_check(on.remote.pull(made.number), check, via="status")


def test_a_check_goes_from_any_state_to_any_other(on, made):
    for state in ["pending", "pending", "success", "pending", "failure", "success", "failure", "pending"]:
        write_check(on, made, Check(state, f"Now {state}"))
        assert (made.check().state, made.check().title) == (state, f"Now {state}")


def test_only_a_green_check_on_the_head_lets_the_merge_through(on, made):
    on.repo.protect()
    for state in ("pending", "failure"):
        write_check(on, made, Check(state, "Wait"))
        with pytest.raises(MergeRefusedError):
            made.merge()
    write_check(on, made, Check("success", "Fine"))
    made.push({"a.tf": "b"})
    with pytest.raises(MergeRefusedError):
        made.merge()
    write_check(on, made, Check("success", "Fine"))
    assert made.merge() == on.repo.resolve()


def test_a_write_after_a_push_leaves_the_older_head_s_check_alone(on, made):
    old_head = made.head
    write_check(on, made, Check("pending", "Wait"))
    made.push({"a.tf": "b"})
    write_check(on, made, Check("success", "Fine"))
    assert (made.check().state, on.repo.check(old_head).state) == ("success", "pending")


def test_a_long_check_is_cut_to_fit(on, made):
    write_check(on, made, Check("failure", "Stop 🛑 " + "é" * 400, "é" * 70_000, "https://example.com/details"))
    assert (made.check().state, made.check().url) == ("failure", "https://example.com/details")
    assert made.check().title.startswith("Stop")


def test_posts_recognises_and_edits_its_comment(on, made):
    posted = on.remote.post_comment(made.number, "First")
    made.comment("First")
    on.remote.edit_comment(made.number, posted.id, "Second")
    assert [(item.body, item.mine) for item in on.remote.comments(made.number)] == [("Second", True), ("First", False)]
    assert posted.mine
    made.delete_comment(made.comments[0], by="maintainer")
    with pytest.raises(NotFoundError):
        on.remote.edit_comment(made.number, posted.id, "Third")


def test_adds_one_commit(on, made):
    before, expected = made.head, made.files() | {"a.tf": b"b\r\n", "new/moved.tf": b"\xff\xfe"}
    del expected["README.md"]
    commit = on.remote.commit(
        "topic", before, {"a.tf": b"b\r\n", "new/moved.tf": b"\xff\xfe", "README.md": None}, "Fix"
    )
    assert (made.head, made.files()) == (commit, expected)
    assert on.remote.parents(commit) == (before,)


@pytest.mark.parametrize("race", ["push", "rewind"])
def test_a_commit_never_lands_on_a_branch_that_moved(on, made, race):
    first, seen = made.head, made.push({"b.tf": "b"})
    on.repo.set_branch("topic", made.push({"c.tf": "c"}) if race == "push" else first)
    moved_to = made.head
    with pytest.raises(ConflictError):
        on.remote.commit("topic", seen, {"a.tf": b"fixed"}, "Fix")
    assert made.head == moved_to


def test_starts_a_branch_and_opens_one_pull_request_from_it(on):
    on.remote.start_branch("stopbox/tidy", on.repo.resolve(), {"a.tf": b"\xe9"}, "First")
    pull = on.remote.open_pull("stopbox/tidy", "main", "Tidy", "Why", draft=True, labels=["terraform"])
    tip = on.repo.push("main", {"b.tf": "b"})
    commit = on.remote.start_branch("stopbox/tidy", tip, {"README.md": None}, "Second")
    on.remote.request_review(pull.ref.number, ["nobody", "maintainer", "acme/no-team"])
    made = on.repo.pulls[pull.ref.number]
    assert (made.state, made.head, made.changes()) == ("open", commit, [("README.md", None)])
    assert (made.draft, made.labels, made.body, made.reviewers) == (True, ["terraform"], "Why", ["maintainer"])
    with pytest.raises(ConflictError):
        on.remote.open_pull("stopbox/tidy", "main", "Tidy", "Why")


@pytest.mark.parametrize(("fault", "written"), [("error", 0), ("rate-limit", 0), ("lost-reply", 1)])
def test_a_failed_write_is_not_repeated(on, made, fault, written):
    on.remote.comments(made.number)
    on.traffic.fail(fault, "^POST", seconds=7)
    with pytest.raises(UnavailableError) as caught:
        on.remote.post_comment(made.number, "Once")
    assert (len(on.traffic.writes), len(made.comments)) == (1, written)
    assert caught.value.retry_after == (7 if fault == "rate-limit" else None)


def test_making_a_forge_and_opening_a_repository_call_nothing(on):
    on.remote.tree(on.repo.resolve())
    assert on.forge.quota_left() is None
    assert on.traffic.calls == on.traffic.sign_ins == []

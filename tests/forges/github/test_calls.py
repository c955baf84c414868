"""How many calls the adapter spends, and what it does at GitHub's limits."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.basics.errors import UnavailableError
from bot.basics.refs import Account
from bot.forges.errors import ConflictError, ForgeError, NotFoundError
from bot.records.pull import Check

MANY = {f"envs/{number}/main.tf": f"# {number}\n" for number in range(1200)}
GREEN = Check("success", "Fine")
as_app_and_token = pytest.mark.parametrize("on_github", [{}, {"auth": "token"}], indirect=True, ids=["app", "token"])
without_graphql = pytest.mark.parametrize("on_github", [{"graphql": False}], indirect=True, ids=["no-graphql"])


def read_all(remote, commit):
    tree = remote.tree(commit)
    tree.prefetch(tree.files)
    return {path: tree.read(path) for path in tree.files}


@as_app_and_token
def test_a_pull_request_with_no_terraform_costs_four_calls(on_github):
    on = on_github
    on.repo.open_pull("topic", {"README.md": "New"})
    pull = on.remote.pull(1)
    on.remote.file(on.remote.diff(pull).base_tip, ".stopbox.yml")
    on.remote.write_check(pull, GREEN, via="status")
    assert len(on.traffic.calls) == 4


@as_app_and_token
def test_later_jobs_do_not_sign_in_again(on_github):
    on = on_github
    on.repo.open_pull("topic", {"a.tf": "a"}).comment("Hello")
    on.remote.comments(1)
    on.traffic.clear()
    on.forge.open(on.remote.repo).comments(1)
    assert (len(on.traffic.calls), on.traffic.sign_ins) == (1, [])


def test_a_thousand_files_cost_two_calls_and_a_change_to_one_fetches_one(on_github):
    on = on_github
    assert read_all(on.remote, on.repo.push("main", MANY)) == on.repo.files()
    assert len(on.traffic.calls) == 2
    read_all(on.forge.open(on.remote.repo), on.repo.push("main", {"envs/7/main.tf": "changed"}))
    assert len(on.traffic.calls) == 4
    assert on.traffic.calls[-1].request.body.count(b"object(") == 1


def test_a_bulk_read_that_github_gives_up_on_is_made_in_parts(on_github):
    on = on_github
    on.traffic.fail("error", "graphql")
    assert read_all(on.remote, on.repo.push("main", MANY)) == on.repo.files()
    assert len(on.traffic.calls) == 1 + 1 + 7


def test_reads_past_the_limits_on_trees_and_files(on_github):
    on = on_github
    limits = on.sandbox.face.limits
    limits.tree_entries, limits.graphql_text_bytes, limits.content_bytes = 3, 8, 8
    assert on.remote.file(on.repo.resolve(), "README.md") == b"Infrastructure\n"
    assert read_all(on.remote, on.repo.resolve()) == on.repo.files()
    with pytest.raises(ForgeError, match="more files than GitHub will list"):
        read_all(on.remote, on.repo.push("main", {"a": "a", "b": "b"}))


def test_an_unknown_commit_is_not_taken_for_an_absent_file(on_github):
    with pytest.raises(NotFoundError):
        on_github.remote.file("f" * 40, ".stopbox.yml")


def test_a_cut_diff_has_no_paths(on_github):
    on = on_github
    on.repo.open_pull("topic", MANY)
    assert on.remote.diff(on.remote.pull(1)).paths is None


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_the_diff_of_a_merged_pull_request_is_one_call(on_github, method):
    on = on_github
    made = on.repo.open_pull("topic", {"a.tf": "a"})
    made.push({"b.tf": "b"})
    made.merge(method)
    on.remote.diff(on.remote.pull(1))
    assert len(on.traffic.calls) == 2


@without_graphql
def test_without_graphql_files_are_read_and_history_is_unknown(on_github):
    on = on_github
    made = on.repo.open_pull("topic", {"a.tf": "a"})
    made.edit_comment(made.comment("Plan"), "Edited")
    assert read_all(on.remote, made.head) == made.files()
    assert on.remote.editors(1, on.remote.comments(1)) == {}
    assert on.remote.pushes(on.remote.pull(1)) == []
    assert sum("graphql" in repr(call) for call in on.traffic.calls) == 3
    assert read_all(on.remote, made.push({"b.tf": "b"})) == made.files()
    assert sum("graphql" in repr(call) for call in on.traffic.calls) == 3


@without_graphql
def test_without_graphql_a_commit_still_needs_the_expected_head(on_github):
    on = on_github
    made = on.repo.open_pull("topic", {"a.tf": "a"})
    first = made.head
    second = on.remote.commit("topic", first, {"a.tf": b"b"}, "Fix")
    assert (made.head, made.files()["a.tf"]) == (second, b"b")
    on.repo.set_branch("topic", first)
    with pytest.raises(ConflictError):
        on.remote.commit("topic", second, {"a.tf": b"c"}, "Fix")
    assert made.head == first


def test_names_every_editor_and_reads_back_only_as_far_as_it_must(on_github):
    on = on_github
    made = on.repo.open_pull("topic", {"a.tf": "a"})
    edited = made.comment("Plan", by="atlantis")
    for editor in ("maintainer", "other[bot]", "maintainer"):
        made.edit_comment(edited, editor, by=editor)
    for _ in range(100):
        made.comment("Chat")
    first, second, *_ = on.remote.comments(1)
    on.traffic.clear()
    assert on.remote.editors(1, [second]) == {second.id: ()}
    assert len(on.traffic.calls) == 1
    users = on.sandbox.world.users
    expected = tuple(Account(users[login].id, login) for login in ("maintainer", "other[bot]"))
    assert on.remote.editors(1, [first]) == {first.id: expected}


def test_pushes_hold_retargets_and_a_return_to_an_old_head(on_github):
    on = on_github
    on.repo.push("next", {"n.tf": "n"})
    on.repo.push("topic", {"early.tf": "e"})
    made = on.repo.open_pull("topic", {"a.tf": "a"})
    first, second = made.head, made.push({"a.tf": "b"})
    made.retarget("next")
    on.repo.set_branch("topic", first)
    pushes = on.remote.pushes(on.remote.pull(1))
    expected = [(first, "main"), (second, "main"), (second, "next"), (first, "next")]
    assert [(push.commit, push.base_branch) for push in pushes] == expected
    assert (pushes[0].at, pushes[-1].at) == (made.created_at, made.updated_at)


def test_a_failure_shows_in_one_call_even_after_another_worker_s_green_was_lost(on_github):
    on = on_github
    made = on.repo.open_pull("topic", {"a.tf": "a"})
    pull = on.remote.pull(1)
    on.remote.write_check(pull, Check("pending", "Wait"), via="status")
    on.traffic.fail("lost-reply", "check-runs")
    with pytest.raises(UnavailableError):
        on.sandbox.face.forge().open(on.remote.repo).write_check(pull, GREEN, via="status")
    on.remote.write_check(pull, Check("failure", "Stop"), via="status")
    assert (made.check().state, len(on.traffic.writes)) == ("failure", 3)


def test_follows_a_rename_but_not_into_another_repository(on_github):
    on = on_github
    made = on.repo.open_pull("topic", {"a.tf": "a"})
    on.repo.rename("acme/platform")
    on.remote.post_comment(on.remote.pull(1).ref.number, "Found you")
    assert [comment.body for comment in made.comments] == ["Found you"]
    on.sandbox.world.create_repo("acme/infra", {"a": "a"}).open_pull("topic", {"a": "b"})
    with pytest.raises(NotFoundError, match="another repository"):
        on.remote.pull(1)


def test_reports_the_quota_and_when_it_comes_back(on_github):
    on = on_github
    on.sandbox.face.limits.calls_per_hour = 2
    on.remote.branches()
    assert on.forge.quota_left() == 0.5
    on.remote.branches()
    with pytest.raises(UnavailableError) as caught:
        on.remote.branches()
    assert 3500 < caught.value.retry_after <= 3600
    on.sandbox.world.clock.advance(hours=1)
    assert len(on.remote.branches()) == 1


def test_too_many_writes_in_a_minute_must_wait(on_github):
    on = on_github
    on.repo.open_pull("topic", {"a.tf": "a"})
    on.sandbox.face.limits.writes_per_minute = 1
    on.remote.post_comment(1, "One")
    with pytest.raises(UnavailableError) as caught:
        on.remote.post_comment(1, "Two")
    assert 0 < caught.value.retry_after <= 60


def test_threads_share_one_token_and_get_their_own_replies(on_github):
    on = on_github
    numbers = [on.repo.open_pull(f"topic{number}", {"a.tf": "a"}).number for number in range(24)]
    with ThreadPoolExecutor(8) as pool:
        pulls = list(pool.map(lambda number: on.forge.open(on.remote.repo).pull(number), numbers))
    assert [pull.ref.number for pull in pulls] == numbers
    assert len(on.sandbox.face.app.tokens) == 1


def test_a_team_is_asked_for_a_review_only_with_the_right_to_read_members(on_github, caplog):
    on, made = on_github, on_github.repo.open_pull("topic", {"a.tf": "a"})
    on.repo.grant("acme/platform")
    granted = on.sandbox.face.app.permissions.pop("members")
    on.remote.request_review(1, ["@acme/platform"])
    assert (made.reviewers, caplog.messages) == ([], ["review not requested"])
    assert [found.ok for found in on.remote.diagnose() if "members: read" in found.detail] == [None]
    on.sandbox.face.app.permissions["members"] = granted
    on.remote.request_review(1, ["@acme/platform"])
    assert made.reviewers == ["acme/platform"]

"""What every adapter does when a server is older, sparser or stricter than its documentation."""

import math
import re
from contextlib import suppress

import pytest
from msgspec.structs import replace

from bot.basics.errors import UnavailableError
from bot.basics.refs import Account
from bot.forges.errors import ForgeError
from bot.forges.graphql_pauses import MOST_MISSES
from bot.forges.model import Permission
from bot.sandbox.routing import Reply
from bot.sandbox.server import start_sandbox
from tests.forges.conftest import stage

NO_SUCH_FIELD = {"errors": [{"message": "Field 'x' doesn't exist", "extensions": {"code": "undefinedField"}}]}


@pytest.fixture(params=[("github", {"auth": "token"}), ("gitlab", {})], ids=["github", "gitlab"])
def on(request):
    with start_sandbox(request.param[0], **request.param[1]) as sandbox:
        yield stage(sandbox)


@pytest.fixture
def made(on):
    return on.repo.open_pull("topic", {"a.tf": "a"})


def refuse(on, calls, status=403):
    on.traffic.fail(on=calls, status=status, times=math.inf)


def alter_replies(on, calls, alter):
    handle = on.sandbox.face.handle
    on.sandbox.face.handle = lambda asked: alter(handle(asked)) if re.search(calls, asked.path) else handle(asked)


def job(on):
    return on.forge.open(on.remote.repo)


def read_all(on, commit):
    tree = job(on).tree(commit)
    tree.prefetch(tree.files)
    return {path: tree.read(path) for path in tree.files}


def look(on, made):
    remote = job(on)
    assert remote.diff(remote.pull(made.number)).paths == {"a.tf"}
    assert read_all(on, made.head) == made.files()


def graphql_calls(on):
    return sum("graphql" in repr(call) for call in on.traffic.calls)


@pytest.mark.parametrize(
    "reply",
    [Reply({}, 403), Reply({}, 501), Reply(b"<html>Sign in</html>"), Reply(NO_SUCH_FIELD), Reply({"data": {}})],
    ids=["forbidden", "not-implemented", "a-proxy's-page", "older-schema", "another-shape"],
)
def test_refused_graphql_is_replaced_by_rest_remembered_and_logged_once(on, made, reply, caplog):
    alter_replies(on, "graphql", lambda _: reply)
    look(on, made)
    assert graphql_calls(on)
    on.traffic.clear()
    made.push({"a.tf": "b"})
    look(on, made)
    assert graphql_calls(on) == 0
    assert caplog.messages.count("using REST in place of GraphQL") == 1


def test_graphql_that_is_never_answered_is_given_up(on, made):
    refuse(on, "graphql", 502)
    for _ in range(MOST_MISSES):
        with pytest.raises(UnavailableError):
            read_all(on, made.head)
    assert read_all(on, made.head) == made.files()


def test_graphql_is_tried_again_after_the_pause(on, made, monkeypatch):
    monkeypatch.setattr("bot.forges.graphql_pauses.PAUSE_SECONDS", 0)
    on.traffic.fail(on="graphql", status=404)
    read_all(on, made.head)
    read_all(on, made.push({"a.tf": "b"}))
    assert graphql_calls(on) == 2


@pytest.mark.parametrize("status", [403, 404, 405, 501])
def test_a_refused_refinement_is_unknown_and_fails_nothing(on, made, status):
    made.edit_comment(made.comment("Plan", by="atlantis"), "Edited", by="maintainer")
    pull = on.remote.pull(made.number)
    refuse(on, "graphql|/activity|/versions|/users$|/requested_reviewers|/labels", status)
    assert on.remote.pushes(pull) == []
    assert on.remote.editors(made.number, on.remote.comments(made.number)) == {}
    on.remote.request_review(made.number, ["maintainer"])
    on.repo.push("other", {"b.tf": "b"})
    assert on.remote.open_pull("other", "main", "Other", "", labels=["terraform"]).state == "open"


def test_a_refusal_is_not_passed_off_as_no_statuses_or_no_merges(on, made):
    refuse(on, "/statuses$|/pulls$|/merge_requests$")
    with pytest.raises(ForgeError):
        on.remote.statuses(made.head)
    with pytest.raises(ForgeError):
        on.remote.merged_pulls(made.created_at)


def test_an_edit_in_the_second_of_posting_is_not_hidden(on, made):
    made.edit_comment(made.comment("Plan", by="atlantis"), "Edited", by="maintainer")
    [seen] = on.remote.comments(made.number)
    editors = on.remote.editors(made.number, [replace(seen, updated_at=seen.created_at)])
    assert [editor.login for editor in editors[seen.id]] == ["maintainer"]


def test_a_token_that_may_not_ask_whose_it_is_learns_that_from_its_comment(on, made):
    refuse(on, "/user$|/self$")
    made.comment("Theirs")
    assert [comment.mine for comment in on.remote.comments(made.number)] == [False]
    on.remote.post_comment(made.number, "Ours")
    assert [comment.mine for comment in job(on).comments(made.number)] == [False, True]


@pytest.mark.parametrize("link", [None, "elsewhere"])
def test_a_list_is_whole_whatever_a_proxy_does_to_its_links(on, made, link):
    def through_proxy(reply):
        moved = reply.headers.get("Link", "").replace(on.sandbox.host, "127.0.0.1:9")
        return Reply(reply.body, reply.status, {"Link": moved} if link and moved else {})

    for number in range(105):
        made.comment(str(number))
    made.push({f"docs/{number}.md": str(number) for number in range(105)})
    alter_replies(on, "", through_proxy)
    assert len(on.remote.comments(made.number)) == 105
    assert on.remote.tree(made.head).files.keys() == made.files().keys()


def test_null_is_read_as_absent(on, made):
    optional = {"title", "body", "description", "user", "author", "draft", "html_url", "web_url", "webUrl", "system"}

    def nulled(value):
        if isinstance(value, dict):
            return {name: None if name in optional else nulled(inner) for name, inner in value.items()}
        return [nulled(inner) for inner in value] if isinstance(value, list) else value

    made.comment("Hello")
    alter_replies(on, "", lambda reply: Reply(nulled(reply.body), reply.status, reply.headers))
    look(on, made)
    assert [(pull.author.login, pull.title) for pull in on.remote.open_pulls()] == [("ghost", "")]
    assert [(comment.author.login, comment.mine) for comment in on.remote.comments(1)] == [("ghost", False)]


def test_a_deleted_account_s_status_vouches_for_nobody(on, made):
    made.post_status("atlantis/plan", "success", by="ghost")
    assert [status.author for status in on.remote.statuses(made.head)] == [None]


def test_a_refused_list_of_changes_is_had_another_way_or_is_unknown(on, made):
    start, tip = on.repo.resolve(), on.repo.push("main", {"other.tf": "x"})
    refuse(on, "/compare/|/diffs")
    diff = on.remote.diff(on.remote.pull(made.number))
    assert (diff.base_tip, diff.merge_base) == (tip, start)
    assert diff.paths == ({"a.tf"} if on.sandbox.name == "github" else None)


def test_refused_blobs_are_read_by_path(on, made):
    refuse(on, "graphql|/blobs/")
    assert read_all(on, made.head) == made.files()


def test_a_file_that_is_refused_by_path_is_read_by_hash(on, made):
    refuse(on, "/contents/|/repository/files/")
    assert (on.remote.file(made.head, "a.tf"), on.remote.file(made.head, "absent.tf")) == (b"a", None)


@pytest.mark.parametrize("graphql", [True, False])
def test_a_passing_404_is_never_taken_for_an_answer(on, graphql):
    start, tip = on.repo.resolve(), on.repo.push("main", {".stopbox.yml": "team: a\n"})
    maintainer = Account(on.sandbox.world.user("maintainer").id, "maintainer")
    if not graphql:
        refuse(on, "graphql")
    for calls, ask, right in [
        ("/permission|/members/", lambda: job(on).permission(maintainer), Permission.MAINTAIN),
        ("/matching-refs/|/branches/", lambda: job(on).tip("main"), tip),
        ("graphql" if graphql else "/contents/|/files/", lambda: job(on).file(tip, ".stopbox.yml"), b"team: a\n"),
        ("/compare/|/merge_base", lambda: job(on).contains(tip, start), True),
    ]:
        on.traffic.fail(on=calls, status=404)
        with suppress(UnavailableError, ForgeError):
            assert ask() == right
        assert ask() == right

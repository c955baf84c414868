"""The sandbox is only worth trusting if it refuses what a forge refuses."""

import pytest
import requests

from bot.basics.errors import UnavailableError
from bot.forges.errors import ForgeError
from bot.forges.github.credentials import TokenAuth
from bot.forges.github.forge import GitHubForge
from bot.sandbox.errors import MergeRefusedError
from bot.sandbox.git import Git
from bot.sandbox.server import start_sandbox
from bot.sandbox.world import World


@pytest.fixture
def repo():
    return World().create_repo("acme/infra", {"a": "a", "b": "b"})


def test_trees_have_git_s_own_hashes():
    git = Git()
    assert git.write_tree(git.edited({}, {"a/b": "b", "a.tf": "a"})) == "2db43f34bb850c0ff61ae07d9ff3af770a6ec397"


@pytest.mark.parametrize(("method", "parents", "new_commits"), [("merge", 2, 3), ("squash", 1, 1), ("rebase", 1, 2)])
def test_each_merge_method_keeps_both_sides(repo, method, parents, new_commits):
    pull = repo.open_pull("topic", {"a": None})
    pull.push({"c": "c"})
    tip = repo.push("main", {"b": "changed"})
    landed = pull.merge(method)
    assert repo.files() == {"b": b"changed", "c": b"c"}
    assert (len(repo.git.commits[landed].parents), len(repo.git.between(tip, landed))) == (parents, new_commits)


def test_refuses_a_conflict_a_draft_and_a_stranger(repo):
    pull = repo.open_pull("topic", {"a": "ours"})
    with pytest.raises(MergeRefusedError, match="no write access"):
        pull.merge(by="stranger")
    with pytest.raises(MergeRefusedError, match="draft"):
        repo.open_pull("draft", {"c": "c"}, draft=True).merge()
    repo.push("main", {"a": "theirs"})
    with pytest.raises(MergeRefusedError, match="both sides changed a"):
        pull.merge()


def test_a_pinned_check_counts_only_from_stopbox(repo):
    repo.protect(pinned=True)
    pull = repo.open_pull("topic", {"c": "c"})
    pull.post_status("stopbox/plan", "success", by="author")
    with pytest.raises(MergeRefusedError, match="not green"):
        pull.merge()
    pull.post_status("stopbox/plan", "success", by="stopbox")
    assert pull.merge() == repo.resolve()


def test_the_merge_queue_needs_the_check_again_and_keeps_its_order(repo):
    repo.protect()
    first, second = (repo.open_pull(name, {name: name}) for name in "cd")
    for pull in (first, second):
        pull.post_status("stopbox/plan", "success")
        pull.enqueue()
    with pytest.raises(MergeRefusedError, match="not green"):
        first.merge()
    for pull in (first, second):
        repo.post_status(pull.queue_commit, "stopbox/plan", "success")
    with pytest.raises(MergeRefusedError, match="front"):
        second.merge()
    first.merge()
    second.merge()
    assert set(repo.files()) == set("abcd")


def test_actions_are_a_second_apart(repo):
    pull = repo.open_pull("topic", {"c": "c"})
    assert pull.created_at < pull.comment("One").created_at < pull.comment("Two").created_at


def test_webhooks_can_be_held_reordered_and_repeated_and_a_receiver_can_call_back():
    with start_sandbox("github", auth="token") as sandbox:
        repo, heard = sandbox.world.create_repo("acme/infra", {"a": "a"}), []
        remote = sandbox.face.forge().open(sandbox.repo(repo))
        sandbox.webhooks.send_to(lambda delivery: heard.append((delivery.event, len(remote.comments(1)))))
        sandbox.webhooks.hold()
        repo.open_pull("topic", {"a": "b"})
        assert heard == []
        push, opened = sandbox.webhooks.held
        sandbox.webhooks.held = [opened, push, opened]
        sandbox.webhooks.release()
        remote.post_comment(1, "Hello")
        assert heard == [("pull_request", 0), ("push", 0), ("pull_request", 0), ("issue_comment", 1)]


def test_github_s_limits_and_credentials_are_enforced():
    with start_sandbox("github", auth="token") as sandbox:
        repo = sandbox.world.create_repo("acme/infra", {"a": "a"})
        repo.open_pull("topic", {"a": "b"})
        with pytest.raises(ForgeError, match="422"):
            sandbox.face.forge().open(sandbox.repo(repo)).post_comment(1, "x" * 65_537)
        url, token = f"{sandbox.face.api_url}/repos/acme/infra", sandbox.face.settings()["STOPBOX_GITHUB_TOKEN"]
        assert requests.get(url, timeout=5).status_code == 401
        for path, body, status in [
            ("/check-runs", {"name": "x", "head_sha": repo.resolve()}, 403),
            (f"/statuses/{repo.resolve()}", {"state": "success", "description": "x" * 141}, 422),
        ]:
            reply = requests.post(url + path, json=body, headers={"Authorization": f"token {token}"}, timeout=5)
            assert reply.status_code == status


def test_a_hang_ends_in_the_client_s_timeout():
    with start_sandbox("github", auth="token") as sandbox:
        sandbox.traffic.fail("hang")
        with pytest.raises(UnavailableError, match="ReadTimeout"):
            GitHubForge(sandbox.face.api_url, TokenAuth(lambda: "any"), timeout=1).find("acme/infra")

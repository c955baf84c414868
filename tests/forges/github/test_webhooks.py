import json
from datetime import UTC, datetime
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.basics.errors import InputError
from bot.forges.github.webhooks import authentic, parse
from bot.records.evidence import Push
from bot.records.pull import Check
from tests.support.places import SHARED

NOW = datetime(2030, 1, 1, tzinfo=UTC)
REPO = {"id": 5, "full_name": "acme/infra"}
QUEUE_BRANCH = "gh-readonly-queue/release/1/pr-12-abc123"


def jobs(events):
    return [(job.kind, job.subject) for event in events for job in event.jobs]


def read(name, payload):
    return parse({"x-github-event": name}, json.dumps({"repository": REPO, **payload}).encode(), "github.com", NOW)


@pytest.fixture
def heard(on_github):
    """The events since it was last called."""
    sandbox = on_github.sandbox

    def take():
        deliveries = sandbox.webhooks.drop()
        sandbox.webhooks.hold()
        assert all(authentic(item.headers, item.body, [sandbox.webhooks.secret]) for item in deliveries)
        return [event for item in deliveries for event in parse(item.headers, item.body, sandbox.host, NOW)]

    take()
    return take


def test_checks_github_s_own_example_signature():
    headers = {"X-Hub-Signature-256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}
    assert authentic(headers, b"Hello, World!", ["newer", "It's a Secret to Everybody"])
    assert not authentic(headers, b"Hello, World?", ["It's a Secret to Everybody"])
    assert not authentic(headers, b"Hello, World!", [])


@pytest.mark.parametrize(
    "signature", ["", "sha256=é", "sha256=b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad"]
)
def test_no_odd_signature_passes_nor_one_made_with_an_empty_secret(signature):
    assert not authentic({"X-Hub-Signature-256": signature}, b"", ["", "secret"])


def test_a_new_head_or_base_carries_github_s_time(on_github, heard):
    on_github.repo.push("next", {"n": "n"})
    made = on_github.repo.open_pull("topic", {"a": "a"})
    expected = [(1, Push(made.head, "main", made.created_at))]
    made.push({"a": "b"})
    expected.append((1, Push(made.head, "main", made.updated_at)))
    made.retarget("next")
    expected.append((1, Push(made.head, "next", made.updated_at)))
    made.edit("A new description")
    made.close()
    made.reopen()
    events = heard()
    assert [event.pushed for event in events if event.pushed] == expected
    assert jobs(events).count(("pull", "1")) == 6
    assert {event.repo for event in events} == {on_github.forge.find("acme/infra")}


def test_only_stopbox_s_own_writing_is_passed_over(on_github, heard):
    made = on_github.repo.open_pull("topic", {"a": "a"})
    heard()
    on_github.remote.edit_comment(1, on_github.remote.post_comment(1, "Mine").id, "Still mine")
    assert heard() == []
    made.edit_comment(made.comments[0], "Tampered with", by="author")
    made.delete_comment(made.comments[0], by="author")
    made.comment("Plan", by="atlantis[bot]")
    assert jobs(heard()) == [("pull", "1")] * 3


def test_a_re_run_a_queue_entry_and_a_merge(on_github, heard):
    on = on_github
    made = on.repo.open_pull("main", {"a": "a"}, source=on.repo.fork("stranger"), by="stranger")
    on.remote.write_check(on.remote.pull(1), Check("success", "Fine"), via="status")
    heard()
    on.sandbox.face.hooks.re_run(made)
    commit = made.enqueue()
    made.merge()
    assert jobs(heard()) == [("pull", "1"), ("queue", f"1:{commit}"), ("repo", ""), ("pull", "1")]


def test_installing_and_removing(on_github, heard):
    on_github.sandbox.face.hooks.install(on_github.repo)
    on_github.sandbox.face.hooks.uninstall(on_github.repo)
    added, removed = heard()
    assert (jobs([added]), added.uninstalled, jobs([removed]), removed.uninstalled) == ([("repo", "")], False, [], True)


def suite_pull(number, repo_id):
    return {"number": number, "base": {"repo": {"id": repo_id}}}


@pytest.mark.parametrize(
    ("name", "payload", "expected"),
    [
        ("push", {"ref": "refs/tags/v1"}, []),
        ("push", {"ref": f"refs/heads/{QUEUE_BRANCH}"}, []),
        ("issue_comment", {"action": "created", "issue": {"number": 1}}, []),
        ("pull_request", {"action": "assigned", "pull_request": {"number": 1}}, []),
        ("merge_group", {"action": "destroyed", "merge_group": {"head_sha": "c", "head_ref": QUEUE_BRANCH}}, []),
        ("check_run", {"action": "completed", "check_run": {"external_id": "1"}}, []),
        ("installation", {"action": "suspend", "repositories": [REPO]}, []),
        ("invented_next_year", {"repository": 3}, []),
        ("repository", {"action": "renamed"}, [("repo", "")]),
        ("check_suite", {"action": "rerequested", "check_suite": {}}, [("repo", "")]),
        (
            "check_suite",
            {"action": "rerequested", "check_suite": {"pull_requests": [suite_pull(3, 5), suite_pull(4, 6)]}},
            [("pull", "3")],
        ),
        (
            "check_run",
            {"action": "rerequested", "check_run": {"check_suite": {"head_branch": QUEUE_BRANCH, "head_sha": "c"}}},
            [("queue", "12:c")],
        ),
    ],
)
def test_what_each_event_means(name, payload, expected):
    events = read(name, payload)
    assert (jobs(events), bool(events)) == (expected, bool(expected))


def test_reads_a_form_encoded_body():
    body = urlencode({"payload": json.dumps({"repository": REPO, "ref": "refs/heads/a+b&é"})}).encode()
    assert jobs(parse({"X-GitHub-Event": "push"}, body, "github.com", NOW)) == [("repo", "")]


@given(st.binary() | st.sampled_from([b"payload=", b"payload=\xff", b"[]", b"{}", b'{"x":' + b"[" * 100_000]))
def test_any_other_body_is_bad_input(body):
    with pytest.raises(InputError):
        parse({"X-GitHub-Event": "push"}, body, "github.com", NOW)


@pytest.mark.corpus
def test_reads_the_public_samples():
    found = {}
    for path in (SHARED / "reference" / "webhooks" / "github").glob("*.json"):
        events = parse({"X-GitHub-Event": path.name.split(".")[0]}, path.read_bytes(), "github.com", NOW)
        found[path.stem] = {kind for kind, _ in jobs(events)} | {"gone" for event in events if event.uninstalled}
        assert all(event.pushed[1].exact for event in events if event.pushed)
    assert found == {
        "check_run.requested_action": {"pull"},
        "check_run.rerequested": {"repo"},  # It names no pull request.
        "check_suite.rerequested": {"pull"},
        "installation.created": {"repo"},
        "installation.deleted": {"gone"},
        "installation_repositories.added": {"repo"},
        "issue_comment.created.on-issue": set(),
        "issue_comment.created.on-pr": {"pull"},
        "issue_comment.deleted": set(),
        "issue_comment.edited": set(),
        "merge_group.checks_requested": {"queue"},
        "ping": set(),
        "pull_request.closed": {"pull"},
        "pull_request.opened": {"pull"},
        "pull_request.synchronize": {"pull"},
        "push.new-branch": {"repo"},
        "push.tag-deleted": set(),
    }

"""What only a real forge can show: its branch protection and its webhooks."""

from datetime import UTC, datetime

import pytest
from werkzeug import Request, Response

from bot.basics.refs import Account, Job
from bot.forges.model import Permission
from bot.records.pull import Check
from bot.sandbox.errors import MergeRefusedError
from tests.support.gitea import webhooks
from tests.support.loopback import serving
from tests.support.servers import wait_until

pytestmark = pytest.mark.stack


def test_gitea_refuses_the_merge_while_the_status_is_missing_pending_or_failed(on):
    assert [line.ok for line in on.remote.diagnose()] == [False]
    on.repo.protect()
    assert [line.ok for line in on.remote.diagnose()] == [True]
    made = on.repo.open_pull("topic", {"a.tf": "a"})
    made.post_status("atlantis/plan", "success")
    pull = on.remote.pull(made.number)

    for state in (None, "pending", "failure"):
        if state:
            on.remote.write_check(pull, Check(state, "Not yet"), via="status")
        with pytest.raises(MergeRefusedError, match="required status checks"):
            made.merge()

    on.remote.write_check(pull, Check("success", "All pass"), via="status")
    landed = made.merge()
    assert [each.merge_commit for each in on.remote.merged_pulls(pull.created_at)] == [landed]
    assert on.remote.open_pulls() == []


def test_giteas_webhooks_are_authentic_and_ask_for_a_look(on):
    deliveries = []

    @Request.application
    def receive(request):
        deliveries.append((dict(request.headers), request.get_data()))
        return Response()

    def jobs_for(event):
        sent = wait_until(lambda: [each for each in deliveries if each[0]["X-Gitea-Event-Type"] == event])
        return {job for each in webhooks.parse(*sent[0], on.forge.host, datetime.now(UTC)) for job in each.jobs}

    with serving(receive) as url:
        on.sandbox.webhooks.send_to(url)
        made = on.repo.open_pull("topic", {"a.tf": "a"})
        made.comment("Plan", by="atlantis")
        made.push({"a.tf": "b"})
        look = Job.for_pull(on.sandbox.pull_ref(made))
        assert jobs_for("push") == {Job("repo", look.repo)}
        assert jobs_for("pull_request") == jobs_for("pull_request_comment") == jobs_for("pull_request_sync") == {look}

    for headers, body in deliveries:
        assert webhooks.authentic(headers, body, ["before", on.sandbox.webhooks.secret])
        assert not webhooks.authentic(headers, body + b" ", [on.sandbox.webhooks.secret])


def test_roles_and_repositories(on):
    users = [on.sandbox.world.user(login) for login in ("stranger", "author", "maintainer")]
    roles = [on.remote.permission(Account(user.id, user.login)) for user in users]
    assert roles == [Permission.NONE, Permission.WRITE, Permission.ADMIN]
    assert list(on.forge.repos()) == [on.forge.find("acme/infra")] == [on.remote.repo]

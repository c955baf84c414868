"""A call that only refines a look may be refused. The look goes on, and is never the greener for it."""

import math

import pytest

from bot.forges.errors import ForgeError
from tests.support.guide import create_repo, open_migration, post_plan

PROD = ("envs/prod",)


@pytest.fixture
def pull(stopbox):
    opened = open_migration(create_repo(stopbox.sandbox, PROD), PROD)
    stopbox.settle()
    return opened


def test_without_statuses_a_plan_counts_only_if_no_push_can_have_overtaken_it(stopbox, pull):
    stopbox.sandbox.traffic.fail(on="^GET .*/statuses$", status=403, times=math.inf)
    post_plan(pull, "envs/prod")
    assert stopbox.check(pull) == "success"
    pull.push({"README.md": "More\n"})
    post_plan(pull, "envs/prod")
    assert stopbox.check(pull) == "pending"
    assert "may not read the commit statuses" in stopbox.comment(pull)


def test_a_sweep_goes_on_without_the_list_of_merges(stopbox, pull, monkeypatch):
    def refused(*_):
        raise ForgeError("refused")

    monkeypatch.setattr("bot.workflows.sweep.enqueue_unseen_merges", refused)
    stopbox.sandbox.webhooks.hold()
    pull.push({"README.md": "More\n"})
    stopbox.sandbox.webhooks.drop()
    stopbox.sweep(pull.repo)
    assert stopbox.check(pull) == "pending"


def test_a_comment_that_stopbox_does_not_know_for_its_own_is_no_plan(stopbox, pull):
    post_plan(pull, "envs/prod")
    assert stopbox.check(pull) == "success"
    own = stopbox.comment(pull)
    pull.push({"README.md": "More\n"})
    pull.comment(own, by="maintainer")
    assert stopbox.check(pull) == "pending"

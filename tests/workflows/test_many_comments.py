"""A flood of posted plans is not all kept, but a loss always is."""

from bot.workflows.posted import keeping
from tests.support.growing import many_plans, named_by_a_stranger, named_workspaces
from tests.support.guide import NO_CHANGES, post_plan
from tests.support.team import BAD, GOOD


def stored(stopbox, pull):
    stopbox.settle()
    return stopbox.store.evidence.for_pull(stopbox.sandbox.pull_ref(pull))


def test_strangers_cannot_fill_the_database_even_by_posting_anew(stopbox):
    pull = named_by_a_stranger(stopbox, 100)
    assert len(stored(stopbox, pull)) == keeping.MOST_UNTRUSTED_RUNS
    for comment in [one for one in pull.comments if one not in pull.stopbox_comments]:
        pull.delete_comment(comment)
    pull.comment(many_plans(["another"]), by="stranger")
    post_plan(pull, "app", text=GOOD)
    assert len(stored(stopbox, pull)) == keeping.MOST_UNTRUSTED_RUNS + 1
    assert stopbox.check(pull) == "success"


def test_past_the_limit_a_real_workspace_counts_and_so_does_any_loss(stopbox, monkeypatch):
    monkeypatch.setattr(keeping, "MOST_TARGETS_NOT_IN_THE_CODE", 5)
    pull = named_workspaces(stopbox, 60)
    post_plan(pull, "app", text=GOOD)
    assert stopbox.check(pull) == "success"
    assert len(stored(stopbox, pull)) == 5 + 1 + 1  # One more says that the limit was passed.
    post_plan(pull, "elsewhere", text=BAD)
    assert stopbox.check(pull) == "failure"


def test_a_workspace_past_the_limit_is_told_why_it_waits(stopbox, monkeypatch):
    monkeypatch.setattr(keeping, "MOST_TARGETS", 60)
    pull = named_workspaces(stopbox, 60)
    post_plan(pull, "app", text=NO_CHANGES)
    assert stopbox.check(pull) == "pending"
    assert "more workspaces than Stopbox keeps" in stopbox.comment(pull)

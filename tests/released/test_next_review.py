"""Today's code takes over the pull requests that a release left open, and its live rollout."""

import json
import re
from types import SimpleNamespace

import pytest
from sqlalchemy import text

from tests.support.guide import NO_CHANGES, post_apply, post_plan
from tests.support.released_story import upgraded

FORGES = ["github", pytest.param("gitlab", marks=pytest.mark.stack)]


def rows(stopbox, query):
    with stopbox.store.database.reading() as connection:
        return connection.execute(text(query)).all()


@pytest.fixture(scope="module", params=FORGES)
def review(request, tmp_path_factory):
    """What one more review of every pull request leaves behind."""
    with upgraded(request.param, tmp_path_factory.mktemp("released")) as (stopbox, pulls):
        evidence_before = rows(stopbox, "SELECT id, value FROM evidence")
        stopbox.clock.advance(hours=2)  # A sweep reads a watched pull request again after one.
        stopbox.sweep(pulls["rollout"].repo)
        reviewed = {
            json.loads(value)["ref"]["number"]
            for at, value in rows(stopbox, "SELECT at, value FROM pulls")
            if at > stopbox.clock.now().timestamp() - 3600
        }
        assert reviewed >= {pull.number for pull in pulls.values()}
        return SimpleNamespace(
            checks={name: pull.check().state for name, pull in pulls.items()},
            writes=stopbox.sandbox.traffic.writes,
            notices=stopbox.notices,
            new_evidence=set(rows(stopbox, "SELECT id, value FROM evidence")) - set(evidence_before),
        )


@pytest.mark.parametrize("pull", ["waived", "accepted", "skipped"])
def test_no_override_is_lost(review, pull):
    assert review.checks[pull] == "success"


@pytest.mark.parametrize("pull", ["edited", "stale", "untrusted"])
def test_no_refused_plan_counts(review, pull):
    assert review.checks[pull] == "pending"


def test_no_stored_plan_is_taken_for_a_new_one(review):
    assert review.new_evidence == set()


def test_only_comments_are_reworded_and_nobody_is_notified(review):
    """New wording or a new rule may rightly edit a comment or a check. Then narrow this test, and not the others."""
    others = [write for write in review.writes if not re.fullmatch(r"(PATCH|PUT) .*/(comments|notes)/\d+", repr(write))]
    assert (others, review.notices) == ([], [])


@pytest.mark.parametrize("forge", FORGES)
def test_a_live_rollout_carries_on_to_its_clean_up(forge, tmp_path):
    with upgraded(forge, tmp_path) as (stopbox, pulls):
        migration, repo = pulls.pop("rollout"), pulls["waived"].repo
        for other in pulls.values():
            other.close()
        stopbox.sweep(repo)
        assert stopbox.cleanups(repo) == []

        post_apply(migration, "envs/rollout")
        [cleanup] = stopbox.cleanups(repo)
        assert set(cleanup.changes()) == {("envs/applied/moved.tf", None), ("envs/rollout/moved.tf", None)}
        assert stopbox.check(cleanup) == "pending"

        for directory in ("envs/applied", "envs/rollout"):
            post_plan(cleanup, directory, text=NO_CHANGES)
        assert stopbox.check(cleanup) == "success"
        cleanup.merge()
        stopbox.settle()
        [(rollout,)] = rows(stopbox, "SELECT value FROM rollouts")
        assert json.loads(rollout)["ended"] == "cleaned up"

"""`decide` needs nothing but its facts."""

import builtins
import io
import socket
import sqlite3
import subprocess

import pytest
from msgspec.structs import replace

from bot.forges.protocol import Repository
from bot.records.pull import PullState
from bot.review.decision import decide
from bot.store.connection import Database
from bot.terraform.configuration import Configuration
from bot.terraform.tree import MemoryTree
from bot.workflows.gather import gather_facts
from bot.workflows.record import record_pull
from bot.workflows.session import Session
from tests.support.guide import create_repo, merged_migration, open_migration, post_apply, post_plan
from tests.support.installation import installed


def in_memory(config):
    return Configuration(MemoryTree({path: config.tree.read(path) for path in config.tree.files}))


def facts_in_memory(session, pull):
    pull = session.repository.pull(pull.number)
    facts = gather_facts(session, record_pull(session, pull, session.store.pulls.get(pull.ref) or PullState(pull.ref)))

    def copied(holder, *sides):
        return replace(holder, **{side: in_memory(getattr(holder, side)) for side in sides})

    rollouts = [replace(one, context=copied(one.context, "before", "after")) for one in facts.rollouts]
    return replace(facts, code=copied(facts.code, "before", "after", "base"), rollouts=rollouts)


def decided_with_no_io(stopbox, pull):
    stopbox.settle()
    session = Session(stopbox.services, stopbox.sandbox.repo(pull.repo))
    facts = facts_in_memory(session, pull)

    def refuse(*_, **__):
        raise AssertionError("the decision made I/O")

    with pytest.MonkeyPatch.context() as patch:
        for owner, interface in ((type(session.repository), Repository), (Database, Database)):
            for name in vars(interface):
                if not name.startswith("_"):
                    patch.setattr(owner, name, refuse, raising=False)
        for module, name in ((socket, "socket"), (sqlite3, "connect"), (subprocess, "Popen"), (builtins, "open")):
            patch.setattr(module, name, refuse)
        patch.setattr(io, "open", refuse)
        with pytest.raises(AssertionError):
            session.store.now() and session.store.pulls.open_in(session.repo.ref)
        with pytest.raises(AssertionError):
            session.repository.pull(pull.number)
        decision = decide(facts)
        assert decide(facts) == decision
    assert decision.state == pull.check().state
    return decision


@pytest.fixture
def stopbox(tmp_path):
    with installed("github", tmp_path) as installation:
        yield installation


def test_overrides_applies_and_a_base_that_has_moved_are_decided_from_the_facts(stopbox):
    roots = ("envs/dev", "envs/prod", "envs/staging")
    pull = open_migration(create_repo(stopbox.sandbox, roots), roots)
    post_plan(pull, "envs/dev")
    post_apply(pull, "envs/dev")
    post_plan(pull, "envs/prod", "tainted")
    post_plan(pull, "envs/staging")
    stopbox.settle()
    pull.comment("/stopbox waive it is empty", by="admin")
    pull.repo.push("main", {"envs/staging/more.tf": "locals {}\n"})

    outcomes = decided_with_no_io(stopbox, pull).by_id

    assert [outcomes[root].verdict for root in roots] == ["pass", "pass", "incomplete"]
    assert [finding.kind for finding, _ in outcomes["envs/prod"].overridden] == ["stop"]
    assert "base branch" in outcomes["envs/staging"].plan.why_not


def test_another_pull_request_in_a_live_rollout_is_decided_from_the_facts(stopbox):
    repo = create_repo(stopbox.sandbox)
    merged_migration(stopbox, repo)
    other = repo.open_pull("other", {"envs/prod/more.tf": "locals {}\n"})
    post_plan(other, "envs/prod", "tainted")

    decision = decided_with_no_io(stopbox, other)

    assert (decision.roles, decision.verdict) == ({"other pull request"}, "stop")

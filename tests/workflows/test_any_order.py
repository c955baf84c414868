"""A team's actions in any order, with webhooks late, repeated and lost, against a model of what is really so."""

import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
)

from bot.basics.refs import Job
from bot.workflows.jobs import run_job
from tests.support.exploring import explore
from tests.support.guide import (
    NO_CHANGES,
    WORKSPACES,
    code,
    create_repo,
    merged_migration,
    open_migration,
    post_apply,
    post_plan,
)
from tests.support.installation import installed

pytestmark = pytest.mark.stack  # Slow.

DESTRUCTIVE = "log-group-dropped"
FAILED_APPLY = """Ran Apply for dir: `{}` workspace: `default`

**Apply Error**
```
Error: creating ECS Service: operation error ECS: CreateService
```
"""

directories = st.sampled_from(WORKSPACES)
places = st.integers(0, 30)


@dataclass
class Truth:
    """One workspace, as its state file and its tooling know it."""

    migrated: bool = False
    applied_head: str | None = None
    """The head of the migration that an apply, or an empty plan, has shown to be in the state."""
    newest_plan: str | None = None
    """Of the migration's present head: good, destructive or empty."""
    has_saved_plan: bool = False
    cleanup_destroys: bool = False


class Team(RuleBasedStateMachine):
    def __init__(self, forge):
        super().__init__()
        self.resources = ExitStack()
        folder = self.resources.enter_context(tempfile.TemporaryDirectory())
        self.stopbox = self.resources.enter_context(installed(forge, folder))
        self.webhooks = self.stopbox.sandbox.webhooks
        self.webhooks.hold()
        self.repo = create_repo(self.stopbox.sandbox)
        self.old_commit = self.repo.resolve()
        self.pull = open_migration(self.repo)
        self.truth = {directory: Truth() for directory in WORKSPACES}
        self.hotfix = self.cleanup = None
        self.reverted = False

    @initialize(steps=st.sampled_from([2, 4, 5, 3, 0]), heard=st.booleans())
    def begin_partway(self, steps, heard):
        """A short random walk from the very start would seldom come near the clean-up."""
        plans = [partial(self.plan, directory, destructive=False) for directory in WORKSPACES]
        applies = [partial(self.apply, directory, ok=True) for directory in WORKSPACES]
        for step in [*plans, partial(self.merge, "merge"), *applies][:steps]:
            if heard:
                self.hear_everything()
            step()

    # What people and their tools do

    @precondition(lambda self: self.pull.state == "open")
    @rule()
    def push(self):
        self.pull.push({"envs/prod/notes.tf": f"# {self.pull.head}\n"})
        for truth in self.truth.values():
            truth.newest_plan, truth.has_saved_plan = None, False

    @precondition(lambda self: not self.reverted)
    @rule(directory=directories, destructive=st.booleans())
    def plan(self, directory, destructive):
        truth = self.truth[directory]
        if truth.migrated:
            post_plan(self.pull, directory, text=NO_CHANGES)
            truth.newest_plan, truth.has_saved_plan, truth.applied_head = "empty", False, self.pull.head
        else:
            post_plan(self.pull, directory, DESTRUCTIVE if destructive else "guide-example")
            truth.newest_plan, truth.has_saved_plan = "destructive" if destructive else "good", True

    @precondition(lambda self: not self.reverted)
    @rule(directory=directories, ok=st.booleans())
    def apply(self, directory, ok):
        truth = self.truth[directory]
        if truth.migrated:
            return
        if not truth.has_saved_plan:
            self.plan(directory, destructive=False)
        truth.has_saved_plan = False
        if ok:
            post_apply(self.pull, directory)
            truth.migrated, truth.applied_head = True, self.pull.head
        else:
            self.pull.comment(FAILED_APPLY.format(directory), by="atlantis")

    @rule(directory=directories, then_close=st.booleans())
    def apply_old_code(self, directory, then_close):
        if self.hotfix is None:
            self.open_hotfix()
        post_apply(self.hotfix, directory)
        truth = self.truth[directory]
        truth.migrated, truth.applied_head, truth.has_saved_plan = False, None, False
        if then_close:
            self.close_hotfix()

    def open_hotfix(self):
        """Its webhook arrives. A pull request that is opened and closed wholly unheard is beyond any sweep."""
        branch = f"hotfix-{len(self.repo.pulls)}"
        self.repo.push(branch, {f"{one}/{branch}.tf": "locals {}\n" for one in WORKSPACES}, onto=self.old_commit)
        earlier = len(self.webhooks.held)
        self.hotfix = self.repo.open_pull(branch)
        for delivery in self.webhooks.held[earlier:]:
            self.webhooks.deliver(delivery)

    @precondition(lambda self: self.hotfix)
    @rule()
    def close_hotfix(self):
        self.hotfix.close()
        self.hotfix = None

    @precondition(lambda self: self.pull.state == "open")
    @rule(method=st.sampled_from(["merge", "squash", "rebase"]))
    def merge(self, method):
        self.pull.merge(method, by="admin", bypass=True)

    @precondition(lambda self: self.pull.state == "merged" and not self.reverted and not self.cleanup)
    @rule()
    def revert(self):
        edits = {**dict.fromkeys(code("after")), **code("before")}
        self.repo.open_pull("revert", edits).merge(by="admin", bypass=True)
        self.reverted = True

    @precondition(lambda self: self.cleanup and self.cleanup.state == "open")
    @rule(directory=directories)
    def plan_the_cleanup(self, directory):
        truth = self.truth[directory]
        truth.cleanup_destroys = not truth.migrated
        post_plan(self.cleanup, directory, DESTRUCTIVE, text=NO_CHANGES if truth.migrated else None)

    @precondition(lambda self: self.cleanup and self.cleanup.state == "open")
    @rule(merged=st.booleans())
    def end_the_cleanup(self, merged):
        if merged:
            self.cleanup.merge(by="admin", bypass=True)
        else:
            self.cleanup.close()

    # What becomes of the webhooks, and when Stopbox works

    @precondition(lambda self: self.webhooks.held)
    @rule(place=places)
    def deliver_one(self, place):
        self.webhooks.deliver(self.webhooks.held.pop(place % len(self.webhooks.held)))

    @precondition(lambda self: self.webhooks.sent)
    @rule(place=places)
    def deliver_one_again(self, place):
        self.webhooks.deliver(self.webhooks.sent[place % len(self.webhooks.sent)])

    @precondition(lambda self: self.webhooks.held)
    @rule()
    def lose_webhooks(self):
        self.webhooks.held.clear()

    @rule(place=places)
    def run_one_job_out_of_turn(self, place):
        if jobs := sorted(self.stopbox.store.jobs.waiting(), key=lambda job: (job.kind, job.subject)):
            run_job(self.stopbox.services, jobs[place % len(jobs)], lambda: None)

    @rule()
    def run_due_jobs(self):
        self.stopbox.settle()

    @rule()
    def hear_everything(self):
        while self.webhooks.held:
            self.deliver_one(-1)
        self.stopbox.settle()

    @rule(minutes=st.sampled_from([1, 31, 90]))
    def let_time_pass(self, minutes):
        self.stopbox.clock.advance(minutes=minutes)

    @rule()
    def sweep(self):
        """Whatever was lost, Stopbox has caught up after this."""
        self.stopbox.sweep(self.repo)
        self.stopbox.wait(seconds=30)
        self.no_cleanup_opens_early_or_twice()
        self.checks_tell_the_truth()
        applied = all(truth.applied_head == self.pull.head for truth in self.truth.values())
        if applied and self.pull.state == "merged" and not self.reverted and not self.hotfix:
            assert self.cleanup, self.stopbox.comment(self.pull)

    # What must hold

    @invariant()
    def no_cleanup_opens_early_or_twice(self):
        opened = [pull for pull in self.repo.pulls.values() if pull.author.is_stopbox]
        assert len(opened) <= 1
        if opened and not self.cleanup:
            assert self.pull.state == "merged"
            assert not self.reverted
            assert all(truth.migrated for truth in self.truth.values()), self.truth
            self.cleanup = opened[0]

    @invariant()
    def there_is_no_second_comment(self):
        assert all(len(pull.stopbox_comments) <= 1 for pull in self.repo.pulls.values())

    def checks_tell_the_truth(self):
        plans = {truth.newest_plan for truth in self.truth.values()}
        if self.pull.state == "open" and plans & {None, "destructive"}:
            assert self.pull.check().state != "success", self.truth
        if self.pull.state == "open" and plans == {"good"}:
            assert self.pull.check().state == "success", self.stopbox.comment(self.pull)
        if self.cleanup and self.cleanup.state == "open" and any(one.cleanup_destroys for one in self.truth.values()):
            assert self.cleanup.check().state != "success", self.truth

    def teardown(self):
        with self.resources:
            if sys.exception() is None:
                self.finish_unheard()

    def finish_unheard(self):
        """Every story that was not reverted ends with its clean-up, even if no further webhook arrives."""
        self.lose_webhooks()
        if self.hotfix:
            self.close_hotfix()
        if self.pull.state == "open":
            self.sweep()
            for directory in WORKSPACES:
                self.plan(directory, destructive=False)
            self.plan(WORKSPACES[0], destructive=True)
            self.sweep()
            self.merge("squash")
        self.stopbox.store.repos.remember(self.stopbox.sandbox.repo(self.repo))
        run_job(self.stopbox.services, Job.for_pull(self.stopbox.sandbox.pull_ref(self.pull)), lambda: None)
        self.no_cleanup_opens_early_or_twice()
        for directory, truth in self.truth.items():
            if truth.applied_head != self.pull.head and not self.reverted:
                self.plan(directory, destructive=False)
                self.apply(directory, ok=True)
            self.sweep()
        assert self.cleanup or self.reverted


@pytest.mark.parametrize("ending", ["closed", "merged unheard"])
def test_the_cleanup_waits_for_a_pull_request_that_ended_unread(stopbox, ending):
    repo = create_repo(stopbox.sandbox)
    old_commit = repo.resolve()
    pull = merged_migration(stopbox, repo)
    post_apply(pull, "envs/prod")
    repo.push("hotfix", {"envs/prod/hotfix.tf": "locals {}\n"}, onto=old_commit)
    if ending == "merged unheard":
        stopbox.sandbox.webhooks.hold()
    hotfix = repo.open_pull("hotfix")
    stopbox.settle()

    stopbox.sandbox.webhooks.hold()
    post_apply(hotfix, "envs/prod")
    if ending == "closed":
        hotfix.close()
    else:
        hotfix.merge(by="admin", bypass=True)
    stopbox.sandbox.webhooks.drop()
    post_apply(pull, "envs/staging")
    assert stopbox.cleanups(repo) == []
    assert "the old code was applied again" in stopbox.comment(pull)


@pytest.mark.parametrize("forge", ["github", "gitlab"])
def test_no_order_of_events_opens_a_cleanup_early_or_twice(forge):
    explore(partial(Team, forge), runs=15, steps=30)

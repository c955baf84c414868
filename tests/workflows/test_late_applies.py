"""States that apply long after the merge, from other code, or after their blocks have gone."""

import pytest

from bot.basics.refs import Job, PullRef
from bot.workflows import holds
from bot.workflows.failures import give_up
from bot.workflows.session import Session
from bot.workspaces.workspace import Target
from tests.support.guide import create_repo, merged_migration, post_apply, post_plan, recorded
from tests.support.team import DB, KILLS_DB, PROD, bump, call, plan

TABLE = 'resource "aws_dynamodb_table" "%s" {\n  name = "orders"\n}\n'
OLD, NEW = "aws_dynamodb_table.a", "aws_dynamodb_table.b"
MOVED = f"moved {{\n  from = {OLD}\n  to   = {NEW}\n}}\n"
REMOVED = f"removed {{\n  from = {OLD}\n  lifecycle {{\n    destroy = false\n  }}\n}}\n"
ROOT = {"app/backend.tf": 'terraform {\n  backend "s3" {}\n}\n'}
TWEAK = {"app/more.tf": "locals {}\n"}
HARMLESS = plan(("~", DB))
UNDO = plan(("-", NEW), ("+", OLD))


def merged(stopbox, pull):
    stopbox.settle()
    pull.merge(bypass=True, by="admin")
    stopbox.wait(minutes=1)
    return pull


def gate(stopbox, repo, text, target="app", commit=None):
    stopbox.wait(minutes=1)
    return stopbox.upload(repo, target, commit or repo.resolve("main"), plan=text)


def refactor(stopbox, text=TABLE % "b" + MOVED):
    repo = create_repo(stopbox.sandbox, (), more={**ROOT, "app/table.tf": TABLE % "a"})
    return repo.open_pull("refactor", {"app/table.tf": text})


def test_a_state_that_never_applied_the_blocks_is_stopped_after_their_clean_up(stopbox):
    pull = merged(stopbox, refactor(stopbox))
    stopbox.wait(days=6)
    pull.comment("/stopbox applied app")
    merged(stopbox, stopbox.cleanups(pull.repo)[0])
    loses = plan(("-", OLD), ("+", NEW))
    assert gate(stopbox, pull.repo, loses).verdict == "stop"
    assert "deleted before this state applied them" in stopbox.comment(pull)
    later = pull.repo.open_pull("later", TWEAK)
    post_plan(later, "app", text=loses)
    assert stopbox.check(later) == "failure"
    assert gate(stopbox, pull.repo, plan(("-", NEW))).verdict == "pass"


@pytest.mark.stack
def test_a_state_that_missed_a_recipes_blocks_is_told_so(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    merged_migration(stopbox, repo, PROD).comment("/stopbox applied envs/prod")
    merged(stopbox, stopbox.cleanups(repo)[0])
    answer = gate(stopbox, repo, recorded("moved-forgotten"), "envs/prod")
    causes = {finding.cause for finding in answer.findings if finding.action == "destroy"}
    assert answer.verdict == "unexpected"
    assert causes == {"The blocks of pull request 1 were deleted before this state applied them. Restore them."}


@pytest.mark.stack
def test_a_removed_block_that_is_deleted_too_early_stops_the_gate(stopbox):
    pull = merged(stopbox, refactor(stopbox, REMOVED))
    pull.repo.push("main", {"app/table.tf": None})
    stopbox.wait(days=8)
    stopbox.sweep(pull.repo)
    assert "Restore the blocks before the next apply" in stopbox.comment(pull)
    assert gate(stopbox, pull.repo, plan(("-", OLD))).verdict == "stop"


def test_old_code_that_undoes_a_refactor_is_a_stop_and_names_the_loss(stopbox):
    pull = merged(stopbox, refactor(stopbox))
    stopbox.upload(pull.repo, "app", pull.merge_commit, kind="apply")
    answer = gate(stopbox, pull.repo, UNDO, commit=pull.merge_base)
    assert (answer.verdict, answer.findings[0].address) == ("stop", NEW)


@pytest.mark.stack
def test_the_base_branch_may_not_undo_what_an_open_pull_request_has_applied(stopbox):
    pull = refactor(stopbox)
    post_apply(pull, "app")
    stopbox.settle()
    answer = gate(stopbox, pull.repo, UNDO)
    assert (answer.verdict, "Merge that one" in answer.message) == ("stop", True)
    pull.close()
    assert gate(stopbox, pull.repo, UNDO).verdict == "stop"
    later = pull.repo.open_pull("later", TWEAK)
    assert stopbox.check(later) == "success"
    post_plan(later, "app", text=UNDO)
    assert stopbox.check(later) == "failure"

    pull.comment("/stopbox skip app we are going back", by="admin")
    assert stopbox.check(later) == "success"
    assert gate(stopbox, pull.repo, UNDO).verdict == "pass"


def test_a_bump_is_gated_in_each_state_until_that_one_has_been_let_through(stopbox):
    repo = merged(stopbox, bump(stopbox, to="1.1.0")).repo
    staging, prod = Target("app", "staging"), Target("app", "prod")
    assert gate(stopbox, repo, HARMLESS, staging).verdict == "pass"
    stopbox.wait(days=5)
    assert gate(stopbox, repo, KILLS_DB, prod).verdict == "stop"
    assert gate(stopbox, repo, KILLS_DB, staging).verdict == "pass"


@pytest.mark.stack
def test_a_bump_that_was_planned_and_is_applied_a_week_later_is_still_gated(stopbox):
    pull = bump(stopbox)
    post_plan(pull, "app", text=HARMLESS)
    merged(stopbox, pull)
    stopbox.wait(days=7)
    assert gate(stopbox, pull.repo, KILLS_DB).verdict == "stop"
    pull.comment("/stopbox waive it is restored from a snapshot", by="admin")
    assert gate(stopbox, pull.repo, KILLS_DB).verdict == "pass"


@pytest.mark.stack
@pytest.mark.parametrize(("branch", "verdict"), [("fix", "stop"), ("prod", "pass")])
def test_a_branch_from_before_a_bump_is_gated_unless_it_has_states_of_its_own(stopbox, branch, verdict):
    pull = merged(stopbox, bump(stopbox, settings="cleanup: {branches: [prod]}"))
    stopbox.upload(pull.repo, "app", pull.merge_commit, kind="apply")
    stopbox.wait(days=5)
    pull.repo.set_branch(branch, pull.merge_base)
    assert gate(stopbox, pull.repo, KILLS_DB, commit=pull.repo.push(branch, TWEAK)).verdict == verdict


def test_a_deletion_on_purpose_passes_the_gate_soon_after_a_bump(stopbox):
    repo = merged(stopbox, bump(stopbox, to="1.1.0", more={"app/table.tf": TABLE % "a"})).repo
    assert gate(stopbox, repo, HARMLESS).verdict == "pass"
    merged(stopbox, repo.open_pull("tidy", {"app/table.tf": None}))
    assert gate(stopbox, repo, plan(("-", OLD))).verdict == "pass"
    assert gate(stopbox, repo, KILLS_DB).verdict == "stop"


@pytest.mark.stack
def test_an_override_on_any_pull_request_that_the_gate_names_opens_it(stopbox):
    repo = merged(stopbox, bump(stopbox, to="1.1.0", more={"app/cache.tf": call("cache", "1.0.0")})).repo
    second = merged(stopbox, repo.open_pull("cache", {"app/cache.tf": call("cache", "1.1.0")}))
    stopbox.wait(days=5)
    replaces = plan(("-/+", "module.db.aws_iam_role.this"))
    assert "pull requests 1 and 2" in gate(stopbox, repo, replaces).message
    second.comment("/stopbox accept nothing names the role")
    assert gate(stopbox, repo, replaces).verdict == "pass"


@pytest.mark.stack
def test_a_loss_that_is_uploaded_from_the_wrong_directory_does_not_pass(stopbox):
    answer = gate(stopbox, merged(stopbox, bump(stopbox, to="1.1.0")).repo, KILLS_DB, ".")
    assert (answer.verdict, "cannot tell whose plan" in answer.message) == ("stop", True)


@pytest.mark.stack
def test_a_merge_whose_review_ran_out_holds_every_loss_until_it_is_read(stopbox):
    pull = bump(stopbox)
    stopbox.settle()
    commit = pull.merge()
    give_up(stopbox.services, Job.for_pull(stopbox.sandbox.pull_ref(pull)), "ran out of time (30 s)", commit)
    assert gate(stopbox, pull.repo, HARMLESS).verdict == "pass"
    stopbox.wait(days=5)
    assert gate(stopbox, pull.repo, KILLS_DB).verdict == "incomplete"
    pull.comment("/stopbox recheck")
    stopbox.settle()
    assert stopbox.store.pulls.unread_merges(stopbox.sandbox.repo(pull.repo).ref) == []


@pytest.mark.stack
def test_a_passing_404_does_not_make_a_pull_request_count_as_deleted(stopbox):
    pull = refactor(stopbox)
    stopbox.settle()
    ref = stopbox.sandbox.pull_ref(pull)
    session = Session.of(stopbox.services, ref.repo)
    stopbox.sandbox.traffic.fail(on=r"/pulls/1$|graphql|/merge_requests/1$", status=404)
    assert holds._exists(session, ref)
    assert not holds._exists(session, PullRef(ref.repo, 99))

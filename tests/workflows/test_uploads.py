"""The verdict that gates an apply."""

import pytest

from bot.records.evidence import CiRun
from bot.workspaces.workspace import Target
from tests.support.guide import NO_CHANGES, code, create_repo, merged_migration, open_migration, post_plan, recorded
from tests.support.installation import installed
from tests.support.judging import CALL, LOG_GROUP

AFTER_MERGE = "workspaces: [{dir: envs/prod, plan: after-merge}]"
GOOD, BAD = recorded("guide-example", "plan.json"), recorded("log-group-dropped", "plan.json")


@pytest.fixture
def pull(stopbox):
    opened = open_migration(create_repo(stopbox.sandbox, more={"dns/main.tf": "locals {}\n"}))
    stopbox.settle()
    return opened


def test_uploads_get_their_own_verdict_and_feed_the_check(stopbox, pull):
    answer = stopbox.upload(pull.repo, "envs/prod", pull.head, plan=BAD, pull=pull)
    assert (answer.verdict, answer.findings[0].address.endswith("log_group.logs[0]")) == ("stop", True)
    assert stopbox.upload(pull.repo, "envs/staging", pull.head, plan=GOOD, pull=pull).verdict == "pass"
    assert stopbox.check(pull) == "failure"
    assert stopbox.upload(pull.repo, "envs/prod", pull.head, plan=GOOD).verdict == "pass"
    assert stopbox.check(pull) == "success"


def test_a_plan_of_an_earlier_commit_is_incomplete(stopbox, pull):
    old = pull.head
    pull.push({"README.md": "More\n"})
    assert stopbox.upload(pull.repo, "envs/prod", old, plan=GOOD, pull=pull).verdict == "incomplete"


def test_another_workspace_passes_but_one_that_cannot_be_told_does_not(stopbox, pull):
    assert stopbox.upload(pull.repo, "dns", pull.head, plan=NO_CHANGES, pull=pull).verdict == "pass"
    assert stopbox.upload(pull.repo, "evns/prod", pull.head, plan=GOOD, pull=pull).verdict == "incomplete"
    assert stopbox.upload(pull.repo, Target(), pull.head, plan=GOOD, pull=pull).verdict == "incomplete"


def test_naming_the_wrong_directory_does_not_get_a_destroy_through(stopbox, pull):
    assert stopbox.upload(pull.repo, "dns", pull.head, plan=BAD, pull=pull).verdict == "stop"


def test_an_identity_token_vouches_only_for_its_own_commit_and_pull_request(stopbox, pull):
    other = pull.repo.open_pull("other", {"README.md": "Other\n"})
    for run in (CiRun(other.head, other.number), CiRun(other.head), CiRun(pull.head, other.number)):
        assert stopbox.upload(pull.repo, "envs/prod", pull.head, plan=GOOD, pull=pull, run=run).verdict == "incomplete"
    git, tip = pull.repo.git, pull.repo.branches["main"]
    test_merge = git.write_commit([tip, pull.head], git.merged(tip, pull.head), "Merge", "author", stopbox.clock.now())
    assert (
        stopbox.upload(pull.repo, "envs/prod", pull.head, plan=GOOD, run=CiRun(test_merge, pull.number)).verdict
        == "pass"
    )


def test_an_after_merge_workspace_is_gated_and_overridden_on_the_merged_pull_request(stopbox):
    repo = create_repo(stopbox.sandbox, settings=AFTER_MERGE)
    pull = open_migration(repo)
    post_plan(pull, "envs/staging")
    stopbox.settle()
    pull.merge("squash")
    tag = repo.push("main", {"README.md": "Released\n"})
    assert stopbox.upload(repo, "envs/prod", tag, plan=recorded("target-module")).verdict == "incomplete"
    assert stopbox.upload(repo, "envs/prod", tag, plan=BAD).verdict == "stop"
    assert "Do not apply: `envs/prod`" in stopbox.comment(pull)
    pull.comment("/stopbox waive the logs are archived", by="maintainer")
    stopbox.settle()
    assert stopbox.upload(repo, "envs/prod", tag, plan=BAD).verdict == "pass"


def test_a_plan_that_outruns_the_merges_webhook_is_still_judged(stopbox):
    repo = create_repo(stopbox.sandbox)
    pull = open_migration(repo)
    stopbox.settle()
    stopbox.sandbox.webhooks.hold()
    commit = pull.merge(bypass=True, by="admin")
    assert stopbox.upload(repo, "envs/prod", commit, plan=BAD).verdict == "stop"


def test_old_code_may_be_planned_until_the_workspace_has_migrated(stopbox):
    repo = create_repo(stopbox.sandbox)
    old = repo.branches["main"]
    pull = merged_migration(stopbox, repo)
    assert stopbox.upload(repo, "envs/prod", old, plan=recorded("old-module-no-changes")).verdict == "pass"
    stopbox.upload(repo, "envs/prod", pull.merge_commit, kind="apply")
    assert stopbox.upload(repo, "envs/prod", old, plan=recorded("old-branch-after-apply")).verdict != "pass"


def test_the_plan_after_a_half_finished_apply_passes(stopbox):
    repo = create_repo(stopbox.sandbox)
    commit = merged_migration(stopbox, repo).merge_commit
    stopbox.upload(repo, "envs/prod", commit, kind="apply", ok=False)
    assert stopbox.upload(repo, "envs/prod", commit, plan=recorded("failed-apply", "replan.txt")).verdict == "pass"


def test_a_workspace_that_drops_the_migrated_wrapper_is_still_gated(stopbox):
    def nested(side):
        return {
            path.replace("app/wrapper", "modules/w"): text.replace("./wrapper", "../modules/w")
            for path, text in code(side, ["app"], "nested").items()
        }

    repo = create_repo(stopbox.sandbox, (), more=nested("before"))
    pull = repo.open_pull("migrate", nested("after"))
    post_plan(pull, "app", "nested")
    stopbox.settle()
    pull.merge()
    stopbox.settle()
    later = repo.push("main", {"app/main.tf": 'terraform {\n  backend "s3" {}\n}\n'})
    address = f'module.platform["my-cluster"].{CALL}.{LOG_GROUP}'
    plan = f"Terraform will perform the following actions:\n\n  # {address} will be destroyed\n\n"
    plan += "Plan: 0 to add, 0 to change, 1 to destroy.\n"
    assert stopbox.upload(repo, "app", later, plan=plan).verdict == "stop"


def test_the_gate_on_a_deploying_branch_holds_while_a_promotion_from_it_is_open(tmp_path):
    with installed("gitlab", tmp_path) as stopbox:
        repo = create_repo(stopbox.sandbox)
        merged = merged_migration(stopbox, repo)
        repo.set_branch("production", merged.merge_commit)
        promotion = repo.open_pull("main", {"README.md": "Later\n"}, base="production")
        run = CiRun(promotion.head, pipeline=stopbox.sandbox.face.ci.start_pipeline(promotion, "branch").id)
        assert stopbox.upload(repo, "envs/prod", promotion.head, plan=BAD, run=run).verdict == "stop"
        merged.comment("/stopbox waive the logs are archived", by="maintainer")
        stopbox.settle()
        assert stopbox.upload(repo, "envs/prod", promotion.head, plan=BAD, run=run).verdict == "pass"


def test_a_passing_404_does_not_lose_an_uploaded_plan(stopbox, pull):
    stopbox.sandbox.traffic.fail(on=r"/pulls/1$|graphql|/merge_requests/1$", status=404, times=2)
    stopbox.upload(pull.repo, "envs/prod", pull.head, plan=BAD, pull=pull)
    stopbox.wait(seconds=30)
    assert stopbox.check(pull) == "failure"

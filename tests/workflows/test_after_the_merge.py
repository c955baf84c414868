"""One judgement for each workspace after the merge, and the guard against old code."""

import pytest

from tests.support.guide import (
    code,
    create_repo,
    merged_migration,
    open_migration,
    post_apply,
    post_plan,
    recorded,
)
from tests.support.team import (
    BAD,
    DB,
    GOOD,
    KILLS_DB,
    PROD,
    TWEAK,
    applied_and_merged,
    bump,
    call,
    eks_upgrade,
    plan,
    real,
)

EKS_PLAN = real("eks-20-to-21", "plan.txt")
UNDO = recorded("old-branch-after-apply")
TAGS = {"app/tags.tf": "locals {}\n"}


def merged(stopbox, pull):
    stopbox.settle()
    pull.merge(bypass=True, by="admin")
    stopbox.settle()
    return pull


def test_the_gate_passes_the_eks_plan_that_the_pull_request_passed(stopbox):
    pull = eks_upgrade(stopbox)
    assert stopbox.upload(pull.repo, "envs/prod", pull.head, plan=EKS_PLAN, pull=pull).verdict == "pass"
    merge = pull.merge()
    stopbox.settle()
    assert stopbox.upload(pull.repo, "envs/prod", merge, plan=EKS_PLAN).verdict == "pass"


def test_the_gate_judges_the_no_recipe_bump_of_a_grouped_pull_request(stopbox):
    repo = create_repo(stopbox.sandbox, PROD, more={"app/main.tf": call("db", "1.0.0")})
    pull = repo.open_pull("renovate/all", {**code("after", PROD), "app/main.tf": call("db", "2.0.0")})
    post_plan(pull, "envs/prod")
    stopbox.settle()
    merge = pull.merge()
    stopbox.settle()
    assert stopbox.upload(repo, "app", merge, plan=KILLS_DB).verdict == "stop"


def test_the_next_pull_request_that_carries_an_automerged_bump_is_judged_by_it(stopbox):
    pull = bump(stopbox)
    stopbox.settle()
    pull.merge()  # Renovate; nobody planned or applied it.
    stopbox.settle()
    later = pull.repo.open_pull("tags", {"app/tags.tf": "locals {}\n"})
    post_plan(later, "app", text=KILLS_DB)
    assert stopbox.check(later) == "failure"


def test_a_hotfix_that_undoes_an_applied_but_unmerged_migration_is_not_green(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    pull = open_migration(repo, PROD)
    post_plan(pull, "envs/prod")
    post_apply(pull, "envs/prod")
    hotfix = repo.open_pull("hotfix", TWEAK)
    assert stopbox.check(hotfix) == "failure"
    assert "merge it first" in stopbox.comment(hotfix)
    post_plan(hotfix, "envs/prod", text=UNDO)
    assert stopbox.check(hotfix) == "failure"


def test_a_branch_from_before_the_eks_upgrade_is_told_to_update(stopbox):
    pull = eks_upgrade(stopbox)
    old = pull.repo.open_pull("old", TWEAK)
    applied_and_merged(stopbox, pull, "envs/prod", EKS_PLAN)
    assert stopbox.check(old) == "failure"


@pytest.mark.stack
def test_an_override_on_a_merge_with_several_recipes_opens_the_gate(stopbox):
    pull = merged(stopbox, eks_upgrade(stopbox))
    rolls_the_nodes = real("eks-20-to-21", "plan-lost-pins.txt")
    assert stopbox.upload(pull.repo, "envs/prod", pull.merge_commit, plan=rolls_the_nodes).verdict != "pass"
    for command in ("accept", "waive"):
        pull.comment(f"/stopbox {command} the nodes may roll", by="admin")
    stopbox.settle()
    assert stopbox.upload(pull.repo, "envs/prod", pull.merge_commit, plan=rolls_the_nodes).verdict == "pass"


@pytest.mark.stack
def test_a_later_bump_is_not_blamed_for_what_a_live_rollout_expects(stopbox):
    repo = create_repo(stopbox.sandbox, PROD, more={"envs/prod/db.tf": call("db", "1.0.0")})
    merged_migration(stopbox, repo, PROD)
    later = repo.open_pull("renovate/db", {"envs/prod/db.tf": call("db", "2.0.0")})
    post_plan(later, "envs/prod")
    assert stopbox.check(later) == "success"
    merged(stopbox, later)
    assert stopbox.upload(repo, "envs/prod", later.merge_commit, plan=GOOD).verdict == "pass"
    assert stopbox.upload(repo, "envs/prod", later.merge_commit, plan=BAD).verdict == "stop"


def test_a_bump_that_was_never_planned_is_gated_for_as_long_as_it_takes(stopbox):
    pull = merged(stopbox, bump(stopbox, to="1.1.0"))
    assert stopbox.comment(pull) is None
    stopbox.wait(days=40)
    commit = pull.repo.push("main", TAGS)
    assert stopbox.upload(pull.repo, "app", commit, plan=KILLS_DB).verdict == "stop"
    assert "Do not apply" in stopbox.comment(pull)
    pull.comment("/stopbox waive it is restored from a snapshot", by="admin")
    stopbox.settle()
    assert stopbox.upload(pull.repo, "app", commit, plan=KILLS_DB).verdict == "pass"


@pytest.mark.stack
def test_a_harmless_plan_is_met_in_silence_and_ends_the_watch_on_a_bump(stopbox):
    repo = merged(stopbox, bump(stopbox, to="1.1.0")).repo
    later = repo.open_pull("tags", TAGS)
    assert stopbox.check(later) == "success"
    post_plan(later, "app", text=plan(("~", DB)))
    assert (stopbox.check(later), stopbox.comment(later)) == ("success", None)
    ordinary = repo.open_pull("topic", {"app/more.tf": "locals {}\n"})
    post_plan(ordinary, "app", text=plan(("-", "aws_sns_topic.old")))
    assert (stopbox.check(ordinary), stopbox.comment(ordinary)) == ("success", None)


@pytest.mark.stack
def test_a_waiver_on_the_pull_request_covers_the_same_loss_at_the_gate(stopbox):
    pull = bump(stopbox)
    post_plan(pull, "app", text=KILLS_DB)
    assert stopbox.check(pull) == "failure"
    pull.comment("/stopbox waive it is restored from a snapshot", by="admin")
    merged(stopbox, pull)
    assert stopbox.upload(pull.repo, "app", pull.merge_commit, plan=KILLS_DB).verdict == "pass"
    another = plan(("-", "module.db.aws_s3_bucket.dumps"))
    assert stopbox.upload(pull.repo, "app", pull.merge_commit, plan=another).verdict == "stop"


def test_in_observe_mode_a_stop_with_no_recipe_is_listed(stopbox):
    pull = bump(stopbox, settings="mode: observe")
    post_plan(pull, "app", text=KILLS_DB)
    assert stopbox.comment(pull) is None
    [row] = stopbox.store.progress.in_repo(stopbox.sandbox.repo(pull.repo).ref)
    assert (row.recipe, row.workspace, row.stage) == ("no-recipe", "app", "blocked")

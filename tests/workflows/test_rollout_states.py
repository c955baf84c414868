"""The clean-up waits for every state that the repository shows, and lets go of those that are gone."""

import pytest

from bot.records.evidence import Submission, Upload
from bot.workspaces.workspace import Target
from tests.support.guide import (
    APPLIED,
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
    GOOD,
    PROD,
    PROD_LATER,
    TFVARS,
    TWEAK,
    applied_and_merged,
    caller,
    plan,
    wrapper,
)

pytestmark = pytest.mark.stack  # Slow.

NESTED = recorded("nested")
LIVE = {**dict.fromkeys(code("after", PROD)), **code("after", ("live/prod",))}


def test_news_of_stagings_apply_does_not_open_prods_clean_up(stopbox):
    repo = create_repo(stopbox.sandbox)
    pull = merged_migration(stopbox, repo, PROD)
    pull.comment(f"FYI staging went fine this morning:\n\n```\n{APPLIED}```\nProd on Monday.", by="author")
    assert stopbox.cleanups(repo) == []


def test_a_failed_apply_right_after_a_good_one_keeps_the_clean_up_from_passing(stopbox):
    repo = create_repo(stopbox.sandbox, ("app",), more=TFVARS)
    merge = merged_migration(stopbox, repo, ("app",)).merge_commit
    stopbox.upload(repo, "app", merge, kind="apply")  # staging
    stopbox.upload(repo, "app", merge, kind="apply", ok=False)  # prod
    stopbox.wait(minutes=31)
    assert "success" not in [stopbox.check(one) for one in stopbox.cleanups(repo)]


def test_prod_tfvars_that_no_plan_has_used_holds_the_clean_up(stopbox):
    repo = create_repo(stopbox.sandbox, ("app",), more=TFVARS)
    pull = applied_and_merged(stopbox, open_migration(repo, ("app",)), "app", workspace="staging")
    assert stopbox.cleanups(repo) == []
    assert "prod" in stopbox.comment(pull)


def test_prod_that_pins_this_repositorys_wrapper_by_tag_keeps_the_blocks(stopbox):
    prod = caller("envs/prod", "git::https://github.com/acme/infra.git//modules/w?ref=v1.4.0")
    repo = create_repo(stopbox.sandbox, (), more={**caller("envs/dev"), **prod, **wrapper("before")})
    pull = applied_and_merged(stopbox, repo.open_pull("migrate", wrapper("after")), "envs/dev", NESTED)
    assert stopbox.cleanups(repo) == []
    assert "`envs/prod` calls this module at `v1.4.0`" in stopbox.comment(pull)
    pull.comment("/stopbox cleanup prod is being retired")
    assert len(stopbox.cleanups(repo)) == 1


def test_a_new_root_that_was_applied_on_the_old_wrapper_joins_the_rollout(stopbox):
    repo = create_repo(stopbox.sandbox, (), more={**caller("envs/prod"), **wrapper("before")})
    eu = repo.open_pull("add-eu", caller("envs/eu"))
    post_plan(eu, "envs/eu", "empty-state")
    post_apply(eu, "envs/eu")  # Its state has the old addresses now.
    applied_and_merged(stopbox, repo.open_pull("migrate", wrapper("after")), "envs/prod", NESTED)
    eu.merge(bypass=True, by="admin")
    stopbox.wait(minutes=31)
    assert "success" not in [stopbox.check(one) for one in stopbox.cleanups(repo)]


def test_an_environment_branch_that_is_promoted_by_a_push_must_apply_first(stopbox):
    repo = create_repo(stopbox.sandbox, ("app",))
    repo.set_branch("prod", repo.branches["main"])
    repo.protect("prod")
    post_apply(merged_migration(stopbox, repo, ("app",)), "app")  # Staging, from main.
    assert stopbox.cleanups(repo) == []
    repo.set_branch("prod", repo.branches["main"])  # git push origin main:prod
    stopbox.upload(repo, "app", repo.branches["prod"], kind="apply", ok=False)
    stopbox.wait(minutes=31)
    assert "success" not in [stopbox.check(one) for one in stopbox.cleanups(repo)]
    stopbox.upload(repo, "app", repo.branches["prod"], kind="apply")
    assert len(stopbox.cleanups(repo)) == 1


def test_an_apply_of_a_plan_saved_before_the_migration_is_no_evidence(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    old = repo.open_pull("old", TWEAK)
    post_plan(old, "envs/prod", text=plan(("+", "aws_sns_topic.alerts")))
    merged_migration(stopbox, repo, PROD)
    old.rebase()
    post_apply(old, "envs/prod", "Apply complete! Resources: 1 added, 0 changed, 0 destroyed.\n")
    assert stopbox.cleanups(repo) == []


def test_deleting_a_root_mid_rollout_does_not_wait_for_its_plan(stopbox):
    repo = create_repo(stopbox.sandbox)
    post_apply(merged_migration(stopbox, repo), "envs/prod")
    removal = repo.open_pull("retire-staging", dict.fromkeys(code("after", ("envs/staging",))))
    assert stopbox.check(removal) != "pending"


def test_a_root_that_is_renamed_mid_rollout_plans_under_its_new_name(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    merged_migration(stopbox, repo, PROD)
    rename = repo.open_pull("rename", LIVE)
    post_plan(rename, "live/prod")
    assert stopbox.check(rename) == "success"


def test_a_renamed_root_is_still_guarded(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    merged_migration(stopbox, repo, PROD)
    repo.push("main", LIVE)
    later = repo.open_pull("later", {"live/prod/more.tf": "locals {}\n"})
    post_plan(later, "live/prod", text=BAD)
    assert stopbox.check(later) == "failure"


def test_a_moved_block_that_is_corrected_mid_rollout_does_not_count_as_deleted(stopbox):
    repo = create_repo(stopbox.sandbox, PROD, PROD_LATER)
    right = code("after", PROD)
    typo = right["envs/prod/moved.tf"].replace(
        "aws_ecs_service.upwind_cluster_manager", "aws_ecs_service.upwind_clustr_manager"
    )
    pull = repo.open_pull("migrate", {**right, "envs/prod/moved.tf": typo})
    stopbox.settle()
    pull.merge(bypass=True, by="admin")
    mended = repo.push("main", right)
    assert stopbox.upload(repo, "envs/prod", mended, plan=GOOD).verdict == "pass"
    stopbox.upload(repo, "envs/prod", mended, kind="apply")
    assert len(stopbox.cleanups(repo)) == 1


def test_a_workspace_created_on_the_new_module_does_not_go_red_when_it_applies(stopbox):
    repo = create_repo(stopbox.sandbox, ("app",))
    applied_and_merged(stopbox, open_migration(repo, ("app",)), "app", workspace="prod")
    eu = repo.open_pull("add-eu", {"app/eu.tfvars": ""})
    post_plan(eu, "app", "empty-state", workspace="eu")
    assert stopbox.check(eu) == "success"
    post_apply(eu, "app", workspace="eu")
    assert stopbox.check(eu) == "success"


def test_a_library_of_modules_gets_no_stalled_notice(stopbox):
    repo = create_repo(stopbox.sandbox, (), more=wrapper("before"))
    pull = repo.open_pull("migrate", wrapper("after"))
    stopbox.settle()
    pull.merge()
    stopbox.wait(days=8)
    stopbox.sweep(repo)
    assert stopbox.notices == []


def test_the_clean_up_follows_roots_that_are_renamed_or_deleted(stopbox):
    repo = create_repo(stopbox.sandbox)
    post_apply(merged_migration(stopbox, repo), "envs/prod")
    assert stopbox.cleanups(repo) == []
    repo.push("main", {**LIVE, **dict.fromkeys(code("after", ("envs/staging",)))})
    assert stopbox.cleanups(repo)[0].changes() == [("live/prod/moved.tf", None)]


def test_a_failed_apply_after_a_good_one_holds_the_clean_up_until_the_next_good_one(stopbox):
    repo = create_repo(stopbox.sandbox)
    pull = merged_migration(stopbox, repo)
    for directory, ok in (("envs/prod", True), ("envs/prod", False), ("envs/staging", True)):
        stopbox.upload(repo, directory, pull.merge_commit, kind="apply", ok=ok)
    assert stopbox.cleanups(repo) == []
    stopbox.upload(repo, "envs/prod", pull.merge_commit, kind="apply")
    assert len(stopbox.cleanups(repo)) == 1


def test_an_apply_that_a_closed_gate_refused_is_no_failed_apply(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    pull = open_migration(repo, PROD)
    post_plan(pull, "envs/prod", text=BAD)
    assert stopbox.check(pull) == "failure"
    ref = stopbox.sandbox.repo(repo).ref
    hook = Upload(kind="apply", commit=pull.head, pull=pull.number, target=Target("envs/prod", "default"), ok=False)
    stopbox.store.uploads.add(Submission("hook", ref, stopbox.clock.stamp(), "atlantis:a", hook, "atlantis-webhook"))
    stopbox.settle()
    assert stopbox.store.uploads.answer_of("hook").message == "Recorded."
    assert not [entry for entry in stopbox.store.progress.in_repo(ref)[0].history if "failed" in entry.text]

"""After the merge: evidence, the guard on other pull requests, and the clean-up."""

import pytest

from tests.support.guide import (
    APPLIED,
    NO_CHANGES,
    WORKSPACES,
    code,
    create_repo,
    merged_migration,
    open_migration,
    post_apply,
    post_plan,
    recorded,
)

pytestmark = pytest.mark.stack  # Slow.

PROD = ("envs/prod",)
TWEAK = {"envs/prod/more.tf": "locals {}\n"}
NO_BLOCKS = {f"{directory}/moved.tf": None for directory in WORKSPACES}


def applied_migration(stopbox, repo, directories=PROD):
    pull = merged_migration(stopbox, repo, directories)
    for directory in directories:
        post_apply(pull, directory)
    stopbox.settle()
    return pull


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_applies_before_the_merge_open_the_clean_up_at_the_merge_and_only_once(stopbox, method):
    repo = create_repo(stopbox.sandbox, PROD)
    pull = open_migration(repo, PROD)
    post_plan(pull, "envs/prod")
    post_apply(pull, "envs/prod")
    assert stopbox.cleanups(repo) == []
    pull.merge(method)
    assert len(stopbox.cleanups(repo)) == 1
    for delivery in list(stopbox.sandbox.webhooks.sent):
        stopbox.sandbox.webhooks.deliver(delivery)
    stopbox.sweep(repo)
    assert len(stopbox.cleanups(repo)) == 1


@pytest.mark.parametrize(
    ("plan", "apply", "why"),
    [
        ("guide-example", recorded("failed-apply", "apply.txt"), "its last apply failed"),
        ("guide-example", f"Warning: Applied changes may be incomplete\n\n{APPLIED}", "targeted"),
        ("target-module", APPLIED, "targeted"),
        ("empty-state", APPLIED, "no trace of the migration"),
    ],
    ids=["failed", "targeted apply", "targeted plan", "wrong state"],
)
def test_an_apply_that_proves_nothing_does_not_open_the_clean_up(stopbox, plan, apply, why):
    repo = create_repo(stopbox.sandbox, PROD)
    pull = merged_migration(stopbox, repo, PROD)
    post_plan(pull, "envs/prod", plan)
    post_apply(pull, "envs/prod", apply)
    assert stopbox.cleanups(repo) == []
    assert why in stopbox.store.progress.in_repo(stopbox.sandbox.repo(repo).ref)[0].history[-1].text


def test_an_empty_plan_of_a_later_commit_is_evidence_but_a_plan_of_moves_is_not(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    merged_migration(stopbox, repo, PROD)
    later = repo.open_pull("later", TWEAK)
    call = "module.upwind_integration_aws_ecs_cluster"
    only_a_move = (
        "Terraform will perform the following actions:\n\n"
        f"  # {call}.aws_ecs_service.upwind_cluster_manager[0] has moved to {call}.aws_ecs_service.cluster_manager[0]\n"
        '    resource "aws_ecs_service" "cluster_manager" {\n    }\n\nPlan: 0 to add, 0 to change, 0 to destroy.\n'
    )
    post_plan(later, "envs/prod", text=only_a_move)
    assert stopbox.cleanups(repo) == []
    post_plan(later, "envs/prod", text=NO_CHANGES)
    assert len(stopbox.cleanups(repo)) == 1


def test_no_changes_from_a_branch_with_the_old_code_is_no_evidence_even_just_after_a_rebase(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    old = repo.open_pull("old", TWEAK)
    pull = merged_migration(stopbox, repo, PROD)
    post_plan(old, "envs/prod", text=NO_CHANGES)
    old.rebase()
    post_plan(old, "envs/prod", text=NO_CHANGES)
    assert stopbox.cleanups(repo) == []
    assert "waiting for `envs/prod`" in stopbox.comment(pull)


def test_a_persons_record_is_evidence_and_keeps_who_and_why(stopbox):
    repo = create_repo(stopbox.sandbox)
    pull = merged_migration(stopbox, repo)
    pull.comment("/stopbox applied envs/* from my laptop", by="stranger")
    assert stopbox.cleanups(repo) == []
    pull.comment("/stopbox applied envs/* from my laptop", by="maintainer")
    [cleanup] = stopbox.cleanups(repo)
    assert "recorded as applied by `maintainer`" in cleanup.body
    assert "from my laptop" in cleanup.body


def test_old_code_applied_again_revokes_the_evidence_and_fails_an_open_clean_up(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    before = repo.branches["main"]
    pull = applied_migration(stopbox, repo)
    [cleanup] = stopbox.cleanups(repo)
    post_plan(cleanup, "envs/prod", text=NO_CHANGES)
    assert stopbox.check(cleanup) == "success"
    stopbox.upload(repo, "envs/prod", before, kind="apply")
    assert "the old code was applied again" in stopbox.comment(pull)
    assert stopbox.check(cleanup) == "failure"


def test_a_branch_from_before_the_migration_fails_until_it_is_updated_and_planned(stopbox):
    repo = create_repo(stopbox.sandbox)
    old, docs = repo.open_pull("old", TWEAK), repo.open_pull("docs", {"README.md": "New\n"})
    assert stopbox.check(old) == "success"
    merged_migration(stopbox, repo)
    assert (stopbox.check(old), stopbox.check(docs)) == ("failure", "success")
    assert "lacks the migration" in stopbox.comment(old)

    old.update_branch()
    assert stopbox.check(old) == "pending"
    post_plan(old, "envs/prod", "tainted")
    assert stopbox.check(old) == "failure"
    post_plan(old, "envs/prod", "unrelated-secret-destroyed")
    assert stopbox.check(old) == "success"


def test_other_changes_to_a_workspace_that_has_applied_are_left_in_peace(stopbox):
    repo = create_repo(stopbox.sandbox)
    post_apply(merged_migration(stopbox, repo), "envs/prod")
    later = repo.open_pull("later", TWEAK)
    assert (stopbox.check(later), stopbox.comment(later)) == ("success", None)
    post_plan(later, "envs/prod", "internal-lb-afterwards")
    assert (stopbox.check(later), stopbox.comment(later)) == ("success", None)


def test_deleting_the_blocks_too_early_is_blocked_with_the_workspaces_that_are_waiting(stopbox):
    repo = create_repo(stopbox.sandbox)
    pull = merged_migration(stopbox, repo)
    post_apply(pull, "envs/staging")
    early = repo.open_pull("tidy", NO_BLOCKS)
    assert stopbox.check(early) == "failure"
    assert early.check().title.endswith("still waiting for envs/prod")

    early.merge(bypass=True, by="admin")
    assert "the `moved` blocks were deleted before this applied" in stopbox.comment(pull)


def test_the_clean_up_removes_only_its_own_blocks_wherever_they_now_live(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    pull = merged_migration(stopbox, repo, PROD)
    theirs = "moved {\n  from = aws_s3_bucket.a\n  to   = aws_s3_bucket.b\n}\n"
    ours = code("after", PROD)["envs/prod/moved.tf"]
    repo.push("main", {"envs/prod/moved.tf": None, "envs/prod/history.tf": f"{theirs}\n{ours}"})
    post_apply(pull, "envs/prod")
    [cleanup] = stopbox.cleanups(repo)
    assert cleanup.files()["envs/prod/history.tf"].decode() == theirs


def test_the_clean_up_fails_on_a_plan_that_touches_the_module(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    applied_migration(stopbox, repo)
    [cleanup] = stopbox.cleanups(repo)
    post_plan(cleanup, "envs/prod", "moved-forgotten")
    stopbox.wait(hours=1)
    assert stopbox.check(cleanup) == "failure"


def test_a_poster_that_says_nothing_of_an_empty_plan_does_not_leave_the_clean_up_stuck(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    applied_migration(stopbox, repo)
    [cleanup] = stopbox.cleanups(repo)
    stopbox.wait(minutes=20)
    assert stopbox.check(cleanup) == "pending"
    stopbox.wait(minutes=11)
    assert stopbox.check(cleanup) == "success"


def test_the_clean_up_follows_the_base_branch_unless_a_person_has_pushed_to_it(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    applied_migration(stopbox, repo)
    [cleanup] = stopbox.cleanups(repo)
    tip = repo.push("main", TWEAK)
    stopbox.settle()
    assert cleanup.merge_base == tip
    theirs = cleanup.push({"NOTES.md": "Done\n"}, by="author")
    repo.push("main", {"envs/prod/yet-more.tf": "locals {}\n"})
    stopbox.settle()
    assert cleanup.head == theirs


def test_a_closed_clean_up_is_not_opened_again_unless_someone_asks(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    pull = applied_migration(stopbox, repo)
    stopbox.cleanups(repo)[0].close()
    stopbox.sweep(repo)
    assert [one.state for one in stopbox.cleanups(repo)] == ["closed"]
    assert "was closed" in stopbox.comment(pull)
    pull.comment("/stopbox cleanup now is a good time")
    assert [one.state for one in stopbox.cleanups(repo)] == ["closed", "open"]


def test_an_open_pull_request_with_the_old_module_holds_the_clean_up(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    old = repo.open_pull("old", TWEAK)
    repo.open_pull("elsewhere", {"envs/other/main.tf": "locals {}\n"})
    pull = applied_migration(stopbox, repo)
    assert stopbox.cleanups(repo) == []
    assert "open pull request 1 touches these workspaces" in stopbox.comment(pull)
    old.close()
    assert len(stopbox.cleanups(repo)) == 1


def test_a_long_lived_branch_with_the_old_module_holds_the_clean_up(stopbox):
    repo = create_repo(stopbox.sandbox, PROD, "cleanup: {branches: [release/*]}")
    repo.set_branch("release/1", repo.branches["main"])
    repo.set_branch("forgotten", repo.branches["main"])
    pull = applied_migration(stopbox, repo)
    assert "the long-lived branch `release/1`" in stopbox.comment(pull)
    repo.set_branch("release/1", repo.branches["main"])
    assert len(stopbox.cleanups(repo)) == 1


@pytest.mark.parametrize("policy", ["mode: manual", "wait_hours: 48", "require_health: true"])
def test_the_cleanup_command_overrides_a_hold(stopbox, policy):
    repo = create_repo(stopbox.sandbox, PROD, f"cleanup: {{{policy}}}")
    pull = applied_migration(stopbox, repo)
    assert "the clean-up is held" in stopbox.comment(pull)
    pull.comment("/stopbox cleanup checked by hand")
    assert "checked by hand" in stopbox.cleanups(repo)[0].body


def test_the_cleanup_command_does_not_override_a_workspace_that_has_not_applied(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    merged_migration(stopbox, repo, PROD).comment("/stopbox cleanup hurry", by="admin")
    assert stopbox.cleanups(repo) == []


def test_a_waiting_time_ends_by_itself(stopbox):
    repo = create_repo(stopbox.sandbox, PROD, "cleanup: {wait_hours: 2}")
    applied_migration(stopbox, repo)
    stopbox.wait(hours=1)
    assert stopbox.cleanups(repo) == []
    stopbox.wait(hours=1, minutes=1)
    assert len(stopbox.cleanups(repo)) == 1


def test_a_failed_health_check_holds_the_clean_up_until_one_succeeds(stopbox):
    repo = create_repo(stopbox.sandbox)
    pull = merged_migration(stopbox, repo)
    post_apply(pull, "envs/prod")
    stopbox.upload(repo, "envs/prod", pull.merge_commit, kind="health", ok=False, detail="0 of 1 running")
    post_apply(pull, "envs/staging")
    assert "the health check of `envs/prod` failed" in stopbox.comment(pull)
    stopbox.upload(repo, "envs/prod", pull.merge_commit, kind="health")
    assert len(stopbox.cleanups(repo)) == 1


@pytest.mark.parametrize("policy", ["mode: never", "shared_modules: [envs/*]"])
def test_blocks_that_must_stay_end_the_rollout_with_no_clean_up(stopbox, policy):
    repo = create_repo(stopbox.sandbox, PROD, f"cleanup: {{{policy}}}")
    pull = applied_migration(stopbox, repo)
    assert stopbox.cleanups(repo) == []
    assert "its `moved` blocks stay" in stopbox.comment(pull)


def test_code_owners_are_asked_for_review(stopbox):
    owners = {".github/CODEOWNERS": "* @admin\n/envs/ @maintainer # infrastructure\n/docs/ @author\n"}
    repo = create_repo(stopbox.sandbox, PROD, "cleanup: {reviewers: code-owners}", owners)
    applied_migration(stopbox, repo)
    assert stopbox.cleanups(repo)[0].reviewers == ["maintainer"]


def test_a_merge_past_the_check_and_an_apply_of_a_blocked_plan_are_shown(stopbox):
    repo = create_repo(stopbox.sandbox)
    pull = open_migration(repo)
    post_plan(pull, "envs/prod", "tainted")
    stopbox.settle()
    pull.merge(bypass=True, by="admin")
    post_apply(pull, "envs/prod")
    stopbox.upload(repo, "envs/staging", pull.merge_commit, kind="apply")
    comment = stopbox.comment(pull)
    assert "merged past the check" in comment
    assert "`envs/prod`: applied a plan whose verdict was `stop`" in comment
    assert "`envs/staging`: applied a plan that Stopbox had not verified" in comment


def test_a_revert_ends_the_rollout(stopbox):
    repo = create_repo(stopbox.sandbox)
    pull = merged_migration(stopbox, repo)
    repo.push("main", {**code("before"), **NO_BLOCKS})
    assert "This migration was reverted" in stopbox.comment(pull)
    assert stopbox.check(repo.open_pull("later", TWEAK)) == "success"


def test_a_stalled_rollout_is_told_of_once(stopbox):
    repo = create_repo(stopbox.sandbox)
    pull = merged_migration(stopbox, repo)
    for _ in range(3):
        stopbox.clock.advance(days=4)
        stopbox.sweep(repo)
    [notice] = stopbox.notices
    assert "has not moved since" in notice
    assert "This rollout has stalled" in stopbox.comment(pull)


def test_the_sweep_finds_a_migration_whose_every_webhook_was_lost(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    stopbox.sandbox.webhooks.hold()
    pull = open_migration(repo, PROD)
    post_plan(pull, "envs/prod")
    post_apply(pull, "envs/prod")
    pull.merge(bypass=True, by="admin")
    stopbox.sandbox.webhooks.drop()
    stopbox.sweep(repo)
    assert len(stopbox.cleanups(repo)) == 1


def test_blocks_added_with_no_recipe_get_a_quiet_rollout_and_a_clean_up(stopbox):
    call = 'module "db" {\n  source  = "acme/db/aws"\n  version = "%s"\n}\n'
    block = "moved {\n  from = module.db.aws_db_instance.main\n  to   = module.db.aws_db_instance.this\n}\n"
    repo = stopbox.sandbox.world.create_repo(
        "acme/db", {"db/main.tf": call % "1.0.0", ".stopbox.yml": "no_recipe: quiet"}
    )
    pull = repo.open_pull("bump", {"db/main.tf": call % "2.0.0", "db/moved.tf": block})
    stopbox.settle()
    pull.merge()
    assert (stopbox.cleanups(repo), stopbox.comment(pull)) == ([], None)
    stopbox.upload(repo, "db", pull.merge_commit, kind="apply")
    assert stopbox.cleanups(repo)[0].changes() == [("db/moved.tf", None)]


def test_an_apply_posted_on_a_later_pull_request_after_its_merge_is_evidence(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    merged_migration(stopbox, repo, PROD)
    later = repo.open_pull("later", TWEAK)
    post_plan(later, "envs/prod")
    stopbox.settle()
    later.merge()
    stopbox.settle()
    post_apply(later, "envs/prod")
    assert len(stopbox.cleanups(repo)) == 1


def test_an_empty_plan_of_a_forks_code_is_no_evidence(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    merged_migration(stopbox, repo, PROD)
    pull = repo.open_pull("patch", TWEAK, by="contributor", source=repo.fork("contributor"))
    post_plan(pull, "envs/prod", text=NO_CHANGES)
    assert stopbox.cleanups(repo) == []


def test_settings_that_cannot_be_read_hold_the_clean_up(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    pull = merged_migration(stopbox, repo, PROD)
    repo.push("main", {".stopbox.yml": "cleanup: {mode: nevre}\n"})
    post_apply(pull, "envs/prod")
    assert stopbox.cleanups(repo) == []
    assert "cannot read `.stopbox.yml`" in stopbox.comment(pull)


def test_a_migration_that_was_finished_before_stopbox_came_is_adopted_in_silence(stopbox):
    repo = create_repo(stopbox.sandbox)
    stopbox.sandbox.webhooks.hold()
    pull = open_migration(repo)
    pull.merge(bypass=True, by="admin")
    repo.push("main", NO_BLOCKS)
    stopbox.sandbox.webhooks.drop()
    stopbox.sweep(repo)
    assert stopbox.comment(pull) is None
    assert {row.stage for row in stopbox.store.progress.in_repo(stopbox.sandbox.repo(repo).ref)} == {"cleaned up"}


def test_with_no_rollout_deleting_blocks_is_quiet_until_a_plan_shows_it_was_too_early(stopbox):
    repo = stopbox.sandbox.world.create_repo("acme/infra", code("after", PROD))
    pull = repo.open_pull("tidy", {"envs/prod/moved.tf": None})
    assert (stopbox.check(pull), stopbox.comment(pull)) == ("success", None)
    post_plan(pull, "envs/prod", "moved-forgotten")
    assert stopbox.check(pull) == "failure"

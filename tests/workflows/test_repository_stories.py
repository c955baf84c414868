"""From pull request to clean-up, in the ways that teams lay out their code and their branches."""

import pytest

from bot.workspaces.workspace import Target
from tests.support.guide import (
    NO_CHANGES,
    code,
    create_repo,
    merged_migration,
    open_migration,
    post_apply,
    post_plan,
    recorded,
)
from tests.workflows.test_poster_stories import DESTROYS, open_bump

pytestmark = pytest.mark.stack

PROD = ("envs/prod",)
GOOD, BAD = recorded("guide-example"), recorded("tainted")
BUCKET = 'module "logs" {\n  source  = "acme/bucket/aws"\n  version = "1.0.0"\n  title   = "logs"\n}\n'
RECIPE = ".stopbox/recipes/bucket.yml"


def finish(stopbox, pull, directories=PROD):
    """Apply, merge, and merge the one clean-up."""
    for directory in directories:
        post_apply(pull, directory)
    stopbox.settle()
    pull.merge()
    (cleanup,) = [one for one in stopbox.cleanups(pull.repo) if one.state == "open"]
    for directory in directories:
        post_plan(cleanup, directory, text=NO_CHANGES)
    assert stopbox.check(cleanup) == "success"
    cleanup.merge()
    assert "The migration is finished" in stopbox.comment(pull)


@pytest.mark.parametrize("scenario", ["nested", "for-each", "terragrunt-unit", "label-renamed-with-module-move"])
def test_each_layout_ends_with_no_blocks_left(stopbox, scenario):
    repo = create_repo(stopbox.sandbox, PROD, scenario=scenario)
    pull = open_migration(repo, PROD, scenario)
    post_plan(pull, "envs/prod", scenario)
    assert stopbox.check(pull) == "success"
    finish(stopbox, pull)
    assert not any(b"moved {" in content for content in repo.files().values())


def test_keys_that_only_a_plan_knows_get_their_blocks_from_fix(stopbox):
    def unknown_keys(side):
        files = code(side, PROD, "for-each")
        start, _, rest = files["envs/prod/main.tf"].partition("for_each = {")
        body = rest.partition("\n  }\n")[2]
        return {"envs/prod/main.tf": f"{start}for_each = data.external.clusters.result\n{body}"}

    repo = create_repo(stopbox.sandbox, PROD, scenario="for-each", more=unknown_keys("before"))
    pull = repo.open_pull("migrate", unknown_keys("after"))
    post_plan(pull, "envs/prod", "for-each")
    pull.comment("/stopbox fix")
    stopbox.settle()
    wanted = recorded("for-each", "after/moved.tf").count("moved {")
    assert pull.files()["envs/prod/moved.tf"].decode().count("moved {") == wanted
    post_plan(pull, "envs/prod", "for-each")
    assert stopbox.check(pull) == "success"
    finish(stopbox, pull)


def test_a_workspace_that_starts_to_use_the_wrapper_meanwhile_is_not_left_out(stopbox):
    repo = create_repo(stopbox.sandbox, PROD, scenario="nested")
    pull = open_migration(repo, PROD, "nested")
    post_plan(pull, "envs/prod", "nested")
    assert stopbox.check(pull) == "success"
    late = {
        path: text.replace("./wrapper", "../prod/wrapper")
        for path, text in code("before", ["envs/late"], "nested").items()
    }
    repo.push("main", {path: text for path, text in late.items() if "/wrapper/" not in path})
    assert stopbox.check(pull) == "failure"
    assert "Update the branch" in stopbox.comment(pull)

    post_apply(pull, "envs/prod")
    merge = pull.merge(bypass=True, by="admin")
    assert "waiting for `envs/late` to apply" in stopbox.comment(pull)
    assert stopbox.upload(repo, "envs/late", merge, plan=recorded("nested-moved-in-root")).verdict != "pass"
    stopbox.upload(repo, "envs/late", merge, kind="apply")
    assert len(stopbox.cleanups(repo)) == 1


def test_two_recipes_get_a_clean_up_each_although_the_repositorys_own_is_deleted(stopbox):
    recipe = """
id: bucket-2
title: The bucket module, 1 to 2
old: {registry: acme/bucket/aws, versions: "~> 1.0"}
new: {version: 2.0.0}
inputs: [{rename: {title: name}}]
moves: [{from: aws_s3_bucket.this, to: aws_s3_bucket.main}]
"""
    repo = create_repo(stopbox.sandbox, PROD, more={"logs/main.tf": BUCKET, RECIPE: recipe})
    pull = repo.open_pull("migrate", {**code("after", PROD), "logs/main.tf": BUCKET.replace("1.0.0", "2.0.0")})
    pull.comment("/stopbox fix")
    stopbox.settle()
    move = "  # module.logs.aws_s3_bucket.this has moved to module.logs.aws_s3_bucket.main\n"
    move += '    resource "aws_s3_bucket" "main" {\n    }\n\nPlan: 0 to add, 0 to change, 0 to destroy.'
    post_plan(pull, "logs", text=f"Terraform will perform the following actions:\n\n{move}")
    post_plan(pull, "envs/prod")
    assert stopbox.check(pull) == "success"
    pull.merge()
    repo.push("main", {RECIPE: None})
    post_apply(pull, "envs/prod")
    assert [one.changes() for one in stopbox.cleanups(repo)] == [[("envs/prod/moved.tf", None)]]

    revert = repo.open_pull("revert", {"logs/main.tf": BUCKET})
    assert stopbox.check(revert) == "failure"
    revert.close()
    post_apply(pull, "logs")
    assert stopbox.cleanups(repo)[-1].changes() == [("logs/moved.tf", None)]


def test_a_revert_and_a_second_try_give_one_clean_up(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    first = merged_migration(stopbox, repo, PROD)
    revert = repo.open_pull("revert", {**code("before", PROD), "envs/prod/moved.tf": None})
    stopbox.settle()
    revert.comment("/stopbox accept nothing has applied it")
    stopbox.settle()
    commit = revert.merge()
    assert "was reverted" in stopbox.comment(first)
    assert stopbox.upload(repo, "envs/prod", commit, plan=recorded("old-module-no-changes")).verdict == "pass"
    assert stopbox.upload(repo, "envs/prod", commit, plan=recorded("old-branch-after-apply")).verdict != "pass"

    second = repo.open_pull("again", code("after", PROD))
    post_plan(second, "envs/prod")
    finish(stopbox, second)
    assert len(stopbox.cleanups(repo)) == 1


def test_a_stack_is_cleaned_up_once_on_the_branch_where_it_lands(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    del repo.protections["main"]
    outer = repo.open_pull("feature", {"README.md": "Feature\n"})
    inner = open_migration(repo, PROD, base="feature")
    post_plan(inner, "envs/prod")
    post_apply(inner, "envs/prod")
    inner.merge()
    assert stopbox.cleanups(repo) == []
    post_plan(outer, "envs/prod", text=NO_CHANGES)
    assert "`/stopbox applied WORKSPACE`" in stopbox.comment(outer).splitlines()[2]
    outer.comment("/stopbox applied envs/prod")
    assert stopbox.check(outer) == "success"
    outer.merge()
    assert [one.base_branch for one in stopbox.cleanups(repo)] == ["main"]
    assert "the rollout goes on" in stopbox.comment(inner)


def test_environment_branches_do_not_share_the_evidence_of_states_with_one_name(stopbox):
    repo = create_repo(stopbox.sandbox, ("app",))
    repo.set_branch("prod", repo.branches["main"])
    repo.protect("prod")
    tip = merged_migration(stopbox, repo, ("app",)).merge_commit
    promotion = repo.open_pull("main", base="prod")
    stopbox.upload(repo, "app", tip, kind="apply")
    assert stopbox.upload(repo, "app", tip, plan=NO_CHANGES).verdict == "pass"
    assert stopbox.check(promotion) == "pending"
    post_plan(promotion, "app")
    stopbox.settle()
    promoted = promotion.merge()

    assert stopbox.upload(repo, "app", tip, plan=NO_CHANGES).verdict == "pass"
    stopbox.upload(repo, "app", tip, kind="apply")
    assert [one.base_branch for one in stopbox.cleanups(repo)] == ["main"]
    assert stopbox.upload(repo, "app", promoted, plan=BAD).verdict == "stop"
    stopbox.upload(repo, "app", promoted, kind="apply")
    assert [one.base_branch for one in stopbox.cleanups(repo)] == ["main", "prod"]


def test_a_promotion_knows_that_the_stage_before_has_applied(stopbox):
    projects = "version: 3\nprojects: [{dir: envs/staging, branch: /main/}, {dir: envs/prod, branch: /prod/}]"
    repo = create_repo(stopbox.sandbox, more={"atlantis.yaml": projects})
    repo.set_branch("prod", repo.branches["main"])
    pull = open_migration(repo)
    for one, directory in ((pull, "envs/staging"), (None, "envs/prod")):
        one = one or repo.open_pull("main", base="prod")
        post_plan(one, directory)
        post_apply(one, directory)
        assert stopbox.check(one) == "success"
        one.merge()
    assert {one.base_branch for one in stopbox.cleanups(repo)} == {"main", "prod"}


def test_the_gate_stops_a_bump_that_merged_with_no_plan_until_it_is_waived(stopbox):
    pull = open_bump(stopbox)
    assert stopbox.check(pull) == "success"
    pull.merge()
    later = pull.repo.push("main", {"README.md": "Later\n"})
    assert stopbox.upload(pull.repo, "db", later, plan=DESTROYS).verdict == "stop"
    assert "Do not apply: `db`" in stopbox.comment(pull)
    pull.comment("/stopbox waive it was restored elsewhere", by="maintainer")
    stopbox.settle()
    assert stopbox.upload(pull.repo, "db", later, plan=DESTROYS).verdict == "pass"


def test_the_gate_does_not_pass_a_branchs_earlier_commit_or_a_closed_pull_request(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox, PROD), PROD)
    earlier = pull.head
    pull.push({"README.md": "More\n"})
    assert stopbox.upload(pull.repo, Target("envs/prod"), earlier, plan=BAD).verdict == "incomplete"
    pull.close()
    assert stopbox.upload(pull.repo, "envs/prod", pull.head, plan=BAD, pull=pull).verdict == "stop"


def test_a_forge_that_is_slow_to_show_a_push_costs_no_plan(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox, PROD), PROD)
    stopbox.settle()
    shown, pushed = pull.head, pull.push({"README.md": "More\n"})
    pull.head = shown
    stopbox.settle()
    stopbox.clock.advance(seconds=2)
    post_plan(pull, "envs/prod")
    assert stopbox.upload(pull.repo, "envs/prod", pushed, plan=GOOD, pull=pull) is None
    pull.head = pushed
    stopbox.wait(seconds=10)
    assert stopbox.check(pull) == "success"
    pushes = stopbox.store.pushes.for_pull(stopbox.sandbox.pull_ref(pull))
    assert [push.commit for push in pushes] == [shown, pushed]


@pytest.mark.parametrize(("changed", "state"), [("dns/main.tf", "success"), ("envs/prod/more.tf", "pending")])
def test_a_plan_from_before_stopbox_was_installed_counts_unless_the_base_has_moved(stopbox, changed, state):
    stopbox.sandbox.webhooks.hold()
    pull = open_migration(create_repo(stopbox.sandbox, PROD), PROD)
    pull.push({"README.md": "More\n"})
    post_plan(pull, "envs/prod")
    pull.repo.push("main", {changed: "locals {}\n"})
    stopbox.sandbox.webhooks.drop()
    stopbox.clock.advance(days=9)
    stopbox.sweep(pull.repo)
    assert stopbox.check(pull) == state


def test_a_first_plan_made_after_the_base_has_moved_counts(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox, PROD), PROD)
    stopbox.settle()
    pull.repo.push("main", {"envs/prod/more.tf": "locals {}\n"})
    stopbox.settle()
    post_plan(pull, "envs/prod")
    assert stopbox.check(pull) == "success"

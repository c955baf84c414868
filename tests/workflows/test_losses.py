"""Losses and missing `moved` blocks as a team meets them on a pull request."""

from tests.support.guide import NO_CHANGES, code, create_repo, open_migration, post_plan, recorded
from tests.support.team import DB, PROD_LATER, bump, call, plan, wrapper


def test_a_bump_that_replaces_the_database_next_to_it_is_not_cleared_by_an_accept(stopbox):
    pull = bump(stopbox, "vpc", more={"app/db.tf": call("db", "1.0.0")})
    post_plan(pull, "app", text=plan(("-/+", "module.vpc.aws_lb.this"), ("-/+", DB)))
    assert stopbox.check(pull) == "failure"
    assert "outage" in stopbox.comment(pull)
    pull.comment("/stopbox accept only tags")
    assert stopbox.check(pull) == "failure"
    assert "only tags" in stopbox.comment(pull)


def test_a_workspace_that_is_planned_after_the_merge_needs_its_blocks_now(stopbox):
    files = code("after")
    del files["envs/prod/moved.tf"]
    pull = create_repo(stopbox.sandbox, settings=PROD_LATER).open_pull("migrate", files)
    post_plan(pull, "envs/staging")
    assert stopbox.check(pull) == "failure"
    assert "has no `moved` block" in stopbox.comment(pull)


def test_a_library_of_modules_needs_its_blocks(stopbox):
    repo = create_repo(stopbox.sandbox, (), more=wrapper("before"))
    pull = repo.open_pull("migrate", {"modules/w/main.tf": wrapper("after")["modules/w/main.tf"]})
    assert stopbox.check(pull) == "failure"


def test_a_rename_with_no_block_fails_at_once_and_a_plan_that_loses_nothing_clears_it(stopbox):
    repo = create_repo(stopbox.sandbox, (), more={"app/main.tf": call("db", "1.0.0")})
    pull = repo.open_pull("rename", {"app/main.tf": call("orders", "1.0.0", "acme/db/aws")})
    assert stopbox.check(pull) == "failure"
    assert "to   = module.orders" in stopbox.comment(pull)
    post_plan(pull, "app", text=NO_CHANGES)
    assert stopbox.check(pull) == "success"


def test_removing_a_resource_together_with_its_old_count_move_is_no_finding(stopbox):
    bastion = 'resource "aws_instance" "bastion" {\n  count = 1\n}\n'
    bastion += "moved {\n  from = aws_instance.bastion\n  to   = aws_instance.bastion[0]\n}\n"
    repo = create_repo(stopbox.sandbox, (), more={"app/main.tf": "locals {}\n", "app/bastion.tf": bastion})
    pull = repo.open_pull("retire-bastion", {"app/bastion.tf": None})
    post_plan(pull, "app", text=plan(("-", "aws_instance.bastion[0]")))
    assert stopbox.check(pull) == "success"


def test_a_plan_that_destroys_everything_does_not_pass_the_gate(stopbox):
    repo = create_repo(stopbox.sandbox, settings=PROD_LATER)
    pull = open_migration(repo)
    post_plan(pull, "envs/staging")
    stopbox.settle()
    pull.merge()
    tag = repo.push("main", {"README.md": "Released\n"})
    assert [stopbox.upload(repo, "envs/prod", tag, plan=recorded("destroy")).verdict for _ in range(2)] == ["stop"] * 2

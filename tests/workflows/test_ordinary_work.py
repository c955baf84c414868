"""Plans are judged even where no call changes. That must not hold up ordinary work."""

import pytest

from tests.support.guide import code, create_repo, post_plan

PROD = ("envs/prod",)
UPDATE = (
    "Terraform will perform the following actions:\n\n  # module.app.aws_sns_topic.this will be updated in-place\n\n"
    "Plan: 0 to add, 1 to change, 0 to destroy.\n"
)
APP = 'variable "size" {}\nmodule "app" {\n  source = "acme/app/aws"\n  size   = var.size\n}\n'
MOVED = "moved {\n  from = module.app.aws_sns_topic.old\n  to   = module.app.aws_sns_topic.this\n}\n"


@pytest.mark.parametrize("path", [".stopbox.yml", ".stopbox/recipes/own.yml"])
def test_the_repair_of_a_broken_policy_or_recipe_can_merge_whatever_its_plan(stopbox, path):
    pull = create_repo(stopbox.sandbox, PROD, more={path: "mode: ["}).open_pull("repair", {path: None})
    stopbox.settle()
    post_plan(pull, "envs/prod", text=UPDATE)
    assert stopbox.check(pull) == "success"


@pytest.mark.parametrize(
    ("settings", "size", "state"), [(None, 1, "failure"), (None, 2, "success"), ('no_recipe: "off"', 1, "success")]
)
def test_deleted_blocks_forbid_an_update_only_if_nothing_else_explains_it(stopbox, settings, size, state):
    files = {"app/main.tf": APP, "app/moved.tf": MOVED, "app/terraform.tfvars": "size = 1\n"}
    repo = create_repo(stopbox.sandbox, (), settings, files)
    pull = repo.open_pull("tidy", {"app/moved.tf": None, "app/terraform.tfvars": f"size = {size}\n"})
    post_plan(pull, "app", text=UPDATE)
    assert stopbox.check(pull) == state


def test_a_stop_ends_when_the_pull_request_no_longer_touches_that_workspace(stopbox):
    repo = create_repo(stopbox.sandbox, (), more=code("after", PROD))
    pull = repo.open_pull("work", {"envs/prod/more.tf": "locals {}\n", "README.md": "More\n"})
    post_plan(pull, "envs/prod", "log-group-dropped")
    assert stopbox.check(pull) == "failure"
    pull.push({"envs/prod/more.tf": None})
    assert stopbox.check(pull) == "success"

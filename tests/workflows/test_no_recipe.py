"""What the check waits for when no recipe covers a change."""

import pytest

from tests.support import posters
from tests.support.guide import NO_CHANGES, create_repo, post_plan
from tests.support.team import KILLS_DB, TFVARS, TRUSTING, bump, call, plan

DECLARED = {"atlantis.yaml": "version: 3\nprojects: [{dir: app}]\n"}
BLOCKS = {
    "moved": "moved {\n  from = module.old\n  to   = module.db\n}\n",
    "removed": "removed {\n  from = aws_vpc.old\n  lifecycle {\n    destroy = false\n  }\n}\n",
    "import": 'import {\n  to = module.db.aws_vpc.this\n  id = "vpc-1"\n}\n',
}


@pytest.mark.parametrize(
    ("settings", "to", "state", "comments"),
    [
        (None, "1.1.0", "success", False),
        (None, "2.0.0", "pending", True),
        ("no_recipe: quiet", "2.0.0", "success", False),
        ("no_recipe: require-plan", "1.0.1", "pending", True),
        ('no_recipe: "off"', "2.0.0", "success", False),
    ],
)
def test_a_declared_workspace_needs_a_plan_of_a_major_bump(stopbox, settings, to, state, comments):
    pull = bump(stopbox, settings=settings, more=DECLARED, to=to)
    assert (stopbox.check(pull), stopbox.comment(pull) is not None) == (state, comments)
    post_plan(pull, "app", text=NO_CHANGES)
    assert stopbox.check(pull) == "success"


def test_a_workspace_that_has_never_shown_a_plan_is_not_waited_for_and_the_title_says_so(stopbox):
    pull = bump(stopbox)
    assert (stopbox.check(pull), pull.check().title) == ("success", "No plan was verified")
    assert "`module.db` moves from `db 1.0.0` to `db 2.0.0`, with no recipe." in stopbox.comment(pull)


@pytest.mark.parametrize(("kind", "state"), [("moved", "pending"), ("removed", "pending"), ("import", "success")])
def test_added_blocks_need_a_plan_unless_they_only_import(stopbox, kind, state):
    pull = bump(stopbox, more=DECLARED).repo.open_pull("blocks", {"app/state.tf": BLOCKS[kind]})
    assert (stopbox.check(pull), stopbox.comment(pull) is not None) == (state, state == "pending")


def test_a_small_bump_waits_while_a_poster_is_planning(stopbox):
    pull = bump(stopbox, to="1.0.1")
    pull.post_status("atlantis/plan", "pending")
    assert (stopbox.check(pull), stopbox.comment(pull)) == ("pending", None)
    stopbox.wait(minutes=40)
    assert stopbox.check(pull) == "pending"
    pull.post_status("atlantis/plan", "success")
    stopbox.wait(minutes=3)
    assert stopbox.check(pull) == "success"


@pytest.mark.parametrize(("days", "state"), [(29, "pending"), (31, "success")])
def test_a_small_bump_waits_a_quarter_of_an_hour_where_plans_are_posted(stopbox, days, state):
    earlier = bump(stopbox, to="1.0.1")
    post_plan(earlier, "app", text=NO_CHANGES)
    assert stopbox.check(earlier) == "success"
    stopbox.wait(days=days)
    pull = earlier.repo.open_pull("next", {"app/main.tf": call("db", "1.0.2")})
    assert (stopbox.check(pull), stopbox.comment(pull)) == (state, None)
    stopbox.wait(minutes=16)
    assert (stopbox.check(pull), pull.check().title) == ("success", "No plan was verified")


@pytest.mark.parametrize(("settings", "state"), [(None, "failure"), ("no_recipe: quiet", "success")])
def test_a_plan_that_is_cut_short_may_hide_a_loss(stopbox, settings, state):
    pull = bump(stopbox, settings=settings, to="1.0.1")
    post_plan(pull, "app", text=KILLS_DB.partition("  # ")[0] + "  # aws_vpc.main will be created\n")
    assert stopbox.check(pull) == state


def test_a_key_that_changes_in_one_variable_file_fails_that_state_with_the_missing_block(stopbox):
    code = 'variable "all" {}\nresource "aws_s3_bucket" "b" {\nfor_each = var.all\nbucket = each.value\n}\n'
    files = {"app/main.tf": code, "app/prod.tfvars": 'all = { a = "p" }', "app/dev.tfvars": 'all = { a = "d" }'}
    states = ", ".join(f"{{dir: app, name: {name}, var_files: [{name}.tfvars]}}" for name in ("prod", "dev"))
    repo = create_repo(stopbox.sandbox, (), f"workspaces: [{states}]", files)
    pull = repo.open_pull("keys", {"app/prod.tfvars": 'all = { z = "p" }'})
    assert (stopbox.check(pull), pull.check().title) == ("failure", 'A moved block is missing for aws_s3_bucket.b["a"]')
    assert "app:prod" in stopbox.comment(pull)
    assert "app:dev" not in stopbox.comment(pull)


def test_targets_that_are_states_of_one_directory_are_told_to_get_an_entry_each(stopbox):
    pull = bump(stopbox, settings=TRUSTING)
    for target, text in (("prod", KILLS_DB), ("staging", NO_CHANGES)):
        pull.comment(posters.tfcmt("plan", pull.head, target, text), by=posters.ACTIONS)
    assert "give each an entry with its own `name`" in stopbox.comment(pull)
    states = "workspaces: [{dir: app, name: prod}, {dir: app, name: staging}]"
    pull.repo.push("main", {".stopbox.yml": TRUSTING + states})
    assert stopbox.check(pull) == "failure"
    assert "app:prod would lose" in pull.check().title


def test_the_next_step_for_an_unplanned_variable_file_offers_skip_once(stopbox):
    pull = bump(stopbox, settings=TRUSTING, more=TFVARS)
    pull.comment(posters.dflook("app", NO_CHANGES, var_file="app/staging.tfvars"), by=posters.ACTIONS)
    (step,) = (line for line in stopbox.comment(pull).splitlines() if line.startswith("**Next:**"))
    assert ("No plan has used" in step, step.count("/stopbox skip")) == (True, 1)


def test_a_units_plan_that_creates_what_should_move_is_of_an_empty_state(stopbox):
    table = 'resource "aws_dynamodb_table" "%s" {\n  name = "orders"\n}\n'
    files = {"live/terragrunt.hcl": 'terraform {\n  source = "../module"\n}\n', "module/main.tf": table % "a"}
    moved = "moved {\n  from = aws_dynamodb_table.a\n  to   = aws_dynamodb_table.b\n}\n"
    pull = create_repo(stopbox.sandbox, (), more=files).open_pull("rename", {"module/main.tf": table % "b" + moved})
    post_plan(pull, "live", text=plan(("+", "aws_dynamodb_table.b")))
    assert stopbox.check(pull) == "failure"

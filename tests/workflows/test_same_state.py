"""Only a plan of the same state clears a finding, and a loss follows the code."""

import pytest

from tests.support import posters
from tests.support.guide import NO_CHANGES, create_repo, open_migration, post_plan
from tests.support.judging import CALL
from tests.support.posters import ACTIONS
from tests.support.team import BAD, DB, GOOD, KILLS_DB, PROD, TFVARS, TRUSTING, bump, call, plan


def paste(pull, text, heading="Here is mine:"):
    return pull.comment(f"{heading}\n\n```\n{text}```\n", by="author")


def test_a_reply_that_quotes_no_changes_does_not_clear_a_stop(stopbox):
    pull = bump(stopbox)
    post_plan(pull, "app", text=KILLS_DB)
    paste(pull, NO_CHANGES, "Odd. On staging I got:")
    assert stopbox.check(pull) == "failure"
    paste(pull, NO_CHANGES, "workspace: app")
    assert stopbox.check(pull) == "success"


def test_a_paste_needs_its_workspace_where_the_repository_has_another(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox), PROD)
    paste(pull, GOOD)
    assert stopbox.check(pull) == "pending"
    assert "Put a line `workspace: NAME` above it" in stopbox.comment(pull)
    post_plan(pull, "envs/prod", text=BAD)
    paste(pull, GOOD, "For comparison, this is what staging gave:")
    assert stopbox.check(pull) == "failure"


def test_a_pasted_stop_lasts_until_the_code_changes(stopbox):
    pull = bump(stopbox)
    paste(pull, KILLS_DB)
    paste(pull, NO_CHANGES)
    assert stopbox.check(pull) == "failure"
    pull.push({"app/main.tf": call("db", "2.0.1")})
    assert stopbox.check(pull) == "pending"
    paste(pull, NO_CHANGES)
    assert stopbox.check(pull) == "success"


@pytest.mark.parametrize(
    ("address", "state"),
    [("aws_ecs_task_definition.sensor[0]", "success"), ("aws_cloudwatch_log_group.logs[0]", "failure")],
)
def test_a_question_about_one_resource_counts_only_if_that_one_must_survive(stopbox, address, state):
    pull = open_migration(create_repo(stopbox.sandbox, PROD), PROD)
    post_plan(pull, "envs/prod")
    paste(pull, plan(("-/+", f"{CALL}.{address}")).split("\n\n")[1] + "\n", "Is this one expected?")
    assert stopbox.check(pull) == state


def test_in_a_matrix_of_variable_files_a_stop_lasts_until_the_workspaces_files_change(stopbox):
    repo = create_repo(stopbox.sandbox, ("app",), more=TFVARS)
    pull = open_migration(repo, ("app",))

    def upload(*plans):
        stopbox.settle()
        for text in plans:
            stopbox.upload(repo, "app", pull.head, plan=text, pull=pull)
        return stopbox.check(pull)

    assert upload(BAD, GOOD) == "failure"
    pull.push({"README.md": "More\n"})
    assert upload(GOOD) == "failure"
    pull.push({"app/prod.tfvars": 'env = "production"\n'})
    assert upload() == "pending"
    assert upload(GOOD, GOOD) == "success"


@pytest.mark.parametrize(
    ("created", "state"),
    [((DB, "aws_vpc.main"), "failure"), (("module.db.aws_db_instance.new",), "failure"), (("aws_vpc.b",), "success")],
)
def test_a_plan_of_an_empty_state_does_not_clear_a_stop(stopbox, created, state):
    pull = bump(stopbox)
    post_plan(pull, "app", text=KILLS_DB)
    post_plan(pull, "app", text=plan(*(("+", address) for address in created)))
    assert stopbox.check(pull) == state


@pytest.mark.parametrize("way_out", ["plan", "skip"])
def test_a_stop_under_an_unknown_name_survives_a_rebase(stopbox, way_out):
    pull = bump(stopbox)
    pull.comment(posters.tfcmt("plan", pull.head, "production", KILLS_DB), by="atlantis")
    assert stopbox.check(pull) == "failure"
    pull.repo.push("main", {"README.md": "Later\n"})
    pull.rebase()
    assert stopbox.check(pull) == "pending"
    pull.comment(posters.tfcmt("plan", pull.head, "staging", NO_CHANGES), by="atlantis")
    stopbox.wait(hours=1)
    assert stopbox.check(pull) == "pending"

    if way_out == "plan":
        pull.comment(posters.tfcmt("plan", pull.head, "production", NO_CHANGES), by="atlantis")
    else:
        pull.comment("/stopbox skip (production) it is gone", by="admin")
    assert stopbox.check(pull) == "success"


def test_the_last_plan_in_a_comment_does_not_clear_an_earlier_one_in_it(stopbox):
    pull = bump(stopbox)
    paste(pull, f"{KILLS_DB}```\n\n```\n{plan(('~', DB))}", "workspace: app")
    assert stopbox.check(pull) == "failure"


def test_a_loss_from_a_bot_that_is_not_listed_holds_the_check_until_it_is(stopbox):
    pull = bump(stopbox, to="1.0.1")
    pull.comment(posters.dflook("app", KILLS_DB), by=ACTIONS)
    assert stopbox.check(pull) == "pending"
    assert f'`posters: ["{ACTIONS}"]`' in stopbox.comment(pull)
    pull.repo.push("main", {".stopbox.yml": TRUSTING})
    assert stopbox.check(pull) == "failure"


def test_a_strangers_plan_is_named_and_holds_nothing(stopbox):
    pull = bump(stopbox, to="1.0.1")
    post_plan(pull, "app", text=KILLS_DB, by="stranger")
    assert stopbox.check(pull) == "success"
    assert "A plan was seen, but not counted" in pull.check().title

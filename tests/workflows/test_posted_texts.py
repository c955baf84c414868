"""Plans as people and scripts post them: quoted, encoded, cut, or several in one comment."""

import json

import pytest

from tests.support import posters
from tests.support.ci_job import stopbox as command
from tests.support.guide import NO_CHANGES, create_repo, open_migration, post_plan
from tests.support.places import ROOT
from tests.support.posters import quoted
from tests.support.team import BAD, DB, GOOD, KILLS_DB, PROD, bump, call, plan

REPORTS = ROOT / "tests/posts/reports"


@pytest.mark.parametrize(("report", "verdict"), [("percent-encoded", "stop"), ("cut-between-plans", "incomplete")])
def test_a_reported_comment_gets_its_verdict_from_verify_and_from_the_check(stopbox, report, verdict):
    folder = REPORTS / report
    result = command(
        "verify", folder / "comment.md", "--before", folder / "before", "--after", folder / "after", "--json"
    )
    assert json.loads(result.stdout)["verdict"] == verdict

    before, after = ({"app/main.tf": (folder / side / "main.tf").read_text()} for side in ("before", "after"))
    pull = create_repo(stopbox.sandbox, (), more=before).open_pull("bump", after)
    pull.comment((folder / "comment.md").read_text(), by="atlantis")
    assert stopbox.check(pull) == "failure"
    assert verdict in stopbox.comment(pull)


def test_a_quoted_loss_counts_and_no_quoted_pass_clears_it(stopbox):
    pull = bump(stopbox)
    pull.comment(quoted(KILLS_DB), by="author")
    assert stopbox.check(pull) == "failure"
    pull.comment(f"workspace: app\n{quoted(NO_CHANGES)}", by="author")
    pull.comment(quoted(posters.atlantis_projects("Plan", {("app", "app"): NO_CHANGES})), by="admin")
    assert stopbox.check(pull) == "failure"
    pull.push({"app/main.tf": call("db", "2.0.1")})
    post_plan(pull, "app", text=NO_CHANGES)
    assert stopbox.check(pull) == "success"


def test_a_quote_of_an_old_plan_neither_stops_nor_passes_again(stopbox):
    pull = bump(stopbox)
    stop = posters.atlantis_projects("Plan", {("app", "app"): KILLS_DB})
    pull.comment(stop, by="atlantis")
    pull.comment(f"workspace: app\n{quoted(NO_CHANGES)}", by="author")
    assert stopbox.check(pull) == "failure"
    pull.comment(stop.replace(KILLS_DB, NO_CHANGES), by="atlantis")
    assert stopbox.check(pull) == "success"
    pull.comment(f"{quoted(stop)}\n\nThis is mended now.", by="author")
    pull.comment(quoted(KILLS_DB.split("\n\n")[1], "> > "), by="admin")
    assert stopbox.check(pull) == "success"
    pull.push({"app/main.tf": call("db", "2.0.1")})
    pull.comment(quoted(NO_CHANGES), by="author")
    assert stopbox.check(pull) == "pending"


@pytest.mark.parametrize("outputs", [(BAD, GOOD), (GOOD, BAD)], ids=["first", "last"])
def test_no_plan_hides_a_loss_in_another_of_the_same_comment(stopbox, outputs):
    pull = open_migration(create_repo(stopbox.sandbox, PROD), PROD)
    post_plan(pull, "envs/prod", text="\n".join(outputs))
    assert stopbox.check(pull) == "failure"
    assert "stop" in stopbox.comment(pull)


def test_only_a_later_run_of_digger_clears_a_loss(stopbox):
    pull = bump(stopbox, more={"digger.yml": "projects: [{name: app, dir: app}]\n"})
    both = ("Plan", "app", KILLS_DB + plan(("~", DB)))
    pull.comment(posters.digger(both), by="atlantis")
    assert stopbox.check(pull) == "failure"
    pull.comment(posters.digger(both, ("Plan", "app", NO_CHANGES)), by="atlantis")
    assert stopbox.check(pull) == "success"


def test_an_apply_that_atlantis_refused_is_no_failed_apply(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox, PROD), PROD)
    post_plan(pull, "envs/prod")
    refusal = "**Apply Failed**: Pull request must be approved."
    pull.comment(f"Ran Apply for dir: `envs/prod` workspace: `default`\n\n{refusal}", by="atlantis")
    assert stopbox.check(pull) == "success"
    pull.merge()
    stopbox.settle()
    assert "apply failed" not in stopbox.comment(pull)


def test_a_good_plan_does_not_vouch_for_one_of_an_empty_state_beside_it(stopbox):
    pull = bump(stopbox)
    post_plan(pull, "app", text=plan(("+", DB)) + plan(("~", DB)))
    assert stopbox.check(pull) == "failure"
    assert "from nothing" in stopbox.comment(pull)
    post_plan(pull, "app", text=NO_CHANGES + plan(("~", DB)))
    assert stopbox.check(pull) == "success"

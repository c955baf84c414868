import json

import pytest

from bot import api
from bot.cli.forecast import forecast_lines
from bot.forecast.model import Forecast, Problem
from bot.workspaces.workspace import Workspace
from tests.support.ci_job import stopbox
from tests.support.code import BACKEND, moved_block
from tests.support.forecasts import DROPS_A_KEY, LIMITS, NEW_DEFAULT, SETTINGS, db, publish, written
from tests.support.registry import Registry
from tests.support.team import plan


@pytest.fixture
def registry():
    with Registry() as started:
        publish(started)
        yield started


def bumped(folder, to):
    return written(folder, {"main.tf": db("1.0.0", LIMITS)}, {"main.tf": db(to, LIMITS)})


def test_an_update_is_shown_with_its_cause_and_exits_0(tmp_path, registry):
    sides = bumped(tmp_path, NEW_DEFAULT)
    result = stopbox("forecast", *sides, "--json", env=registry.environment)
    [call] = json.loads(result.stdout)["calls"]
    assert (result.exit_code, call["workspace"], call["label"], call["problems"]) == (0, ".", "db", [])
    row = {"address": SETTINGS, "previous_address": None, "action": "update", "attributes": ["input"], "sure": True}
    assert call["changes"] == [{**row, "causes": ["retention"]}]
    assert "retention = 7" in stopbox("forecast", *sides, "--offline", env=registry.environment).stdout


def test_a_problem_fails_verify_although_the_plan_only_updates(tmp_path, registry):
    sides, text = bumped(tmp_path, DROPS_A_KEY), plan(("~", SETTINGS))
    offline = stopbox("verify", "-", *sides, "--offline", env=registry.environment, stdin=text)
    assert (offline.exit_code, "was not read" in offline.stdout, registry.requests) == (0, True, [])
    result = stopbox("verify", "-", *sides, "--json", env=registry.environment, stdin=text)
    assert [one["action"] for one in json.loads(result.stdout)["findings"]] == ["key-dropped"]
    assert stopbox("forecast", *sides, env=registry.environment).exit_code == 1


def test_verify_downloads_nothing_for_a_call_with_a_recipe(tmp_path, registry):
    recipe = tmp_path / "recipe.yml"
    recipe.write_text(
        'version: 1\nid: db\ntitle: db\nold: {registry: acme/db/aws, versions: "< 2"}\nnew: {version: 2.0.0}\n'
    )
    arguments = ("verify", "-", *bumped(tmp_path, "2.0.0"), "--recipe", recipe)
    result = stopbox(*arguments, env=registry.environment, stdin=plan(("~", SETTINGS)))
    assert ("(recipe db)" in result.stdout, registry.requests) == (True, [])


def test_rows_outside_any_call_have_no_label_and_a_variable_file_is_read(tmp_path):
    code = BACKEND + 'variable "name" {}\nresource "terraform_data" "it" {\n  triggers_replace = var.name\n}\n'
    sides = [{"app/main.tf": code, "app/prod.tfvars": f'name = "{name}"\n', "idle/main.tf": code} for name in "ab"]
    _, before, _, after = written(tmp_path, *sides)
    result = api.forecast(before=before, after=after, var_files=[after / "app/prod.tfvars"], offline=True)
    [call] = result.calls
    assert (call.workspace, call.label, [(one.action, one.sure) for one in call.changes]) == (
        "app",
        None,
        [("replace", True)],
    )
    assert result.needs_a_person


def test_a_refactor_with_no_block_is_a_problem_with_the_block(tmp_path):
    code = '\nresource "aws_sqs_queue" "LABEL" {\n  name = "jobs"\n}\n'
    _, before, _, after = written(tmp_path, *({"main.tf": code.replace("LABEL", one)} for one in ("old", "new")))
    [call] = api.forecast(before=before, after=after, offline=True).calls
    [problem] = call.problems
    assert (problem.kind, problem.input, problem.line) == ("moved-block-missing", "aws_sqs_queue.old", 2)
    assert problem.moved_block == moved_block("aws_sqs_queue.old", "aws_sqs_queue.new")


def test_so_is_a_fetched_call_with_a_new_label(tmp_path, registry):
    sides = written(tmp_path, {"main.tf": db("1.0.0")}, {"main.tf": db("1.0.0").replace('"db"', '"orders"')})
    calls = json.loads(stopbox("forecast", *sides, "--json", env=registry.environment).stdout)["calls"]
    assert [(call["label"], one["input"]) for call in calls for one in call["problems"]] == [("orders", "module.db")]


def test_an_unknown_workspace_is_a_wrong_call(tmp_path):
    result = stopbox("forecast", *bumped(tmp_path, NEW_DEFAULT), "--workspace", "prod", "--offline")
    assert (result.exit_code, "prod is no folder with Terraform code" in result.stderr) == (2, True)


def test_a_workspace_is_forecast_when_only_its_template_is_edited(tmp_path):
    code = 'resource "terraform_data" "a" {\n  triggers_replace = templatefile("${path.module}/../a.tpl", {})\n}\n'
    files = {"app/main.tf": BACKEND + code, "other/main.tf": BACKEND}
    result = stopbox("forecast", *written(tmp_path, files | {"a.tpl": "1"}, files | {"a.tpl": "2"}), "--json")
    assert (result.exit_code, [call["workspace"] for call in json.loads(result.stdout)["calls"]]) == (1, ["app"])


def test_workspaces_that_differ_only_in_a_variable_file_are_told_apart():
    forecasts = {Workspace(".", var_files=(name,)): Forecast() for name in ("dev.tfvars", "prod.tfvars")}
    assert list(forecast_lines(forecasts)) == [". (dev.tfvars), . (prod.tfvars): nothing changes"]


def test_a_problem_in_a_module_that_is_called_twice_is_shown_once():
    twice = tuple(Problem("input-refused", f"module.{one}.module.m", "a", "No `a`.", "w/main.tf", 7) for one in "xy")
    lines = forecast_lines({Workspace("."): Forecast(problems=twice)})
    assert list(lines) == [".: 1 problem", "  problem   w/main.tf:7: No `a`."]

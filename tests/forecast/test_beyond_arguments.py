"""Changes that a comparison of the resources' arguments alone would call nothing."""

import pytest

from bot.forecast.forecast import forecast
from bot.forecast.model import Forecast, ReadModule
from bot.forecast.wording import guides, keeping_lines
from bot.workspaces.workspace import Workspace
from tests.forecast.test_forecast import NAMED, QUEUE, bump, problems, rows
from tests.support.small_modules import Registry, block, call, code, queue, variable

JOBS = 'name = "jobs"'


def provider(region, *lines):
    return block('provider "aws"', f'region = "{region}"', *lines)


def test_a_resource_whose_provider_is_in_another_region_may_be_lost():
    both = provider("eu-west-1") + provider("us-east-1", 'alias = "us"')
    passed = bump(NAMED, NAMED, [JOBS], [JOBS, "providers = { aws = aws.us }"], both)
    chosen = variable("name") + queue("name = var.name", "provider = aws.far")
    aliased = bump(NAMED, chosen, [JOBS], [JOBS, "providers = { aws.far = aws.us }"], both)
    for found in (passed, aliased):
        assert (rows(found), found.has_loss) == ([f"update {QUEUE}?"], True)
    assert bump(NAMED, chosen, [JOBS], [JOBS, "providers = { aws.far = aws }"], both).is_empty


def test_a_new_region_reaches_a_call_that_is_not_edited():
    sides = (code(call("1.0.0", JOBS) + provider(one)) for one in "ab")
    assert rows(forecast(*sides, Workspace("."), Registry({"m 1.0.0": NAMED}))) == [f"update {QUEUE}?"]


def test_another_change_to_a_provider_is_left_open():
    tagged = provider("eu-west-1", block("default_tags", 'tags = { team = "a" }'))
    found = bump(NAMED + provider("eu-west-1"), NAMED + tagged, [JOBS])
    assert (rows(found), found.is_empty, "provider `aws`" in found.not_evaluated[0]) == ([], False, True)


def test_workspaces_do_not_share_a_forecast_if_the_provider_of_one_changes():
    before = code({f"{one}/main.tf": call("1.0.0", JOBS) + provider("a") for one in "ab"})
    after = code({f"{one}/main.tf": call("2.0.0", JOBS) + provider(one) for one in "ab"})
    registry = Registry({"m 1.0.0": NAMED, "m 2.0.0": NAMED})
    assert [forecast(before, after, Workspace(one), registry).is_empty for one in "ab"] == [True, False]


@pytest.mark.parametrize(("ignored", "has_loss"), [("[name]", True), ("all", True), ("[delay_seconds]", False)])
def test_an_argument_that_is_no_longer_ignored_may_have_drifted(ignored, has_loss):
    old = queue(JOBS, "delay_seconds = 1", block("lifecycle", f"ignore_changes = {ignored}"))
    found = bump(old, queue(JOBS, "delay_seconds = 1"))
    assert (found.is_empty, found.has_loss, bump(old, old).is_empty) == (False, has_loss, True)


def test_an_archive_changes_with_its_files():
    archive = block('data "archive_file" "this"', 'source_dir = "${path.module}/src"')
    files = {"main.tf": archive + queue("tags = { code = data.archive_file.this.output_sha }"), "src/a.py": "1"}
    assert rows(bump(files, files | {"src/a.py": "2"})) == [f"update {QUEUE}?"]
    assert bump(files, files | {"src.md": "2"}).is_empty


def test_a_new_validation_refuses_only_what_is_known_to_fail_it():
    new = variable("name", block("validation", "condition = length(var.name) > 4")) + queue("name = var.name")
    assert problems(bump(NAMED, new, [JOBS])) == ["input-refused name"]
    assert bump(NAMED, new, ['name = "orders"']).is_empty
    for root in (variable("name"), variable("name", 'default = ""')):
        assert bump(NAMED, new, ["name = var.name"], beside=root).is_empty


@pytest.mark.parametrize(("name", "old"), [("password", '"hunter2"'), ("name", f'"{"a " * 60}"')])
def test_a_default_that_cannot_be_shown_is_no_line_to_paste(name, old):
    found = bump(*(variable(name, f"default = {one}") + queue(f"name = var.{name}") for one in (old, '"b"')))
    assert keeping_lines(found.rows[0].causes) == []
    assert [one.message for one in found.problems] == [f"The changed default of `{name}` replaces `{QUEUE}`."]


def test_a_key_is_dropped_in_a_variable_file_that_may_be_passed():
    old, new = (
        variable("rule", f"type = object({{ {key} = optional(number) }})") + queue(f"delay_seconds = var.rule.{key}")
        for key in ("delay", "wait")
    )
    files = {"dev.tfvars": "rule = {}\n", "prod.tfvars": "rule = { delay = 5 }\n"}
    sides = (code({"main.tf": variable("rule") + call(one, "rule = var.rule"), **files}) for one in ("1.0.0", "2.0.0"))
    found = forecast(*sides, Workspace("."), Registry({"m 1.0.0": old, "m 2.0.0": new}))
    assert [(one.kind, one.file) for one in found.problems] == [("key-dropped", "prod.tfvars")]


def test_a_module_that_keeps_its_version_has_no_upgrade_notes():
    modules = tuple(ReadModule("", side, "1.0.0", False, "https://a.test/notes") for side in ("base", "head"))
    assert guides(Forecast(modules=modules)) == {}


@pytest.mark.parametrize(
    ("argument", "given", "value", "is_shown"),
    [
        ("name", "env", "/aws/lambda/orders-prod-worker", True),
        ("name_prefix", "queue", "AcmeOrders-123456789012-", True),
        ("name", "db_password", "correct-horse-battery-staple", False),
        ("name", "queue", "orders-9xQ2vL7pZ4kW", False),
        ("name", "queue", "user:hunter@host", False),
        ("policy", "queue", "correct-horse-battery-staple", False),
    ],
)
def test_a_resources_name_is_shown_unless_it_may_hold_a_secret(argument, given, value, is_shown):
    module = variable(given) + queue(f"{argument} = var.{given}")
    [row] = bump(module, module, [f'{given} = "a"'], [f'{given} = "{value}"']).rows
    assert row.attributes[0].after == f'"{value if is_shown else "(masked)"}"'

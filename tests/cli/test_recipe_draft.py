import json
import shlex
import shutil
from functools import cache

import pytest
from click.testing import CliRunner

from bot import api
from bot.cli.main import main
from bot.recipes.loading import built_in, parse_recipe
from tests.support.drafting import resource, variable
from tests.support.places import LAB

OLD, NEW = (LAB / "modules" / name for name in ("aws-ecs-sensor", "aws-ecs-runtime"))
PLANS = LAB / "plans"
GUIDE = built_in().get("upwind-ecs-sensor-to-runtime")
VERDICTS = {name: each["verdict"] for name, each in json.loads((PLANS / "index.json").read_text()).items()}


def run(*arguments, **options):
    return CliRunner().invoke(main, ["recipe", *map(str, arguments)], **options)


@cache
def from_the_guides_plan():
    done = run("draft", OLD, NEW, "--new-version", "1.5.1", "--plan", PLANS / "guide-example" / "plan.txt")
    assert done.exit_code == 0
    return parse_recipe(done.stdout, "draft.yml")


def verdict(scenario):
    folder = PLANS / scenario
    recipes = [from_the_guides_plan()]
    return api.verify(folder / "plan.txt", before=folder / "before", after=folder / "after", recipes=recipes).verdict


def test_json_has_the_guides_renames_and_no_other_unmarked():
    found = json.loads(run("draft", OLD, NEW, "--json").stdout)
    renames = {old: new for edit in GUIDE.inputs for old, new in edit.rename.items()}
    sure = {old: new for old, new in found["inputs"].items() if old not in found["unsure"]}
    assert sure == renames | {"upwind_domain": None}
    assert found["outputs"] == {}


def test_the_draft_has_the_guides_moves_and_passes_the_check():
    recipe = from_the_guides_plan()
    assert set(recipe.moves) == set(GUIDE.moves)
    assert run("check", "-", "--old", OLD, "--new", NEW, input=recipe.text).exit_code == 0


def test_the_draft_migrates_a_caller_as_the_built_in_recipe_does():
    folder = PLANS / "guide-example" / "before"
    drafted = api.migrate(folder, recipes=[from_the_guides_plan()])
    assert drafted.calls[0].recipe.id == from_the_guides_plan().id
    assert drafted.files["main.tf"] == api.migrate(folder).files["main.tf"]


@pytest.mark.parametrize("scenario", ["guide-example", "customised", "for-each", "nested", "no-scanner", "secret-arn"])
def test_the_reviewed_plan_and_its_like_pass(scenario):
    assert verdict(scenario) == "pass"


@pytest.mark.parametrize("scenario", [name for name, wanted in VERDICTS.items() if wanted != "pass"])
def test_no_bad_plan_passes(scenario):
    assert verdict(scenario) != "pass"


def test_a_plan_that_loses_data_does_not_become_the_standard():
    done = run("draft", OLD, NEW, "--plan", PLANS / "log-group-dropped" / "plan.txt")
    assert done.exit_code == 1
    assert "aws_cloudwatch_log_group.logs[0]" in done.stderr
    assert not any("log_group" in row.address for row in parse_recipe(done.stdout, "draft.yml").plan.expected)


@pytest.mark.parametrize(
    ("scenario", "reason"),
    [("target-module", "not a whole plan"), ("empty-state", "only creates"), ("old-module-no-changes", "old module")],
)
def test_a_plan_that_is_not_of_the_migration_is_refused(scenario, reason):
    done = run("draft", OLD, NEW, "--plan", PLANS / scenario / "plan.txt")
    assert done.exit_code == 2
    assert reason in done.stderr


def test_the_command_in_the_fargate_recipe_completes_it(tmp_path, monkeypatch):
    incomplete = built_in().get("upwind-ecs-fargate-to-runtime")
    _, _, *arguments = shlex.split(incomplete.steps[0].do.split("`")[-2])
    for archive, folder in zip(arguments[1:], (OLD, NEW), strict=True):
        shutil.make_archive(tmp_path / archive.removesuffix(".tar.gz"), "gztar", folder.parent, folder.name)
    monkeypatch.chdir(tmp_path)
    recipe = parse_recipe(run(*arguments).stdout, "draft.yml")
    assert (recipe.old.archive, recipe.new.archive, recipe.new.version) == (
        "aws-ecs-fargate",
        "aws-ecs-runtime",
        "1.5.1",
    )
    assert set(incomplete.plan.stop_box) <= set(recipe.plan.stop_box)
    assert recipe.health == incomplete.health
    (tmp_path / "main.tf").write_text(incomplete.examples[0].before)
    (call,) = api.migrate(tmp_path, recipes=[recipe]).calls
    assert (call.recipe.id, call.problems) == (recipe.id, ())


@pytest.mark.parametrize(
    ("old", "new", "options", "wanted"),
    [
        ("queue-2.4.0", "queue-3.1.0", [], ("~> 2.0", "3.1.0")),
        ("queue/v0.4.0", "queue/v0.5.0", [], (">= 0.0, < 0.5.0", "0.5.0")),
        ("a", "b", ["--source", "acme/queue/aws", "--old-version", "2", "--new-version", "3"], ("~> 2.0", "3.0.0")),
        ("a/queue", "b/queue", [], ("< 0.0.0", "0.0.0")),
    ],
)
def test_the_versions_come_from_the_names_or_the_options(tmp_path, old, new, options, wanted):
    for name in (old, new):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "main.tf").write_text(variable("size") + resource("acme_queue.this", size="var.size"))
    recipe = parse_recipe(run("draft", tmp_path / old, tmp_path / new, *options).stdout, "draft.yml")
    assert (recipe.old.versions, recipe.new.version) == wanted
    assert any("stands in" in text for text in recipe.unknowns) == (wanted[1] == "0.0.0")

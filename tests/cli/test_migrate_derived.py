"""`stopbox migrate` on calls that have no written recipe, and `--to`."""

import json
import subprocess

import pytest

from tests.support.ci_job import stopbox
from tests.support.code import module_block
from tests.support.forecasts import DROPS_A_KEY, LIMITS, NEW_DEFAULT, RENAMES, REPLACES, db, publish, written
from tests.support.registry import Registry

OTHER = module_block("other", "acme/other/aws", 'version = "1.0.0"')
RECIPE = 'version: 1\nid: db\ntitle: db\nold: {registry: acme/db/aws, versions: "< 1.1"}\nnew: {version: 1.1.0}\n'


@pytest.fixture(scope="module")
def registry():
    with Registry() as started:
        publish(started)
        yield started


@pytest.fixture
def migrate(registry, tmp_path):
    environment = {**registry.environment, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    registry.requests.clear()
    return lambda *arguments: stopbox("migrate", *arguments, env=environment)


def sides(folder, old, new):
    _, before, _, after = written(folder, {"main.tf": old}, {"main.tf": new})
    return after, "--before", before


def alone(folder, text):
    return sides(folder, "", text)[0]


def flat(folder, name="main.tf"):
    return " ".join((folder / name).read_text().split())


def git(folder, *commands):
    for command in commands:
        author = ("-c", "user.name=author", "-c", "user.email=author@example.com")
        subprocess.run(["git", "-C", folder, *author, *command.split()], check=True, capture_output=True)


def test_a_bump_gets_its_edit_with_the_reason_once(tmp_path, migrate):
    arguments = sides(tmp_path, db("1.0.0", LIMITS), db(DROPS_A_KEY, LIMITS))
    shown = migrate(*arguments)
    assert ("peak = 20" in shown.stdout, "edit: `limits.burst`" in shown.stderr) == (True, True)
    assert "nothing changes" in shown.stderr
    first, second = (migrate(*arguments, "--write", "--json") for _ in range(2))
    assert [call["recipe"] for call in json.loads(first.stdout)["calls"]] == ["derived"]
    assert (first.exit_code, second.exit_code, json.loads(second.stdout)["files"]) == (0, 0, [])


def test_a_loss_that_no_edit_avoids_is_left(tmp_path, migrate):
    result = migrate(*sides(tmp_path, db("1.0.0"), db(REPLACES).replace('"orders"', '"other"')), "--json")
    [call] = json.loads(result.stdout)["left"]["calls"]
    assert (result.exit_code, [row["action"] for row in call["changes"]]) == (1, ["replace"])


def test_a_module_that_cannot_be_read_is_left_unless_only_recipes_count(tmp_path, migrate):
    arguments = (*sides(tmp_path, db("1.0.0"), db(NEW_DEFAULT)), "--offline")
    result = migrate(*arguments)
    assert (result.exit_code, "its module was not read" in result.stderr) == (1, True)
    assert migrate(*arguments, "--recipes-only").exit_code == 0


def test_a_resource_that_the_module_renames_gets_its_block(tmp_path, migrate):
    arguments = sides(tmp_path, db("1.0.0"), db(RENAMES))
    assert migrate(*arguments, "--write").exit_code == 0
    assert "to = module.db.terraform_data.this" in flat(arguments[0], "moved.tf")


def test_to_bumps_only_the_module_that_is_named(tmp_path, migrate):
    folder = alone(tmp_path, db("1.0.0") + OTHER)
    unnamed = migrate(folder, "--to", NEW_DEFAULT, "--write")
    assert (unnamed.exit_code, "`acme/db/aws` and `acme/other/aws`" in unnamed.stderr) == (2, True)
    assert migrate(folder, "--to", f"v{NEW_DEFAULT}", "--module", "db", "--write").exit_code == 0
    assert 'version = "1.1.0" name = "orders" retention = 7' in flat(folder)
    assert (folder / "main.tf").read_text().endswith(OTHER)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--to", "9.0.0"], "has no version 9.0.0"),
        (["--to", "1.0.0"], "would downgrade"),
        (["--to", "latest"], "takes one version"),
        (["--to", RENAMES, "--call", "bd"], "has the label `bd`"),
        (["--to", RENAMES, "--recipes-only"], "no recipe in use"),
    ],
)
def test_a_wrong_to_writes_nothing(tmp_path, migrate, arguments, reason):
    folder = alone(tmp_path, db(NEW_DEFAULT))
    result = migrate(folder, "--write", *arguments)
    assert (result.exit_code, reason in result.stderr, (folder / "main.tf").read_text()) == (2, True, db(NEW_DEFAULT))


def test_to_keeps_the_version_of_a_call_whose_edit_cannot_be_derived(tmp_path, migrate):
    folder = alone(tmp_path, db("0.9.0"))
    result = migrate(folder, "--to", NEW_DEFAULT, "--write")
    assert (result.exit_code, (folder / "main.tf").read_text()) == (1, db("0.9.0"))


def test_a_second_run_with_no_old_code_still_fails_on_what_the_module_drops(tmp_path, migrate):
    results = [
        migrate(alone(tmp_path / str(at), db(DROPS_A_KEY, own)), "--to", DROPS_A_KEY)
        for at, own in enumerate((LIMITS, ""))
    ]
    assert [one.exit_code for one in results] == [1, 0]
    assert ("`limits.burst`" in results[0].stderr, "already" in results[1].stderr) == (True, True)


def test_state_mv_can_stand_in_for_the_blocks_of_a_refactor(tmp_path, migrate):
    old, new = (f'resource "terraform_data" "{name}" {{\n  input = "jobs"\n}}\n' for name in ("a", "b"))
    arguments, command = sides(tmp_path, old, new), "terraform state mv terraform_data.a terraform_data.b"
    assert [command in migrate(*arguments, *flags).output for flags in ([], ["--state-mv"])] == [False, True]
    assert command in json.loads(migrate(*arguments, "--state-mv", "--json").stdout)["state_mv"][0]["commands"]


def test_to_uses_a_written_recipe_downloads_nothing_and_says_what_is_not_proved(tmp_path, migrate, registry):
    folder = alone(tmp_path, db("1.0.0"))
    (tmp_path / "db.yml").write_text(RECIPE + "inputs: [set: {retention: 9}]\n")
    result = migrate(folder, "--to", RENAMES, "--recipes", tmp_path / "db.yml", "--write")
    assert (result.exit_code, "Not proved" in result.stderr, registry.requests) == (0, True, [])
    assert 'version = "1.3.0" name = "orders" retention = 9' in flat(folder)


def test_the_built_in_recipes_can_be_turned_off(tmp_path, migrate):
    folder = alone(tmp_path, module_block("ecs", "terraform-aws-modules/ecs/aws", 'version = "5.0.0"'))
    found = [json.loads(migrate(folder, "--json", *flags).stdout)["files"] for flags in ([], ["--no-built-in"])]
    assert found == [["main.tf"], []]


def test_a_value_that_a_half_done_migration_loses_is_left_for_a_person(tmp_path, migrate):
    arguments = sides(tmp_path, db("1.0.0"), db(NEW_DEFAULT).replace("name", "# name"))
    migrate(*arguments)
    (tmp_path / "db.yml").write_text(RECIPE)
    result = migrate(*arguments, "--recipes", tmp_path / "db.yml", "--json")
    assert (result.exit_code, len(json.loads(result.stdout)["problems"])) == (1, 1)


@pytest.mark.stack
def test_a_written_recipe_is_proved_once_its_modules_are_cached(tmp_path, migrate):
    arguments = sides(tmp_path, db("1.0.0"), db(NEW_DEFAULT))
    migrate(*arguments)
    (tmp_path / "db.yml").write_text(RECIPE + "inputs: [set: {retension: 7}]\n")
    result = migrate(*arguments, "--recipes", tmp_path / "db.yml", "--write")
    assert (result.exit_code, (arguments[0] / "main.tf").read_text()) == (1, db(NEW_DEFAULT))


@pytest.mark.stack
@pytest.mark.parametrize(
    ("at_the_base", "afterwards"),
    [(True, []), (True, ["commit -qam bump"]), (False, [])],
    ids=["uncommitted", "committed on the branch", "of a call that the branch added"],
)
def test_git_shows_a_bump(tmp_path, migrate, at_the_base, afterwards):
    folder = alone(tmp_path, db("1.0.0") if at_the_base else "")
    git(folder, "init -qb main", "add .", "commit -qm first", "checkout -qb bump")
    (folder / "main.tf").write_text(db("1.0.0"))
    git(folder, "commit --allow-empty -qam second")
    (folder / "main.tf").write_text(db(NEW_DEFAULT))
    git(folder, *afterwards)
    assert (migrate(folder, "--write").exit_code, "retention = 7" in flat(folder)) == (0, True)
    git(folder, "commit -qam fix")
    assert json.loads(migrate(folder, "--json").stdout)["files"] == []


@pytest.mark.stack
def test_a_bump_that_is_on_main_needs_its_base(tmp_path, migrate):
    folder = alone(tmp_path, db("1.0.0"))
    git(folder, "init -qb main", "add .", "commit -qm first")
    (folder / "main.tf").write_text(db(NEW_DEFAULT))
    git(folder, "commit -qam bump")
    assert "--base REF" in migrate(folder).stderr
    assert "retention = 7" in migrate(folder, "--base", "HEAD~1").stdout


def test_with_only_recipes_nothing_is_downloaded(tmp_path, migrate, registry):
    migrate(*sides(tmp_path, db("1.0.0"), db(RENAMES)), "--recipes-only")
    assert registry.requests == []

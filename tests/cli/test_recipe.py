import json
import shutil

import pytest
from click.testing import CliRunner

from bot.cli.main import main
from bot.recipes.loading import built_in
from tests.support.places import LAB

ID = "upwind-ecs-sensor-to-runtime"
OLD, NEW = (LAB / "modules" / name for name in ("aws-ecs-sensor", "aws-ecs-runtime"))


def run(*arguments):
    return CliRunner().invoke(main, ["recipe", *map(str, arguments)])


def edited(tmp_path, old, new):
    text = built_in().get(ID).text
    assert old in text
    (tmp_path / "own.yml").write_text(text.replace(old, new, 1))
    return tmp_path / "own.yml"


def test_list_and_show():
    assert ID in [entry["id"] for entry in json.loads(run("list", "--json").stdout)["recipes"]]
    assert run("show", ID).stdout == built_in().get(ID).text


def test_an_unknown_id_gets_a_suggestion():
    result = run("show", "upwind-ecs-sensor")
    assert (result.exit_code, f"Did you mean `{ID}`?" in result.stderr) == (2, True)


def test_names_are_held_against_archives(tmp_path):
    old = shutil.make_archive(tmp_path / "old", "gztar", OLD.parent, OLD.name)
    new = shutil.make_archive(tmp_path / "new", "zip", NEW)
    result = run("check", ID, "--old", old, "--new", new)
    assert (result.exit_code, "names: checked" in result.stdout) == (0, True)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("sensor.image", "sensor.imag", "no input `sensor.imag`. Did you mean `image`?"),
        ("      proxy_configuration: proxy\n", "", "no input `proxy_configuration`, and the recipe does not say"),
        ("from: aws_iam_role.upwind_sensor", "from: aws_iam_role.sensor", "no resource `aws_iam_role.sensor`"),
        ("enabled = true\n", "enabled = false\n", "the result differs from `after`"),
        ("problems: [", "problems: [other, ", "no problem says: other"),
    ],
)
def test_check_finds_a_wrong_recipe(tmp_path, old, new, problem):
    result = run("check", edited(tmp_path, old, new), "--old", OLD, "--new", NEW)
    assert result.exit_code == 1
    assert problem in result.stdout


def test_a_file_that_is_no_archive(tmp_path):
    (tmp_path / "m.zip").write_text("<html>")
    result = run("check", ID, "--old", tmp_path / "m.zip", "--new", NEW)
    assert (result.exit_code, "neither a folder nor" in result.stderr) == (2, True)

import json

import pytest
from click.testing import CliRunner

from bot.cli.main import main
from tests.support.plan_samples import APPLIED, PLAN, TARGETING, atlantis_parts, lab_file


def read(content, *flags):
    return CliRunner().invoke(main, ["read", "-", *flags], input=content)


def test_json_gives_each_plan_and_apply():
    place = {"dir": None, "workspace": None}
    plan = {"complete": True, "add": 0, "change": 0, "destroy": 1, "destroyed": ["aws_db_instance.main"]}
    result = read(PLAN + APPLIED, "--json")
    assert result.exit_code == 0
    assert json.loads(result.stdout) == {"kind": "apply", "plans": [place | plan], "applies": [place | {"ok": True}]}


def test_a_person_sees_the_changes_and_why_a_plan_is_incomplete_but_no_value():
    assert read(PLAN + TARGETING).stdout.splitlines() == [
        "Output of terraform",
        "",
        "Plan: 0 to add, 0 to change, 1 to destroy",
        "  incomplete: it was made with -target or -exclude, which can hide any change",
        "  destroy  aws_db_instance.main",
    ]


def test_a_failed_plan_names_its_error():
    assert "error: Module source has changed at main.tf:2" in read(lab_file("init-not-run")).stdout
    assert json.loads(read(lab_file("init-not-run"), "--json").stdout)["kind"] == "error"


def test_a_file_with_no_plan_exits_2_and_still_answers_in_json():
    result = read("", "--json")
    assert (result.exit_code, json.loads(result.stdout)) == (2, {"kind": "none", "plans": [], "applies": []})
    assert "this is empty" in result.stderr


@pytest.mark.parametrize(
    "content",
    [
        '{"format_version":"1.2","variables":{"a":{"value":"FAKE-',
        '{"planned_values":{},"resource_changes":[{"address":1}]}',
    ],
)
def test_json_too_damaged_to_show_a_change_is_an_error(content):
    result = read(content, "--json")
    assert (result.exit_code, json.loads(result.stdout)["kind"]) == (2, "error")
    assert "damaged or cut short" in result.stderr
    assert "FAKE" not in result.output


def test_the_parts_of_a_comment_are_read_as_one(tmp_path):
    paths = [tmp_path / f"{number}.md" for number in range(3)]
    for path, part in zip(paths, atlantis_parts(lab_file("guide-example", "plan.txt"), 3), strict=True):
        path.write_text(part, encoding="utf-16")

    def read_files(*files):
        return CliRunner().invoke(main, ["read", *map(str, files), "--json"])

    (plan,) = json.loads(read_files(*paths).stdout)["plans"]
    assert (plan["complete"], len(plan["destroyed"])) == (True, 7)
    assert "not the parts of one" in read_files(*reversed(paths)).stderr

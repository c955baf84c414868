import json
import os
import shutil
import subprocess

import pytest
from click.testing import CliRunner

from bot.cli.main import main
from tests.support.code import moved_block
from tests.support.migrating import upwind, widget, widget_recipe
from tests.support.places import LAB


def run(*arguments):
    return CliRunner().invoke(main, ["migrate", *map(str, arguments)])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def commit(folder):
    for command in ("init -q", "add .", "-c user.name=author -c user.email=author@example.com commit -qm first"):
        subprocess.run(["git", "-C", folder, *command.split()], check=True)


@pytest.fixture
def scenario(tmp_path):
    return lambda name: shutil.copytree(LAB / "plans" / name / "before", tmp_path / name)


def test_without_write_it_prints_a_masked_diff_and_changes_nothing(scenario):
    folder = scenario("customised")
    before = contents(folder)
    result = run(folder)
    assert (result.exit_code, contents(folder)) == (0, before)
    assert "+++ b/moved.tf" in result.stdout
    assert "FAKE-" not in result.output


def test_write_gives_the_guides_code_once_and_keeps_the_files_mode(scenario):
    folder = scenario("guide-example")
    (folder / "main.tf").chmod(0o640)
    first, second = (json.loads(run(folder, "--write", "--json").stdout) for _ in range(2))
    assert contents(folder) == contents(LAB / "plans" / "guide-example" / "after")
    assert (folder / "main.tf").stat().st_mode & 0o777 == 0o640
    assert [[call[key] for key in ("file", "label", "recipe", "problems")] for call in first["calls"]] == [
        ["main.tf", "upwind_integration_aws_ecs_cluster", "upwind-ecs-sensor-to-runtime", []]
    ]
    assert second["calls"] == []


def test_it_exits_1_when_a_person_is_needed(tmp_path):
    (tmp_path / "main.tf").write_text(upwind("secret_arn = var.arn\nmystery = 1"))
    result = run(tmp_path, "--write")
    assert (result.exit_code, "does not know `mystery`" in result.stderr) == (1, True)
    assert "mystery = 1" in (tmp_path / "main.tf").read_text()


def test_broken_code_stops_it_before_anything_is_written(scenario):
    folder = scenario("guide-example")
    (folder / "zz.tf").write_text("\nlocals {\n  a = = 1\n}\n")
    before = contents(folder)
    result = run(folder, "--write")
    assert (result.exit_code, "zz.tf:3" in result.stderr, contents(folder)) == (2, True, before)


def test_a_file_that_cannot_be_written_leaves_the_others_alone(scenario):
    folder = scenario("guide-example")
    before = (folder / "main.tf").read_bytes()
    (folder / "moved.tf").mkdir()
    result = run(folder, "--write")
    assert (result.exit_code, (folder / "main.tf").read_bytes()) == (2, before)
    assert not list(folder.glob(".stopbox-*"))


@pytest.mark.parametrize(
    ("arguments", "reason"), [(["missing"], "is not a folder"), ([LAB / "modules", "--recipe", "x"], "`x`")]
)
def test_a_wrong_call_exits_2(arguments, reason):
    result = run(*arguments)
    assert (result.exit_code, reason in result.stderr) == (2, True)


def test_a_plan_gives_the_instance_keys(tmp_path):
    label = "upwind_integration_aws_ecs_cluster"
    (tmp_path / "main.tf").write_text(upwind("for_each = data.a.b.c\nsecret_arn = var.arn", label=label))
    assert run(tmp_path, "--write").exit_code == 1
    assert run(tmp_path, "--write", "--plan", LAB / "plans" / "for-each-moved-without-key" / "plan.txt").exit_code == 0
    moved = (tmp_path / "moved.tf").read_text()
    assert sorted(moved.split("\n")) == sorted(
        (LAB / "plans" / "for-each" / "after" / "moved.tf").read_text().split("\n")
    )


@pytest.mark.stack
def test_git_tells_what_a_bumped_call_was_and_only_the_named_folder_changes(tmp_path):
    for name in ("a", "b", ".stopbox/recipes"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / ".stopbox/recipes/w.yml").write_text(widget_recipe("inputs: [set: {pinned: 1}]").text)
    for name in "ab":
        (tmp_path / name / "main.tf").write_text(widget())
    commit(tmp_path)
    (tmp_path / "a/main.tf").write_text(widget(version="2.1.0"))
    assert json.loads(run(tmp_path / "a", "--write", "--json").stdout)["files"] == ["main.tf"]
    assert (tmp_path / "a/main.tf").read_text() == widget("pinned = 1", "2.1.0")
    assert (tmp_path / "b/main.tf").read_text() == widget()


CLIENT = "upwind_client_id = var.id\nupwind_client_secret = var.secret\n"
REFUSED = "secret_arn = var.arn\nregistry_secret_arn = var.other\nregistry_credentials = false"


@pytest.mark.parametrize(
    ("body", "in_git"),
    [
        (CLIENT + "create_secret = false", True),
        (CLIENT + "mystery = 1", True),
        (CLIENT + "for_each = data.a.b.c", True),
        (REFUSED, True),
        (REFUSED, False),
    ],
)
@pytest.mark.stack
def test_a_second_run_repeats_what_still_needs_a_person(tmp_path, body, in_git):
    (tmp_path / "main.tf").write_text(upwind(body))
    if in_git:
        commit(tmp_path)
    first, second = (run(tmp_path, "--write", "--json") for _ in range(2))

    problems = [json.loads(result.stdout)["calls"][0]["problems"] for result in (first, second)]
    assert problems[0] == problems[1]
    assert (second.exit_code, json.loads(second.stdout)["files"]) == (1, [])


@pytest.mark.stack
def test_keys_that_a_plan_has_given_are_not_asked_for_again(tmp_path):
    label = "upwind_integration_aws_ecs_cluster"
    (tmp_path / "main.tf").write_text(upwind(CLIENT + "for_each = data.a.b.c", label=label))
    commit(tmp_path)
    run(tmp_path, "--write", "--plan", LAB / "plans" / "for-each-moved-without-key" / "plan.txt")

    assert json.loads(run(tmp_path, "--json").stdout)["calls"] == []


@pytest.mark.stack
def test_a_call_translated_by_hand_on_this_branch_gets_its_blocks(scenario):
    folder, after = scenario("guide-example"), LAB / "plans" / "guide-example" / "after"
    commit(folder)
    shutil.copy(after / "main.tf", folder)

    assert json.loads(run(folder, "--write", "--json").stdout)["files"] == ["moved.tf"]
    assert (folder / "moved.tf").read_text() == (after / "moved.tf").read_text()


@pytest.mark.stack
def test_an_old_call_in_a_wrapper_outside_the_folder_is_pointed_to(tmp_path):
    for name, text in {"prod": 'module "w" {\n  source = "../wrapper"\n}\n', "wrapper": upwind(CLIENT)}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "main.tf").write_text(text)
    commit(tmp_path)

    assert "this code uses ../wrapper" in run(tmp_path / "prod").stderr


def test_a_block_of_the_callers_own_with_another_target_is_named(tmp_path):
    (tmp_path / "main.tf").write_text(upwind(CLIENT))
    (tmp_path / "moved.tf").write_text(moved_block("module.upwind.aws_iam_role.upwind_sensor[0]", "a.typo"))

    assert "`moved.tf:1` should go to `module.upwind.aws_iam_role.task_execution[0]`" in run(tmp_path).stderr


def test_a_call_past_the_limit_is_refused_with_advice(tmp_path, monkeypatch):
    monkeypatch.setattr("bot.translation.inputs._MAX_WRITTEN_PARTS", 50)
    (tmp_path / "main.tf").write_text(upwind(f"{CLIENT}subnets = {list(range(50))}"))
    result = run(tmp_path)

    assert (result.exit_code, "main.tf:1: this call's inputs have more than 50" in result.stderr) == (2, True)


def test_a_windows_1252_file_keeps_its_bytes_and_gets_a_key_that_it_cannot_spell(tmp_path):
    (tmp_path / "main.tf").write_text(upwind('secret_arn = var.arn\nfor_each = toset(["東京"])'))
    old = "# Größe – alt\r\n".encode("cp1252")
    (tmp_path / "moved.tf").write_bytes(old)
    assert run(tmp_path, "--write").exit_code == 0
    written = (tmp_path / "moved.tf").read_bytes()
    assert written.startswith(old)
    assert '["東京"]' in written.removeprefix(old).decode()


@pytest.mark.stack
def test_root_leaves_the_files_to_their_owner(scenario):
    folder = scenario("guide-example")
    os.chown(folder, 1001, 1002)
    os.chown(folder / "main.tf", 1003, 1004)
    (folder / "main.tf").chmod(0o660)
    assert run(folder, "--write").exit_code == 0
    changed, added = ((folder / name).stat() for name in ("main.tf", "moved.tf"))
    assert (changed.st_uid, changed.st_gid, changed.st_mode & 0o777) == (1003, 1004, 0o660)
    assert (added.st_uid, added.st_gid) == (1001, 1002)

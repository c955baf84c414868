import shutil

import pytest

from bot import api
from tests.support.judging import CALL, LOG_GROUP
from tests.support.places import LAB, ROOT

EXAMPLE = LAB / "plans/guide-example"


def test_a_migrated_folder_passes_with_the_guides_plan(tmp_path):
    folder = shutil.copytree(EXAMPLE / "before", tmp_path / "code")

    preview = api.migrate(folder)
    assert sorted(preview.files) == ["main.tf", "moved.tf"]
    assert not preview.needs_a_person
    assert not (folder / "moved.tf").exists()

    assert api.migrate(str(folder), write=True) == preview
    assert api.verify(EXAMPLE / "plan.json", before=EXAMPLE / "before", after=folder).verdict == "pass"


def test_a_plan_can_be_a_path_its_bytes_or_already_read():
    path = LAB / "plans/log-group-dropped/plan.txt"

    result = api.verify(
        str(path),
        path.read_bytes(),
        *api.read_plans(path, workspace="."),
        before=EXAMPLE / "before",
        after=EXAMPLE / "after",
    )

    assert [plan.verdict for plan in result.plans] == ["stop"] * 3
    assert {finding.address for finding in result.findings} == {f"{CALL}.{LOG_GROUP}"}


def test_a_recipe_is_loaded_by_id_or_from_a_file(tmp_path):
    built_in = api.load_recipe("upwind-ecs-sensor-to-runtime")
    (tmp_path / "copy.yml").write_text(built_in.text)

    assert api.load_recipe(tmp_path / "copy.yml") == built_in


def test_bad_input_raises_an_error_that_names_the_file(tmp_path):
    (tmp_path / "empty.txt").touch()

    with pytest.raises(api.InputError) as raised:
        api.read_plans(tmp_path / "empty.txt")

    assert raised.value.file.endswith("empty.txt")


def test_every_public_name_is_documented():
    page = (ROOT / "docs/commands.md").read_text()

    assert [name for name in api.__all__ if f"`{name}" not in page] == []

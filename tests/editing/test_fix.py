import pytest

from bot.workspaces.workspace import Workspace
from tests.support.judging import lab_files
from tests.support.migrating import RUNTIME, SENSOR, differences, fixed, migrated, upwind, widget, widget_book

OLD = upwind("secret_arn = var.arn\ncreate_scanner = true")


def test_a_swapped_source_gets_the_whole_translation():
    swapped = upwind("secret_arn = var.arn\ncreate_scanner = true", RUNTIME)
    assert fixed(OLD, swapped).files == migrated(OLD).files


@pytest.mark.parametrize(
    "scenario",
    [
        "silent-inputs-dropped",
        "log-group-dropped",
        "security-groups-dropped",
        "object-key-misspelled",
        "old-variable-left",
        "terragrunt-old-input-left",
    ],
)
def test_what_was_lost_is_put_back(scenario):
    before, after = lab_files(scenario, "before"), lab_files(scenario, "after")
    outcome = fixed(before, after)
    assert differences(before, after)
    assert differences(before, outcome.files) == set()
    assert fixed(before, outcome.files).result.files == {}


def test_a_missing_block_is_added():
    outcome = fixed(lab_files("moved-one-missing", "before"), lab_files("moved-one-missing", "after"))
    assert list(outcome.result.files) == ["moved.tf"]
    assert len(outcome.moves()) == 6


def test_a_value_that_the_author_changed_is_left_to_them():
    new = upwind("credentials = { secret_arn = var.other }\nscanner = { enabled = false }", RUNTIME)
    assert fixed(OLD, new).text == new


def test_a_renamed_label_gets_a_move_of_the_whole_module():
    outcome = fixed(OLD, upwind("secret_arn = var.arn\ncreate_scanner = true", RUNTIME, label="runtime"))
    assert outcome.moves()[0] == ("module.upwind", "module.runtime")


def test_keys_learnt_from_plans_are_used():
    book = widget_book("moves: [{from: aws_a.old, to: aws_a.new}]")
    old, new = (widget("for_each = var.all", version) for version in ("1.0.0", "2.0.0"))
    outcome = fixed(old, new, book, {(".", "w"): ["eu"]})
    assert (outcome.moves(), outcome.problems) == ([('module.w["eu"].aws_a.old', 'module.w["eu"].aws_a.new')], [])


def test_a_step_is_judged_by_the_old_call():
    book = widget_book("inputs: [drop: [a]]\nsteps: [{id: tell, do: Tell them., when: {old: a, set: true}}]")
    assert fixed(widget("a = 1"), widget(version="2.0.0"), book).problems == ["Step `tell`: Tell them."]


def test_an_output_whose_name_is_reused_is_rewritten_only_once():
    book = widget_book("outputs: [{old: a, new: b}, {old: b, new: c}]")
    old, new = (widget(version=version) + "locals { x = module.w.a }" for version in ("1.0.0", "2.0.0"))
    once = fixed(old, new, book)
    assert "module.w.b" in once.text
    assert fixed(old, once.files, book).result.files == {}


def test_an_included_input_is_reported_and_not_copied_into_the_unit():
    def files(source):
        unit = f'include {{ path = "../root.hcl" }}\nterraform {{ source = "{source}" }}\n'
        return {"root.hcl": "inputs = { region = local.region }", "a/terragrunt.hcl": unit + "inputs = {}\n"}

    outcome = fixed(files(SENSOR), files(RUNTIME))
    assert list(outcome.result.files) == ["a/stopbox_moved.tf"]
    assert "`region` comes from `root.hcl`" in outcome.problems[0]
    assert ("lost-input", "upwind.region") in differences(files(SENSOR), outcome.files, workspace=Workspace("a"))

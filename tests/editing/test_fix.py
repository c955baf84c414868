import pytest

from bot.terraform.address import moved_block
from tests.support.judging import lab_files
from tests.support.migrating import RUNTIME, differences, fixed, migrated, upwind, widget, widget_book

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


ALB = "terraform-aws-modules/alb/aws"
LISTENER = 'port = 443, protocol = "HTTPS", certificate_arn = "arn:cert", fixed_response = { content_type = "a/b" }'
SECURE = moved_block("module.w.aws_lb_listener.frontend_https[0]", 'module.w.aws_lb_listener.this["secure"]')


@pytest.mark.parametrize(
    "listeners",
    [
        f"{{ secure = merge({{ {LISTENER} }}, var.extra) }}",
        f"merge({{ secure = {{ {LISTENER} }} }}, var.extra)",
        "{ secure = local.listener }",
        "{ secure = var.extra }",
        "var.extra",
    ],
)
def test_an_element_that_an_expression_builds_is_not_added_again_and_its_block_stands(listeners):
    beside = f'variable "extra" {{}}\nlocals {{\n  listener = {{ {LISTENER} }}\n}}\n'
    old = widget(f'https_listeners = [{{ action_type = "fixed-response", {LISTENER} }}]', "8.7.0", ALB)
    new = {"main.tf": beside + widget(f"listeners = {listeners}", "9.17.0", ALB), "moved.tf": SECURE + "\n"}
    outcome = fixed(beside + old, new)
    assert outcome.text.count("443") == new["main.tf"].count("443")
    assert outcome.files["moved.tf"] == new["moved.tf"]
    assert not any("should go to" in warning for warning in outcome.warnings)


@pytest.mark.parametrize(
    ("written", "kind", "is_mended"), [("use_name_prefix", "replaced", False), ("name_prefx", "misspelt", True)]
)
def test_a_name_with_another_word_in_it_is_no_misspelling(written, kind, is_mended):
    old, new = widget("name_prefix = true"), widget(f"{written} = true", "2.0.0")
    assert differences(old, new, widget_book()) == {(f"{kind}-input", "name_prefix")}
    assert fixed(old, new, widget_book()).text == (widget("name_prefix = true", "2.0.0") if is_mended else new)


def test_an_input_that_a_step_has_a_person_replace_is_not_put_back():
    book = widget_book("""
        inputs: [{set: {use_name_prefix: true}, when: {old: name_prefix, set: true}}]
        may_add: [name]
        steps: [{id: name, when: {old: name_prefix, set: true}, done: {new: name, set: true}, do: Use the name.}]
    """)
    old, new = widget('name_prefix = "a-"'), widget('name = "a"\nuse_name_prefix = true', "2.0.0")
    assert (differences(old, new, book), fixed(old, new, book).result.files) == (set(), {})
    assert ("step", "name") in differences(old, widget(version="2.0.0"), book)

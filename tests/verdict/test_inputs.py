import json

import pytest

from bot.changes.detect import detect
from bot.recipes.loading import built_in
from bot.terraform.configuration import Configuration
from bot.terraform.tree import DiskTree
from bot.verdict.inputs import call_findings
from bot.workspaces.workspace import Workspace
from tests.support.migrating import RUNTIME, differences, findings, upwind, widget, widget_book
from tests.support.places import LAB

INDEX = json.loads((LAB / "plans" / "index.json").read_text())
OLD = upwind('secret_arn = var.arn\ncluster_manager_replicas = 2\nsensor_extra_env = { A = "FAKE-1", B = var.b }')
CREDENTIALS = "credentials = { secret_arn = var.arn }\n"
SENSOR = 'sensor = { extra_env = { A = "FAKE-1", B = var.b } }\n'
MANAGER = "cluster_manager = { replicas = 2 }\n"


def lab_findings(scenario):
    before, after = (Configuration(DiskTree(LAB / "plans" / scenario / side)) for side in ("before", "after"))
    migrations = detect(before, after, built_in()).migrations
    return [finding for each in migrations for finding in call_findings(each, before, after, Workspace("."))]


def new(body, rest=""):
    return upwind(body, RUNTIME) + rest


@pytest.mark.parametrize("scenario", [name for name, entry in INDEX.items() if entry["verdict"] == "pass"])
def test_a_correct_translation_has_no_finding(scenario):
    assert lab_findings(scenario) == []


def test_inputs_that_no_plan_would_show_as_lost():
    found = lab_findings("silent-inputs-dropped")
    assert {(finding.action, finding.address, finding.fixable) for finding in found} == {
        ("lost-input", "module.upwind_integration_aws_ecs_cluster", True)
    }
    paths = {finding.attributes[0] for finding in found}
    assert paths == {"upwind.region", "cluster_manager.replicas", "proxy", "sensor.extra_env"}


@pytest.mark.parametrize(
    ("manager", "rest"),
    [
        ('{\n  # Two.\n  "replicas" : "2",\n}', ""),
        ("{ replicas = (1 + 1), image = null }", ""),
        ("local.manager", "locals { manager = { replicas = 2 } }"),
        ("local.all.manager", "locals { all = { manager = { replicas = 2 } } }"),
        ("merge(local.base, { replicas = 2 })", "locals { base = { replicas = 1 } }"),
        ("var.manager", 'variable "manager" { default = { replicas = 2 } }'),
    ],
)
def test_layout_and_indirection_make_no_difference(manager, rest):
    assert differences(OLD, new(f"{SENSOR}cluster_manager = {manager}\n{CREDENTIALS}", rest)) == set()


@pytest.mark.parametrize(
    ("manager", "expected"),
    [
        ("cluster_manager = { replicas = 3 }", ("changed-input", "cluster_manager.replicas")),
        ("cluster_manager = { replicas = null }", ("changed-input", "cluster_manager.replicas")),
        ("cluster_manager = { replica = 2 }", ("misspelt-input", "cluster_manager.replicas")),
        ("cluster_manager = {}", ("lost-input", "cluster_manager.replicas")),
        ("cluster_manager = merge({}, null)", ("lost-input", "cluster_manager.replicas")),
        ("cluster_manager = { replicas = var.n }", ("unclear-input", "cluster_manager.replicas")),
        ("cluster_manager = merge({ replicas = 2 }, var.more)", ("unclear-input", "cluster_manager")),
        ('cluster_manager = { replicas = 2, image = "x" }', ("added-input", "cluster_manager.image")),
        ("cluster_manager = { replicas = 2, create = false }", ("feature", "cluster_manager.create")),
        (MANAGER + "cluster_manager_replicas = 2", ("left-over-input", "cluster_manager_replicas")),
    ],
)
def test_each_kind_of_difference(manager, expected):
    assert differences(OLD, new(CREDENTIALS + SENSOR + manager)) == {expected}


def test_a_feature_whose_switch_cannot_be_read_is_still_a_finding():
    body = CREDENTIALS + SENSOR + "cluster_manager = { replicas = 2, create = var.create }"
    assert differences(OLD, new(body)) == {("added-input", "cluster_manager.create")}


def test_findings_have_distinct_identities_and_hold_no_value():
    found = findings(OLD, new(CREDENTIALS + 'sensor = { extra_env = { A = "FAKE-2", OTHER = "FAKE-3" } }'))
    assert len({finding.identity for finding in found}) == len(found) == 4
    assert "FAKE" not in repr(found)


def test_a_variable_is_compared_by_its_value_in_the_workspace():
    files = {"v.tf": 'variable "n" {}', "a.tfvars": "n = 2", "b.tfvars": "n = 3"}
    old = {**files, "main.tf": OLD}
    head = {**files, "main.tf": new(CREDENTIALS + SENSOR + "cluster_manager = { replicas = var.n }")}
    assert differences(old, head, workspace=Workspace(".", var_files=("a.tfvars",))) == set()
    assert differences(old, head, workspace=Workspace(".", var_files=("b.tfvars",))) == {
        ("changed-input", "cluster_manager.replicas")
    }


def test_a_variable_that_is_null_in_the_code_is_still_missed():
    rest = 'variable "n" { default = null }'
    old = upwind("secret_arn = var.arn\ncluster_manager_replicas = var.n") + rest
    assert differences(old, new(CREDENTIALS, rest)) == {("lost-input", "cluster_manager.replicas")}


def test_moving_a_literal_credential_into_a_variable_is_no_finding():
    old = upwind('upwind_client_id = var.id\nupwind_client_secret = "FAKE-1"')
    assert differences(old, new("credentials = { client_id = var.id, client_secret = var.secret }")) == set()


def test_an_object_in_a_local_is_held_to_the_edits_inside_it():
    book = widget_book("inputs: [rename: {groups.*.old_key: groups.*.fresh}]")

    def caller(version, key):
        return widget("groups = local.groups", version) + f"locals {{ groups = {{ a = {{ {key} = var.x }} }} }}"

    assert differences(caller("1.0.0", "old_key"), caller("2.0.0", "fresh"), book) == set()
    assert differences(caller("1.0.0", "old_key"), caller("2.0.0", "old_key"), book) == {
        ("lost-input", "groups.a.fresh"),
        ("left-over-input", "groups.a.old_key"),
    }


def test_a_changed_default_must_be_pinned_but_may_be_chosen():
    book = widget_book("inputs: [set: {protect: false}]")
    assert differences(widget(), widget(version="2.0.0"), book) == {("lost-input", "protect")}
    assert differences(widget(), widget("protect = true", "2.0.0"), book) == {("changed-input", "protect")}


def test_a_step_holds_the_check_until_it_is_done():
    book = widget_book("steps: [{id: pick, do: Pick one., when: {old: a, is: 1}, done: {new: image, set: true}}]")
    assert differences(widget("a = 1"), widget("a = 1", "2.0.0"), book) == {("step", "pick")}
    assert differences(widget("a = var.a"), widget("a = var.a", "2.0.0"), book) == {("step", "pick")}
    assert differences(widget("a = 1"), widget('a = 1\nimage = "x"', "2.0.0"), book) == set()
    assert differences(widget("a = 2"), widget("a = 2", "2.0.0"), book) == set()


def test_locals_that_refer_to_each_other_are_not_expanded_for_ever():
    steps = "\n".join(f"l{n} = [local.l{n + 1}, local.l{n + 1}]" for n in range(5))
    rest = f"locals {{\n{steps}\nl5 = local.l0\n}}\n"
    assert differences(widget("a = local.l0") + rest, widget("a = local.l0", "2.0.0") + rest, widget_book()) == set()


def test_accepting_an_edit_by_hand_does_not_cover_losing_the_input():
    book, old = widget_book("inputs: [rename: {a: b, a.*.x: b.*.y}]"), widget("a = var.a")
    assert differences(old, widget("b = var.a", "2.0.0"), book) == {("untranslated-input", "a")}
    assert differences(old, widget(version="2.0.0"), book) == {("untranslated-input", "a"), ("lost-input", "b")}

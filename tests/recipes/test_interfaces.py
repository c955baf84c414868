"""The module recipes, held against the inputs, outputs and resources that each version declares."""

import json
import re
from functools import cache

import pytest

from bot.drafting.check import name_mistakes
from bot.recipes.loading import built_in
from bot.recipes.syntax import steps_of
from bot.terraform.hcl.editing import from_plain
from bot.translation.inputs import inputs_anywhere
from bot.translation.paths import Match, find
from tests.support.migrating import config, migrated
from tests.support.places import SHARED
from tests.support.recordings import RECORDINGS, files_of

pytestmark = pytest.mark.corpus

MODULES = [
    "alb-8-to-9",
    "eks-20-to-21",
    "ecs-5-to-6",
    "ecs-5-to-6//modules/cluster",
    "ecs-5-to-6//modules/service",
    "ecs-5-to-6//modules/container-definition",
]
SERVICE, CONTAINER = MODULES[-2:]
HOLDS_CALLS_OF = {
    "ecs-5-to-6": {"services.*": SERVICE, "services.*.container_definitions.*": CONTAINER},
    SERVICE: {"container_definitions.*": CONTAINER},
}
"""Objects whose keys are another module's inputs, so that an interface declares them."""


@cache
def interface(name, side):
    folder, _, submodule = name.partition("//")
    whole = json.loads((SHARED / "migrations" / folder / "interface.json").read_text())
    return (whole["submodules"][submodule] if submodule else whole)[side]


def recipe_of(name):
    return built_in().get(f"terraform-aws-{name}")


def as_module(name, side):
    """A module that declares what the interface lists, and does nothing."""
    declared = interface(name, side)
    blocks = [
        *(f'variable "{each}" {{\n{"default = null" * ("default" in v)}\n}}' for each, v in declared["inputs"].items()),
        *(f'output "{each}" {{\nvalue = null\n}}' for each in declared["outputs"]),
        *('resource "{}" "{}" {{}}'.format(*each.split(".")) for each in declared["resources"]),
    ]
    return config({f"{name.partition('//')[2]}/main.tf".lstrip("/"): "\n".join(blocks)})


def every_input(name):
    return {key: declared.get("default") for key, declared in interface(name, "old")["inputs"].items()}


def caller(name, inputs):
    recipe = recipe_of(name)
    source = f"{recipe.old.registry}//{recipe.old.subdir}".rstrip("/")
    lines = [f"{key} = {from_plain(value).render()}" for key, value in inputs.items()]
    return "\n".join(['module "m" {', f'source = "{source}"', f'version = "{recipe.old.versions}"', *lines, "}\n"])


def undeclared(files):
    """What the migrated calls set, that the new version does not declare."""
    outcome = migrated(files)
    after = config(outcome.files)
    found = set()
    for rewritten in outcome.result.calls:
        name = rewritten.recipe.id.removeprefix("terraform-aws-")
        root = inputs_anywhere(after, after.module(".").call(rewritten.label)).root
        for path, module in {"": name, **HOLDS_CALLS_OF.get(name, {})}.items() if name in MODULES else ():
            keys = {child.key for match in find(Match(root), steps_of(path)).matches for child in match.entry.children}
            found |= keys - interface(module, "new")["inputs"].keys()
    assert outcome.result.calls
    return found


def facts(folder):
    return (SHARED / "migrations" / folder / "facts.md").read_text()


@pytest.mark.parametrize("name", MODULES)
def test_every_name_exists_and_all_that_disappears_is_handled(name):
    assert name_mistakes(recipe_of(name), as_module(name, "old"), as_module(name, "new")) == []


@pytest.mark.parametrize("name", MODULES)
def test_a_caller_that_sets_every_old_input_sets_only_new_ones(name):
    assert every_input(name).keys() - interface(name, "new")["inputs"].keys()
    assert undeclared(caller(name, every_input(name))) == set()


def test_every_key_of_a_service_and_of_its_containers_is_translated():
    service = {**every_input(SERVICE), "container_definitions": {"app": every_input(CONTAINER)}}
    assert undeclared(caller("ecs-5-to-6", {"services": {"web": service}})) == set()


def test_a_key_that_no_version_declares_is_noticed():
    assert undeclared(caller(SERVICE, {"container_definitions": {"app": {"entry_point": []}}})) == {"entry_point"}


@pytest.mark.parametrize("recording", [name for name in RECORDINGS if name in MODULES])
def test_a_recorded_caller_sets_only_new_inputs(recording):
    assert undeclared(files_of(recording, "before")) == set()


@pytest.mark.parametrize("name", [name for name in MODULES if "//" not in name])
def test_an_example_sets_only_new_inputs(name):
    assert [undeclared(example.before) for example in recipe_of(name).examples] == [set()] * 3


@pytest.mark.parametrize("groups", ["eks_managed_node_groups", "self_managed_node_groups"])
def test_no_key_that_is_gone_stays_in_a_node_group(groups):
    row = re.search(rf"^\| `{groups}\.\*` \| gone: (.*)$", facts("eks-20-to-21"), re.MULTILINE)[1]
    gone = [*re.findall(r"`(\w+)`", row), "cluster_version"]
    text = migrated(caller("eks-20-to-21", {groups: {"g": dict.fromkeys(gone, "x")}})).text
    assert len(gone) > 7
    assert [key for key in gone if key in text] == []


@pytest.mark.parametrize(
    ("name", "heading", "count"),
    [("eks-20-to-21", "## Inputs renamed", 34), (CONTAINER, "## Container keys renamed", 24)],
)
def test_each_renamed_input_keeps_its_value(name, heading, count):
    section = facts(name.partition("//")[0]).partition(heading)[2].partition("\n## ")[0]
    renames = dict(re.findall(r"^\| `(\w+)` \| `(\w+)` \|$", section, re.MULTILINE))
    after = config(migrated(caller(name, {old: old for old in renames})).files).module(".").call("m")
    assert len(renames) == count
    assert {old: after.inputs[new].value.value for old, new in renames.items()} == {old: old for old in renames}

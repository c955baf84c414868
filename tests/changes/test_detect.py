import json

import pytest

from bot.basics.errors import InputError
from bot.changes.detect import Detection, detect
from bot.recipes.loading import built_in
from tests.support.code import configuration, module_block, moved_block

OLD = "https://mirror.example.com/aws-ecs-sensor/aws-ecs-sensor-1.0.0.tar.gz"
NEW = "https://mirror.example.com/aws-ecs-runtime/aws-ecs-runtime-1.5.1.tar.gz"


def changes(before, after):
    return detect(configuration(before), configuration(after), built_in())


def pairs(found):
    return [(f"{each.old.directory}:{each.old.label}", f"{each.new.directory}:{each.new.label}") for each in found]


def old(label="m", *arguments):
    return module_block(label, OLD, *arguments)


def new(label="m", *arguments):
    return module_block(label, NEW, *arguments)


def as_json(source):
    return json.dumps({"module": {"m": {"source": source}}})


def unit(source):
    return f'terraform {{\n  source = "{source}"\n}}\n'


WRAPPERS = {"v1/main.tf": old(), "v2/main.tf": new()}
INCLUDE = {"u/terragrunt.hcl": 'include { path = "../common.hcl" }'}

MIGRATIONS = {
    "source swapped, inputs left": ({"a.tf": old("m", "x = 1")}, {"a.tf": new("m", "x = 1")}, [(".:m", ".:m")]),
    "one of several calls": ({"a.tf": old("a") + old("b")}, {"a.tf": old("a") + new("b")}, [(".:b", ".:b")]),
    "moved to another file": ({"a.tf": old()}, {"b.tf": new()}, [(".:m", ".:m")]),
    "given a count": ({"a.tf": old()}, {"a.tf": new("m", "count = 1")}, [(".:m", ".:m")]),
    "label renamed": ({"a.tf": old("a")}, {"a.tf": new("b")}, [(".:a", ".:b")]),
    "two labels renamed, told apart by their values": (
        {"a.tf": old("a", 'name = "eu"') + old("b", 'name = "us"')},
        {"a.tf": new("x", 'cluster = { name = "us" }') + new("y", 'cluster = { name = "eu" }')},
        [(".:b", ".:x"), (".:a", ".:y")],
    ),
    "two labels renamed, told apart by a moved block": (
        {"a.tf": old("a") + old("b")},
        {"a.tf": new("x") + new("y") + moved_block("module.a", "module.y")},
        [(".:b", ".:x"), (".:a", ".:y")],
    ),
    "directory moved": ({"envs/a/a.tf": old()}, {"live/a/a.tf": new()}, [("envs/a:m", "live/a:m")]),
    "two directories moved, one migrated": (
        {"envs/a/a.tf": old(), "envs/b/a.tf": old()},
        {"live/a/a.tf": old(), "live/b/a.tf": new()},
        [("envs/b:m", "live/b:m")],
    ),
    "wrapper swapped for another": (
        WRAPPERS | {"a.tf": module_block("w", "./v1")},
        WRAPPERS | {"a.tf": module_block("w", "./v2")},
        [("v1:m", "v2:m")],
    ),
    "replaced by a wrapper": ({"a.tf": old()}, {"a.tf": module_block("w", "./w"), "w/a.tf": new()}, [(".:m", "w:m")]),
    "wrapped under the same label": (
        {"a.tf": old()},
        {"a.tf": module_block("m", "./w"), "w/a.tf": new("n")},
        [(".:m", "w:n")],
    ),
    "moved into a wrapper that was there": (
        {"a.tf": old() + module_block("w", "./w"), "w/a.tf": ""},
        {"a.tf": module_block("w", "./w"), "w/a.tf": new()},
        [(".:m", "w:m")],
    ),
    "in JSON": ({"a.tf.json": as_json(OLD)}, {"a.tf.json": as_json(NEW)}, [(".:m", ".:m")]),
    "by an override file": ({"a.tf": old()}, {"a.tf": old(), "override.tf.json": as_json(NEW)}, [(".:m", ".:m")]),
    "for OpenTofu only": ({"a.tf": old()}, {"a.tf": old(), "a.tofu": new()}, [(".:m", ".:m")]),
    "for Terraform only": ({"a.tf": old(), "a.tofu": old()}, {"a.tf": new(), "a.tofu": old()}, [(".:m", ".:m")]),
    "through a link": (
        {"common/a.tf": old(), "prod/a.tf": "../common/a.tf"},
        {"common/a.tf": new(), "prod/a.tf": "../common/a.tf"},
        [("common:m", "common:m"), ("prod:m", "prod:m")],
    ),
    "in a unit": ({"terragrunt.hcl": unit(OLD)}, {"terragrunt.hcl": unit(NEW)}, [(".:", ".:")]),
    "in an included file": (INCLUDE | {"common.hcl": unit(OLD)}, INCLUDE | {"common.hcl": unit(NEW)}, [("u:", "u:")]),
}


@pytest.mark.parametrize(("before", "after", "expected"), MIGRATIONS.values(), ids=MIGRATIONS)
def test_a_migration_is_found_and_so_is_its_revert(before, after, expected):
    forwards, backwards = changes(before, after), changes(after, before)
    assert (pairs(forwards.migrations), forwards.reverts) == (expected, ())
    assert (len(backwards.reverts), backwards.migrations) == (len(expected), ())


GIT = "git::https://{}example.com/net.git?ref=v1.0.0"
NOTHING = {
    "an input changes": ({"a.tf": old("m", "x = 1")}, {"a.tf": old("m", "x = 2")}),
    "a comment looks like one": ({"a.tf": old()}, {"a.tf": f"/*\n{new()}*/\n{old()}"}),
    "the new module is added beside the old": ({"a.tf": old("a")}, {"a.tf": old("a") + new("b")}),
    "one team removes, another adds": ({"a/a.tf": old(), "b/a.tf": ""}, {"a/a.tf": "", "b/a.tf": new()}),
    "unrelated modules come and go": ({"a.tf": module_block("a", "x/a/aws")}, {"a.tf": module_block("b", "x/b/aws")}),
    "a credential changes": (
        {"a.tf": module_block("m", GIT.format("a@"))},
        {"a.tf": module_block("m", GIT.format(""))},
    ),
    "a wrapper moves": (
        {"a.tf": module_block("w", "./w"), "w/a.tf": old() + moved_block("a.b", "a.c")},
        {"a.tf": module_block("w", "./x/w"), "x/w/a.tf": old() + moved_block("a.b", "a.c")},
    ),
    "broken code is mended": ({"a.tf": old() + "{"}, {"a.tf": old()}),
    "broken code lies elsewhere": ({"a/a.tf": old(), "b/a.tf": "{"}, {"a/a.tf": "\n" + old(), "b/a.tf": "{"}),
}


@pytest.mark.parametrize(("before", "after"), NOTHING.values(), ids=NOTHING)
def test_other_changes_are_no_migration(before, after):
    assert changes(before, after) == Detection()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (module_block("m", "x/net/aws", 'version = "1.0.0"'), module_block("m", "x/net/aws", 'version = "2.0.0"')),
        (module_block("m", "x/net/aws", 'version = "1.0.0"'), module_block("n", "x/net/aws")),
        (module_block("m", "github.com/x/net?ref=main"), module_block("m", "github.com/x/net?ref=next")),
        (module_block("a", "x/net/aws"), module_block("b", "y/vpc/aws") + moved_block("module.a", "module.b")),
        (module_block("m", "x/net/aws"), module_block("m", "${var.where}")),
        (module_block("m", "oci://example.com/net?tag=1"), module_block("m", "oci://example.com/net?tag=2")),
        (module_block("m", "https://example.com/n.zip?v=1"), module_block("m", "https://example.com/n.zip?v=2")),
    ],
)
def test_a_source_change_that_no_recipe_fits_has_no_recipe(before, after):
    (found,) = changes({"a.tf": before}, {"a.tf": after}).without_recipe
    assert found.recipe == built_in().no_recipe


def test_a_rename_beside_a_call_of_the_new_module_is_no_migration():
    found = changes({"a.tf": old("a", "x = 1")}, {"a.tf": new("c", "x = 1") + old("b", "x = 1")})
    assert (found.migrations, [str(each.target) for each in found.refactors]) == ((), ["module.b"])


def test_blocks_that_change_file_or_layout_are_neither_added_nor_removed():
    before = {"moved.tf": moved_block('a.kept["x"]', "a.b") + moved_block("a.gone", "a.c")}
    after = {"main.tf": moved_block('a.kept[ "x" ]', "a.b") + moved_block("a.fresh", "a.d")}
    found = changes(before, after)
    assert [block.source for block in (*found.added_moves, *found.removed_moves)] == ["a.fresh", "a.gone"]


def test_broken_code_in_a_changed_directory_is_an_error():
    with pytest.raises(InputError, match=r"b\.tf:1: is not valid HCL"):
        changes({"a.tf": old()}, {"a.tf": new(), "b.tf": "{"})

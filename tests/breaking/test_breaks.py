import pytest

from bot.breaking.release import check_release, next_version, with_moved_blocks
from bot.terraform.configuration import Configuration
from bot.terraform.packages import Package, Unread
from bot.terraform.tree import MemoryTree
from bot.terraform.versions import parse_version
from tests.support import forecasts


def package(files):
    return Package(Configuration(MemoryTree({"main.tf": files} if isinstance(files, str) else files)), ".")


def check(old, new):
    found = check_release(package(old), package(new), lambda _: Unread("there is no network"))
    assert not [line for line in found.unchecked if "could not forecast" in line]
    return found


def found(old, new):
    return [(one.kind, one.name) for one in check(old, new).breaks]


def block(head, *lines):
    return "\n".join((f"{head} {{", *lines, "}\n"))


def var(name, *lines):
    return block(f'variable "{name}"', *lines)


def data(name, *lines):
    return block(f'resource "terraform_data" "{name}"', *lines)


def out(name, value, *lines):
    return block(f'output "{name}"', f"value = {value}", *lines)


def call(label, *lines):
    return block(f'module "{label}"', 'source = "./modules/a"', "name = var.name", *lines)


def reads(value, *declared):
    return var("x", *declared) + data("a", f"input = {value}")


def floor(version):
    return block("terraform", f'required_version = ">= {version}"')


NAME, NAMED = var("name"), "triggers_replace = var.name"
STORE, ON = NAME + data("a", NAMED), "count = var.on ? 1 : 0"
EACH, ITEMS = "triggers_replace = each.value.id", var("items", "type = map(object({ id = string }))")
MOVED = block("moved", "from = terraform_data.a", "to = terraform_data.b")
FORGOTTEN = block("removed", "from = terraform_data.a", block("lifecycle", "destroy = false"))
A = "terraform_data.a"

KEYED = data("a", 'for_each = toset(["x", "y"])')


def moved_key(index, key):
    return block("moved", f"from = {A}[{index}]", f'to = {A}["{key}"]')


def aliases(names):
    return block("terraform", block("required_providers", f"aws = {{ configuration_aliases = [{names}] }}"))


BREAKS = {
    "renamed input": (STORE, STORE.replace("name", "store_name"), "input-gone", "name"),
    "new required input": (STORE, STORE + var("zone"), "input-required", "zone"),
    "default taken away": (reads("var.x", "default = null"), reads("var.x"), "input-required", "x"),
    "new required key": (
        reads("var.x", "type = object({ a = optional(string) })"),
        reads("var.x", "type = object({ a = string })"),
        "input-required",
        "x.a",
    ),
    "list to map": (reads("var.x", "type = list(string)"), reads("var.x", "type = map(string)"), "input-refused", "x"),
    "string to number": (reads("var.x", "type = string"), reads("var.x", "type = number"), "input-refused", "x"),
    "untyped key": (
        reads("[try(var.x.a, 1), try(var.x.b, 2)]", "default = {}"),
        reads("[try(var.x.a, 1), 2]", "default = {}"),
        "key-dropped",
        "x.b",
    ),
    "key of an untyped element": (
        reads("[for one in var.x : try(one.size, 1)]", "default = []"),
        reads("[for one in var.x : try(one.capacity, 1)]", "default = []"),
        "key-dropped",
        "x.*.size",
    ),
    "unread input": (reads("var.x", "default = 1"), reads("1", "default = 1"), "value-lost", "x"),
    "default switches off": (
        var("on", "default = true") + NAME + data("a", ON, NAMED),
        var("on", "default = false") + NAME + data("a", ON, NAMED),
        "default-causes-loss",
        "on",
    ),
    "default replaces": (
        var("name", 'default = "a"') + data("a", NAMED),
        var("name", 'default = "b"') + data("a", NAMED),
        "default-causes-loss",
        "name",
    ),
    "default kills a value": (
        var("on", "default = true") + reads("var.on ? var.x : null", "default = null"),
        var("on", "default = false") + reads("var.on ? var.x : null", "default = null"),
        "value-lost",
        "on",
    ),
    "new flag kills a value": (
        reads("var.x", "default = null"),
        var("on", "default = false") + reads("var.on ? var.x : null", "default = null"),
        "value-lost",
        "on",
    ),
    "new flag switches off": (
        STORE,
        var("on", "default = false") + NAME + data("a", ON, NAMED),
        "default-causes-loss",
        "on",
    ),
    "output gone": (STORE + out("id", f"{A}.id"), STORE, "output-gone", "id"),
    "output wrapped": (STORE + out("id", f"{A}.id"), STORE + out("id", f"[{A}.id]"), "output-changed", "id"),
    "output loses a key": (STORE + out("o", "{ a = 1, b = 2 }"), STORE + out("o", "{ a = 1 }"), "output-changed", "o"),
    "output sensitive": (STORE + out("o", "1"), STORE + out("o", "1", "sensitive = true"), "output-changed", "o"),
    "resource gone": (STORE + data("b", "input = 1"), STORE, "resource-gone", "terraform_data.b"),
    "replaced behind a switch": (
        var("on", "default = false") + NAME + data("a", ON, NAMED),
        var("on", "default = false") + NAME + data("a", ON, 'triggers_replace = "${var.name}-db"'),
        "resource-replaced",
        A,
    ),
    "other keys": (
        ITEMS + data("a", "for_each = var.items", EACH),
        ITEMS + data("a", "for_each = { for one in var.items : one.id => one }", EACH),
        "resource-gone",
        A,
    ),
    "block deleted": (NAME + data("b", NAMED) + MOVED, NAME + data("b", NAMED), "moved-block-gone", A),
    "one key's block deleted": (
        KEYED + moved_key(0, "x") + moved_key(1, "y"),
        KEYED + moved_key(0, "x"),
        "moved-block-gone",
        f"{A}[1]",
    ),
    "new provider alias": (STORE + aliases("aws.a"), STORE + aliases("aws.a, aws.b"), "providers-changed", "aws.b"),
    "own provider": (STORE, STORE + block('provider "aws"', 'region = "eu-west-1"'), "providers-changed", "provider"),
    "floor of a pre-release": (STORE + floor("1.3"), STORE + floor("1.10.0-beta1"), "floor-raised", "terraform"),
    "map to object": (
        reads("var.x", "type = map(string)"),
        reads("var.x", "type = object({ a = optional(string) })"),
        "key-dropped",
        "x",
    ),
    "object to map": (
        reads("var.x", "type = object({ a = list(string) })"),
        reads("var.x", "type = map(string)"),
        "input-refused",
        "x",
    ),
    "untyped list to map": (
        reads("var.x", "default = []"),
        reads("var.x", "type = map(string)", "default = {}"),
        "input-refused",
        "x",
    ),
    "replaced only if set": (
        var("name", "default = null") + data("a", NAMED),
        var("name", "default = null") + data("a", 'triggers_replace = var.name == null ? null : "${var.name}-db"'),
        "resource-replaced",
        A,
    ),
    "floor": (STORE + floor("1.3"), STORE + floor("1.5"), "floor-raised", "terraform"),
    "sub-module gone": ({"main.tf": STORE, "modules/a/main.tf": STORE}, STORE, "module-gone", "modules/a"),
}
HARMLESS = {
    "comment": (STORE, STORE + "# More.\n", "patch"),
    "optional input": (STORE, STORE + var("zone", "default = null"), "minor"),
    "new flag that is on": (STORE, var("on", "default = true") + NAME + data("a", ON, NAMED), "minor"),
    "wider type": (reads("var.x", "type = number"), reads("var.x", "type = string"), "patch"),
    "list to set": (reads("var.x", "type = list(string)"), reads("var.x", "type = set(string)"), "patch"),
    "type spelt out": (
        reads("try(var.x.a, null)", "default = {}"),
        reads("var.x.a", "type = object({ a = optional(string) })", "default = {}"),
        "patch",
    ),
    "moved": (STORE, NAME + data("b", NAMED) + MOVED, "patch"),
    "forgotten": (STORE + data("b", NAMED), NAME + data("b", NAMED) + FORGOTTEN, "patch"),
    "a template": (
        {"main.tf": STORE, "template/main.tf": "{{ x }}"},
        {"main.tf": STORE, "template/main.tf": "{{ x }}"},
        "patch",
    ),
    "lower floor": (STORE + floor("1.5"), STORE + floor("1.3"), "patch"),
    "examples and tests": ({"main.tf": STORE, "examples/a/main.tf": STORE, "test/a/main.tf": STORE}, STORE, "patch"),
}


@pytest.mark.parametrize("case", BREAKS)
def test_each_break_is_told_once(case):
    old, new, kind, name = BREAKS[case]
    assert found(old, new) == [(kind, name)]


@pytest.mark.parametrize("case", HARMLESS)
def test_a_harmless_release_is_quiet(case):
    old, new, level = HARMLESS[case]
    result = check(old, new)
    assert (result.breaks, result.level(None)) == ([], level)


@pytest.mark.parametrize(
    ("old", "new", "number"),
    [
        ("1.4.2", forecasts.DROPS_A_KEY, "2.0.0"),
        ("0.4.2", forecasts.REPLACES, "0.5.0"),
        ("1.4.2", forecasts.NEW_DEFAULT, "1.5.0"),
        ("0.4.2", forecasts.SAME, "0.4.3"),
    ],
)
def test_the_next_number(old, new, number):
    version = parse_version(old)
    assert (
        str(next_version(version, check(forecasts.files_of("1.0.0"), forecasts.files_of(new)).level(version))) == number
    )


def test_an_old_example_shows_what_a_new_validation_refuses():
    example = {"examples/a/main.tf": block('module "a"', 'source = "../.."', 'name = "Orders"')}
    rule = block("validation", "condition = lower(var.name) == var.name", 'error_message = "No."')
    assert found({"main.tf": STORE, **example}, var("name", rule) + data("a", NAMED)) == [("input-refused", "name")]


def inside(top, child=STORE):
    return {"main.tf": NAME + top, "modules/a/main.tf": child}


SWITCH = var("on", "default = true")
MOVES = {
    "renamed": (STORE, NAME + data("b", NAMED), [(".", A, "terraform_data.b")]),
    "gains a switch": (STORE, SWITCH + NAME + data("b", ON, NAMED), [(".", A, "terraform_data.b[0]")]),
    "same keys": (
        ITEMS + data("a", "for_each = var.items", EACH),
        ITEMS + data("b", "for_each = var.items", EACH),
        [(".", A, "terraform_data.b")],
    ),
    "in a sub-module": (
        inside(call("a")),
        inside(call("a"), NAME + data("b", NAMED)),
        [("modules/a", A, "terraform_data.b")],
    ),
    "call relabelled": (inside(call("a")), inside(call("b")), [(".", "module.a", "module.b")]),
    "call gains a switch": (inside(call("a")), inside(SWITCH + call("a", ON)), [(".", "module.a", "module.a[0]")]),
    "into a sub-module": (inside(data("a", NAMED)), inside(call("a")), [(".", A, f"module.a.{A}")]),
    "renamed twice": (
        NAME + data("b", NAMED) + MOVED,
        NAME + data("c", NAMED) + MOVED,
        [(".", "terraform_data.b", "terraform_data.c")],
    ),
    "other keys": (
        ITEMS + data("a", "for_each = var.items", EACH),
        ITEMS + data("b", "for_each = { for one in var.items : one.id => one }", EACH),
        [],
    ),
    "count to for_each": (
        var("names") + data("a", "count = length(var.names)", "input = var.names[count.index]"),
        var("names") + data("a", "for_each = toset(var.names)", "input = each.value"),
        [],
    ),
    "another thing": (
        NAME + data("a", 'triggers_replace = "${var.name}-a"'),
        NAME + data("b", 'triggers_replace = "${var.name}-b"'),
        [],
    ),
    "another thing with no name": (
        NAME + data("a", 'input = "${var.name}-a"'),
        NAME + data("b", 'input = "${var.name}-b"'),
        [],
    ),
    "two candidates": (STORE, NAME + data("b", NAMED) + data("c", NAMED), []),
}


@pytest.mark.parametrize("case", MOVES)
def test_a_block_is_written_only_where_it_is_right_for_every_caller(case):
    old, new, expected = MOVES[case]
    breaks, after = check(old, new).breaks, package(new)
    files = with_moved_blocks(after, breaks)
    mended = after.code.with_files(files)
    added = [
        (folder, one.source, one.target)
        for folder in mended.directories
        for one in mended.module(folder).moved
        if one.source not in {had.source for had in after.code.module(folder).moved}
    ]
    assert added == expected
    left = check(old, {path: mended.tree.read(path) for path in mended.tree.files}).breaks
    assert breaks
    assert left == ([] if expected else breaks)


def test_a_resource_that_is_renamed_together_with_its_input_gets_its_block():
    new = var("title") + data("b", NAMED.replace("var.name", "var.title"))
    (content,) = with_moved_blocks(package(new), check(STORE, new).breaks).values()
    assert f"from = {A}".encode() in content

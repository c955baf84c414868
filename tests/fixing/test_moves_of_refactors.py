import pytest

from tests.support.fixing import Fixed
from tests.support.places import ROOT
from tests.support.small_modules import block, call, queue, variable

CASES = ROOT / "tests" / "verdict" / "refactors"
Q = "aws_sqs_queue"
NAMED = variable("name") + queue("name = var.name")
PASSWORD = block('resource "random_password" "this"', "length = 16")


def moved(source, target):
    return block("moved", f"from = {source}", f"to = {target}")


def local(label, *lines, folder="m"):
    return block(f'module "{label}"', f'source = "./{folder}"', *lines)


def counted(*names, name="this"):
    listed = str(list(names)).replace("'", '"')
    return queue(f"count = {len(names)}", f"name = {listed}[count.index]", name=name)


def keyed(*names, name="this"):
    return queue(f"for_each = toset({list(names)})".replace("'", '"'), "name = each.key", name=name)


def refactored(old, new, module=None, now=None, **modules):
    sides = ({"main.tf": old, "m/main.tf": module}, {"main.tf": new, "m/main.tf": now or module})
    return Fixed(*({path: text for path, text in side.items() if text} for side in sides), modules)


def only_moves(fixed):
    assert fixed.problems == []
    assert {row.split()[0] for row in fixed.rows} == {"move"}
    return fixed.moves()


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.tf")}


@pytest.mark.parametrize("case", ["count-to-for-each", "resource-renamed", "wrapped-in-a-module"])
def test_the_recorded_refactors_get_exactly_their_blocks(case):
    fixed = Fixed(files_of(CASES / case / "before"), files_of(CASES / case / "no-moves"), {})
    assert fixed.files == files_of(CASES / case / "migrated")
    assert fixed.fix.moves.blocks == {"moved.tf": fixed.files["moved.tf"].strip()}
    assert only_moves(fixed)


@pytest.mark.parametrize(
    ("old", "new", "moves"),
    [
        (keyed("a", "b"), keyed("a", "b", "c", name="new"), [("this", "new")]),
        (counted("a", "b"), counted("b", "a", name="new"), [("this[0]", "new[1]"), ("this[1]", "new[0]")]),
        (keyed("a", "b"), counted("b", "a"), [('this["a"]', "this[1]"), ('this["b"]', "this[0]")]),
        (queue('name = "a"'), keyed("a"), [("this", 'this["a"]')]),
        (queue('name = "a"'), counted("a", name="new"), [("this", "new[0]")]),
        (queue('name = "a"'), counted("a"), []),
        (counted("a", "b"), counted("a") + queue('name = "b"', name="b"), [("this[1]", "b")]),
        (keyed("a"), queue('for_each = { first = "a" }', "name = each.value"), [('this["a"]', 'this["first"]')]),
        (queue("count = 2", 'name_prefix = "a"'), queue("count = 2", 'name_prefix = "a"', name="b"), [("this", "b")]),
    ],
)
def test_a_resource_gets_the_fewest_blocks(old, new, moves):
    fixed = refactored(old, new)
    assert fixed.moves() == [(f"{Q}.{source}", f"{Q}.{target}") for source, target in moves]
    assert not fixed.problems
    assert not any(row.startswith(("delete", "replace")) for row in fixed.rows)


def test_the_move_to_the_first_index_is_written_once_another_block_names_the_resource():
    fixed = refactored(queue('name = "a"') + queue('name = "b"', name="b"), counted("a", "b"))
    assert only_moves(fixed) == [(f"{Q}.b", f"{Q}.this[1]"), (f"{Q}.this", f"{Q}.this[0]")]


def test_what_refers_to_a_renamed_resource_is_matched_after_it():
    def chained(suffix):
        links = (queue(f"name = {Q}.q{at}{suffix}.id", name=f"q{at + 1}{suffix}") for at in range(6))
        return queue('name = "a"', name=f"q0{suffix}") + "".join(links)

    assert only_moves(refactored(chained(""), chained("x"))) == [(f"{Q}.q{at}", f"{Q}.q{at}x") for at in range(7)]


def test_more_instances_than_can_be_compared_each_with_each():
    names = [f"n{at}" for at in range(101)]
    moves = only_moves(refactored(counted(*names), keyed(*names)))
    assert moves == [(f"{Q}.this[{at}]", f'{Q}.this["{name}"]') for at, name in enumerate(names)]


EACH = 'for_each = toset(["a", "b"])', "name = each.key"


@pytest.mark.parametrize(
    ("old", "new", "moves"),
    [
        (local("x", *EACH), local("y", *EACH), [("module.x", "module.y")]),
        (local("x", 'name = "a"'), local("x", "count = 1", 'name = "a"'), [("module.x", "module.x[0]")]),
        (
            local("x", "count = 2", 'name = ["b", "a"][count.index]'),
            local("x", *EACH),
            [("module.x[0]", 'module.x["b"]'), ("module.x[1]", 'module.x["a"]')],
        ),
    ],
)
def test_a_call_moves_whole_with_what_has_no_name(old, new, moves):
    assert only_moves(refactored(old, new, NAMED + PASSWORD)) == moves


def test_unwrapping():
    fixed = refactored(local("x", 'name = "a"'), queue('name = "a"'), NAMED)
    assert only_moves(fixed) == [(f"module.x.{Q}.this", f"{Q}.this")]


def test_a_rename_inside_a_local_module_is_written_there_once():
    fixed = refactored(local("x", *EACH), local("y", *EACH), NAMED + PASSWORD, NAMED.replace("this", "main") + PASSWORD)
    assert only_moves(fixed) == [("module.x", "module.y")]
    assert fixed.moves("m") == [(f"{Q}.this", f"{Q}.main")]


def test_the_caller_has_the_blocks_where_a_module_s_instances_need_different_ones():
    callers = local("x", 'name = "a"') + local("y", 'name = "b"')
    old = variable("name") + queue("count = 1", "name = var.name")
    new = variable("name") + queue("for_each = toset([var.name])", "name = each.key")
    fixed = refactored(callers, callers, old, new)
    assert fixed.changed == ["moved.tf"]
    assert only_moves(fixed) == [
        (f"module.x.{Q}.this[0]", f'module.x.{Q}.this["a"]'),
        (f"module.y.{Q}.this[0]", f'module.y.{Q}.this["b"]'),
    ]


def test_no_block_is_written_for_an_address_that_lacks_the_key_of_its_call():
    inner = {"m/main.tf": NAMED}
    old = {"main.tf": local("w", *EACH, folder="w"), "w/main.tf": variable("name") + local("m", "name = var.name")}
    old["w/main.tf"] = old["w/main.tf"].replace("./m", "../m")
    fixed = Fixed(old | inner, {"main.tf": keyed("a", "b")}, {})
    assert only_moves(fixed) == [(f'module.w["{key}"].module.m.{Q}.this', f'{Q}.this["{key}"]') for key in "ab"]


def test_no_block_makes_a_cycle_with_one_that_crosses_it():
    crossing = moved(f"module.x.{Q}.this", f"module.y.{Q}.main")
    module = NAMED + block('resource "aws_sns_topic" "t"', "name = var.name")
    old, new = local("x", 'name = "a"'), local("y", 'name = "a"') + crossing
    fixed = refactored(old, new, module, module.replace('"this"', '"main"'))
    assert only_moves(fixed)[1:] == [("module.x.aws_sns_topic.t", "module.y.aws_sns_topic.t")]


@pytest.mark.parametrize("modules", [{}, {"m 1.0.0": NAMED}], ids=["unread", "read"])
def test_calls_of_a_remote_module(modules):
    renamed = Fixed(call("1.0.0", 'name = "a"'), call("1.0.0", 'name = "a"', label="n"), modules)
    assert renamed.moves() == [("module.m", "module.n")]
    rekeyed = Fixed(call("1.0.0", "count = 2", 'name = ["a", "b"][count.index]'), call("1.0.0", *EACH), modules)
    assert rekeyed.moves() == [("module.m[0]", 'module.m["a"]'), ("module.m[1]", 'module.m["b"]')]


@pytest.mark.parametrize("repeated", ["for_each = data.x.y.ids", "count = data.x.y.size", "count = 0"])
def test_a_rename_needs_no_keys(repeated):
    fixed = refactored(queue(repeated, 'name = "a"'), queue(repeated, 'name = "a"', name="new"))
    assert (fixed.moves(), fixed.problems) == ([(f"{Q}.this", f"{Q}.new")], [])


def test_a_resource_with_no_argument_and_what_is_made_of_it():
    def pet(name):
        return block(f'resource "random_pet" "{name}"') + queue(f"name = random_pet.{name}.id", name=name)

    assert only_moves(refactored(pet("a"), pet("b"))) == [(f"{Q}.a", f"{Q}.b"), ("random_pet.a", "random_pet.b")]


def test_a_new_block_joins_on_to_a_chain_in_the_team_s_own_file():
    history = {"moves.tf": moved(f"{Q}.first", f"{Q}.this")}
    fixed = Fixed(history | {"main.tf": queue('name = "a"')}, history | {"main.tf": queue('name = "a"', name="c")}, {})
    assert fixed.changed == ["moves.tf"]
    assert only_moves(fixed) == [(f"{Q}.first", f"{Q}.this"), (f"{Q}.this", f"{Q}.c")]


def test_half_of_the_blocks_are_there_already():
    fixed = refactored(counted("a", "b"), keyed("a", "b") + moved(f"{Q}.this[0]", f'{Q}.this["a"]'))
    assert only_moves(fixed) == [(f"{Q}.this[0]", f'{Q}.this["a"]'), (f"{Q}.this[1]", f'{Q}.this["b"]')]


def test_two_blocks_never_have_one_to():
    old, new = queue('name = "a"'), queue('name = "a"', name="new") + moved(f"{Q}.other", f"{Q}.new")
    fixed = refactored(old + queue('name = "x"', name="x"), new + queue('name = "x"', name="y"))
    assert only_moves(fixed) == [(f"{Q}.other", f"{Q}.new"), (f"{Q}.this", f"{Q}.other"), (f"{Q}.x", f"{Q}.y")]


def test_a_rename_that_is_taken_back_gets_no_cycle():
    history = moved(f"{Q}.first", f"{Q}.this")
    fixed = refactored(queue('name = "a"') + history, queue('name = "a"', name="first") + history)
    assert fixed.changed == []
    assert "turn that block round" in fixed.problems[0]


def test_a_swap_gets_commands_and_no_block():
    fixed = refactored(*(queue(f'name = "{a}"', name="x") + queue(f'name = "{b}"', name="y") for a, b in ("ab", "ba")))
    assert (fixed.changed, fixed.rows) == ([], [f"move {Q}.x", f"move {Q}.y"])
    assert fixed.fix.moves.commands["."].splitlines()[2:] == [
        f"terraform state mv {Q}.x {Q}.x_old",
        f"terraform state mv {Q}.y {Q}.x",
        f"terraform state mv {Q}.x_old {Q}.y",
    ]
    assert "whose `from` is still declared" in fixed.problems[0]


def test_an_address_that_is_used_again_is_no_block_s_from():
    fixed = refactored(queue('name = "a"'), queue('name = "b"') + queue('name = "a"', name="old"))
    assert (fixed.changed, fixed.rows) == ([], [f"move {Q}.old", f"create {Q}.this"])


def test_equal_twins_go_to_a_person_in_one_sentence():
    fixed = refactored(*("".join(queue('name_prefix = "q"', name=name) for name in side) for side in ("ab", "cd")))
    assert fixed.changed == []
    assert fixed.fix.moves.problems == (
        f"Stopbox cannot tell which of `{Q}.a`, `{Q}.b`, `{Q}.c` and `{Q}.d` becomes which, "
        "so write their `moved` blocks by hand.",
    )


def users(name):
    return f'for_each = toset(["{name}"])'


@pytest.mark.parametrize(
    "side",
    [
        lambda name: queue(f'name = "{name}"', "delay_seconds = 1", "max_message_size = 2048", name=name),
        lambda name: block('resource "random_password" "this"', users(name), "length = 16"),
        lambda name: local("x", users(name), "name = each.key"),
        lambda name: local(name, f'name = "{name}"'),
        lambda name: block(f'resource "x_member" "{name}"', f'username = "{name}"', 'team = "t"', "level = 1"),
        lambda name: (
            block('provider "aws"', f'alias = "{name}"', f'region = "{name}"')
            + queue('name = "q"', f"provider = aws.{name}", name=name)
        ),
    ],
    ids=["name", "key", "key of a call", "call", "unknown provider", "region"],
)
def test_one_thing_that_gives_way_to_another_is_not_moved(side):
    other = block('resource "aws_sns_topic" "{}"', 'name = "t"')
    fixed = refactored(*(side(name) + other.replace("{}", name) for name in ("ann", "bob")), NAMED + PASSWORD)
    assert fixed.moves() == [("aws_sns_topic.ann", "aws_sns_topic.bob")]
    assert not fixed.fix.moves.commands


@pytest.mark.parametrize("lifecycle", ["", "lifecycle { destroy = false }"])
def test_what_a_removed_block_names_stays_removed(lifecycle):
    removed = block("removed", f"from = {Q}.this", lifecycle)
    assert refactored(queue('name = "a"'), queue('name = "a"', name="new") + removed).changed == []


def test_a_new_file_has_the_line_ends_of_the_code():
    old, new = (queue('name = "a"', name=name).replace("\n", "\r\n") for name in "ab")
    assert refactored(old, new).files["moved.tf"] == f"moved {{\r\n  from = {Q}.a\r\n  to   = {Q}.b\r\n}}\r\n"


def test_what_leaves_a_list_is_moved_aside_so_that_the_rest_can_close_up():
    topic = 'resource "aws_sns_topic" "{}" {{ name = "t" }}\n'
    fixed = refactored(counted("a", "b", "c") + topic.format("x"), counted("b", "c") + topic.format("y"))
    assert [line.replace("'", "").split()[3:] for line in fixed.fix.moves.commands["."].splitlines()[2:]] == [
        [f"{Q}.this[0]", f"{Q}.this_old[0]"],
        [f"{Q}.this[1]", f"{Q}.this[0]"],
        [f"{Q}.this[2]", f"{Q}.this[1]"],
    ]
    assert [row for row in fixed.rows if not row.startswith("move")] == [f"delete {Q}.this_old[0]"]


@pytest.mark.parametrize(("generated", "written"), [("moves.tf", "moved.tf"), ("moved.tf", "stopbox_moved.tf")])
def test_a_generated_file_gets_no_block(generated, written):
    history = {generated: "# Generated. Do not edit.\n" + moved(f"{Q}.first", f"{Q}.a")}
    old, new = (history | {"main.tf": queue('name = "a"', name=name)} for name in "ab")
    assert Fixed(old, new, {}).changed == [written]

import shlex

import pytest

from bot.records.findings import Finding
from bot.terraform.address import moved_block
from tests.support.fixing import Fixed, bumped
from tests.support.migrating import widget_recipe
from tests.support.small_modules import block, call, data, queue, variable

Q = "aws_sqs_queue"
NAMED = variable("name") + queue("name = var.name")
RENAMED = {"m 1.0.0": NAMED, "m 2.0.0": NAMED.replace("this", "main")}
REKEYED = {
    "m 1.0.0": variable("names") + queue("count = length(var.names)", "name = var.names[count.index]"),
    "m 2.0.0": variable("names") + queue("for_each = toset(var.names)", "name = each.key"),
}
ATLANTIS = "version: 3\nprojects:\n  - {dir: ., workspace: dev}\n  - {dir: ., workspace: prod}\n"


def fixed_in(files, modules, **options):
    return Fixed(files, {path: text.replace("1.0.0", "2.0.0") for path, text in files.items()}, modules, **options)


def inside(at, source="this", target="main"):
    return f"{at}.{Q}.{source}", f"{at}.{Q}.{target}"


def commands(fixed):
    return {
        name: [shlex.split(line) for line in own.splitlines()[2:]] for name, own in fixed.fix.moves.commands.items()
    }


def test_each_instance_of_a_call_has_its_block():
    fixed = bumped(*RENAMED.values(), 'for_each = toset(["a", "b"])', "name = each.key")
    assert (fixed.moves(), fixed.problems) == ([inside('module.m["a"]'), inside('module.m["b"]')], [])


def test_a_whole_resource_has_one_block():
    old = REKEYED["m 2.0.0"]
    assert bumped(old, old.replace("this", "main"), 'names = ["a", "b"]').moves() == [inside("module.m")]


def test_a_block_leads_into_the_module_s_own():
    new = NAMED.replace("this", "last") + moved_block(f"{Q}.main", f"{Q}.last") + "\n"
    fixed = bumped(NAMED, new, 'name = "a"')
    assert (fixed.moves(), fixed.rows) == ([inside("module.m")], [f"move module.m.{Q}.last"])


def test_a_wrapper_has_one_block_for_all_its_instances():
    root = block('module "w"', 'source = "./w"', "for_each = data.x.y.names", "name = each.key")
    fixed = fixed_in({"main.tf": root, "w/main.tf": variable("name") + call("1.0.0", "name = var.name")}, RENAMED)
    assert (fixed.changed, fixed.moves("w"), fixed.problems) == (["w/moved.tf"], [inside("module.m")], [])


def test_roots_that_share_a_wrapper_have_their_own_keys():
    roots = {f"{env}/main.tf": block('module "w"', 'source = "../w"', f'names = ["{env}"]') for env in ("dev", "prod")}
    fixed = fixed_in(roots | {"w/main.tf": variable("names") + call("1.0.0", "names = var.names")}, REKEYED)
    assert (fixed.changed, fixed.problems) == (["dev/moved.tf", "prod/moved.tf"], [])
    assert fixed.moves("prod") == [inside("module.w.module.m", "this[0]", 'this["prod"]')]


def test_a_unit_s_blocks_lie_beside_it():
    unit = block("terraform", 'source = "tfr:///acme/m/aws?version=1.0.0"') + 'inputs = { name = "a" }\n'
    fixed = fixed_in({"db/terragrunt.hcl": unit}, RENAMED)
    assert (fixed.changed, fixed.moves("db")) == (["db/stopbox_moved.tf"], [(f"{Q}.this", f"{Q}.main")])


def shared_root(dev, prod, text=None):
    text = text or call("1.0.0", "names = var.names")
    values = {"env/dev.tfvars": f"names = {dev}\n", "env/prod.tfvars": f"names = {prod}\n"}
    return {"main.tf": variable("names") + text, "atlantis.yaml": ATLANTIS, **values}


def test_workspaces_that_agree_share_their_blocks():
    fixed = fixed_in(shared_root('["a"]', '["a", "b"]'), REKEYED)
    assert fixed.moves() == [inside("module.m", "this[0]", 'this["a"]'), inside("module.m", "this[1]", 'this["b"]')]
    assert (commands(fixed), fixed.problems) == ({}, [])


def test_workspaces_that_differ_get_commands_and_only_the_blocks_that_suit_all():
    fixed = fixed_in(shared_root('["it\'s $(x)"]', '["eu", "us"]'), REKEYED)
    assert fixed.moves() == [inside("module.m", "this[1]", 'this["us"]')]
    dev, prod = commands(fixed).values()
    assert [line[-2:] for line in dev] == [list(inside("module.m", "this[0]", 'this["it\'s $(x)"]'))]
    assert [line[-2:] for line in prod] == [list(inside("module.m", "this[0]", 'this["eu"]'))]
    assert {row.split()[0] for row in fixed.rows} == {"move"}
    (sentence,) = fixed.problems
    assert "`state mv`" in sentence


def test_a_command_leaves_the_way_free_for_the_block_of_a_whole_call():
    modules = {name: text + block('resource "aws_sns_topic" "t"', 'name = "t"') for name, text in REKEYED.items()}
    new = shared_root('["a"]', '["b"]', call("2.0.0", "names = var.names", label="n"))
    fixed = Fixed(shared_root('["a"]', '["b"]'), new, modules)
    assert fixed.moves() == [("module.m", "module.n")]
    assert [own[0][-1] for own in commands(fixed).values()] == [f'module.m.{Q}.this["{key}"]' for key in "ab"]
    assert {row.split()[0] for row in fixed.rows} == {"move"}


BY_VALUE = f"""moves:
  - each: names.*
    from: {Q}.this[{{index}}]
    to: {Q}.this["{{value}}"]
"""


def with_recipe(files, moves, modules=REKEYED):
    files = {path: text.replace("acme/m/aws", "acme/widget/aws") for path, text in files.items()}
    modules = {name.replace("m ", "widget "): text for name, text in modules.items()}
    return fixed_in(files, modules, recipes=[widget_recipe(moves)])


def test_matching_settles_the_moves_that_a_recipe_cannot_spell_out():
    fixed = with_recipe(shared_root('["a"]', '["a", "b"]'), BY_VALUE)
    assert (len(fixed.moves()), fixed.problems) == (2, [])


def test_they_are_still_asked_for_if_the_module_cannot_be_read():
    fixed = with_recipe(shared_root('["a"]', '["a", "b"]'), BY_VALUE, {})
    assert "Write the block by hand" in fixed.problems[0]


def test_a_recipe_s_block_that_is_wrong_for_one_workspace_becomes_commands():
    fixed = with_recipe(shared_root('["a"]', '["b"]'), f'moves:\n  - from: {Q}.this[0]\n    to: {Q}.this["a"]\n')
    assert (fixed.changed, fixed.fix.rewrite.calls[0].moved_blocks) == ([], "")
    assert [own[0][-1] for own in commands(fixed).values()] == [f'module.m.{Q}.this["{key}"]' for key in "ab"]


def test_a_recipe_s_blocks_with_one_from_still_hold_for_what_has_no_twin():
    moves = "moves:\n" + "".join(f'  - from: {Q}.this[0]\n    to: {Q}.this["{key}"]\n' for key in "ab")
    modules = REKEYED | {"m 2.0.0": variable("names") + queue("for_each = toset(var.names)", "delay_seconds = 1")}
    fixed = with_recipe(shared_root('["a"]', '["b"]'), moves, modules)
    assert fixed.moves() == []
    assert [own[0][-1] for own in commands(fixed).values()] == [f'module.m.{Q}.this["{key}"]' for key in "ab"]


def finding(source, target, address=None):
    return Finding("stop", "It is destroyed.", address or source, "destroy", moved_block=moved_block(source, target))


UNKNOWN_KEYS = "for_each = data.x.y.names", "name = each.key"


def test_keys_that_the_code_does_not_show_wait_for_a_plan():
    fixed = bumped(*RENAMED.values(), *UNKNOWN_KEYS)
    assert fixed.changed == []
    assert "plan this change" in fixed.problems[0]


def test_the_blocks_that_a_plan_revealed():
    moves = [inside('module.m["a"]'), inside('module.m["b"]')]
    fixed = bumped(*RENAMED.values(), *UNKNOWN_KEYS, plan_findings={".": [finding(*move) for move in moves]})
    assert (fixed.moves(), fixed.problems) == (moves, [])


@pytest.mark.parametrize(("target", "is_written"), [("this[0]", True), ("main", False)])
def test_in_a_module_that_cannot_be_read_a_plan_gives_keys_but_no_rename(target, is_written):
    files = {"main.tf": block('module "w"', 'source = "./w"'), "w/main.tf": call("1.0.0")}
    move = inside("module.m", "this", target)
    fixed = fixed_in(files, {}, plan_findings={".": [finding(*move, address=f"module.w.module.m.{Q}.this")]})
    assert (fixed.changed, fixed.moves("w")) == (["w/moved.tf"] * is_written, [move] * is_written)


def test_a_plan_s_guess_does_not_overrule_the_arguments():
    other = NAMED.replace("this", "main").replace("= var.name", '= "other"')
    assert bumped(NAMED, other, 'name = "a"', plan_findings={".": [finding(*inside("module.m"))]}).moves() == []


@pytest.mark.parametrize(
    ("keys", "written", "by_hand"),
    [({"dev": "a", "prod": "a"}, 1, 0), ({"dev": "a", "prod": "b"}, 0, 2), ({"dev": "a"}, 0, 1)],
)
def test_a_plan_s_keys_count_for_its_own_workspace_alone(keys, written, by_hand):
    found = {f".:{name}": [finding(*inside("module.m", "this[0]", f'this["{key}"]'))] for name, key in keys.items()}
    files = {"main.tf": call("1.0.0", "names = data.x.y.names"), "atlantis.yaml": ATLANTIS}
    fixed = fixed_in(files, REKEYED, plan_findings=found)
    assert (len(fixed.moves()), len(commands(fixed))) == (written, by_hand)


@pytest.mark.parametrize(
    ("now", "moves"),
    [
        (call("2.0.0", 'size = "l"', label="q"), ["move module.q.terraform_data.main"]),
        (call("2.0.0", "count = 1", 'class = "l"', label="q"), ["move module.q[0].terraform_data.main"]),
    ],
)
def test_a_renamed_input_does_not_hide_a_resource_that_moves_with_its_call(now, moves):
    old = variable("size") + data("input = var.size")
    new = variable("class") + data("input = var.class", name="main")
    assert Fixed(call("1.0.0", 'size = "l"'), now, {"m 1.0.0": old, "m 2.0.0": new}).rows == moves


@pytest.mark.parametrize("name", ["this", "main"])
def test_a_new_call_with_other_values_takes_nothing_over_from_one_that_goes(name):
    old, new = variable("user") + data('input = "x"'), variable("login") + data('input = "x"', name=name)
    sides = call("1.0.0", 'user = "ann"', label="ann"), call("2.0.0", 'login = "bob"', label="bob")
    fixed = Fixed(*sides, {"m 1.0.0": old, "m 2.0.0": new})
    assert fixed.moves() == []
    assert any("loses `module.ann.terraform_data.this`" in one for one in fixed.problems)


def test_a_call_that_keeps_its_name_moves_to_its_new_label_although_a_value_changes():
    old, new = (variable("name") + variable(one) + data(f"input = [var.name, var.{one}]") for one in ("size", "class"))
    sides = call("1.0.0", 'name = "a"', "size = 1"), call("2.0.0", 'name = "a"', "size = 2", label="q")
    assert Fixed(*sides, {"m 1.0.0": old, "m 2.0.0": new}).moves() == [("module.m", "module.q")]

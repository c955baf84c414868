"""Small modules with the traps that public ones have."""

import pytest

from bot.forecast.forecast import forecast
from bot.terraform.hcl.parsing import parse
from bot.workspaces.workspace import Workspace
from tests.support.small_modules import Registry, block, call, code, output, queue, variable

QUEUE = "module.m.aws_sqs_queue.this"


def bump(old, new, before=(), after=None, beside="", more=None):
    """The forecast of a call that goes from one module to the other."""
    registry = Registry({"m 1.0.0": old, "m 2.0.0": new, **(more or {})})
    sides = call("1.0.0", *before) + beside, call("2.0.0", *(before if after is None else after)) + beside
    return forecast(*map(code, sides), Workspace("."), registry)


def rows(found):
    return [f"{row.action} {row.address}{'' if row.sure else '?'}" for row in found.rows]


def problems(found):
    return [f"{problem.kind} {problem.input}" for problem in found.problems]


NAMED = variable("name") + queue("name = var.name")
UNKNOWN_NAME = 'name = "${data.aws_caller_identity.this.account_id}-jobs"'
IDENTITY = block('data "aws_caller_identity" "this"')

SAME = {
    "a name that is not known, spelt another way": (
        variable("name") + queue('name = "${var.name}-q"'),
        variable("name") + block("locals", 'name = join("-", [var.name, "q"])') + queue("name = local.name"),
    ),
    "lookup for try": (
        NAMED + queue('name = lookup(aws_sqs_queue.this.tags_all, "a", null)', name="b"),
        NAMED + queue("name = try(aws_sqs_queue.this.tags_all.a, null)", name="b"),
    ),
    "a data source under another name, and an attribute's new name": (
        variable("name") + block('data "aws_region" "a"') + queue("name = data.aws_region.a.name"),
        variable("name") + block('data "aws_region" "b"', "count = 1") + queue("name = data.aws_region.b[0].region"),
    ),
    "a guard with an empty string": (
        variable("name") + queue('name = split("-", var.name)[1]'),
        variable("name") + queue('name = try(split("-", var.name)[1], "")'),
    ),
    "a name inside a format": (
        variable("name") + queue('name = format("%s-q-%s", var.name, "a")'),
        variable("name") + queue('name = format("${var.name}-q-%s", "a")'),
    ),
    "an unknown key of an empty map": (
        variable("name") + queue("tags = { a = 1 }"),
        variable("name") + queue("tags = merge({ a = 1 }, lookup({}, var.name, {}))"),
    ),
    "an id that is the name": tuple(
        variable("name") + block('resource "aws_eks_cluster" "a"', "name = var.name") + queue(f"name = {name}")
        for name in ("aws_eks_cluster.a.name", "aws_eks_cluster.a.id")
    ),
    "the provider's default, written out": (NAMED, variable("name") + queue("name = var.name", "fifo_queue = false")),
    "a feature that is off": (
        NAMED,
        NAMED + variable("more", "default = false") + queue("count = var.more ? 1 : 0", name="b"),
    ),
    "timeouts alone": (NAMED, variable("name") + queue("name = var.name", block("timeouts", 'create = "5m"'))),
    "an empty policy among those that are merged": tuple(
        variable("name")
        + block('data "aws_iam_policy_document" "off"', block('dynamic "statement"', "for_each = []", block("content")))
        + block('data "aws_iam_policy_document" "all"', f"source_policy_documents = [var.name, {more}]")
        + queue("policy = data.aws_iam_policy_document.all.json")
        for more in ("", "data.aws_iam_policy_document.off.json")
    ),
    "an ignored change": (
        variable("name") + queue("delay_seconds = 1"),
        variable("name") + queue("delay_seconds = 2", block("lifecycle", "ignore_changes = [delay_seconds]")),
    ),
}


@pytest.mark.parametrize(("old", "new"), SAME.values(), ids=SAME)
def test_a_bump_that_changes_nothing_has_an_empty_forecast(old, new):
    assert bump(old, new, [UNKNOWN_NAME], beside=IDENTITY).is_empty


def test_a_key_that_the_new_type_drops_is_a_problem_where_it_is_written():
    body = queue("policy = jsonencode([for rule in var.rules : try(rule.%s, null)])")
    old = variable("rules", "type = any") + body % "conditions"
    new = variable("rules", "type = list(object({ condition = optional(string) }))") + body % "condition"
    found = bump(old, new, ["rules = local.rules"], beside=block("locals", 'rules = [{ conditions = "ours" }]'))
    assert (rows(found), problems(found)) == ([f"update {QUEUE}"], ["key-dropped rules[0].conditions"])
    assert (found.problems[0].file, found.problems[0].line) == ("main.tf", 7)
    assert f"`policy` of `{QUEUE}` loses its value" in found.problems[0].message
    assert bump(old, new, ['rules = [{ conditions = "ours" }]'], ['rules = [{ condition = "ours" }]']).is_empty


def test_a_value_under_both_its_old_and_its_new_key_is_no_problem():
    old, new = (
        variable("queue", f"type = object({{ {key} = optional(number) }})") + queue(f"delay_seconds = var.queue.{key}")
        for key in ("delay", "wait")
    )
    given = ["queue = { delay = 5 }"]
    assert all(bump(old, module, given, ["queue = { delay = 5, wait = 5 }"]).is_empty for module in (old, new))
    assert problems(bump(old, new, given, ["queue = { delay = 5, wait = 6 }"])) == ["key-dropped queue.delay"]


def test_a_key_that_never_did_anything_is_no_problem():
    body = queue("name = var.queue.name")
    old, new = (variable("queue", f"type = {type}") + body for type in ("any", "object({ name = string })"))
    assert bump(old, new, ['queue = { name = "a", owner = "b" }']).is_empty


def test_a_new_flag_that_makes_a_value_dead_is_a_problem_although_the_provider_keeps_the_value():
    old = variable("policy") + queue("policy = var.policy")
    new = variable("policy") + variable("own", "default = true") + queue("policy = var.own ? null : var.policy")
    found = bump(old, new, ['policy = "ours"'])
    assert (rows(found), problems(found)) == ([], ["value-lost policy"])
    assert "with the default of `own`" in found.problems[0].message
    assert bump(old, new, ['policy = "ours"'], ['policy = "ours"', "own = false"]).is_empty


def test_a_value_that_the_person_takes_out_is_a_problem_only_if_its_input_is_gone():
    old = variable("delay", "default = 0") + queue("delay_seconds = var.delay")
    assert problems(bump(old, old, ["delay = 5"], [])) == []
    renamed = old.replace('delay"', 'wait"').replace("var.delay", "var.wait")
    assert problems(bump(old, renamed, ["delay = 5"], [])) == ["value-lost delay"]
    assert problems(bump(old, renamed, ["delay = 5"], ["wait = 6"])) == []
    assert bump(old, renamed, ["delay = 5"], ["wait = 5"]).is_empty


def test_a_value_that_arrives_through_another_input_is_not_lost():
    old = variable("a") + variable("b") + queue("tags = { name = var.a }")
    new = variable("a") + variable("b") + queue("tags = { name = var.b, more = 1 }")
    assert problems(bump(old, new, ['a = "x"', 'b = "x"'])) == []
    assert problems(bump(old, new, ['a = "x"', 'b = "y"'])) == ["value-lost a"]


def test_a_changed_default_is_a_problem_only_if_it_causes_a_loss():
    def module(delay, fifo):
        defaults = variable("delay", f"default = {delay}") + variable("fifo", f"default = {fifo}")
        return defaults + queue("delay_seconds = var.delay", "fifo_queue = var.fifo")

    found = bump(module(1, "false"), module(2, "false"))
    assert (rows(found), problems(found)) == ([f"update {QUEUE}"], [])
    assert [(cause.input, cause.old_default) for cause in found.rows[0].causes] == [("delay", "1")]
    found = bump(module(1, "false"), module(1, "true"))
    assert (rows(found), problems(found)) == ([f"replace {QUEUE}"], ["default-causes-loss fifo"])
    assert "`fifo = false` would keep" in found.problems[0].message
    assert problems(bump(module(1, "false"), module(1, "false"), [], ["fifo = true"])) == []


def test_inputs_that_terraform_would_refuse():
    old = variable("a") + variable("b", "type = list(string)")
    new = variable("b", "type = string") + variable("c")
    assert problems(bump(old, new, ["a = 1", "b = []"])) == ["input-refused a", "input-refused b", "input-required c"]


def test_an_output_or_a_sub_module_that_is_gone():
    found = bump(output("a", 1) + output("b", 1), queue(), beside=output("ours", "module.m.a"))
    assert problems(found) == ["output-gone a"]
    registry = Registry({"m 1.0.0": {"modules/q/main.tf": queue()}, "m 2.0.0": queue()})
    sides = (code(call(version, source="acme/m/aws//modules/q")) for version in ("1.0.0", "2.0.0"))
    found = forecast(*sides, Workspace("."), registry)
    assert (rows(found), problems(found)) == ([], ["module-gone source"])


def test_a_twin_gets_its_block_and_the_block_mends_it():
    old, new = queue('name = "a"'), queue('name = "a"', 'for_each = toset(["a"])')
    found = bump(old, new)
    assert rows(found) == [f"delete {QUEUE}", f'create {QUEUE}["a"]']
    found = bump(old, new, beside=found.problems[0].moved_block + "\n")
    assert (rows(found), problems(found)) == ([f'move {QUEUE}["a"]'], [])


def test_a_changed_output_reaches_resources_and_other_calls_and_only_those_are_fetched():
    beside = queue("name = module.m.id") + call("1.0.0", "name = module.m.id", label="a", source="acme/q/aws")
    beside += call("1.0.0", "name = module.m.same", label="b", source="acme/other/aws")
    old, new = (output("id", f'"{id_}"') + output("same", 1) for id_ in "ab")
    found = bump(old, new, beside=beside, more={"q 1.0.0": NAMED})
    assert rows(found) == ["replace aws_sqs_queue.this", "replace module.a.aws_sqs_queue.this"]
    assert found.is_whole


def test_a_module_that_cannot_be_read_is_named_and_gives_no_rows():
    def wrapper(version):
        return call(version, 'name = "a"', label="inner", source="acme/q/aws")

    found = bump(wrapper("1.0.0"), wrapper("2.0.0"), more={"q 1.0.0": NAMED})
    assert (found.rows, found.is_empty) == ((), False)
    assert [(one.call, one.why.reason) for one in found.unread] == [("module.m.module.inner", "there is no access")]


def test_an_unknown_collection_has_one_instance_that_stands_for_all():
    def module(delay, keys="toset(var.names)"):
        return variable("names") + queue(f"for_each = {keys}", "name = each.key", f"delay_seconds = {delay}")

    given = ["names = data.terraform_remote_state.a.outputs.names"]
    assert bump(module(1), module(1), given).is_empty
    assert rows(bump(module(1), module(2), given)) == [f"update {QUEUE}[*]?"]
    assert "Which instances" in bump(module(1), module(1, "toset(compact(var.names))"), given).not_evaluated[0]


def test_what_cannot_be_evaluated_still_changes_with_what_it_reads():
    def module(name):
        return block("locals", f'name = "{name}"') + queue("name = [local.name][1]")

    assert bump(module("a"), module("a")).is_empty
    assert rows(bump(module("a"), module("b"))) == [f"replace {QUEUE}?"]


def test_work_past_the_budget_is_said(monkeypatch):
    monkeypatch.setattr("bot.forecast.forecast.MOST_STEPS", 500)
    found = bump(queue('name = "a"'), queue("name = length([for a in range(1000) : a])"))
    assert (found.rows, "too many steps" in found.not_evaluated[0]) == ((), True)


@pytest.mark.parametrize(
    ("declared", "given"),
    [(variable("a", "sensitive = true"), "a"), (variable("db_password"), "db_password")],
)
def test_no_secret_is_shown(declared, given):
    module = declared + queue(f"kms_master_key_id = var.{given}")
    found = bump(module, module, [f'{given} = "hunter"'], [f'{given} = "gatherer"'])
    assert found.rows
    assert "hunter" not in repr(found)
    assert "gatherer" not in repr(found)


def test_a_change_to_a_units_computed_inputs_is_forecast():
    def files(delay):
        unit = block("terraform", 'source = "tfr:///acme/m/aws?version=1.0.0"') + 'inputs = yamldecode(file("in.yml"))'
        return code({"prod/in.yml": f"delay: {delay}", "prod/terragrunt.hcl": unit})

    registry = Registry({"m 1.0.0": variable("delay", "default = 0") + queue("delay_seconds = var.delay")})
    assert rows(forecast(files(5), files(6), Workspace("prod"), registry)) == ["update aws_sqs_queue.this"]


def test_a_file_is_read_from_the_root_modules_directory():
    def files(delay):
        call = block('module "m"', 'source = "acme/m/aws"', 'version = "1.0.0"', 'delay = file("delay.txt")')
        root = block('module "w"', 'source = "../wrapper"')
        return code({"prod/delay.txt": delay, "prod/main.tf": root, "wrapper/main.tf": call})

    registry = Registry({"m 1.0.0": variable("delay") + queue("delay_seconds = var.delay")})
    assert rows(forecast(files("5"), files("6"), Workspace("prod"), registry)) == [
        "update module.w.module.m.aws_sqs_queue.this"
    ]


def test_a_unit_that_is_not_bumped_loses_an_input_that_it_shares():
    def files(name):
        unit = block("include", 'path = "../common.hcl"') + block(
            "terraform", 'source = "tfr:///acme/m/aws?version=1.0.0"'
        )
        return code({"common.hcl": f"inputs = {{\n  {name} = 5\n}}\n", "prod/terragrunt.hcl": unit})

    registry = Registry({"m 1.0.0": variable("delay", "default = 0") + queue("delay_seconds = var.delay")})
    found = forecast(files("delay"), files("wait"), Workspace("prod"), registry)
    assert (rows(found), problems(found)) == (["update aws_sqs_queue.this"], ["value-lost wait"])
    assert (found.problems[0].file, found.problems[0].line) == ("common.hcl", 2)


@pytest.mark.parametrize(
    ("type_name", "argument", "action"),
    [("aws_ecs_task_definition", "container_definitions", "replace"), ("aws_instance", "user_data", "update")],
)
def test_a_change_that_may_force_gets_its_likely_action_and_is_not_sure(type_name, argument, action):
    old, new = (block(f'resource "{type_name}" "this"', f'{argument} = "{value}"') for value in "ab")
    assert rows(bump(old, new)) == [f"{action} module.m.{type_name}.this?"]


def test_workspaces_with_the_same_code_and_values_share_a_forecast_but_not_its_files():
    def files(version):
        found = {}
        for name, delay in {"a": 5, "b": 5, "c": 0}.items():
            backend = block("terraform", block('backend "s3"', f'key = "{name}"'))
            found[f"{name}/main.tf"] = variable("delay") + call(version, "delay = var.delay") + backend
            found[f"{name}/terraform.tfvars"] = f"delay = {delay}\n"
        return code(found)

    old, new = (variable("delay") + queue(f"delay_seconds = {value}") for value in ("var.delay", 0))
    registry, sides = Registry({"m 1.0.0": old, "m 2.0.0": new}), (files("1.0.0"), files("2.0.0"))
    found = [forecast(*sides, Workspace(name), registry) for name in "abc"]
    assert [[one.file for one in each.problems] for each in found] == [
        ["a/terraform.tfvars"],
        ["b/terraform.tfvars"],
        [],
    ]
    assert len(registry.asked) == 4


def test_a_new_switch_that_turns_on_what_was_there_is_no_cause():
    def module(name, count):
        user = queue(f"count = {count}", 'name = "${one(aws_sqs_queue.this[*].url)}"', name="user")
        return queue(f"count = {count}", f'name = "{name}"') + user

    found = bump(module("a", 1), variable("create", "default = true") + module("b", "var.create ? 1 : 0"))
    assert [(row.action, row.causes) for row in found.rows] == [("replace", ())] * 2
    assert problems(found) == []
    found = bump(module("a", 1), variable("create", "default = false") + module("a", "var.create ? 1 : 0"))
    assert problems(found) == ["default-causes-loss create"]


def test_a_map_shows_the_keys_that_change_and_an_input_that_is_as_it_was_is_no_cause():
    old, new = (variable("tags") + queue(f"tags = merge(var.tags, {more})") for more in ("{}", '{ Name = "jobs" }'))
    (row,) = bump(old, new, ['tags = { Team = "ours" }']).rows
    assert [(one.before, one.after) for one in row.attributes] == [("{}", '{ Name = "jobs" }')]
    assert row.causes == ()


def test_a_value_that_became_a_key_is_not_lost():
    old = variable("queues") + queue("name = var.queues[0].name", "delay_seconds = var.queues[0].delay")
    new = variable("by_name") + queue("for_each = var.by_name", "delay_seconds = each.value.delay", name="each")
    sides = ['queues = [{ name = "a", delay = 5 }]'], ["by_name = { a = { delay = 5 } }"]
    assert "value-lost queues" not in problems(bump(old, new + queue(), *sides))
    assert "value-lost queues" in problems(bump(old, new + queue(), sides[0], ["by_name = { b = { delay = 5 } }"]))


def test_a_value_is_not_lost_where_a_new_input_that_is_not_known_may_hold_it():
    def listener(*lines):
        return block('resource "aws_lb_listener" "this"', *lines)

    old = variable("group") + listener(block("default_action", "target_group_arn = var.group"))
    content = block("content", block("forward", block("target_group", "arn = default_action.value.arn")))
    new = variable("actions") + listener(block('dynamic "default_action"', "for_each = var.actions", content))
    assert problems(bump(old, new, ['group = "a"'], ["actions = data.terraform_remote_state.a.outputs.all"])) == []
    assert problems(bump(old, new, ['group = "a"'], ["actions = []"])) == ["value-lost group"]


def test_a_dropped_key_is_not_blamed_for_the_loss_of_an_equal_value():
    old = variable("name") + variable("rule", "default = {}") + queue("name = var.name")
    new = variable("name") + variable("rule", "type = object({})") + queue('name = "${var.name}-q"')
    (problem,) = bump(old, new, ['name = "tcp"'], ['name = "tcp"', 'rule = { protocol = "tcp" }']).problems
    assert problem.message == "`rule.protocol` is not read, and Terraform drops it in silence."


def test_an_unchanged_module_is_read_where_its_outputs_settle_a_row():
    label = call("1.0.0", label="label", source="acme/label/aws")
    old = label + queue("count = module.label.enabled ? 1 : 0", "name = module.label.id")
    new = label + queue("count = module.label.enabled ? 1 : 0", "name = lower(module.label.id)")
    assert bump(old, new, more={"label 1.0.0": output("enabled", "true") + output("id", '"jobs"')}).is_empty
    found = bump(old, new)
    assert (rows(found), found.unread) == ([f"replace {QUEUE}[0]?"], ())


def test_a_variable_file_that_cannot_be_read_is_parsed_once_for_all_its_variables(monkeypatch):
    parsed = []
    monkeypatch.setattr("bot.terraform.files.parse", lambda data, path: parsed.append(path) or parse(data, path))
    main = variable("a") + variable("b") + queue('name = "${var.a}${var.b}"')
    side = code({"main.tf": main, "terraform.tfvars": "\0GITCRYPT\0{"})
    assert forecast(side, side, Workspace("."), Registry({})).is_empty
    assert 0 < parsed.count("terraform.tfvars") <= 2  # The base is read leniently, apart from the head.


def test_to_spell_out_what_the_provider_chose_may_force_but_is_no_likely_replacement():
    old, new = (
        block('resource "aws_eks_cluster" "this"', 'name = "a"', block("kubernetes_network_config", *more))
        + queue("name = aws_eks_cluster.this.endpoint")
        for more in ((), ['ip_family = "ipv4"'])
    )
    found = bump(old, new)
    assert (rows(found), found.has_loss) == (["update module.m.aws_eks_cluster.this?"], True)
    assert rows(bump(queue(), queue('name = "a"'))) == [f"replace {QUEUE}?"]


def test_the_name_of_the_top_folder_is_not_known():
    old, new = (variable("name") + queue("for_each = toset([var.name])", f"delay_seconds = {n}") for n in (1, 2))
    assert rows(bump(old, new, ["name = basename(path.cwd)"])) == [f"update {QUEUE}[*]?"]


def test_another_spelling_of_one_value_is_not_a_sure_replacement():
    old, new = (block('resource "azurerm_resource_group" "a"', f'location = "{at}"') for at in ("West US", "westus"))
    assert rows(bump(old, new)) == ["replace module.m.azurerm_resource_group.a?"]


@pytest.mark.parametrize("given", ["on = var.jobs", "count = var.jobs ? 1 : 0"])
def test_a_loss_that_a_pipelines_variable_would_switch_on_is_said(given):
    old = variable("on", "default = true") + queue("count = var.on ? 1 : 0")
    beside = variable("jobs", "default = false")
    found = bump(old, old.replace('"this"', '"other"'), [given], beside=beside)
    assert found.rows == ()
    assert "sets `var.jobs` to true, the plan may destroy `module.m" in found.not_evaluated[0]
    assert bump(old, old, [given], beside=beside).is_empty

"""What is withheld, and what is said to be left."""

from bot.recipes.loading import parse_recipe
from tests.support.fixing import Fixed, bumped
from tests.support.small_modules import call, output, queue, variable

NAME = variable("name")
OLD = NAME + variable("delay") + queue("name = var.name", "delay_seconds = var.delay")
NEW = NAME + variable("wait", "default = 0") + queue("name = var.name", "delay_seconds = var.wait")


def recipes(*edits):
    ends = "old: {registry: acme/m/aws, versions: '~> 1.0'}\nnew: {version: 2.0.0}\n"
    return [parse_recipe(f"version: 1\nid: m\n{ends}inputs: [{', '.join(edits)}]\n", "m.yml")]


def test_a_written_edit_that_holds_is_written():
    done = bumped(OLD, NEW, 'name = "a"', "delay = 9", recipes=recipes("{keep: [name]}", "{rename: {delay: wait}}"))
    assert (done.inputs, done.problems, done.fix.unproved) == ('name = "a" wait = 9', [], ())


def test_a_written_edit_that_the_module_refuses_is_withheld():
    done = bumped(OLD, NEW, 'name = "a"', "delay = 9", recipes=recipes("{keep: [name]}", "{rename: {delay: pause}}"))
    assert done.changed == []
    assert done.problems[0].startswith("Stopbox left this call as it is, because its edit would make the plan worse.")
    assert "no input `pause`" in done.problems[0]


def test_a_written_edit_that_adds_a_loss_is_withheld():
    edits = recipes("{replace: [name], from: a, to: b}", "{keep: [delay]}")
    done = bumped(OLD, OLD + variable("unused", "default = 1"), 'name = "a"', "delay = 9", recipes=edits)
    assert done.changed == []
    assert done.problems[0].endswith("would lose `module.m.aws_sqs_queue.this`. The recipe may be out of date.")


def test_an_edit_that_only_makes_a_row_sure_is_no_worse():
    def module(fifo, delay):
        arguments = 'name = "q"', "fifo_queue = false", "policy = var.policy", f"delay_seconds = {delay}"
        return variable("policy", f"default = {fifo}") + queue(*arguments)

    done = bumped(module("null", 1), module('"x"', 2))
    assert done.problems == []


def test_a_loss_that_is_not_sure_is_not_said_to_be():
    old, new = NAME + queue("name = var.name"), NAME + queue("name = lower(var.name)")
    (problem,) = bumped(old, new, "name = var.stage", beside=variable("stage")).problems
    assert problem.startswith("The plan may lose `module.m.aws_sqs_queue.this`")


def test_a_variable_file_that_cannot_be_read_is_named():
    files = {"variables.tf": variable("delay"), "env/dev.tfvars": "delay = 1\n", "env/prod.tfvars": "delay = = 2\n"}
    sides = (files | {"main.tf": call(version, 'name = "a"', "delay = var.delay")} for version in ("1.0.0", "2.0.0"))
    (sentence,) = Fixed(*sides, {"m 1.0.0": OLD, "m 2.0.0": NEW}).fix.unproved
    assert sentence.startswith("`env/prod.tfvars` ")
    assert sentence.endswith("so the edit is not proved for its values.")


def test_a_call_that_is_passed_on_whole_is_warned_of_its_outputs_though_nothing_is_edited():
    done = bumped(output("id", '"a"'), output("queue_id", '"a"'), beside=output("all", "module.m"))
    assert "as a whole" in done.warnings[0]

"""Small modules with the changes that public ones make between their major versions."""

import pytest

from tests.support.fixing import Fixed, bumped
from tests.support.small_modules import block, call, data, output, queue, variable

NAME = variable("name")


def delayed(by, *declaration):
    return NAME + variable(by.partition(".")[0], *declaration) + queue("name = var.name", f"delay_seconds = var.{by}")


def rule(kind, *lines):
    return block(f'resource "{kind}" "this"', *lines)


def test_a_bump_that_changes_nothing_gets_no_edit_and_no_word():
    done = bumped(delayed("delay", "default = 0"), delayed("delay", "default = 5"), 'name = "a"', "delay = 9")
    assert (done.changed, done.fix.rewrite.calls, done.problems) == ([], (), [])


def test_an_input_is_renamed_by_what_it_feeds_and_not_by_its_name():
    new = delayed("wait", "default = 0") + variable("delay_mode", 'default = "a"') + data("input = var.delay_mode")
    done = bumped(delayed("delay", "default = 0") + data('input = "a"'), new, 'name = "a"', "delay = 9 # slow")
    assert done.inputs == 'name = "a" wait = 9 # slow'
    assert done.reasons == ["`delay` is now `wait`. It still sets `delay_seconds` of `aws_sqs_queue.this`."]
    assert (done.rows, done.problems) == ([], [])


def test_two_names_that_were_swapped_are_swapped_back():
    both = NAME + variable("a") + variable("b")
    old, new = (
        both + queue("name = var.name", f"delay_seconds = var.{one}", f"max_message_size = var.{other}")
        for one, other in ("ab", "ba")
    )
    assert bumped(old, new, 'name = "q"', "a = 1", "b = 2000").inputs == 'name = "q" b = 1 a = 2000'


TIMING = "type = object({ seconds = optional(number) })", "default = {}"


@pytest.mark.parametrize(
    ("old", "new", "given", "wanted"),
    [
        (delayed("delay"), delayed("timing.seconds", *TIMING), "delay = 9", "timing = { seconds = 9 }"),
        (delayed("timing.seconds", *TIMING), delayed("delay", "default = 0"), "timing = { seconds = 9 }", "delay = 9"),
        (
            delayed("timing.delay", "type = any"),
            delayed("timing.seconds", *TIMING),
            "timing = { delay = 9 }",
            "timing = {seconds = 9}",
        ),
        (
            NAME + variable("timing", "type = list(any)") + queue("name = var.name", "delay_seconds = var.timing[0].s"),
            delayed("timing.seconds", *TIMING),
            "timing = [{ s = 9 }]",
            "timing = {seconds = 9}",
        ),
        (
            delayed("timing.s", "type = any"),
            NAME
            + variable("timing", "type = list(object({ seconds = number }))")
            + queue("name = var.name", "delay_seconds = var.timing[0].seconds"),
            "timing = { s = 9 }",
            "timing = [{ seconds = 9 },]",
        ),
    ],
    ids=["nested", "flattened", "a key", "a list of one", "into a list"],
)
def test_a_value_follows_its_new_shape(old, new, given, wanted):
    done = bumped(old, new, 'name = "a"', given)
    assert done.inputs.replace(" ", "") == f'name = "a" {wanted}'.replace(" ", "")
    assert (done.rows, done.problems) == ([], [])


def test_a_list_that_becomes_a_map_gets_keys_and_moved_blocks():
    old = variable("names", "type = list(string)") + queue("count = length(var.names)", "name = var.names[count.index]")
    new = variable("queues", "type = map(string)") + queue("for_each = var.queues", "name = each.value")
    done = bumped(old, new, 'names = ["a", "b"]')
    assert done.inputs == 'queues = { a = "a" b = "b" }'
    this = "module.m.aws_sqs_queue.this"
    assert done.moves() == [(f"{this}[0]", f'{this}["a"]'), (f"{this}[1]", f'{this}["b"]')]
    assert done.problems == []


def test_a_map_that_becomes_a_list_keeps_the_keys_that_were_names():
    old = variable("queues", "type = any") + queue(
        "for_each = var.queues", "name = each.key", "delay_seconds = each.value.delay"
    )
    new = variable("queues", "type = list(object({ name = optional(string), delay = number }))") + queue(
        "count = length(var.queues)",
        *(f"{a} = var.queues[count.index].{b}" for a, b in (("name",) * 2, ("delay_seconds", "delay"))),
    )
    done = bumped(old, new, "queues = { b = { delay = 2 }, a = { delay = 1 } }")
    assert done.inputs == 'queues = [ { delay = 1, name = "a" }, { delay = 2, name = "b" }, ]'
    assert ({row.split()[0] for row in done.rows}, done.problems) == ({"move"}, [])


def switched(flag, default, condition):
    return (
        NAME + variable(flag, "type = bool", f"default = {default}") + queue(f"count = {condition}", "name = var.name")
    )


def test_a_switch_from_a_variable_is_renamed_though_its_value_is_the_default():
    old, new = switched("make_queue", "true", "var.make_queue ? 1 : 0"), switched("on", "true", "var.on ? 1 : 0")
    done = bumped(old, new, 'name = "a"', "make_queue = var.wanted", beside=variable("wanted", "default = true"))
    assert done.inputs == 'name = "a" on = var.wanted'


def test_a_flag_that_is_turned_round_is_inverted():
    old = switched("disabled", "false", "var.disabled ? 0 : 1")
    new = switched("enabled", "true", "var.enabled ? 1 : 0")
    done = bumped(old, new, 'name = "a"', "disabled = var.off", beside=variable("off", "default = false"))
    assert (done.inputs, done.rows) == ('name = "a" enabled = !var.off', [])


def test_a_changed_default_is_pinned_only_where_it_is_felt():
    unfelt = "count = 0", "input = var.size"
    old = delayed("delay", "default = 1") + variable("size", "default = 1") + data(*unfelt)
    new = delayed("delay", "default = 2") + variable("size", "default = 2") + data(*unfelt)
    done = bumped(old, new, 'name = "a"')
    assert (done.inputs, done.rows) == ('name = "a" delay = 1', [])
    assert done.reasons == [
        "`delay = 1` is added. Without it, the plan would update `delay_seconds` of `aws_sqs_queue.this`."
    ]


def test_what_a_person_changes_or_takes_out_beside_the_bump_stays_so():
    old, new = delayed("delay", "default = 1"), delayed("delay", "default = 2")
    assert bumped(old, new, 'name = "a-x"', "delay = 9", now=['name = "a"']).changed == []


def encrypted(default, argument):
    return NAME + variable("encrypted", "type = bool", f"default = {default}") + data(f"{argument} = var.encrypted")


def test_a_new_protection_is_offered_and_not_pinned_off():
    done = bumped(encrypted("false", "input"), encrypted("true", "input"), 'name = "a"')
    assert (done.changed, done.problems) == ([], [])
    assert done.warnings[0].startswith("`encrypted = false` would keep things as they are. It is not added")


@pytest.mark.parametrize(
    ("argument", "old", "new"), [("triggers_replace", "false", "true"), ("input", "true", "false")]
)
def test_a_protection_is_pinned_against_a_loss_and_against_being_switched_off(argument, old, new):
    done = bumped(encrypted(old, argument), encrypted(new, argument), 'name = "a"')
    assert done.inputs == f'name = "a" encrypted = {old}'


PREFIXED = (
    NAME
    + variable("use_name_prefix", "type = bool", "default = DEFAULT")
    + queue("name = var.use_name_prefix ? null : var.name", 'name_prefix = var.use_name_prefix ? "${var.name}-" : null')
)


def test_a_new_flag_that_would_replace_something_is_set():
    done = bumped(NAME + queue("name = var.name"), PREFIXED.replace("DEFAULT", "true"), 'name = "a"')
    assert (done.inputs, done.rows) == ('name = "a" use_name_prefix = false', [])


@pytest.mark.parametrize(("given", "wanted"), [('"jobs-"', '"jobs"'), ('"${var.stage}-jobs-"', '"${var.stage}-jobs"')])
def test_a_prefix_loses_the_hyphen_that_the_module_now_adds(given, wanted):
    old = variable("name_prefix") + queue("name_prefix = var.name_prefix")
    done = bumped(old, PREFIXED.replace("DEFAULT", "false"), f"name_prefix = {given}", beside=variable("stage"))
    assert (done.inputs, done.rows) == (f"name = {wanted} use_name_prefix = true", [])


def test_a_name_gains_the_word_that_the_module_no_longer_adds():
    old, new = NAME + queue('name = "${var.name}-queue"'), NAME + queue("name = var.name")
    done = bumped(old, new, "name = var.stage", beside=variable("stage"))
    assert (done.inputs, done.rows) == ('name = "${var.stage}-queue"', [])


def test_a_value_that_two_inputs_now_need_is_given_to_both():
    old = NAME + queue("name = var.name") + data("triggers_replace = var.name")
    new = NAME + variable("label", "default = null") + queue("name = var.name") + data("triggers_replace = var.label")
    done = bumped(old, new, "name = var.stage", beside=variable("stage"))
    assert (done.inputs, done.rows) == ("name = var.stage label = var.stage", [])


def test_an_input_with_no_successor_goes_to_a_person_and_stays():
    new = NAME + variable("colour", "default = 0") + queue("name = var.name", "max_message_size = var.colour")
    done = bumped(delayed("delay"), new.replace("default = 0", "default = null"), 'name = "a"', "delay = 9")
    assert done.changed == []
    assert done.problems == [
        "`delay` is gone, and Stopbox found nothing that does the same. It set `delay_seconds` of `aws_sqs_queue.this`."
    ]


def test_an_input_that_is_gone_is_left_out_only_if_no_other_value_could_matter():
    old, new = delayed("delay"), NAME + queue("name = var.name", "delay_seconds = 9")
    assert bumped(old, new, 'name = "a"', "delay = 9").inputs == 'name = "a"'
    from_a_variable = bumped(old, new, 'name = "a"', "delay = var.d", beside=variable("d", "default = 9"))
    assert (from_a_variable.changed, len(from_a_variable.problems)) == ([], 1)


OLD_RULES = variable("rules", "type = any") + rule(
    "aws_security_group_rule",
    "for_each = var.rules",
    'type = try(each.value.type, "ingress")',
    "cidr_blocks = try(each.value.cidr_blocks, null)",
    "ipv6_cidr_blocks = try(each.value.ipv6_cidr_blocks, null)",
)
NEW_RULES = "".join(
    variable(
        f"{way}_rules",
        "type = map(object({ cidr_ipv6 = optional(string), cidr_ipv4 = optional(string) }))",
        "default = {}",
    )
    + rule(
        f"aws_vpc_security_group_{way}_rule",
        f"for_each = var.{way}_rules",
        *(f"{key} = each.value.{key}" for key in ("cidr_ipv4", "cidr_ipv6")),
    )
    for way in ("egress", "ingress")
)


def test_rules_that_change_their_type_keep_their_direction_and_all_their_ranges():
    rules = 'rules = { a = { cidr_blocks = ["x", "y"] }, b = { type = "egress", ipv6_cidr_blocks = ["z"] } }'
    done = bumped(OLD_RULES, NEW_RULES, rules)
    created = sorted(row.partition("group_")[2] for row in done.rows if row.startswith("create"))
    assert created == ['egress_rule.this["b"]', 'ingress_rule.this["a-1"]', 'ingress_rule.this["a-2"]']
    assert all(text in done.text.replace(" ", "") for text in ('cidr_ipv4="x"', 'cidr_ipv4="y"', 'cidr_ipv6="z"'))
    assert [text.split("`")[0] for text in done.problems] == ["The plan still loses "]


def test_no_pin_takes_away_what_succeeds_a_resource_that_goes():
    old = rule("aws_security_group_rule", 'type = "egress"', 'cidr_blocks = ["x"]')
    new = NEW_RULES.replace("default = {}", 'default = { all = { cidr_ipv4 = "x" } }', 1)
    assert bumped(old, new).changed == []


def test_a_sub_module_that_is_gone_is_found_under_its_new_name():
    other = variable("name") + data("input = var.name")
    modules = {
        "m 1.0.0": {"modules/fifo/main.tf": NAME + queue("name = var.name")},
        "m 2.0.0": {"modules/queue/main.tf": NAME + queue("name = var.name"), "modules/fifo-data/main.tf": other},
    }
    sides = (call(version, 'name = "a"', source="acme/m/aws//modules/fifo") for version in ("1.0.0", "2.0.0"))
    done = Fixed(*sides, modules)
    assert '"acme/m/aws//modules/queue"' in done.text
    assert (done.rows, done.problems) == ([], [])


def test_a_renamed_output_is_the_one_with_the_same_value():
    body = NAME + queue("name = var.name")
    old = body + output("queue", "aws_sqs_queue.this.arn")
    new = body + output("queue_id", "aws_sqs_queue.this.id") + output("identifier", "aws_sqs_queue.this.arn")
    done = bumped(old, new, 'name = "a"', beside=output("o", "module.m.queue"))
    assert "module.m.identifier" in done.text
    assert done.problems == []


def test_a_call_that_a_person_has_begun_to_translate_is_finished():
    old = delayed("delay") + variable("size") + data("input = var.size")
    new = delayed("wait") + variable("bytes", "default = 0") + data("input = var.bytes")
    done = bumped(old, new, 'name = "a"', "delay = 9", "size = 3", now=['name = "a"', "wait = 9", "size = 3"])
    assert done.inputs == 'name = "a" wait = 9 bytes = 3'


def test_a_call_that_is_switched_off_is_translated_too():
    done = bumped(delayed("delay"), delayed("wait"), "count = 0", 'name = "a"', "delay = 9")
    assert done.inputs == 'count = 0 name = "a" wait = 9'


def test_every_workspace_has_a_say():
    """Only prod feels the changed default."""
    gated = variable("on") + data("count = var.on ? 1 : 0", "input = var.size")
    modules = {f"m {n}.0.0": gated + variable("size", f"default = {n}") for n in (1, 2)}
    files = {"on.tf": variable("on"), "env/dev.tfvars": "on = false\n", "env/prod.tfvars": "on = true\n"}
    done = Fixed(*(files | {"main.tf": call(version, "on = var.on")} for version in ("1.0.0", "2.0.0")), modules)
    assert done.inputs == "on = var.on size = 1"


def test_a_secret_is_in_no_sentence_and_is_not_pinned():
    old, new = (
        variable("token", "sensitive = true", f'default = "FAKE-{n}"') + data("input = var.token") for n in "ab"
    )
    done = bumped(old, new)
    assert "FAKE" not in repr(done.fix)


def test_an_input_that_is_one_of_many_now_gets_an_element_of_its_own():
    old = variable("allowed_ranges") + rule("aws_security_group_rule", "count = 1", "cidr_blocks = var.allowed_ranges")
    new = variable("rules", "type = map(object({ cidr_blocks = list(string) }))", "default = {}")
    new += rule("aws_security_group_rule", "for_each = var.rules", "cidr_blocks = each.value.cidr_blocks")
    done = bumped(old, new, "allowed_ranges = var.ranges", beside=variable("ranges"))
    assert done.inputs == "rules = { allowed_ranges = { cidr_blocks = var.ranges } }"
    assert ([row.split()[0] for row in done.rows], done.problems) == (["move"], [])


def test_a_number_of_instances_becomes_a_map_of_them():
    old = variable("replicas") + queue("count = var.replicas", 'name = "q-${count.index + 1}"')
    new = variable("instances", "type = any", "default = {}")
    new += queue("for_each = var.instances", 'name = "q-${each.key}"', "delay_seconds = try(each.value.delay, null)")
    done = bumped(old, new, "replicas = 2")
    assert (done.inputs, done.problems) == ('instances = { "1" = {} "2" = {} }', [])
    assert [target[-5:] for _, target in done.moves()] == ['["1"]', '["2"]']


@pytest.mark.parametrize(
    ("old", "new", "read", "wanted"),
    [
        (("arn", "aws_sqs_queue.this[*].arn"), ("arn", "aws_sqs_queue.this[0].arn"), "arn[0]", "arn"),
        (("arn", "aws_sqs_queue.this[0].arn"), ("arn", "aws_sqs_queue.this[*].arn"), "arn", "arn[0]"),
        (("arns", "aws_sqs_queue.this[*].arn"), ("queues", "aws_sqs_queue.this"), "arns[0]", "queues[0].arn"),
    ],
    ids=["a list of one", "into a list", "whole resources"],
)
def test_a_reference_follows_an_output_into_its_new_shape(old, new, read, wanted):
    body = queue("count = 1", 'name = "q"')
    done = bumped(body + output(*old), body + output(*new), beside=output("o", f"module.m.{read}"))
    assert (f"value = module.m.{wanted} }}" in done.text, done.problems) == (True, [])


def test_a_whole_output_with_another_shape_goes_to_a_person():
    body = queue("count = 1", 'name = "q"')
    old, new = (body + output("arn", f"aws_sqs_queue.this[{key}].arn") for key in "*0")
    done = bumped(old, new, beside=output("o", "module.m.arn"))
    assert (done.changed, done.problems) == ([], ["`main.tf:2`: The output `arn` has another shape in the new module."])


def test_only_the_input_whose_edit_cannot_be_written_is_left_to_a_person():
    old, new = NAME + OLD_RULES + queue("name = var.name"), variable("label") + NEW_RULES + queue("name = var.label")
    rules = 'rules = { a = { cidr_blocks = split(",", "x,y") } }'
    done = bumped(old, new, 'name = "q"', rules)
    assert done.inputs == f'label = "q" {rules}'
    assert [reason.split("`")[1] for reason in done.reasons] == ["name"]
    assert done.problems[0].endswith("So Stopbox left `rules` alone.")


def test_a_secret_goes_to_the_write_only_argument_with_a_version():
    database = 'resource "aws_db_instance" "this"'
    old = variable("password") + block(database, "password = var.password")
    new = "".join(variable(name, "default = null") for name in ("password_wo", "password_wo_version", "replica_of"))
    own = (f"{name} = var.replica_of == null ? var.{name} : null" for name in ("password_wo", "password_wo_version"))
    done = bumped(old, new + block(database, *own), "password = var.secret", beside=variable("secret"))
    assert (done.inputs, done.problems) == ("password_wo = var.secret password_wo_version = 1", [])


def test_an_object_that_an_edit_begins_gets_the_keys_that_it_requires():
    kind = "type = object({ seconds = optional(number), mode = string })"
    new = delayed("timing.seconds", kind, 'default = { mode = "a" }') + data("input = var.timing.mode")
    done = bumped(delayed("delay") + data('input = "a"'), new, 'name = "q"', "delay = 9")
    assert (done.inputs, done.rows) == ('name = "q" timing = { seconds = 9 mode = "a" }', [])


def test_a_default_that_became_null_is_pinned_though_no_value_shows_it():
    body = queue('name = "q"', 'tags = var.tag == null ? {} : { (var.tag) = "x" }')
    old, new = (variable("tag", f"default = {default}") + body for default in ('"kind"', "null"))
    assert bumped(old, new).inputs == 'tag = "kind"'


def test_two_keys_that_are_refused_together_are_mended_one_by_one():
    def module(kind, first, second):
        reads = f"name = var.queue.a{first}", f"policy = var.queue.b{second}"
        return variable("queue", f"type = object({{ a = {kind}, b = {kind} }})") + queue(*reads)

    old = variable("queue") + queue("name = var.queue.a", "policy = var.queue.b")
    done = bumped(old, module("list(string)", "[0]", "[0]"), 'queue = { a = "x", b = "y" }')
    assert (done.inputs, done.rows) == ('queue = { a = ["x"], b = ["y"] }', [])


def filters(source):
    content = block("content", "filter = filters.value.pattern", "kind = filters.value.kind")
    return rule("acme_scan", block('dynamic "filters"', f"for_each = {source}", content))


def test_several_inputs_become_the_one_item_of_a_list():
    old = variable("pattern") + variable("kind") + filters("[{ pattern = var.pattern, kind = var.kind }]")
    new = variable("filters", "type = list(object({ pattern = string, kind = optional(string) }))", "default = []")
    done = bumped(old, new + filters("var.filters"), 'pattern = "*"', 'kind = "glob"')
    assert (done.inputs, done.rows) == ('filters = [ { pattern = "*" kind = "glob" }, ]', [])


@pytest.mark.parametrize("kind", ["list", "map"])
def test_each_item_of_a_list_becomes_an_object(kind):
    old = variable("patterns", "type = list(string)") + filters(
        '[for one in var.patterns : { pattern = one, kind = "" }]'
    )
    new = variable(
        "filters", f'type = {kind}(object({{ pattern = string, kind = optional(string, "") }}))', "default = null"
    )
    done = bumped(
        old, new + filters("var.filters == null ? [] : [for one in var.filters : one]"), 'patterns = ["a", "b"]'
    )
    assert (done.inputs.count("pattern ="), "patterns =" in done.inputs, done.rows, done.problems) == (2, False, [], [])


def test_a_default_that_only_a_replacement_could_change_is_pinned_though_the_provider_would_keep_it():
    zone = rule("aws_instance", 'ami = "a"', "availability_zone = var.zone")
    old, new = (variable("zone", f"default = {default}") + zone for default in ('"eu-west-1a"', "null"))
    assert bumped(old, new).inputs == 'zone = "eu-west-1a"'


def test_an_object_becomes_the_one_element_of_a_map():
    old = variable("queue") + queue("name = var.queue.name", "delay_seconds = var.queue.delay")
    new = variable("queues", "type = map(object({ name = string, wait = number }))")
    new += queue("for_each = var.queues", "name = each.value.name", "delay_seconds = each.value.wait")
    done = bumped(old, new, 'queue = { name = "q", delay = 1 }')
    assert done.inputs == 'queues = { default = { name = "q", wait = 1 } }'
    assert ([row.split()[0] for row in done.rows], done.problems) == (["move"], [])


def test_a_flag_inside_a_new_object_keeps_a_nested_modules_resource():
    kind = "type = object({ create = optional(bool, false) })", "default = {}"
    old = call("3.0.0", "count = 1", label="key", source="acme/key/aws")
    new = variable("own_key", *kind) + old.replace("count = 1", "count = var.own_key.create ? 1 : 0")
    modules = {"m 1.0.0": old, "m 2.0.0": new, "key 3.0.0": queue('name = "key"')}
    assert Fixed(call("1.0.0"), call("2.0.0"), modules).inputs == "own_key = { create = true }"

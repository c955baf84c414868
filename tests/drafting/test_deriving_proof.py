"""Edits that would forecast well for one set of values, and are wrong."""

import pytest

from tests.support.fixing import Fixed, bumped
from tests.support.small_modules import block, call, data, queue, variable

NAME = variable("name")


def flag(name, default):
    return variable(name, "type = bool", f"default = {default}")


def test_a_flag_does_not_go_to_a_switch_that_fits_only_its_present_value():
    old = (
        NAME
        + flag("logging_on", "false")
        + queue("count = var.logging_on ? 1 : 0", "name = var.name", "delay_seconds = 5", name="logged")
        + queue("count = var.logging_on ? 0 : 1", "name = var.name", name="plain")
    )
    new = NAME + flag("create", "true") + queue("count = var.create ? 1 : 0", "name = var.name", name="plain")
    done = bumped(old, new, 'name = "a"', "logging_on = var.on", beside=variable("on", "default = false"))
    assert "create" not in done.text
    assert [text.split("`")[1] for text in done.problems] == ["logging_on"]


def test_a_flag_that_is_off_is_placed_by_what_it_would_switch_on():
    def module(name, other):
        extra = queue(f"count = var.{name} ? 1 : 0", 'name = "dead-letters"', name="extra")
        return flag(name, "false") + flag(other, "false") + extra + data(f"count = var.{other} ? 1 : 0")

    done = bumped(module("spare", "a"), module("dlq", "b"), "spare = var.on", beside=variable("on", "default = false"))
    assert (done.inputs, done.problems) == ("dlq = var.on", [])


def test_a_flag_joins_the_object_that_its_neighbours_moved_into():
    old = flag("logging_enabled", "true") + variable("log_bucket")
    old += data("input = { on = tostring(var.logging_enabled), to = var.log_bucket }")
    new = variable("logs", "type = map(string)", "default = {}")
    new += data('input = { on = lookup(var.logs, "enabled", "true"), to = lookup(var.logs, "bucket", null) }')
    done = bumped(old, new, "logging_enabled = false", 'log_bucket = "b"')
    assert done.inputs == 'logs = { enabled = false bucket = "b" }'


def test_no_pin_makes_the_module_fail():
    old = variable("replicas", "default = 1") + queue("count = var.replicas", 'name = "q-${count.index}"')
    new = variable("instances", "type = any", "default = {}") + queue("for_each = var.instances", "name = each.key")
    done = bumped(old, new, "replicas = 1")
    assert done.changed == []
    assert done.problems[0].startswith("`replicas` is gone")


def test_a_value_that_the_new_module_fails_on_is_reshaped_though_no_type_says_so():
    names = variable("names", "type = any")
    old = names + queue("count = length(var.names)", "name = var.names[count.index]")
    new = variable("names", "type = any", "default = {}") + queue("for_each = var.names", "name = each.value")
    done = bumped(old, new, 'names = ["a"]')
    assert (done.inputs, done.problems) == ('names = { a = "a" }', [])


def test_a_failure_that_no_edit_avoids_is_said():
    old, new = NAME + queue("name = var.name"), NAME + queue("name = var.name", "delay_seconds = var.name.delay")
    done = bumped(old, new, 'name = "a"')
    assert done.problems == ["With these inputs, Terraform is likely to fail on the new module's `var.name.delay`."]


def test_a_value_that_one_resource_loses_is_not_worth_the_loss_of_another():
    def module(name, tags, more=""):
        labelled = queue(f"name = {name}", f"tags = {tags}")
        return variable("tags") + more + labelled

    old = module('"/logs/${var.cluster}"', "var.tags", variable("cluster")) + data("triggers_replace = var.cluster")
    own = 'coalesce(var.log_name, "/logs/${var.name}")'
    new = module(own, f"merge(var.tags, {{ Name = {own} }})", NAME + variable("log_name", "default = null"))
    done = bumped(old, new + data("triggers_replace = var.name"), 'cluster = "a"', 'tags = { Name = "a" }')
    assert done.inputs == 'name = "a" tags = { Name = "a" }'


def test_no_pin_creates_what_nobody_asked_for():
    new = flag("auto_mode", "false") + queue("count = var.auto_mode ? 1 : 0", 'name = "q"')
    new += block('resource "aws_iam_role" "auto"', "count = var.auto_mode ? 1 : 0")
    assert bumped(queue("count = 1", 'name = "q"'), new).changed == []


def test_an_input_is_left_whole_if_one_of_its_keys_has_no_place():
    old = variable("listeners", "type = any") + queue(
        "count = length(var.listeners)",
        'name = "q"',
        "delay_seconds = var.listeners[count.index].port",
        "policy = var.listeners[count.index].action",
    )
    new = variable("default_port", "default = 0") + queue('name = "q"', "delay_seconds = var.default_port")
    done = bumped(old, new, 'listeners = [{ port = 80, action = "redirect" }]')
    assert done.changed == []
    assert len(done.problems) == 1
    assert done.problems[0].endswith("So `listeners` is left as it is.")


@pytest.mark.parametrize(("given", "problems"), [("var.extra", 1), ("[]", 0)])
def test_an_empty_input_that_is_gone_is_left_out_only_if_it_is_written_out(given, problems):
    old = variable("extra", "default = []") + queue("count = length(var.extra)")
    done = bumped(old, data(), f"extra = {given}", beside=variable("extra", "default = []"))
    assert (len(done.problems), "extra =" in done.text) == (problems, bool(problems))


def test_one_key_of_a_document_is_pinned_though_another_changes_for_good():
    def module(user, added):
        document = f"input = jsonencode({{ user = var.user{added} }})"
        return variable("user", f"default = {user}") + data(document)

    done = bumped(module('"root"', ""), module('"app"', ", version = 2"))
    assert (done.inputs, done.rows) == ('user = "root"', ["update module.m.terraform_data.this"])


def test_a_pin_does_not_claim_to_spare_what_is_replaced_anyway():
    def module(size, word):
        return variable("size", f"default = {size}") + data(f'triggers_replace = {{ a = var.size, b = "{word}" }}')

    (reason,) = bumped(module(1, "old"), module(2, "new")).reasons
    assert reason.endswith("the plan would update `triggers_replace` of `terraform_data.this`.")


def test_a_sub_module_does_not_succeed_one_whose_data_it_would_lose():
    bucket = block('resource "aws_s3_bucket" "this"', "bucket = var.name")
    modules = {
        "m 1.0.0": {"modules/all/main.tf": NAME + bucket + queue("name = var.name")},
        "m 2.0.0": {"modules/queue/main.tf": NAME + queue("name = var.name")},
    }
    done = Fixed(*(call(one, 'name = "a"', source="acme/m/aws//modules/all") for one in ("1.0.0", "2.0.0")), modules)
    assert done.changed == []
    assert [text.split(".")[0] for text in done.problems] == [
        "`source` names the sub-module `modules/all`, which is gone"
    ]


def test_a_value_under_ignore_changes_is_not_lost_in_silence():
    ignoring = "lifecycle {\n    ignore_changes = [delay_seconds]\n  }"
    old = variable("delay") + queue('name = "q"', "delay_seconds = var.delay", ignoring)
    done = bumped(old, queue('name = "q"', ignoring), "delay = 9")
    assert (done.changed, len(done.problems)) == ([], 1)


def test_a_switch_that_turns_everything_on_is_not_blamed_for_a_loss():
    old = "".join(queue("count = 1", f'name = "{name}"', name=name) for name in "abc")
    new = flag("agreed", "true") + variable("more", "default = []")
    new += "".join(queue("count = var.agreed ? 1 : 0", f'name = "{name}"', name=name) for name in "ab")
    new += queue("count = var.agreed ? length(var.more) : 0", "name = var.more[0]", name="c")
    assert not any("agreed" in text for text in bumped(old, new).problems)


def test_an_input_of_any_type_keeps_a_shape_that_still_works():
    body = queue("count = length(var.rules)", "name = [for rule in var.rules : rule.name][count.index]")
    old, new = (variable("rules", "type = any", f"default = {default}") + body for default in ("[]", "{}"))
    assert bumped(old, new, 'rules = [{ name = "a" }]').changed == []


def test_a_call_that_is_off_by_default_gets_the_flag_that_it_needs_when_it_is_on():
    common = NAME + flag("create", "true")
    old = common + queue("count = var.create ? 1 : 0", "name = var.name")
    new = common + flag("use_prefix", "true")
    new += queue("count = var.create ? 1 : 0", 'name = var.use_prefix ? "${var.name}-x" : var.name')
    done = bumped(old, new, 'name = "a"', "create = var.on", beside=variable("on", "default = false"))
    assert done.inputs == 'name = "a" create = var.on use_prefix = false'


def test_two_pins_that_would_keep_the_same_are_offered_once():
    old = block('resource "aws_instance" "this"', 'ami = "a"', 'metadata_options { http_tokens = "optional" }')
    new = variable("metadata", "type = map(string)", 'default = { http_tokens = "required" }')
    tokens = 'metadata_options { http_tokens = try(var.metadata.http_tokens, "optional") }'
    done = bumped(old, new + block('resource "aws_instance" "this"', 'ami = "a"', tokens))
    assert [text.split("`")[1] for text in done.warnings] == ["metadata = {}"]


def test_a_value_that_the_code_does_not_show_is_not_taken_to_have_the_keys_of_a_new_input():
    old = variable("accounts") + queue('name = "q"', "policy = jsonencode([for one in var.accounts : one])")
    new = variable("providers_", "type = any", "default = {}")
    new += queue('name = "q"', "policy = jsonencode([for one in var.providers_ : one.arn])")
    done = bumped(old, new, "accounts = var.given", beside=variable("given"))
    assert (done.changed, len(done.problems)) == ([], 1)


def test_the_elements_of_a_map_with_unknown_keys_get_their_optional_attributes():
    body = queue("for_each = var.queues", "name = each.value.name", "delay_seconds = DELAY")
    old = variable("queues") + body.replace("DELAY", "try(each.value.delay, null)")
    new = variable("queues", "type = map(object({ name = string, delay = optional(number) }))")
    given = "queues = { for one in var.names : one => { name = one } }"
    done = bumped(old, new + body.replace("DELAY", "each.value.delay"), given, beside=variable("names"))
    assert (done.rows, done.problems) == ([], [])


def test_a_newly_required_input_is_not_fobbed_off_with_an_empty_map():
    new = variable("title") + variable("key") + queue("name = var.title", "kms_master_key_id = var.key")
    done = bumped(NAME + queue("name = var.name"), new, 'name = "q"')
    assert done.inputs == 'title = "q"'
    assert "requires `key`" in done.problems[0]


def test_an_input_that_still_does_most_of_its_work_is_not_moved_to_one_that_does_more():
    def module(address_tags):
        tagged = (("private", "merge(var.tags, var.private_tags)"), ("public", "var.tags"), ("address", address_tags))
        inputs = variable("tags", "default = {}") + variable("private_tags", "default = {}")
        return inputs + "".join(queue(f'name = "{name}"', f"tags = {tags}", name=name) for name, tags in tagged)

    old, new = module("merge(var.tags, var.private_tags)"), module("var.tags")
    assert bumped(old, new, 'private_tags = { internal = "1" }').changed == []


def test_a_flag_that_is_gone_does_not_take_the_place_of_one_that_stays():
    directory = flag("directory", "true")
    old = directory + flag("managed", "false") + data("count = var.directory && var.managed ? 1 : 0")
    done = bumped(old, directory + data("count = var.directory ? 1 : 0"), "managed = true")
    assert (done.inputs, done.problems) == ("", [])


def test_a_string_is_not_copied_into_a_map():
    old = NAME + queue("name = var.name", "tags = { Name = var.name }")
    new = NAME + variable("extra", "type = map(string)", "default = {}") + queue("name = var.name", "tags = var.extra")
    assert bumped(old, new, "name = var.stage", beside=variable("stage")).changed == []


def test_a_protection_inside_a_new_default_is_not_pinned_off():
    template = 'resource "aws_launch_template" "this"'
    options = block(
        'dynamic "metadata_options"',
        "for_each = var.options == null ? [] : [1]",
        "content {",
        "http_tokens = var.options.http_tokens",
        "}",
    )
    old, new = (variable("options", f"default = {one}") for one in ("null", '{ http_tokens = "required" }'))
    done = bumped(old + block(template, options), new + block(template, options))
    assert (done.changed, len(done.warnings)) == ([], 1)


def test_of_two_flags_that_spare_a_resource_the_one_named_for_it_is_set():
    new = flag("private_zone", "false") + flag("with_certificate", "true")
    new += block('resource "aws_acm_certificate" "this"', "count = var.with_certificate && !var.private_zone ? 1 : 0")
    assert bumped(data(), data() + new).inputs == "with_certificate = false"


def test_no_pin_avoids_a_failure_by_switching_the_module_off():
    common = NAME + flag("create", "true")
    old = common + queue("count = var.create ? 1 : 0", "name = var.name")
    new = (
        common
        + variable("delay", "default = 1")
        + old.removeprefix(common).replace("}", "delay_seconds = var.delay.x\n}")
    )
    assert bumped(old, new, 'name = "a"').changed == []


def test_a_flag_does_not_go_to_a_switch_that_has_to_be_on_whatever_the_flag_says():
    old = flag("enable_profile", "false") + queue("count = 1", 'name = "q"', "fifo_queue = var.enable_profile")
    new = flag("enable_queue", "false") + queue("count = var.enable_queue ? 1 : 0", 'name = "q"', "fifo_queue = true")
    done = bumped(old, new, "enable_profile = var.on", beside=variable("on", "default = true"))
    assert done.inputs == "enable_profile = var.on enable_queue = true"


def test_a_name_does_not_go_where_the_id_that_was_made_of_it_belongs():
    old = variable("group") + data('input = "/accounts/${data.acme_account.this.id}/groups/${var.group}"')
    done = bumped(old, variable("parent_id") + data("input = var.parent_id"), 'group = "a"')
    assert done.changed == []
    assert done.problems[0].startswith("`group` may be `parent_id` now")


def test_a_flag_does_not_go_to_one_that_decides_something_else():
    old = flag("create_password", "true") + queue('name = "q"', 'policy = var.create_password ? "x" : null')
    new = flag("create_group", "true") + queue('name = "q"') + data("count = var.create_group ? 1 : 0")
    assert bumped(old, new, "create_password = false").inputs == "create_group = false"
    from_a_variable = bumped(old, new, "create_password = var.on", beside=variable("on", "default = false"))
    assert from_a_variable.inputs == "create_password = var.on create_group = false"


def test_a_key_that_only_picks_from_a_table_needs_no_pin():
    inputs = variable("rules", "type = list(map(string))") + variable("ports", "default = { ssh = 22 }")
    port = 'delay_seconds = lookup(var.rules[0], "port", var.ports[lookup(var.rules[0], "rule", "ssh")])'
    module = inputs + queue('name = "q"', port)
    assert bumped(module, module + variable("more", "default = 1"), 'rules = [{ rule = "ssh" }]').changed == []


def test_a_new_argument_that_may_be_the_providers_default_is_not_pinned_to_null():
    cache = 'resource "aws_elasticache_replication_group" "this"'
    new = variable("network", 'default = "ipv4"') + block(cache, 'description = "a"', "network_type = var.network")
    assert bumped(block(cache, 'description = "a"'), new).changed == []


def test_a_map_that_is_newly_required_goes_to_a_person():
    old = variable("size") + queue("count = var.size", 'name = "q${count.index}"')
    new = variable("queues", "type = map(any)") + queue("for_each = var.queues", 'name = "q${each.key}"')
    assert any("requires `queues`" in text for text in bumped(old, new, "size = 1").problems)


def test_a_value_does_not_go_to_a_new_resource_that_is_no_successor_of_its_own():
    old = variable("endpoint_group_name") + block(
        'resource "aws_redshift_endpoint_access" "this"', "subnet_group_name = var.endpoint_group_name"
    )
    new = variable("security_group_name", 'default = "x"') + block(
        'resource "aws_security_group" "this"', "name = var.security_group_name"
    )
    assert bumped(old, new, 'endpoint_group_name = "a"').changed == []


def test_a_name_that_two_resources_share_is_not_changed_for_one_of_them():
    tagged = data("input = var.name")
    new = NAME + variable("queue_name", "type = list(string)", "default = []") + tagged
    new += queue("name = concat(var.queue_name, [var.name])[0]")
    done = bumped(NAME + tagged + queue('name = "${var.name}-queue"'), new, 'name = "a"')
    assert (done.inputs, done.rows) == ('name = "a" queue_name = ["a-queue"]', [])

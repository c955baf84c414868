"""A draft pins a default, or sets a new flag, only in the calls that would feel it."""

import pytest

from tests.support.drafting import Drafted, resource, variable

QUEUE = "acme_queue.this"
CREATE = variable("create", "bool", "true")


def with_a_policy(arns, switch="var.attach_dns"):
    switches = variable("attach_dns", "bool", "false") + variable("attach_all", "bool", "false") + variable("zone")
    policy = resource("acme_policy.dns", count=f"var.create && ({switch}) ? 1 : 0", resources="var.arns")
    return CREATE + switches + variable("arns", "list(string)", arns) + resource(QUEUE) + policy


@pytest.mark.parametrize(
    ("switch", "felt_by"),
    [
        ("var.attach_dns", ["attach_dns = true", "attach_dns = var.unknown"]),
        ("var.attach_dns || var.attach_all", ["attach_dns = true", "attach_all = true"]),
        ("var.zone != null", ['zone = "a"']),
    ],
)
def test_a_default_is_pinned_only_where_its_feature_is_on(switch, felt_by):
    drafted = Drafted(with_a_policy('["*"]', switch), with_a_policy("[]", switch))
    assert [call for call in ("", "attach_dns = false", *felt_by) if "arns" in drafted.migrate(call)[0]] == felt_by


def test_a_default_that_is_used_elsewhere_too_is_always_pinned():
    old, new = (with_a_policy(arns) + resource("acme_role.this", on="var.arns") for arns in ('["*"]', "[]"))
    assert 'arns = ["*"]' in Drafted(old, new).migrate("")[0]


def test_a_new_protection_is_offered_and_not_pinned_off():
    old, new = (variable("encrypted", "bool", on) + resource(QUEUE, sse="var.encrypted") for on in ("false", "true"))
    drafted = Drafted(old, new)
    assert "encrypted" not in drafted.migrate("")[0]
    assert "# - {set: {encrypted: false}}" in drafted.draft.text


def named(default, prefix='"${var.name}-"'):
    old = variable("queue_name") + variable("queue_name_prefix")
    old += resource(QUEUE, name="var.queue_name", name_prefix="var.queue_name_prefix")
    new = variable("name") + variable("use_name_prefix", "bool", default)
    arguments = {
        "name": "var.use_name_prefix ? null : var.name",
        "name_prefix": f"var.use_name_prefix ? {prefix} : null",
    }
    return Drafted(old, new + resource(QUEUE, **arguments))


def test_a_new_flag_that_would_move_a_value_to_another_argument_is_set():
    drafted = named("true")
    text, problems = drafted.migrate('queue_name = "jobs"')
    assert (' name = "jobs"' in text, "use_name_prefix = false" in text, problems) == (True, True, [])
    assert "use_name_prefix" not in drafted.migrate("")[0]
    assert drafted.found["flags"] == {"use_name_prefix": False}


def test_two_inputs_become_one_and_a_flag():
    drafted = named("false", "var.name")
    text, problems = drafted.migrate('queue_name_prefix = "jobs-"')
    assert (' name = "jobs-"' in text, "use_name_prefix = true" in text, problems) == (True, True, [])
    assert "use_name_prefix" not in drafted.migrate('queue_name = "jobs"')[0]


def test_a_value_that_the_new_module_changes_goes_to_a_person():
    (problem, *_) = named("false").migrate('queue_name_prefix = "jobs-"')[1]
    assert "may have become `name`, but that needs `use_name_prefix = true`" in problem


def test_a_new_flag_that_would_make_an_input_dead_is_set():
    new = variable("policy") + variable("create_policy", "bool", "true")
    new += resource(QUEUE, policy="var.create_policy ? null : var.policy")
    drafted = Drafted(variable("policy") + resource(QUEUE, policy="var.policy"), new)
    assert "create_policy = false" in drafted.migrate('policy = "{}"')[0]


def test_a_flag_does_not_switch_on_a_resource_that_the_call_never_had():
    shared = variable("name") + resource(QUEUE, name="var.name")
    old = variable("legacy") + resource("acme_alarm.this", count="var.legacy != null ? 1 : 0", name="var.name")
    new = variable("watch", "bool", "false") + resource("acme_alarm.this", count="var.watch ? 1 : 0", name="var.name")
    assert "watch" not in Drafted(shared + old, shared + new).migrate('name = "jobs"')[0]
    always = resource("acme_alarm.this", name="var.name")
    assert "watch = true" in Drafted(shared + always, shared + new).migrate('name = "jobs"')[0]

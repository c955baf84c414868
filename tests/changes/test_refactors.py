import json

import pytest

from bot.changes.detect import detect
from bot.recipes.book import RecipeBook
from tests.support.code import configuration, module_block, moved_block


def changes(before, after):
    before, after = ({"main.tf": side} if isinstance(side, str) else side for side in (before, after))
    return detect(configuration(before), configuration(after), RecipeBook(()))


def resource(address, *arguments):
    type_, name = address.split(".")
    return f'resource "{type_}" "{name}" {{\n' + "".join(f"  {argument}\n" for argument in arguments) + "}\n"


def queue(label, name='"jobs"', *arguments):
    return resource(f"aws_sqs_queue.{label}", f"name = {name}", *arguments)


def remote(label, name='"jobs"', *arguments, version="1.0.0"):
    return module_block(label, "acme/sqs/aws", f'version = "{version}"', f"name = {name}", *arguments)


def attachment(label, policy):
    return resource(f"aws_iam_role_policy_attachment.{label}", "role = aws_iam_role.app.name", f"policy_arn = {policy}")


def local(label, name='"jobs"', source="./queue"):
    return module_block(label, source, f"name = {name}")


def each(label, *names):
    return queue(label, "each.key", f"for_each = toset({json.dumps(names)})")


def as_json(label):
    return {"main.tf.json": json.dumps({"resource": {"aws_sqs_queue": {label: {"name": "jobs"}}}})}


NAME = 'variable "name" {}\n'
QUEUE = {"queue/main.tf": NAME + queue("this", "var.name") + resource("random_id.suffix", "byte_length = 4")}
QUEUES = {"queue/main.tf": NAME + queue("this", "each.value", "for_each = var.name")}
WRAPPER = {"wrapper/main.tf": NAME + remote("inner", "var.name")}
SIBLINGS = {"main.tf": module_block("a", "./a") + module_block("b", "./b")}
PER_STAGE = '"${var.stage}-jobs"'
Q = "aws_sqs_queue"

REFACTORS = {
    "a resource renamed": (queue("a"), queue("b"), [f".: {Q}.a > {Q}.b"]),
    "renamed and set up otherwise": (
        queue("a", '"jobs"', "delay = 1"),
        queue("b", '"jobs"', "delay = 2"),
        [f".: {Q}.a > {Q}.b"],
    ),
    "renamed in JSON": (as_json("a"), as_json("b"), [f".: {Q}.a > {Q}.b"]),
    "renamed, with the name now in a local": (
        queue("a", PER_STAGE),
        queue("b", "local.name") + f"locals {{ name = {PER_STAGE} }}\n",
        [f".: {Q}.a > {Q}.b"],
    ),
    "renamed, with no name": (
        attachment("a", '"x"'),
        attachment("b", '"x"'),
        [".: aws_iam_role_policy_attachment.a > aws_iam_role_policy_attachment.b"],
    ),
    "renamed with what refers to it": (
        queue("a") + resource("aws_sqs_queue_policy.a", f"queue_url = {Q}.a.id"),
        queue("b") + resource("aws_sqs_queue_policy.b", f"queue_url = {Q}.b.id"),
        [f".: {Q}.a > {Q}.b", f".: {Q}_policy.a > {Q}_policy.b"],
    ),
    "two labels swapped": (
        queue("a", '"a"') + queue("b", '"b"'),
        queue("b", '"a"') + queue("a", '"b"'),
        [f".: {Q}.a > {Q}.b", f".: {Q}.b > {Q}.a"],
    ),
    "two folded into one for_each": (
        queue("a", '"a"') + queue("b", '"b"'),
        queue("all", "each.key", 'for_each = toset(["a", "b"])'),
        [f".: {Q}.a > {Q}.all", f".: {Q}.b > {Q}.all"],
    ),
    "folded into a for_each that is not known": (
        queue("a", '"a"') + queue("b", '"b"'),
        queue("all", "each.key", "for_each = var.names"),
        [f".: {Q}.a > {Q}.all", f".: {Q}.b > {Q}.all"],
    ),
    "a call renamed": (remote("a"), remote("b"), [".: module.a > module.b"]),
    "a local call renamed": (
        QUEUE | {"main.tf": local("a")},
        QUEUE | {"main.tf": local("b")},
        [".: module.a > module.b"],
    ),
    "into a local module": (
        queue("a", PER_STAGE),
        QUEUE | {"main.tf": local("m", PER_STAGE)},
        [f".: {Q}.a > module.m.{Q}.this"],
    ),
    "into a module that was called already": (
        {"main.tf": queue("a") + local("m"), "queue/main.tf": NAME},
        QUEUE | {"main.tf": local("m")},
        [f".: {Q}.a > module.m.{Q}.this"],
    ),
    "from one module to its sibling": (
        SIBLINGS | {"a/main.tf": queue("q"), "b/main.tf": ""},
        SIBLINGS | {"a/main.tf": "", "b/main.tf": queue("q")},
        [f".: module.a.{Q}.q > module.b.{Q}.q"],
    ),
    "inside a module": (
        SIBLINGS | {"a/main.tf": queue("q"), "b/main.tf": ""},
        SIBLINGS | {"a/main.tf": queue("r"), "b/main.tf": "# b"},
        [f"a: {Q}.q > {Q}.r"],
    ),
    "into a module that cannot be read": (queue("a"), remote("m"), [f".: {Q}.a > module.m"]),
    "a wrapper added": (
        remote("m"),
        WRAPPER | {"main.tf": local("w", source="./wrapper")},
        [".: module.m > module.w.module.inner"],
    ),
    "count to for_each": (queue("a", "1", "count = 2"), queue("a", "1", "for_each = var.x"), [f".: {Q}.a > {Q}.a"]),
    "a call given a count": (remote("m"), remote("m", '"jobs"', "count = 1"), [".: module.m > module.m"]),
    "a key changed": (
        queue("a", "each.value", 'for_each = { x = "jobs", y = "mail" }'),
        queue("a", "each.value", 'for_each = { z = "jobs", y = "mail" }'),
        [f".: {Q}.a > {Q}.a"],
    ),
    "folded into a for_each that was there": (
        queue("a", '"a"') + each("all", "b"),
        each("all", "a", "b"),
        [f'.: {Q}.a > {Q}.all["a"]'],
    ),
    "from one for_each to another": (
        each("x", "a", "b") + each("y", "c"),
        each("x", "b") + each("y", "a", "c"),
        [f'.: {Q}.x["a"] > {Q}.y["a"]'],
    ),
    "into an element of a call": (
        queue("a", '"a"') + remote("m", "each.key", 'for_each = toset(["b"])'),
        remote("m", "each.key", 'for_each = toset(["a", "b"])'),
        [f'.: {Q}.a > module.m["a"]'],
    ),
    "a key changed in a module's input": (
        QUEUES | {"main.tf": local("m", '{ x = "jobs", y = "mail" }')},
        QUEUES | {"main.tf": local("m", '{ z = "jobs", y = "mail" }')},
        [f'.: module.m.{Q}.this["x"] > module.m.{Q}.this["z"]'],
    ),
    "a key changed in a variable file": (
        QUEUES | {"queue/env/prod.tfvars": 'name = { x = "jobs" }'},
        QUEUES | {"queue/env/prod.tfvars": 'name = { z = "jobs" }'},
        [f'queue: {Q}.this["x"] > {Q}.this["z"]'],
    ),
    "a type's later form": (
        resource("kubernetes_namespace.a", 'metadata { name = "x" }'),
        resource("kubernetes_namespace_v1.a", 'metadata { name = "x" }'),
        [".: kubernetes_namespace.a > kubernetes_namespace_v1.a"],
    ),
    "renamed, with a part of the name now in a variable": (
        resource("aws_s3_bucket.a", 'bucket = "acme-logs"'),
        resource("aws_s3_bucket.b", 'bucket = "${var.prefix}-logs"'),
        [".: aws_s3_bucket.a > aws_s3_bucket.b"],
    ),
    "keyed by another attribute": (
        queue("a", "each.value.name", "for_each = { for q in var.queues : q.id => q }"),
        queue("a", "each.value.name", "for_each = { for q in var.queues : q.name => q }"),
        [f".: {Q}.a > {Q}.a"],
    ),
}


@pytest.mark.parametrize(("before", "after", "expected"), REFACTORS.values(), ids=REFACTORS)
def test_a_refactor_is_found_in_both_directions(before, after, expected):
    forwards, backwards = changes(before, after), changes(after, before)
    assert sorted(f"{one.directory}: {one.source} > {one.target}" for one in forwards.refactors) == expected
    assert sorted(f"{one.directory}: {one.target} > {one.source}" for one in backwards.refactors) == expected
    assert not any(one.has_block for one in forwards.refactors)
    assert (forwards.deleted_resources, forwards.without_recipe) == (frozenset(), ())


ORDINARY = {
    "one queue goes and another comes": (queue("a", '"a"', "delay = 1"), queue("b", '"b"', "delay = 1")),
    "with names that are not known": (queue("a", '"${var.stage}-a"'), queue("b", '"${var.stage}-b"')),
    "with other words around a key that is not known": (
        queue("a", '"late-${each.key}"', "for_each = var.x", "delay = 1"),
        queue("b", '"late-mail-${each.key}"', "for_each = var.x", "delay = 1"),
    ),
    "with no room for the key": (
        queue("a", '"late-jobs"', "delay = 1"),
        queue("b", '"late-${each.key}-jobs"', "for_each = var.x", "delay = 1"),
    ),
    "another type with the same name": (queue("a"), resource("aws_sns_topic.a", 'name = "jobs"')),
    "another policy for the same role": (attachment("a", '"x"'), attachment("b", "aws_iam_policy.y.arn")),
    "the same name under another parent": (
        resource("aws_iam_role_policy.a", 'name = "logs"', 'role = "a"'),
        resource("aws_iam_role_policy.b", 'name = "logs"', 'role = "b"'),
    ),
    "one call goes and another comes": (remote("a", '"a"'), remote("b", '"b"', version="2.0.0")),
    "one local call goes and another comes": (
        QUEUE | {"main.tf": local("a", '"a"')},
        QUEUE | {"main.tf": local("b", '"b"')},
    ),
    "another module for the same service": (remote("jobs"), module_block("dns", "acme/zone/aws", 'name = "jobs"')),
    "an element swapped for another": (
        queue("a", "each.key", 'for_each = toset(["x", "y"])'),
        queue("a", "each.key", 'for_each = toset(["x", "z"])'),
    ),
    "one goes while a for_each gains another": (queue("a", '"a"') + each("all", "b"), each("all", "b", "c")),
    "an element swapped in a module's input": (
        QUEUES | {"main.tf": local("m", '{ x = "jobs" }')},
        QUEUES | {"main.tf": local("m", '{ z = "mail" }')},
    ),
    "a bucket goes and one with any name comes": (
        resource("aws_s3_bucket.a", 'bucket = "acme-logs"'),
        resource("aws_s3_bucket.b", 'bucket = "${var.prefix}-${var.name}"'),
    ),
    "moved to another file": ({"a.tf": queue("a")}, {"b.tf": queue("a")}),
    "the directory renamed": ({"a/main.tf": queue("a")}, {"b/main.tf": queue("a")}),
}


@pytest.mark.parametrize(("before", "after"), ORDINARY.values(), ids=ORDINARY)
def test_ordinary_work_is_no_change(before, after):
    found = changes(before, after)
    assert (found.refactors, found.without_recipe) == ((), ())


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (queue("a"), queue("b") + moved_block(f"{Q}.a", f"{Q}.b")),
        (queue("a"), queue("b") + f"removed {{\n  from = {Q}.a\n}}\n"),
        (queue("a"), queue("a", '"jobs"', "count = var.enabled ? 1 : 0")),
        (remote("a"), remote("b") + moved_block(f"module.a.{Q}.this[0]", f"module.b.{Q}.this[0]")),
        (
            SIBLINGS | {"a/main.tf": queue("q")},
            SIBLINGS | {"a/main.tf": queue("r"), "moved.tf": moved_block(f"module.a.{Q}.q", f"module.a.{Q}.r")},
        ),
    ],
)
def test_a_refactor_knows_of_its_block(before, after):
    assert [one.has_block for one in changes(before, after).refactors] == [True]


def test_a_label_that_is_given_to_something_new_leaves_a_twin():
    found = changes(queue("main", '"jobs"'), queue("jobs", '"jobs"') + queue("main", '"mail"'))
    assert [(str(one.source), str(one.target)) for one in found.refactors] == [(f"{Q}.main", f"{Q}.jobs")]


def test_a_successor_under_a_new_label_is_a_major_bump():
    before = module_block("old_addons", "github.com/acme/terraform-aws-platform//modules/cluster-addons?ref=v4.0.0")
    (bump,) = changes(before, module_block("addons", "acme/platform-addons/aws", 'version = "1.0.0"')).without_recipe
    assert (bump.old.label, bump.new.label, bump.is_major) == ("old_addons", "addons", True)


def test_a_successor_may_have_another_word_for_its_subject():
    before = module_block("rds", "acme/rds/aws", 'identifier = "orders"')
    (bump,) = changes(before, module_block("orders", "acme/postgres/aws", 'name = "orders"')).without_recipe
    assert (bump.old.label, bump.new.label) == ("rds", "orders")


def test_a_call_that_is_bumped_as_it_is_wrapped_is_both():
    found = changes(remote("m", version="0.9.0"), WRAPPER | {"main.tf": local("w", source="./wrapper")})
    assert (len(found.refactors), [one.new.directory for one in found.without_recipe]) == (1, ["wrapper"])


def test_only_a_resource_with_no_twin_and_no_move_is_deleted():
    before = {"a/main.tf": queue("gone", '"1"') + queue("moved", '"2"') + queue("taken", '"3"'), "b/main.tf": ""}
    after = {"a/main.tf": queue("new", '"4"') + moved_block(f"{Q}.moved", f"{Q}.new"), "b/main.tf": queue("x", '"3"')}
    assert changes(before, after).deleted_resources == {("a", f"{Q}.gone")}

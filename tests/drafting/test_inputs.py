import pytest

from tests.support.drafting import Drafted, block, resource, variable

QUEUE = "acme_queue.this"


def feeding(name, argument="size", value="var.{}", **declared):
    return variable(name, **declared) + resource(QUEUE, **{argument: value.format(name)})


def test_what_an_input_feeds_outweighs_the_order_and_the_names():
    old = variable("a") + variable("b") + resource(QUEUE, size="var.a", zone="var.b")
    new = variable("x") + variable("y") + resource(QUEUE, size="var.y", zone="var.x")
    drafted = Drafted(old, new)
    assert (drafted.found["inputs"], drafted.found["unsure"]) == ({"a": "y", "b": "x"}, [])


def test_an_input_is_followed_through_locals_a_sub_module_and_a_dynamic_block():
    old = variable("tries", "number") + 'resource "acme_queue" "main" {\n retry {\n most = var.tries\n }\n}\n'
    new = {
        "main.tf": variable("policy", "object({ limit = optional(number), pause = optional(number) })")
        + block("locals", rules="[merge(var.policy, { kind = 1 })]")
        + block('module "inner"', source='"./inner"', rules="local.rules"),
        "inner/main.tf": variable("rules", "any")
        + 'resource "acme_queue" "main" {\n dynamic "retry" {\n for_each = var.rules\n iterator = it\n'
        + "content {\n most = it.value.limit\n wait = it.value.pause\n }\n }\n}\n",
    }
    text, problems = Drafted(old, new).migrate("tries = 3")
    assert "policy = { limit = 3 }" in text
    assert problems == []


def test_a_key_is_renamed_in_each_element_of_an_untyped_value():
    old = variable("queues", "any", "{}") + resource(QUEUE, for_each="var.queues", port="each.value.backend_port")
    new = variable("queues", "map(object({ port = number }))", "{}")
    drafted = Drafted(old, new + resource(QUEUE, for_each="var.queues", port="each.value.port"))
    assert drafted.found["keys"] == {"queues.*.backend_port": "queues.*.port"}
    assert "jobs = { port = 80 }" in drafted.migrate("queues = { jobs = { backend_port = 80 } }")[0]


def test_a_key_that_nothing_reads_any_more_goes_to_a_person():
    declared = variable("queues", "any", "{}")
    old = declared + resource(QUEUE, for_each="var.queues", port="each.value.port", fifo="each.value.fifo")
    drafted = Drafted(old, declared + resource(QUEUE, for_each="var.queues", port="each.value.port"))
    assert drafted.migrate("queues = { jobs = { port = 80 } }")[1] == []
    assert "`fifo`" in drafted.migrate("queues = { jobs = { fifo = true } }")[1][0]


def test_environment_variables_are_told_apart_by_their_names():
    def module(name, key):
        return variable(name) + resource(QUEUE, env=f'[{{ name = "{key}", value = var.{name} }}]')

    assert Drafted(module("host", "HOST"), module("server", "HOST")).found["unsure"] == []
    assert not any(edit.rename for edit in Drafted(module("host", "HOST"), module("server", "PROXY")).recipe.inputs)


def test_shared_defaults_are_merged_into_each_element():
    queues = variable("queues", "any", "{}")
    shared = {key: f"try(each.value.{key}, var.shared.{key}, null)" for key in ("size", "zone")}
    old = queues + variable("shared", "any", "{}") + resource(QUEUE, for_each="var.queues", **shared)
    new = queues + resource(QUEUE, for_each="var.queues", size="each.value.size", zone="each.value.zone")
    text, _ = Drafted(old, new).migrate("shared = { size = 2 }\nqueues = { jobs = { zone = 1 } }")
    assert "size = 2" in text
    assert "shared" not in text


def test_a_single_value_is_wrapped_in_the_list_that_it_became():
    drafted = Drafted(feeding("zone_id", value="[var.{}]"), feeding("zone_ids", type="list(string)"))
    assert 'zone_ids = ["a"]' in drafted.migrate('zone_id = "a"')[0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            feeding("old_x", "count", "var.{} ? 1 : 0", type="bool"),
            feeding("x", "count", "var.{} ? 0 : 1", type="bool"),
        ),
        (feeding("old_x", "open", type="bool"), feeding("x", "open", "!var.{}", type="bool")),
        (feeding("old_x", type="number"), feeding("x", value="var.{} * 60", type="number")),
        (feeding("old_x", type="list(string)"), feeding("x", type="map(string)")),
        (feeding("old_x"), variable("x_a") + variable("x_b") + resource(QUEUE, size="coalesce(var.x_a, var.x_b)")),
    ],
    ids=["opposite count", "negated", "other unit", "list to map", "two candidates"],
)
def test_a_doubtful_rename_is_marked_and_left_to_a_person(old, new):
    drafted = Drafted(old, new)
    text, problems = drafted.migrate("old_x = var.given")
    assert drafted.found["unsure"] == ["old_x"]
    assert "# UNSURE: `old_x`" in drafted.draft.text
    assert "old_x = var.given" in text
    assert "`old_x` may have become" in problems[0]
    assert drafted.migrate("")[1] == []


def test_names_that_contradict_the_code_are_doubted():
    old = variable("read_limit") + variable("write_limit") + resource(QUEUE, r="var.read_limit", w="var.write_limit")
    new = variable("limits", "object({ read = string, write = string })")
    drafted = Drafted(old, new + resource(QUEUE, r="var.limits.write", w="var.limits.read"))
    assert drafted.found["unsure"] == ["read_limit", "write_limit"]


def test_a_name_that_is_reused_for_something_else_is_found():
    old = variable("role_name") + variable("pod_name") + resource(QUEUE, node="var.role_name", pod="var.pod_name")
    new = variable("node_role_name") + variable("role_name")
    drafted = Drafted(old, new + resource(QUEUE, node="var.node_role_name", pod="var.role_name"))
    assert drafted.found["inputs"] == {"role_name": "node_role_name", "pod_name": "role_name"}


def test_the_same_argument_of_another_resource_is_no_rename():
    old = variable("main_size") + resource(QUEUE, size="var.main_size") + resource("acme_queue.spare")
    new = variable("size") + resource(QUEUE) + resource("acme_queue.spare", size="var.size")
    assert Drafted(old, new).found["unsure"] == ["main_size"]


def test_a_flag_that_an_object_replaces_goes_to_a_person():
    old = variable("create_dlq", "bool") + resource(QUEUE, count="var.create_dlq ? 1 : 0")
    new = variable("spare", "object({ size = optional(number) })")
    new += resource(QUEUE, count="var.spare != null ? 1 : 0", size="var.spare.size")
    drafted = Drafted(old, new)
    assert drafted.found["unsure"] == ["create_dlq"]
    assert "`spare`" in drafted.migrate("create_dlq = true")[1][0]


def with_two_names(argument, cidr="null"):
    old = variable("cidr", default=cidr) + variable("range") + variable("is_new", "bool")
    new = variable("range", default=cidr) + variable("is_new", "bool")
    return Drafted(old + resource(QUEUE, block=argument), new + resource(QUEUE, block="var.range"))


@pytest.mark.parametrize("argument", ["var.range == null ? var.cidr : var.range", "coalesce(var.range, var.cidr)"])
def test_a_deprecated_name_becomes_the_input_that_was_there_all_along(argument):
    drafted = with_two_names(argument, '"10.9.0.0/16"')
    text, problems = drafted.migrate('cidr = "10.0.0.0/16"')
    assert ('range = "10.0.0.0/16"' in text, "cidr" in text, problems) == (True, False, [])
    assert "range" not in drafted.migrate("")[0]
    assert drafted.migrate('cidr = "a"\nrange = "b"')[1]


def test_a_name_that_a_third_input_chose_is_only_proposed():
    drafted = with_two_names("var.is_new ? var.range : var.cidr")
    assert (drafted.found["inputs"], drafted.found["unsure"]) == ({"cidr": "range"}, ["cidr"])


def test_an_input_whose_argument_an_older_input_still_feeds_is_not_dropped():
    drafted = with_two_names("merge(var.range, { a = var.cidr })")
    text, problems = drafted.migrate('cidr = "10.0.0.0/16"')
    assert drafted.found["unsure"] == ["cidr"]
    assert 'cidr = "10.0.0.0/16"' in text
    assert "`range` feeds some of what it fed" in problems[0]


def test_the_defaults_of_an_objects_keys_are_no_change_of_its_own_default():
    def module(keys):
        return feeding("log", type=f"object({{ group = optional(object({{ {keys} }}), {{}}) }})")

    drafted = Drafted(module("a = optional(number, 1)"), module("a = optional(number, 1), b = optional(bool)"))
    assert drafted.found["defaults"] == {}


def test_a_removed_input_is_dropped_and_a_required_one_is_asked_for():
    drafted = Drafted(feeding("legacy", "mode"), feeding("owner", "team", default=None))
    text, problems = drafted.migrate('legacy = "on"')
    assert (drafted.found["inputs"], drafted.found["required"]) == ({"legacy": None}, ["owner"])
    assert "legacy" not in text
    assert "requires `owner`" in problems[0]


@pytest.mark.parametrize(
    ("old", "new", "pinned"),
    [
        ("false", "true", "size = false"),
        ('"1.21"', '"1.24"', 'size = "1.21"'),
        ('"admin"', None, 'size = "admin"'),
        ("null", "5", "size = null"),
        ('"no"', '"yes"', 'size = "no"'),
        ("{}", "null", None),
        ('"acme/agent:1.0.0"', '"acme/agent:2.0.0"', None),
        ('"{name}\\n# x"', '"b"', None),
    ],
)
def test_a_changed_default_is_pinned_where_that_is_safe(old, new, pinned):
    text, _ = Drafted(feeding("size", type="any", default=old), feeding("size", type="any", default=new)).migrate("")
    assert pinned in text if pinned else "size" not in text


def test_a_sensitive_default_is_never_printed():
    old, new = (feeding("token", default=f'"FAKE-{each}"', sensitive="true") for each in "ab")
    drafted = Drafted(old, new)
    assert drafted.found["defaults"] == {"token": False}
    assert "FAKE" not in drafted.draft.text


def test_a_module_with_no_resources_is_matched_by_its_outputs():
    old, new = (variable(name) + block('output "id"', value=f"{{ stage = var.{name} }}") for name in ("env", "tier"))
    assert Drafted(old, new).recipe.inputs[0].rename == {"env": "tier"}


def test_a_sub_module_gets_rules_of_its_own():
    drafted = Drafted({"modules/fifo/main.tf": feeding("queue_size")}, {"modules/fifo/main.tf": feeding("size")})
    assert drafted.recipe.submodules["modules/fifo"].inputs[0].rename == {"queue_size": "size"}


def test_an_input_that_reaches_more_than_the_one_that_is_gone_is_not_its_new_name():
    shared = variable("tags", "map(string)") + resource("acme_key.this", tags="var.tags")
    old = variable("queue_tags", "map(string)") + resource(QUEUE, tags="merge(var.tags, var.queue_tags)")
    assert Drafted(shared + old, shared + resource(QUEUE, tags="var.tags")).found["unsure"] == ["queue_tags"]

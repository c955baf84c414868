import pytest

from tests.support.fixing import Fixed, bumped
from tests.support.small_modules import block, call, data, output, variable

OLD, NEW = (data() + output(name, "terraform_data.this.id") for name in ("id", "queue_id"))
MANY = 'for_each = toset(["a"])'


@pytest.mark.parametrize(
    "reader",
    [
        output("x", '{ for k, m in module.m : "é${k}" => try(m.NAME, null) if m.NAME != "" }'),
        output("x", "values(module.m)[*].NAME"),
        output("x", 'lookup(one(values(module.m)), "NAME", "none")'),
        output("x", "<<EOT\n%{for m in module.m}${m.NAME}%{endfor}\nEOT"),
        output("x", "[for m in module.m : [m.NAME, [for m in [{ id = 1 }] : m.id]]]"),
        block("locals", 'b = local.a["a"]', "a = module.m") + output("x", 'local.b["NAME"]'),
        block("locals", "id = { id = module.m, other = { id = 1 } }")
        + output("x", "[local.id.id.a.NAME, local.id.other.id]"),
        data("for_each = module.m", "input = each.value.NAME")
        + data("for_each = {}", "input = each.value.id", name="b"),
        block('resource "a_b" "c"', 'dynamic "rule" {', "for_each = module.m", "content { a = rule.value.NAME }", "}"),
    ],
)
def test_a_renamed_output_is_followed_under_any_name_of_the_call(reader):
    fixed = bumped(OLD, NEW, MANY, beside=reader.replace("NAME", "id"))
    assert fixed.files["main.tf"].startswith(reader.replace("NAME", "queue_id"))
    assert (fixed.problems, fixed.warnings) == ([], [])


def test_it_is_followed_through_the_output_of_a_wrapper():
    root = block('module "w"', 'source = "./w"') + data('input = try(module.w.all.id, "none")')
    old, new = ({"main.tf": root, "w/main.tf": call(one) + output("all", "module.m")} for one in ("1.0.0", "2.0.0"))
    fixed = Fixed(old, new, {"m 1.0.0": OLD, "m 2.0.0": NEW})
    assert (fixed.files["main.tf"], fixed.rows) == (root.replace(".id", ".queue_id"), [])


def test_a_read_that_may_be_of_something_else_goes_to_a_person():
    reader = output("x", "[for m in merge(module.m, { b = { id = 1 } }) : m.id]")
    fixed = bumped(OLD, NEW, MANY, beside=reader)
    assert fixed.changed == []
    assert fixed.problems == [
        "`main.tf:2`: The output `id` is now `queue_id`, but this may also read something else. Change it by hand."
    ]
    assert bumped(OLD, NEW, MANY, beside=reader.replace("m.id", "try(m.queue_id, m.id)")).problems == []


@pytest.mark.parametrize(("type_", "is_edited"), [("any", True), ("object({ id = string })", False)])
def test_it_is_followed_into_a_local_module_unless_a_type_names_it(type_, is_edited):
    app = variable("queue", f"type = {type_}") + data("input = var.queue.id")
    root = block('module "app"', 'source = "./app"', "queue = module.m")
    old, new = ({"main.tf": call(one) + root, "app/main.tf": app} for one in ("1.0.0", "2.0.0"))
    fixed = Fixed(old, new, {"m 1.0.0": OLD, "m 2.0.0": NEW})
    assert ("var.queue.queue_id" in fixed.files["app/main.tf"]) == is_edited
    assert any(one.startswith("`app/main.tf:5`: The output `id`") for one in fixed.problems) != is_edited
    assert fixed.warnings == []

import pytest

from bot.basics.errors import InputError
from bot.drafting import comparison
from bot.terraform.packages import Package
from tests.support.drafting import block, output, resource, variable
from tests.support.migrating import config

INPUTS = variable("a", "any") + variable("b", "any")


def traced(files):
    return comparison.traced(Package(config(files), "."))


def uses(files):
    fields = traced(files).inputs.walk()
    return {f"{field} {use.role} {'.'.join(use.argument)}" for field in fields for use in field.uses}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ('"${var.a}"', {"a whole x"}),
        ('"${var.a}-${upper(var.b)}"', {"a value x", "b value x"}),
        ("var.a * 60", {"a computed x"}),
        ("var.a ? null : var.b", {"a negated x", "b whole x"}),
        ("var.a != null && !var.b", {"a switch x", "b negated x"}),
        ("merge(var.a, { k = var.b, other = var.a.no }).k", {"a.k whole x", "b whole x"}),
        ("{ for k, v in var.a : k => v if v.on }", {"a whole x", "a.*.on switch x"}),
        ("length([for v in var.a : v.id])", {"a switch x", "a.*.id switch x"}),
        ("tolist(toset([var.a, var.b]))", {"a whole x", "b whole x"}),
        ("false ? var.a : var.b", {"b whole x"}),
    ],
)
def test_an_input_has_the_role_that_the_expression_gives_it(value, expected):
    assert uses(INPUTS + resource("acme_queue.this", x=value)) == expected


def test_an_element_is_followed_through_nested_loops():
    rules = "flatten([for v in var.a : [for r in v.rules : merge(r, { k = 1 })]])"
    assert "a.*.rules.*.id whole x" in uses(INPUTS + resource("acme_queue.this", for_each=rules, x="each.value.id"))


def test_a_block_with_no_instances_is_followed_too():
    assert uses(INPUTS + resource("acme_queue.this", count=0, x="var.a")) == {"a whole x"}


def test_repeated_modules_may_read_each_others_outputs():
    def call(label, **inputs):
        return block(f'module "{label}"', source='"./inner"', count=1, **inputs)

    top = call("one", a="var.a", b="module.two[0].a") + call("two", a="module.one[0].a")
    files = {
        "main.tf": INPUTS + top + resource("acme_queue.this", x="module.two[0].a", y="module.one[0].b"),
        "inner/main.tf": INPUTS + output("a", "var.a") + output("b", "var.b"),
    }
    assert uses(files) == {"a whole x", "a whole y"}


@pytest.mark.parametrize(
    ("value", "default"),
    [("try(var.a.k, var.b.k, 5)", 5), ('lookup(var.a, "k", "")', ""), ("try(var.a.k, null)", None)],
)
def test_a_fallback_is_the_default_of_a_key(value, default):
    assert traced(INPUTS + resource("acme_queue.this", x=value)).inputs.children["a"].children["k"].default == default


def test_a_chain_too_long_to_follow_is_refused():
    chain = {f"l{n + 1}": f"local.l{n}" for n in range(400)}
    with pytest.raises(InputError, match="too deeply"):
        traced(INPUTS + block("locals", l0="var.a", **chain) + resource("acme_queue.this", x="local.l400"))


def test_a_module_that_takes_too_many_steps_is_refused(monkeypatch):
    monkeypatch.setattr("bot.drafting.flow._MOST_STEPS", 100)
    with pytest.raises(InputError, match="too many steps"):
        traced(INPUTS + resource("acme_queue.this", x="[for n in range(200) : var.a]"))

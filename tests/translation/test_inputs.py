import pytest
from msgspec import UNSET

from bot.recipes.conditions import InputReading
from bot.translation.inputs import inputs_in
from bot.workspaces.instances import instances
from bot.workspaces.workspace import Workspace
from tests.support.code import configuration

CODE = """
variable "unset" { default = null }
variable "open" {}
locals {
  nothing  = null
  id       = module.vpc.id
  base     = { id = local.id, off = null, maybe = var.unset, port = 80 }
  computed = { (var.open) = 1, id = local.id }
  failing  = { bad = var.unset.name, port = 80 }
  circle   = { again = local.circle, port = 80 }
  by_key   = { a = { port = 80, size = 1 }, b = { port = 80, size = 2 } }
}
module "m" {
  source   = "./m"
  for_each = toset(["a", "b"])
  x        = %s
}
"""


def inputs_with(written):
    config = configuration({"a/main.tf": CODE % written})
    call = config.module("a").call("m")
    return inputs_in(config, call, instances(config, Workspace("a"), call))


@pytest.mark.parametrize(
    ("written", "path", "is_set", "value"),
    [
        ("local.nothing", "x", False, None),
        ("local.base", "x.off", False, None),
        ("local.base", "x.maybe", None, UNSET),
        ("local.base.maybe", "x", None, UNSET),
        ("local.base.off", "x", False, None),
        ('"${local.base}"', "x.id", True, UNSET),
        ("merge(local.base, { port = 443 })", "x.port", True, 443),
        ("merge(local.base, var.open)", "x.port", None, UNSET),
        ("local.by_key[each.key]", "x.port", True, 80),
        ("local.by_key[each.key]", "x.size", True, UNSET),
        ("local.computed", "x.other", None, UNSET),
        ("local.failing", "x.port", True, 80),
        ("local.circle", "x.port", None, UNSET),
        ("var.open ? 1 : null", "x", None, UNSET),
        ("var.open == null ? 1 : 2", "x", True, UNSET),
    ],
)
def test_a_path_is_followed_into_an_expression(written, path, is_set, value):
    inputs = inputs_with(written)
    assert [*inputs.readings(inputs.root, path.split("."))] == [InputReading(is_set, value)]


@pytest.mark.parametrize(
    ("written", "key", "text"),
    [
        ("local.base", "id", "module.vpc.id"),
        ("local.computed", "id", "module.vpc.id"),
        ("merge(local.base, { name = each.key })", "name", "each.key"),
        ("{ for key, value in local.base : upper(key) => value }", "ID", "module.vpc.id"),
        ("local.by_key[each.key]", "size", '(local.by_key[each.key])["size"]'),
    ],
)
def test_what_is_not_known_keeps_the_expression_that_it_is_written_as(written, key, text):
    inputs = inputs_with(written)
    assert inputs.values.resolved(inputs.root).get("x").get(key).text == text

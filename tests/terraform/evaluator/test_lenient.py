from bot.terraform.evaluator.lenient import LenientScope
from bot.terraform.evaluator.plain import UNKNOWN, value_of
from bot.terraform.evaluator.values import known
from bot.terraform.hcl.parsing import parse_expression
from tests.support.code import configuration, module_block

LARGE = {"text": known("a" * 1_000_000), "list": known(list(range(1000)))}


def value(text, scope=None):
    return value_of(parse_expression(text), scope, LARGE)


def test_reading_a_large_value_again_and_again_is_charged_for():
    assert value('strcontains(text, "b")') is False
    assert value('[for x in list : strcontains(text, "b")]') is UNKNOWN
    assert value("[for x in list : element(list, x)]") == list(range(1000))


def test_costly_expressions_share_a_limit_and_cheap_ones_go_on():
    scope = LenientScope()
    values = [value('length("${text}b")', scope) for _ in range(100)]
    assert (values[0], values[-1]) == (1_000_001, UNKNOWN)
    assert value("length(list)", scope) == 1000


def test_what_fails_is_a_term_that_changes_with_what_it_refers_to():
    def digest(text, version):
        return LenientScope().evaluate(parse_expression(text), {"each": known({"value": version})}).digest

    assert digest("[each.value][1]", "1") == digest("[ each.value ][1]", "1")
    assert digest("[each.value][1]", "1") != digest("[each.value][1]", "2")
    assert digest("[each.value][1]", "1") != digest("[each.value][2]", "1")


def computed_version(first, step, steps, version):
    chain = "".join(f"l{n + 1} = {step.replace('@', f'local.l{n}')}\n" for n in range(steps))
    code = f"locals {{\nl0 = {first}\n{chain}}}\n" + module_block("m", "a/b/c", f"version = {version}")
    return configuration({"main.tf": code}).module(".").calls[0].computed


def test_a_partly_known_string_that_doubles_at_every_step_stays_small():
    assert len({computed_version(first, '"${@}-${@}"', 50, "local.l50") for first in ("var.a", "var.b")}) == 2


def test_a_value_that_is_nested_without_end_is_a_term():
    step_by_step = ", ".join(f"local.l{n}" for n in range(30))
    assert computed_version("1", "[" * 40 + "@" + "]" * 40, 30, f"[{step_by_step}][29]")

from bot.terraform.evaluation.expressions import Scope, evaluate
from bot.terraform.evaluation.values import UNKNOWN
from bot.terraform.hcl.parsing import parse_expression

LARGE = {"text": "a" * 1_000_000, "list": list(range(1000))}


def value(text, scope=None):
    return evaluate(parse_expression(text), scope, LARGE)


def test_reading_a_large_value_again_and_again_is_charged_for():
    assert value('strcontains(text, "b")') is False
    assert value('[for x in list : strcontains(text, "b")]') is UNKNOWN
    assert value("[for x in list : element(list, x)]") == LARGE["list"]


def test_costly_expressions_share_a_limit_and_cheap_ones_go_on():
    scope = Scope()
    values = [value("length(upper(text))", scope) for _ in range(100)]
    assert (values[0], values[-1]) == (1_000_000, UNKNOWN)
    assert value("length(list)", scope) == 1000

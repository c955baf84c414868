from bot.terraform.evaluator.lenient import LenientScope
from bot.terraform.evaluator.plain import UNKNOWN, value_of
from bot.terraform.evaluator.values import known
from bot.terraform.hcl.parsing import parse_expression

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

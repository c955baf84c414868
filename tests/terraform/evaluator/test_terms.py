"""What is said of an expression with a term in it must hold for whatever the term turns out to be."""

import random

import pytest

from bot.terraform.evaluator.conversion import type_of
from bot.terraform.evaluator.expressions import evaluate
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import BOOL, STRING, EvaluationError, NotEvaluatedError, known
from bot.terraform.hcl.parsing import parse_expression
from tests.support.generated_expressions import LEAF, TEMPLATES, expressions, unmarked

NAMES = {
    "local": known(TEMPLATES),
    "any": term("any"),
    "text": term("text", type=STRING, is_set=True),
    "flag": term("flag", type=BOOL, is_set=True),
}


def outcome(written, **names):
    try:
        return evaluate(parse_expression(written), names=NAMES | names)
    except (EvaluationError, NotEvaluatedError) as error:
        return type(error)


def agrees(partial, whole):
    if partial.term:
        return not (partial.term.is_set and (whole.data is None or whole.data == "")) or bool(whole.term)
    if whole.term or (partial.type.kind == "set" and not partial.is_known):
        return True
    if isinstance(partial.data, dict) and isinstance(whole.data, dict):
        return partial.data.keys() == whole.data.keys() and all(
            agrees(v, whole.data[k]) for k, v in partial.data.items()
        )
    if isinstance(partial.data, tuple) and isinstance(whole.data, tuple):
        return len(partial.data) == len(whole.data) and all(map(agrees, partial.data, whole.data))
    return partial.digest == whole.digest


def contradictions(seed, count):
    """The term has the type of the leaf that it replaces, since a type can change the values beside it."""
    draw = random.Random(seed)
    for marked in expressions(seed, count):
        whole, leaves = outcome(unmarked(marked)), [*LEAF.finditer(marked)]
        if whole in (EvaluationError, NotEvaluatedError) or not leaves:
            continue
        leaf = draw.choice(leaves)
        written = unmarked(f"{marked[: leaf.start()]}hole{marked[leaf.end() :]}")
        partial = outcome(written, hole=term("hole", type=type_of(outcome(leaf[1]))))
        if partial is EvaluationError or (partial is not NotEvaluatedError and not agrees(partial, whole)):
            yield written, leaf[1]


@pytest.mark.parametrize("count", [100, pytest.param(800, marks=pytest.mark.stack)])
def test_a_term_in_place_of_a_leaf_gives_a_term_or_the_same_value(count):
    assert [*contradictions(seed=count, count=count)] == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ('format("%s-%s", text, "a")', '"${text}-a"'),
        ('join("-", [text, "a"])', '"${text}-a"'),
        ('"%{ for x in [text, 1] }${x}/%{ endfor }"', '"${text}/1/"'),
        ("templatestring(local.plain, { x = 1 })", '"a 1 $${y} b"'),
        ('lookup(any, "a", 1)', "try(any.a, 1)"),
        ("anytrue([flag, true])", "true"),
        ("alltrue([flag, false])", "false"),
        ("jsonencode({ a = any }) == null", "false"),
        ("reverse([any, 1])[0]", "1"),
        ("try(merge({ a = any }, { b = 1 }), {}).b", "1"),
        ("provider::aws::arn_parse(text)", "provider::aws::arn_parse((text))"),
    ],
)
def test_two_spellings_are_one_value(one, other):
    assert outcome(one).digest == outcome(other).digest


@pytest.mark.parametrize(
    "doubtful",
    ['regex("a", text)', '"${any}-a"', "any + 1", "length([any.a])", "flag ? [][0] : 3", "provider::a::b(1)"],
)
def test_try_keeps_its_fallback_where_a_term_may_fail(doubtful):
    assert outcome(f"try({doubtful}, 1)").digest != outcome(f"try({doubtful}, 2)").digest
    assert outcome(f"can({doubtful})").term


def test_what_was_worked_out_before_cannot_fail_in_try():
    ids = outcome("[any.id]")
    assert outcome("try(ids, [])", ids=ids).digest == ids.digest

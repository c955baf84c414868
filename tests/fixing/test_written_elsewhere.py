"""However a value is written, its fix plans nothing, and leaves what else reads it as it was."""

import pytest

from bot.terraform.evaluator.plain import is_known, plain
from bot.terraform.evaluator.scopes import DirectoryScope
from bot.terraform.hcl.parsing import parse_expression
from bot.terraform.hcl.tokens import format_hcl
from tests.support.fixing import Fixed, bumped
from tests.support.small_modules import code, data, variable
from tests.support.written_ways import MODULES, RECIPE, Caller

SEEDS = [*range(3), *(pytest.param(seed, marks=pytest.mark.stack) for seed in range(3, 50))]


def values(files, references):
    config = code(files)
    scope = DirectoryScope(config.module("."), config.files)
    return [plain(scope.evaluate(parse_expression(one))) for one in references]


@pytest.mark.parametrize("recipes", [[RECIPE], []], ids=["written", "derived"])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_forecast_is_empty_and_other_readers_get_what_they_got(seed, recipes):
    caller = Caller(seed)
    fixed = Fixed(caller.files, caller.bumped, MODULES, recipes=recipes)
    assert fixed.changed
    assert fixed.fix.left
    assert (fixed.problems, fixed.rows) == ([], [])
    assert is_known(before := values(caller.files, caller.readers))
    assert values(fixed.files, caller.readers) == before
    assert all(format_hcl(text) == text for text in fixed.files.values())


def test_an_optional_attribute_may_be_null_tomorrow():
    old = variable("off", "default = false", "nullable = false") + data("input = !var.off")
    new = variable("on", "default = true", "nullable = false") + data("input = var.on")
    given = variable("q", "type = map(object({ off = optional(bool) }))", "default = { a = { off = true } }")
    fixed = bumped(old, new, "for_each = var.q", "off = each.value.off", beside=given)
    assert fixed.inputs.endswith("on = each.value.off == null ? null : !each.value.off")

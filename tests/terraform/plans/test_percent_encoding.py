from urllib.parse import quote

import pytest

from tests.support.plan_samples import NO_CHANGES, PLAN, plan_of, with_value


@pytest.mark.parametrize(
    "encode", [quote, lambda text: text.replace("\n", "%0A"), lambda text: quote(text).replace("%0A", "%0d%0a")]
)
def test_a_plan_on_one_line_reads_as_it_did_before(encode):
    text = with_value(NO_CHANGES)
    assert plan_of(encode(text)) == plan_of(text)


def test_a_value_is_not_decoded():
    encoded = quote(f"\n{NO_CHANGES}")
    assert plan_of(PLAN.replace("FAKE-PASSWORD", encoded)) == plan_of(PLAN)
    assert plan_of(with_value(encoded)) == plan_of(with_value("x"))

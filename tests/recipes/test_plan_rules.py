import pytest

from bot.recipes.plan_rules import parse_pattern
from bot.terraform.address import parse_address


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        ("a.b", 'a.b["k"]', "module.m.a.b"),
        ("a.b[0]", "a.b[0]", 'a.b["0"]'),
        ('a.b["x.y"]', 'a.b["x.y"]', 'a.b["x"]'),
        ("a_*.*", "a_b.c[1]", "ab.c"),
        ("a_*_b*_a.c", "a_x_by_a.c", "a_b_a.c"),
        ("ab*ba.c", "abba.c", "aba.c"),
        ("a", "module.m[0].module.n.a.b", "a_b.a"),
        ("**.a.b", "a.b", "module.m.a.c"),
        ("module.m.a.b", "module.m[0].a.b", "module.m.module.n.a.b"),
        ("module.m[0].**", "module.m[0].module.n.a.b", "module.m[1].a.b"),
        ("module.*.**.a.*", "module.m.module.n.a.b", "a.b"),
    ],
)
def test_a_pattern_matches_what_it_says_and_no_more(pattern, matching, other):
    assert parse_pattern(pattern).matches(parse_address(matching))
    assert not parse_pattern(pattern).matches(parse_address(other))


@pytest.mark.parametrize("text", ["", "a.b.c", "module.m", "a[0].b", "a.b[", "a.b."])
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="not an address pattern"):
        parse_pattern(text)

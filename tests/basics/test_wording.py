import pytest

from bot.basics.wording import listed


@pytest.mark.parametrize(
    ("names", "options", "text"),
    [
        ("", {}, ""),
        ("a", {}, "`a`"),
        ("abc", {}, "`a`, `b` and `c`"),
        ("abcde", {"most": 2}, "`a`, `b` and 3 more"),
        ("ab", {"conjunction": "or"}, "`a` or `b`"),
        ("abc", {"most": 1, "conjunction": "or"}, "`a` or 2 more"),
        ("ab", {"conjunction": None}, "`a`, `b`"),
        ("abc", {"most": 2, "conjunction": None, "quote": ""}, "a, b and 1 more"),
    ],
)
def test_a_list_of_names(names, options, text):
    assert listed(list(names), **options) == text

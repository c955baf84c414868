from fnmatch import fnmatchcase
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.policy.globs import matches


@pytest.mark.parametrize(
    ("glob", "fitting", "others"),
    [
        ("**/envs/*", ["envs/prod", "a/b/envs/prod/eu"], ["myenvs/prod", "envs"]),
        ("**/envs/**/prod", ["envs/prod", "a/envs/prod", "envs/eu/prod", "a/envs/b/c/prod"], ["envs/preprod"]),
        ("acme/*", ["acme/a", "acme/group/a"], ["acme2/a"]),
        ('module.a["x"]', ['module.a["x"]', "module.ax"], ["module.a"]),
        ("env-[!p]?", ["env-qa"], ["env-pr", "env-qa1"]),
    ],
)
def test_what_a_glob_matches(glob, fitting, others):
    assert [text for text in (*fitting, *others) if matches(glob, text)] == fitting


def _joined(*parts):
    return st.lists(st.sampled_from(parts), max_size=6).map("".join)


@given(_joined("a", "b", "/", "*", "**/", "?", "[ab]", "[!a]", "[", "]", "[*]"), _joined("a", "b", "/", "[", "]", "*"))
def test_a_glob_matches_all_that_it_did_and_only_what_some_choice_of_directories_gives(glob, text):
    first, *rest = glob.split("**/")
    choices = product(("", "**/"), repeat=len(rest))
    spellings = [first + "".join(map(str.__add__, choice, rest)) for choice in choices]
    if glob == text or fnmatchcase(text, spellings[0]) or fnmatchcase(text, spellings[-1]):
        assert matches(glob, text)
    elif matches(glob, text):
        assert any(fnmatchcase(text, spelling) for spelling in spellings)


def test_a_glob_with_more_choices_than_could_ever_be_tried_gets_its_answer():
    assert not matches("**/a*/" * 60 + "b", "aa/" * 300)
    assert matches("**/a*/" * 60 + "b", "aa/" * 300 + "b")

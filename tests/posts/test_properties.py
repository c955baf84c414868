"""No truncation or dropped chunk of a plan that destroys something can hide the destroy."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.basics.errors import InputError
from bot.verdict.judge import judge
from tests.support.judging import context_of, lab_files
from tests.support.plan_samples import lab_file, plan_of, post_of, summary

SCENARIO = "log-group-dropped"
TEXT = lab_file(SCENARIO)
FORMS = {
    "text": TEXT,
    "json": lab_file(SCENARIO, "plan.json"),
    "atlantis": f"Ran Plan for dir: `.` workspace: `default`\n\n```diff\n{TEXT}```\n\n{summary(8, 5, 8)}",
    "terragrunt": "".join(f"12:00:00.000 STDOUT tofu: {line}\n" for line in TEXT.split("\n") if line),
}
# The code is that of a correct migration, so that only the plan stands between the damage and a pass.
CASE = context_of(lab_files("guide-example", "before"), lab_files("guide-example", "after"))


def plans_in(text):
    try:
        return [posted.plan for posted in post_of(text).plans]
    except InputError:
        return []


def assert_nothing_hidden(text):
    for plan in plans_in(text):
        if plan.complete:
            assert any(change.destroys and "log_group" in change.address for change in plan.changes)
        assert judge(plan, CASE).verdict != "pass"


def test_the_undamaged_plans_are_judged_as_they_should_be():
    assert judge(plan_of(lab_file("guide-example")), CASE).verdict == "pass"
    assert [judge(plan_of(text), CASE).verdict for text in FORMS.values()] == ["stop"] * len(FORMS)


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=15)
@given(data=st.data())
def test_no_dropped_chunk_passes(form, data):
    text = FORMS[form]
    destroy = text.index('"delete","create"' if form == "json" else "logs[0] must be replaced")
    start = data.draw(st.one_of(st.integers(0, len(text)), st.integers(destroy - 300, destroy + 30)))
    length = data.draw(st.one_of(st.integers(1, 3000), st.just(len(text))))
    assert_nothing_hidden(text[:start] + text[start + length :])
    assert_nothing_hidden(text[start:])


def test_a_cut_after_the_destroy_is_still_a_stop():
    plan = plan_of(TEXT[: TEXT.index("logs[0] must be replaced") + len("logs[0] must be replaced")])
    assert (plan.complete, judge(plan, CASE).verdict) == (False, "stop")


@pytest.mark.stack
def test_no_run_of_dropped_lines_around_the_destroy_passes():
    lines = TEXT.split("\n")
    destroy = next(number for number, line in enumerate(lines) if "logs[0] must be replaced" in line)
    for start in (0, *range(destroy - 8, destroy + 1, 2)):
        for end in range(destroy + 1, len(lines) + 1, 2):
            assert_nothing_hidden("\n".join(lines[:start] + lines[end:]))

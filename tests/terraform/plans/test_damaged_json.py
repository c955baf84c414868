import json

import pytest

from tests.support.plan_samples import lab_file, post_of

WHOLE = json.loads(lab_file("guide-example", "plan.json"))


def only_plan(content):
    (posted,) = post_of(content).plans
    return posted.plan


def destroys(plan):
    return [
        (change.address, change.previous_address, len(change.actions)) for change in plan.changes if change.destroys
    ]


def entry(address, *actions):
    return {"address": address, "mode": "managed", "index": 0, "change": {"actions": actions, "before": {}}}


@pytest.mark.parametrize("layout", [{"separators": (",", ":")}, {"indent": 2}])
def test_a_cut_plan_keeps_the_destroys_before_the_cut(layout):
    text = json.dumps(WHOLE, **layout)
    every = destroys(only_plan(text))
    start, end = text.index('"resource_changes"'), text.index('"prior_state"')
    cut = [only_plan(text[:at]) for at in (start, (start + end) // 2, end)]

    assert not any(plan.complete for plan in cut)
    nothing, some, whole = map(destroys, cut)
    assert (nothing, whole) == ([], every)
    assert 0 < len(some) < len(every)
    assert some == every[: len(some)]


def test_a_destroy_counts_as_soon_as_its_action_shows():
    text = json.dumps({"format_version": "1.2", "resource_changes": [entry('a.b["x\\"y"]', "delete")]})
    assert destroys(only_plan(text[: text.index('"delete"') + 8])) == [('a.b["x\\"y"]', None, 1)]


@pytest.mark.parametrize("order", [1, -1])
def test_drift_and_values_are_no_destroys(order):
    lookalike = entry("a.b", "update") | {"note": json.dumps(entry("a.quoted", "delete"))}
    lists = [("resource_drift", [entry("a.drifted", "delete")]), ("resource_changes", [lookalike])]
    assert only_plan(json.dumps({"format_version": "1.2", **dict(lists[::order])})[:-1]).changes == ()


def test_an_index_that_a_tool_rewrote_as_a_decimal_hides_no_destroy():
    text = json.dumps({"format_version": "1.2", "resource_changes": [entry("a.b[0]", "delete") | {"index": 0.0}]})
    assert destroys(only_plan(text[:-1])) == [("a.b[0]", None, 1)]

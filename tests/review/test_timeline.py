from datetime import UTC, datetime, timedelta

import pytest

from bot.records.evidence import Push
from bot.review.timeline import Timeline


def at(seconds):
    return datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def timeline(*pushes):
    return Timeline.of(at(0), [Push(commit, "main", at(second), exact) for commit, second, exact in pushes])


@pytest.mark.parametrize(("second", "head"), [(0, "a"), (9, "a"), (10, None), (11, "b"), (21, "a")])
def test_a_moment_has_the_head_of_the_last_push_before_it_and_none_in_a_pushs_own_second(second, head):
    assert timeline(("a", 20, True), ("a", 0, True), ("b", 10.5, True)).head_at(at(second)) == head


def test_before_a_head_that_was_only_seen_late_nothing_can_be_placed():
    seen_late = timeline(("a", 0, True), ("b", 100, False))
    assert (seen_late.head_at(at(50)), seen_late.head_at(at(101))) == (None, "b")


def test_a_late_webhook_places_what_a_look_could_not():
    assert timeline(("a", 0, True), ("b", 100, False), ("b", 40, True)).head_at(at(50)) == "b"


def test_only_a_change_of_base_branch_is_a_retarget():
    pushes = [Push("a", "main", at(0)), Push("a", "release", at(10)), Push("b", "release", at(20))]
    retargeted = Timeline.of(at(0), pushes)
    assert (retargeted.retargeted_since(at(5)), retargeted.retargeted_since(at(15))) == (True, False)
    assert retargeted.push_before("b").commit == "a"

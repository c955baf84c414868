import pytest

from tests.support import growing
from tests.support.installation import installed

pytestmark = pytest.mark.stack


@pytest.mark.parametrize(
    ("open_pull", "usual", "state"),
    [
        (growing.doubling_wrappers, 15, "pending"),
        (growing.planned_workspaces, 15, "success"),
    ],
)
def test_a_review_of_ten_times_the_input_is_at_most_ten_times_the_work(open_pull, usual, state, tmp_path):
    def work(size):
        with installed("github", tmp_path) as stopbox:
            pull = open_pull(stopbox, size)
            calls = growing.calls_made(stopbox.settle)
            assert pull.check().state == state
            return calls

    work(1)  # The first review imports and compiles.
    assert work(usual * 10) < 10 * work(usual)


def test_a_change_past_a_limit_fails_its_check_and_can_be_passed_over(tmp_path):
    with installed("github", tmp_path) as stopbox:
        pull = growing.declared_workspaces(stopbox, 5001)
        assert stopbox.check(pull) == "failure"
        assert "more than 5,000 workspaces" in pull.check().title
        assert "`/stopbox skip (workspaces) REASON`" in stopbox.comment(pull)
        pull.comment("/stopbox skip (workspaces) planned by hand", by="admin")
        assert stopbox.check(pull) == "success"

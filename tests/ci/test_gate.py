import pytest

from bot.basics.errors import UnavailableError
from bot.ci.change_scope import ChangeScope
from bot.ci.client import UploadRefusedError
from bot.ci.deadline import Deadline
from bot.ci.gate import GRACE_SECONDS, decide
from bot.ci.replies import GateReply

LIMIT = 600
DOWN = UnavailableError("the server did not answer")
REFUSED = UploadRefusedError("the token has expired")
UNDECIDED, PENDING = GateReply("undecided"), GateReply("pending", "Waiting for prod")
SUCCESS, FAILURE = GateReply("success", "All pass"), GateReply("failure", "Do not apply")


def run(touches, *replies):
    """The last reply is repeated. Returns the outcome, the seconds waited and the lines of progress."""
    pauses, lines, left = [], [], list(replies)

    def ask():
        reply = left.pop(0) if len(left) > 1 else left[0]
        if isinstance(reply, Exception):
            raise reply
        return reply

    deadline = Deadline(LIMIT, clock=lambda: sum(pauses), sleep=pauses.append)
    return decide(ChangeScope(touches, "Why."), ask, deadline, lines.append), sum(pauses), lines


@pytest.mark.parametrize(("reply", "opens"), [(DOWN, True), (UNDECIDED, True), (REFUSED, True), (FAILURE, False)])
def test_a_change_with_no_terraform_in_it_asks_once_and_does_not_wait(reply, opens):
    outcome, waited, _ = run("nothing", reply)
    assert (outcome.opens, waited) == (opens, 0)


@pytest.mark.parametrize("touches", ["terraform", "modules"])
@pytest.mark.parametrize(("last", "opens"), [(SUCCESS, True), (FAILURE, False)])
def test_the_verdict_is_waited_for_and_heeded(touches, last, opens):
    outcome, _, _ = run(touches, DOWN, UNDECIDED, PENDING, last)
    assert (outcome.opens, outcome.message) == (opens, last.title)


@pytest.mark.parametrize("reply", [DOWN, UNDECIDED, PENDING])
def test_a_changed_module_fails_closed_at_the_limit(reply):
    outcome, waited, lines = run("modules", reply)
    assert not outcome.opens
    assert waited == pytest.approx(LIMIT)
    assert len(lines) == 1


@pytest.mark.parametrize("reply", [DOWN, UNDECIDED, REFUSED])
def test_an_outage_does_not_stop_other_terraform_changes(reply):
    outcome, waited, _ = run("terraform", reply)
    assert outcome.opens
    assert waited < GRACE_SECONDS["terraform"] + 10


def test_once_the_server_has_said_pending_an_outage_does_not_open_the_gate():
    assert not run("terraform", PENDING, DOWN)[0].opens


def test_a_refused_token_is_an_error_when_a_verdict_is_needed():
    with pytest.raises(UploadRefusedError):
        run("modules", REFUSED)


def test_a_check_that_is_not_enforced_is_told_but_stops_nothing():
    outcome, _, _ = run("modules", GateReply("failure", "Do not apply", enforced=False))
    assert outcome.opens
    assert "Do not apply" in outcome.message

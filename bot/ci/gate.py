"""When the gate opens. What a change touches decides how much of the server's word it needs."""

from collections.abc import Callable

from msgspec import Struct

from bot.basics.errors import StopboxError, UnavailableError
from bot.ci.change_scope import ChangeScope
from bot.ci.deadline import Deadline
from bot.ci.replies import GateReply

GRACE_SECONDS = {"nothing": 0, "terraform": 30}
"""How long a change that needs no verdict waits for one, by what it touches. A live rollout may still fail it."""


class GateResult(Struct, frozen=True):
    opens: bool
    message: str


def decide(
    scope: ChangeScope, ask: Callable[[], GateReply], deadline: Deadline, progress: Callable[[str], None]
) -> GateResult:
    needs_verdict = scope.touches == "modules"
    waiting_for = ""
    for _ in deadline.attempts():
        try:
            reply = ask()
        except UnavailableError as error:
            news = f"{error}."
        except StopboxError as error:
            if needs_verdict:
                raise
            return GateResult(True, f"{scope.why} Passing without a verdict: {error}.")
        else:
            if result := _heed(reply):
                return result
            # A pending check is the server's word that this change does concern a migration.
            needs_verdict = needs_verdict or reply.state == "pending"
            news = _describe(reply) if reply.state == "pending" else "Stopbox has not yet looked at this commit."
        if not needs_verdict and deadline.spent >= GRACE_SECONDS[scope.touches]:
            break
        if news != waiting_for:
            progress(f"not yet: {news}")
        waiting_for = news
    if needs_verdict:
        return GateResult(False, f"No verdict in {deadline.seconds:g} s: {news} Run this job again once there is one.")
    return GateResult(True, f"{scope.why} Passing without a verdict: {news}")


def _heed(reply: GateReply) -> GateResult | None:
    if not reply.enforced:
        return GateResult(True, f"Stopbox does not enforce its check on this repository. It says: {_describe(reply)}")
    if reply.state in ("success", "failure"):
        return GateResult(reply.state == "success", _describe(reply))
    return None


def _describe(reply: GateReply) -> str:
    return f"{reply.title} ({reply.url})" if reply.url else reply.title

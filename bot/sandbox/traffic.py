"""The log of API calls, and the faults that a test can put in their way."""

import re
import threading
from dataclasses import dataclass
from typing import Literal

from bot.sandbox.routing import Reply, Request

FaultKind = Literal["error", "hang", "rate-limit", "lost-reply"]


@dataclass
class Call:
    request: Request
    is_write: bool
    reply: Reply | None = None

    def __repr__(self) -> str:
        return f"{self.request.method} {self.request.path}"


@dataclass
class Fault:
    kind: FaultKind
    pattern: str
    times: float
    skip: int
    status: int
    seconds: float


class Traffic:
    def __init__(self) -> None:
        self.calls: list[Call] = []
        """Every call but those that only fetch a credential or learn whose it is, which are made once."""
        self.sign_ins: list[Call] = []
        self.latency = 0.0
        """Seconds added to each call."""
        self.faults: list[Fault] = []
        self._lock = threading.Lock()

    @property
    def writes(self) -> list[Call]:
        return [call for call in self.calls if call.is_write]

    def clear(self) -> None:
        self.calls.clear()
        self.sign_ins.clear()

    def fail(
        self,
        kind: FaultKind = "error",
        on: str = "",
        *,
        times: float = 1,
        skip: int = 0,
        status: int = 502,
        seconds: float = 30,
    ) -> None:
        """Spoil the next `times` calls in whose `METHOD /path` the pattern `on` is found, after `skip` good ones.

        `error` answers `status`. `hang` is silent for `seconds` and then hangs up. `rate-limit` asks for a wait of
        `seconds`. `lost-reply` does what was asked and then hangs up.
        """
        self.faults.append(Fault(kind, on, times, skip, status, seconds))

    def fault_for(self, call: Call) -> Fault | None:
        with self._lock:
            for fault in self.faults:
                if fault.times > 0 and re.search(fault.pattern, repr(call)):
                    if not fault.skip:
                        fault.times -= 1
                        return fault
                    fault.skip -= 1
        return None

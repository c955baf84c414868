"""The sandbox's outgoing webhooks. Each is sent before the action that caused it returns, and only once."""

from collections.abc import Callable
from dataclasses import dataclass

import requests

_TIMEOUT = 10


@dataclass(eq=False)
class Delivery:
    event: str
    headers: dict[str, str]
    body: bytes
    status: int | None = None
    """What a URL answered; None if it did not."""


Receiver = Callable[[Delivery], object]


class Webhooks:
    def __init__(self) -> None:
        self.secret = "sandbox-webhook-secret"
        self.sent: list[Delivery] = []
        self.held: list[Delivery] = []
        """Drop, repeat or reorder these as in any list, then `release` them."""
        self._holding = False
        self._receiver: Receiver | str | None = None

    @property
    def wanted(self) -> bool:
        """With nobody to hear them, a face need not build payloads."""
        return self._holding or self._receiver is not None

    def send_to(self, receiver: Receiver | str | None) -> None:
        """A URL to POST to, or a callable."""
        self._receiver = receiver

    def hold(self) -> None:
        self._holding = True

    def release(self) -> None:
        """Send what is held, and stop holding."""
        for delivery in self.drop():
            self.deliver(delivery)

    def drop(self) -> list[Delivery]:
        """Lose what is held, and stop holding."""
        lost, self.held, self._holding = self.held, [], False
        return lost

    def emit(self, delivery: Delivery) -> None:
        if self._holding:
            self.held.append(delivery)
        else:
            self.deliver(delivery)

    def deliver(self, delivery: Delivery) -> None:
        """Send one now, even while holding, and even if it has been sent before."""
        self.sent.append(delivery)
        if isinstance(self._receiver, str):
            delivery.status = _post(self._receiver, delivery)
        elif self._receiver:
            self._receiver(delivery)


def _post(url: str, delivery: Delivery) -> int | None:
    with requests.Session() as session:
        session.trust_env = False
        try:
            return session.post(url, data=delivery.body, headers=delivery.headers, timeout=_TIMEOUT).status_code
        except requests.RequestException:
            return None

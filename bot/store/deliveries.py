"""What webhooks bring. Each is stored whole or not at all, and those that arrive together share one transaction."""

import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from bot.basics.errors import UnavailableError
from bot.basics.refs import Job, PullRef, Repo, RepoRef
from bot.records.evidence import Push
from bot.store.connection import Database
from bot.store.jobs import Jobs
from bot.store.records import Pushes
from bot.store.repos import Repos

_RETRY_SECONDS = 2
_MOST_REFUSED = 10_000


class Delivery(Struct, frozen=True):
    id: str | None = None
    repos: Sequence[Repo] = ()
    pushes: Sequence[tuple[PullRef, Push]] = ()
    jobs: Sequence[Job] = ()
    uninstalled: Sequence[RepoRef] = ()


@dataclass
class _Ticket:
    delivery: Delivery
    stored: bool = False
    error: Exception | None = None


class Deliveries:
    def __init__(self, database: Database, repos: Repos, pushes: Pushes, jobs: Jobs) -> None:
        self._database = database
        self._repos = repos
        self._pushes = pushes
        self._jobs = jobs
        self._waiting: deque[_Ticket] = deque()
        self._turn = threading.Lock()
        self._refused: deque[Delivery] = deque(maxlen=_MOST_REFUSED)
        self._retrying = threading.Lock()

    def add(self, delivery: Delivery) -> None:
        """Returns once it is durable. The thread whose turn it is writes for all that are waiting."""
        ticket = _Ticket(delivery)
        self._waiting.append(ticket)
        with self._turn:
            if not (ticket.stored or ticket.error):
                self._settle([self._waiting.popleft() for _ in range(len(self._waiting))])
        if not ticket.stored:
            raise ticket.error or UnavailableError("Storing the delivery was interrupted.")

    def add_later(self, delivery: Delivery) -> None:
        """No forge sends a refused webhook again. So its jobs wait in memory until the database is back."""
        self._refused.append(delivery)
        self._retry_soon()

    def _retry_soon(self) -> None:
        if self._refused and self._retrying.acquire(blocking=False):
            timer = threading.Timer(_RETRY_SECONDS, self._retry)
            timer.daemon = True
            timer.start()

    def _retry(self) -> None:
        refused = [self._refused.popleft() for _ in range(len(self._refused))]
        try:
            self._write(refused)
        except UnavailableError:
            self._refused.extendleft(reversed(refused))
        finally:
            self._retrying.release()
            self._retry_soon()

    def _settle(self, tickets: Sequence[_Ticket]) -> None:
        try:
            self._write([ticket.delivery for ticket in tickets])
        except Exception as error:
            one_may_be_at_fault = len(tickets) > 1 and not isinstance(error, UnavailableError)
            for ticket in tickets:
                if one_may_be_at_fault:
                    self._settle([ticket])
                else:
                    ticket.error = error
        else:
            for ticket in tickets:
                ticket.stored = True

    def _write(self, deliveries: Sequence[Delivery]) -> None:
        wanted = {job: delivery.id for delivery in deliveries for job in delivery.jobs}
        with self._database.writing() as connection:
            for ref in sorted(ref for delivery in deliveries for ref in delivery.uninstalled):
                self._repos.forget_in(connection, ref)
            self._repos.remember_in(connection, [repo for delivery in deliveries for repo in delivery.repos])
            self._pushes.add_in(connection, [push for delivery in deliveries for push in delivery.pushes])
            self._jobs.enqueue_in(connection, wanted)
        if wanted:
            self._jobs.on_enqueue(0)

"""What the parts share: where they run, and a row of the table."""

import uuid
from pathlib import Path
from typing import NamedTuple

from bot.sandbox.server import Sandbox
from tests.support.servers import Postgres

HEADING = f"{'':62}{'measured':>10}{'baseline':>10}{'':6}{'ratio':>7}  target"


class Bench(NamedTuple):
    scratch: Path
    postgres: Postgres | None
    quick: bool

    def new_database(self) -> str:
        return self.postgres.new_database() if self.postgres else f"sqlite:///{self.scratch}/{uuid.uuid4().hex}.db"

    def settings(self, sandbox: Sandbox) -> dict[str, str]:
        """For a server on an empty database."""
        return {
            **sandbox.face.settings(),
            "STOPBOX_DATABASE_URL": self.new_database(),
            "STOPBOX_DISCOVERY_SECONDS": "0",
        }


class Row(NamedTuple):
    what: str
    measured: float
    baseline: float
    unit: str
    target: float
    more_is_better: bool = False

    @property
    def ratio(self) -> float:
        return self.measured / self.baseline

    @property
    def is_met(self) -> bool:
        return self.ratio >= self.target if self.more_is_better else self.ratio <= self.target

    def __str__(self) -> str:
        figures = f"{round(self.measured, 1):10g}{round(self.baseline, 1):10g} {self.unit:5}{self.ratio:7.2f}"
        target = f"{'>=' if self.more_is_better else '<='} {self.target:g}"
        return f"{self.what:62}{figures}  {target:7}{'met' if self.is_met else 'MISSED'}"

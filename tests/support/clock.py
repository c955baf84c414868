"""A clock for `Store.open(url, clock=...)` that moves only when told to."""

from datetime import UTC, datetime, timedelta


class ManualClock:
    def __init__(self, now=datetime(2030, 1, 1, tzinfo=UTC)):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, seconds=0, **more):
        self.now += timedelta(seconds=seconds, **more)

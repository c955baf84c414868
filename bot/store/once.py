"""What must happen once, however many replicas there are."""

from sqlalchemy import select

from bot.store.connection import Database
from bot.store.tables import notices, timers


class Notices:
    """The notifications that have been sent."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def seen(self, key: str) -> bool:
        return self._database.scalar(select(notices.c.at).where(notices.c.key == key)) is not None

    def record(self, key: str) -> None:
        self._database.put(notices, key=key, at=self._database.clock)


class Timers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def take(self, name: str, every: float) -> bool:
        """True for one caller in each period of `every` seconds."""
        age = self.age(name)
        if age is not None and age < every:
            return False
        now = self._database.clock
        insert = self._database.insert(timers).values(name=name, at=now)
        take = insert.on_conflict_do_update(
            index_elements=[timers.c.name], set_={"at": now}, where=timers.c.at <= now - every
        )
        return self._database.change(take) > 0

    def age(self, name: str) -> float | None:
        """Seconds since the timer was last taken."""
        age: float | None = self._database.scalar(
            select(self._database.clock - timers.c.at).where(timers.c.name == name)
        )
        return age

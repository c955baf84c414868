"""What is kept for each pull request: its state, its pushes and its overrides."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from bot.basics.refs import PullRef, RepoRef
from bot.migration.evidence import Override, Push
from bot.migration.state import PullState
from bot.store.connection import Database, encode
from bot.store.tables import overrides, pulls, pushes


class Pulls:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, ref: PullRef) -> PullState | None:
        return self._database.value(select(pulls.c.value).where(pulls.c.pull == str(ref)), PullState)

    def save(self, state: PullState) -> None:
        now = self._database.clock
        self._database.put(pulls, **_place(state.ref), open=state.open, at=now, value=encode(state))

    def open_in(self, repo: RepoRef) -> list[PullState]:
        query = select(pulls.c.value).where(pulls.c.repo == str(repo), pulls.c.open)
        return sorted(self._database.values(query, PullState), key=lambda state: state.ref)


class Pushes:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._add = database.insert(pushes).inline().on_conflict_do_nothing()

    def add(self, pull: PullRef, push: Push) -> None:
        """Adding an equal push changes nothing. The same commit at another time is another push."""
        with self._database.writing() as connection:
            self.add_in(connection, [(pull, push)])

    def add_in(self, connection: Connection, pushed: Sequence[tuple[PullRef, Push]]) -> None:
        if pushed:
            connection.execute(self._add, [_push_row(*one) for one in sorted(pushed, key=lambda one: one[0])])

    def for_pull(self, pull: PullRef) -> list[Push]:
        query = select(pushes.c.value).where(pushes.c.pull == str(pull)).order_by(pushes.c.at, pushes.c.id)
        return self._database.values(query, Push)


class Overrides:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, pull: PullRef, override: Override) -> None:
        """The first override with a key stays as it is."""
        row = {**_place(pull), "key": override.key, "at": override.at.timestamp(), "value": encode(override)}
        self._database.change(self._database.insert(overrides).values(row).on_conflict_do_nothing())

    def for_pull(self, pull: PullRef) -> list[Override]:
        query = select(overrides.c.value).where(overrides.c.pull == str(pull))
        return self._database.values(query.order_by(overrides.c.at, overrides.c.id), Override)


def _push_row(pull: PullRef, push: Push) -> dict[str, object]:
    at = push.at.timestamp()
    key = f"{push.commit} {push.base_branch} {at} {push.exact}"
    return {**_place(pull), "key": key, "at": at, "value": encode(push)}


def _place(pull: PullRef) -> dict[str, str]:
    return {"repo": str(pull.repo), "pull": str(pull)}

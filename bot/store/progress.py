"""Where each workspace stands, for the dashboard and `stopbox status`.

Each write also works out its repository's list and tally, so that a page reads only the rows that it shows.
"""

import threading
from bisect import bisect_left, insort
from collections.abc import Iterable, Mapping

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, and_, bindparam, delete, insert, select, update

from bot.basics.refs import PullRef, RepoRef
from bot.records.progress import Progress, Tally, aged, latest, listing_key, tally_of
from bot.records.released_progress import filled_in
from bot.store.connection import Database, encode
from bot.store.tables import progress, progress_lists, progress_revision, progress_tallies, repos

_ROW = msgspec.json.Decoder(Progress)
_TALLY = msgspec.json.Decoder(Tally)
_LISTED = (
    select(progress_lists.c.value)
    .where(progress_lists.c.repo == bindparam("repo"), progress_lists.c.recipe == bindparam("recipe"))
    .where(progress_lists.c.place >= bindparam("start"), progress_lists.c.place < bindparam("stop"))
    .order_by(progress_lists.c.place)
)


class ProgressRows:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._reading = threading.Lock()
        self._revision = 0
        self._tallies: dict[tuple[str, str], Tally] = {}
        self._in_order: tuple[Tally, ...] = ()

    def replace(self, repo: RepoRef, pull: int, rows: Iterable[Progress]) -> None:
        key = str(PullRef(repo, pull))
        self._replace(repo, key, progress.c.pull == key, list(rows))

    def replace_unstarted(self, repo: RepoRef, recipe: str, rows: Iterable[Progress]) -> None:
        """The callers that a campaign found. Each is shown only while its workspace has no pull request."""
        unstarted = and_(progress.c.repo == str(repo), progress.c.recipe == recipe, progress.c.pull.is_(None))
        self._replace(repo, None, unstarted, list(rows))

    def in_repo(self, repo: RepoRef) -> list[Progress]:
        """Also those that a later pull request's have taken the place of."""
        query = select(progress.c.value).where(progress.c.repo == str(repo)).order_by(progress.c.id)
        return self._database.values(query, Progress)

    def has_rows(self, repo: RepoRef) -> bool:
        with self._database.reading() as connection:
            return connection.scalar(select(progress.c.id).where(progress.c.repo == str(repo)).limit(1)) is not None

    def set_aside(self, repo: RepoRef) -> None:
        """Takes a repository out of every list and count. Its rows stay, and `relabel` brings them back."""
        with self._database.writing() as connection:
            self.set_aside_in(connection, repo)

    def set_aside_in(self, connection: Connection, repo: RepoRef) -> None:
        shown = and_(progress_tallies.c.repo == str(repo), progress_tallies.c.value.is_not(None))
        if connection.execute(select(progress_tallies.c.recipe).where(shown)).first():
            revision = self._next_revision(connection)
            connection.execute(update(progress_tallies).where(shown).values(revision=revision, value=None))

    def relabel(self, repo: RepoRef, path: str, team: str | None, stalled_after_days: float) -> None:
        """Gives every row the repository's present name and policy."""
        own = progress_tallies.c.repo == str(repo)
        with self._database.writing() as connection:
            tallies = connection.scalars(
                select(progress_tallies.c.value).where(own, progress_tallies.c.value.is_not(None))
            )
            counted = {tally.recipe for tally in map(_TALLY.decode, tallies) if tally.waits is not None}
            stale = []
            for row in connection.execute(select(progress).where(progress.c.repo == str(repo))).all():
                old = _ROW.decode(row.value)
                new = replace(old, repo_path=path, team=team, stalled_after_days=stalled_after_days)
                if new != old or row.recipe not in counted:
                    stale.append((row, encode(new)))
            if not stale:
                return
            revision = self._next_revision(connection)
            for row, value in stale:
                unchanged = and_(progress.c.id == row.id, progress.c.value == row.value)
                connection.execute(update(progress).where(unchanged).values(value=value))
            for recipe in {row.recipe for row, _ in stale}:
                _recount(connection, str(repo), recipe, revision)

    def tallies(self) -> tuple[Tally, ...]:
        """All, in the listing order. It reads only what has changed, and gives the same object if nothing has."""
        with self._reading, self._database.reading() as connection:
            changed = connection.execute(select(progress_tallies).where(progress_tallies.c.revision > self._revision))
            if rows := changed.all():
                in_order = list(self._in_order)
                for row in rows:
                    if old := self._tallies.pop((row.repo, row.recipe), None):
                        del in_order[bisect_left(in_order, listing_key(old), key=listing_key)]
                    if row.value is not None and (new := _up_to_date(connection, _TALLY.decode(row.value))):
                        self._tallies[row.repo, row.recipe] = new
                        insort(in_order, new, key=listing_key)
                self._revision, self._in_order = max(row.revision for row in rows), tuple(in_order)
            return self._in_order

    def listed(self, recipe: str, places: Mapping[RepoRef, range]) -> dict[RepoRef, list[Progress]]:
        """A stretch of each repository's list of workspaces. `Tally.places` says where a stage is in it."""
        with self._database.reading() as connection:
            return {repo: _stretch(connection, repo, recipe, wanted) for repo, wanted in places.items()}

    def _replace(self, repo: RepoRef, pull: str | None, old: ColumnElement[bool], rows: list[Progress]) -> None:
        now = self._database.now() if any(row.who for row in rows) else None
        with self._database.writing() as connection:
            stored = connection.execute(select(progress).where(old).order_by(progress.c.id)).all()
            rows = aged(rows, (filled_in(_ROW.decode(row.value)) for row in stored), now) if now else rows
            new = [{"repo": str(repo), "pull": pull, "recipe": row.recipe, "value": encode(row)} for row in rows]
            if [row.value for row in stored] == [row["value"] for row in new]:
                return
            revision = self._next_revision(connection)
            recipes = set(connection.scalars(delete(progress).where(old).returning(progress.c.recipe)))
            if new:
                connection.execute(insert(progress), new)
            for recipe in recipes | {row.recipe for row in rows}:
                _recount(connection, str(repo), recipe, revision)

    def _next_revision(self, connection: Connection) -> int:
        """Its lock lasts until the commit, so writers count one at a time and revisions appear in order."""
        first = self._database.insert(progress_revision).values(id=1, revision=1)
        following = {"revision": progress_revision.c.revision + 1}
        raised = first.on_conflict_do_update(index_elements=[progress_revision.c.id], set_=following)
        revision: int = connection.execute(raised.returning(progress_revision.c.revision)).scalar_one()
        return revision


def _up_to_date(connection: Connection, tally: Tally) -> Tally | None:
    """The first release counted no waits, and went on counting a repository that it had been uninstalled from."""
    if tally.waits is not None:
        return tally
    rows = [filled_in(row) for row in _stretch(connection, tally.repo, tally.recipe, tally.places(None))]
    is_known = connection.scalar(select(repos.c.repo).where(repos.c.repo == str(tally.repo))) is not None
    return tally_of(rows) if rows and (is_known or not any(row.pull for row in rows)) else None


def _stretch(connection: Connection, repo: RepoRef, recipe: str, places: range) -> list[Progress]:
    wanted = {"repo": str(repo), "recipe": recipe, "start": places.start, "stop": places.stop}
    return [_ROW.decode(value) for value in connection.scalars(_LISTED, wanted)]


def _recount(connection: Connection, repo: str, recipe: str, revision: int) -> None:
    stored = select(progress.c.value).where(progress.c.repo == repo, progress.c.recipe == recipe)
    every = list(map(_ROW.decode, connection.scalars(stored)))
    rows = latest(every)
    for table in (progress_lists, progress_tallies):
        connection.execute(delete(table).where(table.c.repo == repo, table.c.recipe == recipe))
    key = {"repo": repo, "recipe": recipe}
    tally = encode(tally_of(list(map(filled_in, every)))) if rows else None
    connection.execute(insert(progress_tallies), {**key, "revision": revision, "value": tally})
    if rows:
        listed = [{**key, "place": place, "value": encode(row)} for place, row in enumerate(rows)]
        connection.execute(insert(progress_lists), listed)

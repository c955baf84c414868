"""Where each workspace stands, for the dashboard and `stopbox status`."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, and_, delete, insert, select

from bot.basics.refs import PullRef, RepoRef
from bot.migration.progress import Progress
from bot.store.connection import Database, encode
from bot.store.tables import progress


class ProgressRows:
    def __init__(self, database: Database) -> None:
        self._database = database

    def replace(self, repo: RepoRef, pull: int, rows: Iterable[Progress]) -> None:
        key = str(PullRef(repo, pull))
        self._replace(progress.c.pull == key, [_row(repo, key, row) for row in rows])

    def replace_unstarted(self, repo: RepoRef, recipe: str, rows: Iterable[Progress]) -> None:
        """The callers that a campaign found, and that have no pull request."""
        unstarted = and_(progress.c.repo == str(repo), progress.c.recipe == recipe, progress.c.pull.is_(None))
        self._replace(unstarted, [_row(repo, None, row) for row in rows])

    def in_repo(self, repo: RepoRef) -> list[Progress]:
        query = select(progress.c.value).where(progress.c.repo == str(repo)).order_by(progress.c.id)
        return self._database.values(query, Progress)

    def _replace(self, old: ColumnElement[bool], rows: list[dict[str, str | None]]) -> None:
        with self._database.writing() as connection:
            stored = connection.scalars(select(progress.c.value).where(old).order_by(progress.c.id)).all()
            if stored == [row["value"] for row in rows]:
                return
            connection.execute(delete(progress).where(old))
            if rows:
                connection.execute(insert(progress), rows)


def _row(repo: RepoRef, pull: str | None, row: Progress) -> dict[str, str | None]:
    return {
        "repo": str(repo),
        "pull": pull,
        "recipe": row.recipe,
        "stage": row.stage,
        "team": row.team and row.team.replace("\0", ""),  # PostgreSQL's text cannot hold one.
        "value": encode(row),
    }

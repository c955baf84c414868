"""The append-only evidence, and the workspaces that it has named."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import select

from bot.basics.refs import PullRef, RepoRef
from bot.migration.evidence import Evidence
from bot.store.connection import Database, encode
from bot.store.tables import evidence, targets
from bot.workspaces.model import Target

_OLDEST_FIRST = select(evidence.c.value).order_by(evidence.c.at, evidence.c.id)


class EvidenceLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._add = database.insert(evidence).on_conflict_do_nothing().returning(evidence.c.id)

    def add(self, repo: RepoRef, items: Iterable[Evidence]) -> list[Evidence]:
        """Returns those whose key is new."""
        with self._database.writing() as connection:
            return [item for item in items if connection.execute(self._add, _row(repo, item)).all()]

    def for_pull(self, pull: PullRef) -> list[Evidence]:
        return self._database.values(_OLDEST_FIRST.where(evidence.c.pull == str(pull)), Evidence)

    def since(self, repo: RepoRef, at: datetime) -> list[Evidence]:
        """All of a repository's evidence from `at` on, with or without a pull request."""
        query = _OLDEST_FIRST.where(evidence.c.repo == str(repo), evidence.c.at >= at.timestamp())
        return self._database.values(query, Evidence)


class Targets:
    def __init__(self, database: Database) -> None:
        self._database = database

    def remember(self, repo: RepoRef, seen: Iterable[Target]) -> None:
        rows = [{"repo": str(repo), "key": value, "value": value} for value in sorted(map(encode, seen))]
        if rows:
            with self._database.writing() as connection:
                connection.execute(self._database.insert(targets).on_conflict_do_nothing(), rows)

    def seen(self, repo: RepoRef) -> list[Target]:
        query = select(targets.c.value).where(targets.c.repo == str(repo))
        return sorted(self._database.values(query, Target), key=encode)


def _row(repo: RepoRef, item: Evidence) -> dict[str, object]:
    pull = None if item.pull is None else str(PullRef(repo, item.pull))
    return {"repo": str(repo), "pull": pull, "key": item.key, "at": item.at.timestamp(), "value": encode(item)}

"""The repositories that Stopbox knows of."""

from collections.abc import Sequence

import msgspec
from sqlalchemy import Connection, bindparam, delete, select

from bot.basics.refs import Repo, RepoRef
from bot.store.connection import Database, encode
from bot.store.progress import ProgressRows
from bot.store.tables import jobs, repos

_BY_REF = select(repos.c.value).where(repos.c.repo == bindparam("repo"))


class Repos:
    def __init__(self, database: Database, progress: ProgressRows) -> None:
        self._database = database
        self._progress = progress

    def remember(self, repo: Repo) -> None:
        """Keeps the fields that `repo` lacks, since few webhooks carry them all."""
        with self._database.writing() as connection:
            self.remember_in(connection, [repo])

    def remember_in(self, connection: Connection, seen: Sequence[Repo]) -> None:
        for repo in sorted(dict.fromkeys(seen), key=lambda repo: repo.ref):
            stored = connection.scalar(_BY_REF, {"repo": str(repo.ref)})
            known = None if stored is None else msgspec.json.decode(stored, type=Repo)
            given = {name: value for name, value in msgspec.structs.asdict(repo).items() if value}
            merged = msgspec.structs.replace(known or repo, **given)
            if merged != known:
                self._save(connection, merged)

    def _save(self, connection: Connection, repo: Repo) -> None:
        row = {
            "path": _path_key(repo.ref.forge, repo.ref.host, repo.path),
            "at": self._database.clock,
            "value": encode(repo),
        }
        insert = self._database.insert(repos).values(repo=str(repo.ref), **row)
        connection.execute(insert.on_conflict_do_update(index_elements=[repos.c.repo], set_=row))

    def get(self, ref: RepoRef) -> Repo | None:
        return self._database.value(select(repos.c.value).where(repos.c.repo == str(ref)), Repo)

    def find(self, forge: str, host: str, path: str) -> Repo | None:
        """In any letter case. When a path has passed from one repository to another, the later one."""
        query = select(repos.c.value).where(repos.c.path == _path_key(forge, host, path)).order_by(repos.c.at.desc())
        return self._database.value(query, Repo)

    def all(self) -> list[Repo]:
        return sorted(self._database.values(select(repos.c.value), Repo), key=lambda repo: repo.ref)

    def forget(self, ref: RepoRef) -> None:
        """Stop following a repository. Its history stays, so that its rollouts go on if it comes back."""
        with self._database.writing() as connection:
            self.forget_in(connection, ref)

    def forget_in(self, connection: Connection, ref: RepoRef) -> None:
        for table in (repos, jobs):
            connection.execute(delete(table).where(table.c.repo == str(ref)))
        self._progress.set_aside_in(connection, ref)


def _path_key(forge: str, host: str, path: str) -> str:
    return f"{forge}/{host}/{path}".lower()

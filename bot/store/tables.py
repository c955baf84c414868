"""The tables. A row keeps its value as JSON beside the columns that find it, so a new field needs no migration.

`repo` and `pull` hold `str(RepoRef)` and `str(PullRef)`. Times are seconds since the epoch.
"""

import hashlib
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)


class Digest(TypeDecorator[str]):
    """A key that is only ever compared. Its hash is stored, so that text of any length and content fits an index."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else hashlib.sha256(value.encode(errors="surrogatepass")).hexdigest()


def _serial() -> Column[int]:
    return Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _required(name: str, kind: Any = Text, *, index: bool = False) -> Column[Any]:
    return Column(name, kind, nullable=False, index=index)


metadata = MetaData()

repos = Table(
    "repos",
    metadata,
    Column("repo", Text, primary_key=True),
    _required("path", Digest, index=True),
    _required("at", Double),
    _required("value"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("key", Digest, primary_key=True),
    _required("repo"),
    _required("value"),
    _required("marks", BigInteger),  # How often it has been enqueued.
    Column("delivery", Text),  # The last webhook that enqueued it, for the logs.
    _required("due_at", Double),
    Column("again_at", Double),  # The earliest run that has been asked for since the last one began.
    _required("not_before", Double),  # A rate limit's wait, which enqueuing does not shorten.
    Column("holder", Text),
    _required("leased_until", Double),
    _required("failures", Integer),
    _required("deaths", Integer),
    _required("reported_marks", BigInteger),
    Index("ix_jobs_turn", "repo", "due_at"),
)

timers = Table(
    "timers",
    metadata,
    Column("name", Text, primary_key=True),
    _required("at", Double),
)

pulls = Table(
    "pulls",
    metadata,
    Column("pull", Text, primary_key=True),
    _required("repo"),
    _required("open", Boolean),
    _required("at", Double),
    _required("value"),
    Index("ix_pulls_open", "repo", "open"),
)

pushes = Table(
    "pushes",
    metadata,
    _serial(),
    _required("repo"),
    _required("pull"),
    _required("key", Digest),
    _required("at", Double),
    _required("value"),
    UniqueConstraint("pull", "key", name="uq_pushes_key"),
)

evidence = Table(
    "evidence",
    metadata,
    _serial(),
    _required("repo"),
    Column("pull", Text, index=True),
    _required("key", Digest),
    _required("at", Double),
    _required("value"),
    UniqueConstraint("repo", "key", name="uq_evidence_key"),
    Index("ix_evidence_since", "repo", "at"),
)

overrides = Table(
    "overrides",
    metadata,
    _serial(),
    _required("repo"),
    _required("pull"),
    _required("key", Digest),
    _required("at", Double),
    _required("value"),
    UniqueConstraint("pull", "key", name="uq_overrides_key"),
)

rollouts = Table(
    "rollouts",
    metadata,
    Column("pull", Text, primary_key=True),
    Column("recipe", Text, primary_key=True),
    _required("repo"),
    _required("live", Boolean),
    _required("merged_at", Double),
    _required("value"),
    Index("ix_rollouts_live", "repo", "live"),
)

campaigns = Table(
    "campaigns",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    _required("value"),
)

progress = Table(
    "progress",
    metadata,
    _serial(),
    _required("repo"),
    Column("pull", Text, index=True),
    _required("recipe"),
    _required("value"),
    Index("ix_progress_repo", "repo", "recipe"),
)

progress_lists = Table(
    "progress_lists",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("recipe", Text, primary_key=True),
    Column("place", Integer, primary_key=True),
    _required("value"),
)

progress_tallies = Table(
    "progress_tallies",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("recipe", Text, primary_key=True),
    _required("revision", BigInteger, index=True),
    Column("value", Text),  # Null once it has no workspace, which tells each replica to drop its copy.
)

progress_revision = Table(
    "progress_revision",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    _required("revision", BigInteger),
)

targets = Table(
    "targets",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("key", Digest, primary_key=True),
    _required("value"),
    Column("seen_at", Double),  # Null in a row that an older replica writes during a rolling upgrade.
)

uploads = Table(
    "uploads",
    metadata,
    Column("key", Digest, primary_key=True),
    _required("at", Double),
    _required("value"),
    Column("answer", Text),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    _required("secret", Digest),
    _required("repo"),
    _required("value"),
    UniqueConstraint("secret", name="uq_tokens_secret"),
)

notices = Table(
    "notices",
    metadata,
    Column("key", Digest, primary_key=True),
    _required("at", Double),
)

# Holds what `EncryptedBlobs` is given. Despite its name, it has nothing to do with Vault.
vaulted = Table(
    "vaulted",
    metadata,
    Column("key", Digest, primary_key=True),
    _required("ciphertext", LargeBinary),
    _required("expires_at", Double),
)

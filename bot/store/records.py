"""The tables that keep one record in each row, as JSON, and find it by its pull request, repository or key."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import Connection, delete, or_, select, update

from bot.basics.refs import Job, PullRef, RepoRef
from bot.records.campaign import Campaign
from bot.records.evidence import Answer, Evidence, Push, Submission
from bot.records.overrides import Override
from bot.records.pull import PullState
from bot.records.rollout import Rollout
from bot.store.connection import Database, encode
from bot.store.jobs import Jobs
from bot.store.tables import (
    campaigns,
    evidence,
    notices,
    overrides,
    pulls,
    pushes,
    rollouts,
    targets,
    timers,
    uploads,
    vaulted,
)
from bot.workspaces.workspace import Target

_EVIDENCE = select(evidence.c.value).order_by(evidence.c.at, evidence.c.id)
_ROLLOUTS = select(rollouts.c.value).order_by(rollouts.c.merged_at, rollouts.c.pull, rollouts.c.recipe)


class Pulls:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, ref: PullRef) -> PullState | None:
        return self._database.value(select(pulls.c.value).where(pulls.c.pull == str(ref)), PullState)

    def save(self, state: PullState) -> None:
        now = self._database.clock
        self._database.put(pulls, **_pull_columns(state.ref), open=state.open, at=now, value=encode(state))

    def open_in(self, repo: RepoRef) -> list[PullState]:
        query = select(pulls.c.value).where(pulls.c.repo == str(repo), pulls.c.open)
        return sorted(self._database.values(query, PullState), key=lambda state: state.ref)

    def begun(self, repo: RepoRef) -> list[PullState]:
        """Those that are not merged, open or closed, although a workspace has begun to apply them."""
        query = select(pulls.c.value).where(pulls.c.repo == str(repo), pulls.c.value.contains('"begun":[{'))
        return sorted(self._database.values(query, PullState), key=lambda state: state.ref)

    def unread_merges(self, repo: RepoRef) -> list[PullRef]:
        is_unread = pulls.c.value.contains('"is_unread_merge":true')
        query = select(pulls.c.value).where(pulls.c.repo == str(repo), is_unread)
        return sorted(state.ref for state in self._database.values(query, PullState))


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
        row = {**_pull_columns(pull), "key": override.key, "at": override.at.timestamp(), "value": encode(override)}
        self._database.change(self._database.insert(overrides).values(row).on_conflict_do_nothing())

    def for_pull(self, pull: PullRef) -> list[Override]:
        query = select(overrides.c.value).where(overrides.c.pull == str(pull))
        return self._database.values(query.order_by(overrides.c.at, overrides.c.id), Override)


class EvidenceLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._add = database.insert(evidence).on_conflict_do_nothing().returning(evidence.c.id)

    def add(self, repo: RepoRef, items: Iterable[Evidence]) -> list[Evidence]:
        """Returns those whose key is new."""
        with self._database.writing() as connection:
            return [item for item in items if connection.execute(self._add, _evidence_row(repo, item)).all()]

    def for_pull(self, pull: PullRef) -> list[Evidence]:
        return self._database.values(_EVIDENCE.where(evidence.c.pull == str(pull)), Evidence)

    def has_plan_since(self, pull: PullRef, at: datetime) -> bool:
        """In its repository, apart from that pull request's own."""
        recent = select(evidence.c.id).where(evidence.c.repo == str(pull.repo), evidence.c.at >= at.timestamp())
        recent = recent.where(evidence.c.pull.is_distinct_from(str(pull)))
        return self._database.scalar(recent.where(evidence.c.value.contains('"plan":{')).limit(1)) is not None

    def since(self, repo: RepoRef, at: datetime) -> list[Evidence]:
        """All of a repository's evidence from `at` on, with or without a pull request."""
        query = _EVIDENCE.where(evidence.c.repo == str(repo), evidence.c.at >= at.timestamp())
        return self._database.values(query, Evidence)


class Targets:
    """The names under which states have been planned or applied."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def remember(self, repo: RepoRef, seen: Iterable[Target]) -> None:
        rows = [{"repo": str(repo), "key": value, "value": value} for value in sorted(set(map(encode, seen)))]
        if rows:
            now = self._database.clock
            insert = self._database.insert(targets).values(seen_at=now)
            renew = insert.on_conflict_do_update(index_elements=list(targets.primary_key), set_={"seen_at": now})
            with self._database.writing() as connection:
                connection.execute(renew, rows)

    def seen(self, repo: RepoRef, since: datetime | None = None) -> list[Target]:
        query = select(targets.c.value).where(targets.c.repo == str(repo))
        if since:
            query = query.where(or_(targets.c.seen_at.is_(None), targets.c.seen_at >= since.timestamp()))
        return sorted(self._database.values(query, Target), key=encode)

    def forget(self, repo: RepoRef, gone: Iterable[Target]) -> None:
        with self._database.writing() as connection:
            for target in gone:
                connection.execute(delete(targets).where(targets.c.repo == str(repo), targets.c.key == encode(target)))


class Rollouts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, rollout: Rollout) -> None:
        self._database.put(
            rollouts,
            pull=str(rollout.pull),
            recipe=rollout.recipe_id,
            repo=str(rollout.pull.repo),
            live=rollout.ended is None,
            merged_at=rollout.merged_at.timestamp(),
            value=encode(rollout),
        )

    def for_pull(self, pull: PullRef) -> list[Rollout]:
        return self._database.values(_ROLLOUTS.where(rollouts.c.pull == str(pull)), Rollout)

    def live(self, repo: RepoRef) -> list[Rollout]:
        """Those of merged pull requests."""
        return [one for one in self.waiting(repo) if not one.taken]

    def waiting(self, repo: RepoRef) -> list[Rollout]:
        """The live ones, and that of the old blocks."""
        return self._database.values(_ROLLOUTS.where(rollouts.c.repo == str(repo), rollouts.c.live), Rollout)

    def of_old_blocks(self, repo: RepoRef) -> Rollout | None:
        """None unless an adopted block waits."""
        return next((one for one in self.for_pull(PullRef.none_in(repo)) if not one.ended), None)

    def finished(self, repo: RepoRef) -> list[Rollout]:
        """Those that have ended with their change still on the branch, newest first."""
        found = self._database.values(_ROLLOUTS.where(rollouts.c.repo == str(repo), ~rollouts.c.live), Rollout)
        return [one for one in reversed(found) if one.ended not in ("reverted", "carried on") and one.pull.number]

    def unplanned(self, repo: RepoRef) -> list[Rollout]:
        """Those that some workspace has yet to show a plan of, newest first."""
        query = _ROLLOUTS.where(rollouts.c.repo == str(repo), rollouts.c.value.contains('"unplanned":["'))
        return self._database.values(query, Rollout)[::-1]

    def promoting(self, repo: RepoRef) -> list[Rollout]:
        """Those that a later environment or a campaign waits for."""
        query = _ROLLOUTS.where(rollouts.c.repo == str(repo), rollouts.c.value.contains('"promoting":true'))
        return self._database.values(query, Rollout)


class Campaigns:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, repo: RepoRef, campaign: Campaign) -> None:
        self._database.put(campaigns, repo=str(repo), name=campaign.name, value=encode(campaign))

    def in_repo(self, repo: RepoRef) -> list[Campaign]:
        query = select(campaigns.c.value).where(campaigns.c.repo == str(repo)).order_by(campaigns.c.name)
        return self._database.values(query, Campaign)


class Uploads:
    def __init__(self, database: Database, jobs: Jobs) -> None:
        self._database = database
        self._jobs = jobs

    def add(self, submission: Submission) -> None:
        """Enqueues its job in the same transaction. The first submission with an id stays as it is."""
        row = {"key": submission.id, "at": self._database.clock, "value": encode(submission)}
        with self._database.writing() as connection:
            connection.execute(self._database.insert(uploads).values(row).on_conflict_do_nothing())
            self._jobs.enqueue_in(connection, {Job("upload", submission.repo, submission.id): None})
        self._jobs.on_enqueue(0)

    def get(self, upload_id: str) -> Submission | None:
        return self._database.value(select(uploads.c.value).where(uploads.c.key == upload_id), Submission)

    def answer(self, upload_id: str, answer: Answer) -> None:
        self._database.change(update(uploads).where(uploads.c.key == upload_id).values(answer=encode(answer)))

    def answer_of(self, upload_id: str) -> Answer | None:
        return self._database.value(select(uploads.c.answer).where(uploads.c.key == upload_id), Answer)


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

    def keep_only(self, group: str, member: str) -> None:
        """Take the timer `GROUP MEMBER`, and forget the group's others."""
        self._database.change(delete(timers).where(timers.c.name.startswith(f"{group} ")))
        self.take(f"{group} {member}", 0)

    def age(self, name: str) -> float | None:
        """Seconds since the timer was last taken."""
        age: float | None = self._database.scalar(
            select(self._database.clock - timers.c.at).where(timers.c.name == name)
        )
        return age


class EncryptedBlobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, key: str, ciphertext: bytes, expires: datetime) -> None:
        self._database.put(vaulted, key=key, ciphertext=ciphertext, expires_at=expires.timestamp())

    def get(self, key: str) -> bytes | None:
        """None once it has expired."""
        query = select(vaulted.c.ciphertext).where(vaulted.c.key == key, vaulted.c.expires_at > self._database.clock)
        ciphertext: bytes | None = self._database.scalar(query)
        return ciphertext

    def delete(self, key: str) -> None:
        self._database.change(delete(vaulted).where(vaulted.c.key == key))


def _pull_columns(pull: PullRef) -> dict[str, str]:
    return {"repo": str(pull.repo), "pull": str(pull)}


def _push_row(pull: PullRef, push: Push) -> dict[str, object]:
    at = push.at.timestamp()
    key = f"{push.commit} {push.base_branch} {at} {push.exact}"
    return {**_pull_columns(pull), "key": key, "at": at, "value": encode(push)}


def _evidence_row(repo: RepoRef, item: Evidence) -> dict[str, object]:
    pull = None if item.pull is None else str(PullRef(repo, item.pull))
    return {"repo": str(repo), "pull": pull, "key": item.key, "at": item.at.timestamp(), "value": encode(item)}

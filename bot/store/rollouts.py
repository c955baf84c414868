"""Rollouts, one for each merged pull request and recipe."""

from sqlalchemy import select

from bot.basics.refs import PullRef, RepoRef
from bot.migration.rollout import Rollout
from bot.store.connection import Database, encode
from bot.store.tables import rollouts

_OLDEST_FIRST = select(rollouts.c.value).order_by(rollouts.c.merged_at, rollouts.c.pull, rollouts.c.recipe)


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
        return self._database.values(_OLDEST_FIRST.where(rollouts.c.pull == str(pull)), Rollout)

    def live(self, repo: RepoRef) -> list[Rollout]:
        return self._database.values(_OLDEST_FIRST.where(rollouts.c.repo == str(repo), rollouts.c.live), Rollout)

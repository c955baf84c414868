"""What the dashboard and `stopbox status` show, narrowed to what one reader may see and has asked for."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import cached_property, lru_cache, partial
from typing import Final

from msgspec import Struct

from bot.basics.refs import RepoRef
from bot.records.progress import Stage, Summary, Tally, Wait, summarise
from bot.store.database import Store

Readable = frozenset[RepoRef] | None
"""None is every repository."""

NO_TEAM: Final = "-"
"""Asks for the repositories that have none."""

_KEPT_VIEWS = 128
_LONG_AGO, _NEVER = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


Need = tuple[Tally, Wait]
"""A pull request that is blocked, overdue or abandoned."""


def needs_of(tallies: Iterable[Tally], now: datetime) -> list[Need]:
    """Oldest first. Only what the first release stored can lack a time."""
    needs = [(tally, wait) for tally in tallies for wait in tally.waits or () if wait.needs_someone(now)]
    # A clean-up that is blocked has a line of its own, and its rollout's would say to merge it.
    blocked = {(tally.repo, wait.pull) for tally, wait in needs if wait.reason == "blocked" and wait.pull}
    needs = [
        (tally, wait) for tally, wait in needs if wait.reason != "overdue" or (tally.repo, wait.pull) not in blocked
    ]
    return sorted(needs, key=lambda need: need[1].since or _LONG_AGO)


def is_of_team(tally: Tally, team: str | None) -> bool:
    return team is None or (tally.team or NO_TEAM) == team


class View:
    def __init__(
        self, tallies: Sequence[Tally], now: datetime, readable: Readable, team: str | None, name: str
    ) -> None:
        """Each word of `name` must be in a repository's path."""
        chosen = tallies if readable is None else [tally for tally in tallies if tally.repo in readable]
        teams = {tally.team for tally in chosen}
        self.teams = sorted(filter(None, teams), key=str.casefold)
        if self.teams and None in teams:
            self.teams.append(NO_TEAM)
        if team is not None:
            chosen = [tally for tally in chosen if is_of_team(tally, team)]
        if words := name.casefold().split():
            chosen = [tally for tally in chosen if all(word in tally.path.casefold() for word in words)]
        self.summaries: dict[str, Summary] = {summary.recipe: summary for summary in summarise(chosen, now)}
        self._chosen, self._now = chosen, now
        self._at: dict[tuple[str, Stage | None, bool], list[Tally]] = {}

    @cached_property
    def needs(self) -> list[Need]:
        return needs_of(self._chosen, self._now)

    @cached_property
    def needs_by_reason(self) -> dict[str, list[Need]]:
        found: dict[str, list[Need]] = {"blocked": [], "overdue": [], "abandoned": []}
        for need in self.needs:
            found[need[1].reason].append(need)
        return found

    def repositories(self, recipe: str, stage: Stage | None, *, alerts: bool = False) -> Sequence[Tally]:
        """Those that have a workspace at the stage, or at any; with `alerts`, only if that one has an alert."""
        tallies = self.summaries[recipe].tallies if recipe in self.summaries else ()
        if not tallies or not (stage or alerts):
            return tallies
        if (recipe, stage, alerts) not in self._at:
            at_stage = [tally for tally in tallies if stage is None or stage in tally.stages]
            self._at[recipe, stage, alerts] = [one for one in at_stage if not alerts or one.alerts_at(self._now, stage)]
        return self._at[recipe, stage, alerts]

    @cached_property
    def by_name(self) -> dict[tuple[str, str], Tally]:
        """By recipe and `str(RepoRef)`."""
        return {(one.recipe, str(one.repo)): one for one in self._chosen}


class _Moment(Struct, frozen=True):
    tallies: Sequence[Tally]
    until: datetime
    view: Callable[[Readable, str | None, str], View]


class Overview:
    """Safe to share between threads. A view is worked out again only once a workspace has moved or become overdue."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._moment: _Moment | None = None

    def view(self, now: datetime, readable: Readable = None, team: str | None = None, name: str = "") -> View:
        tallies, moment = self._store.progress.tallies(), self._moment
        if moment is None or moment.tallies is not tallies or now > moment.until:
            until = min((one.due for tally in tallies for one in tally.dues if one.due >= now), default=_NEVER)
            moment = self._moment = _Moment(tallies, until, lru_cache(_KEPT_VIEWS)(partial(View, tallies, now)))
        return moment.view(readable, team, name)

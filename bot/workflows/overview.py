"""What the dashboard and `stopbox status` show, narrowed to what one reader may see and has asked for."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial

from msgspec import Struct

from bot.basics.refs import RepoRef
from bot.records.progress import Stage, Summary, Tally, summarise
from bot.store.database import Store

Readable = frozenset[RepoRef] | None
"""None is every repository."""

_KEPT_VIEWS = 128


class View:
    def __init__(self, tallies: Sequence[Tally], readable: Readable, team: str | None) -> None:
        visible = tallies if readable is None else [tally for tally in tallies if tally.repo in readable]
        self.teams = sorted({tally.team for tally in visible if tally.team}, key=str.casefold)
        chosen = visible if team is None else [tally for tally in visible if tally.team == team]
        self.summaries: dict[str, Summary] = {summary.recipe: summary for summary in summarise(chosen)}
        self._at: dict[tuple[str, Stage], list[Tally]] = {}

    def repositories(self, recipe: str, stage: Stage | None) -> Sequence[Tally]:
        """Those that have a workspace at the stage, or all."""
        tallies = self.summaries[recipe].tallies if recipe in self.summaries else ()
        if stage is None or not tallies:
            return tallies
        if (recipe, stage) not in self._at:
            self._at[recipe, stage] = [tally for tally in tallies if stage in tally.stages]
        return self._at[recipe, stage]

    @cached_property
    def by_name(self) -> dict[tuple[str, str], Tally]:
        """By recipe and `str(RepoRef)`."""
        return {(one.recipe, str(one.repo)): one for summary in self.summaries.values() for one in summary.tallies}


class _Moment(Struct, frozen=True):
    tallies: Sequence[Tally]
    view: Callable[[Readable, str | None], View]


class Overview:
    """Safe to share between threads. A view is worked out again only once some workspace has moved."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._moment: _Moment | None = None

    def view(self, readable: Readable = None, team: str | None = None) -> View:
        tallies, moment = self._store.progress.tallies(), self._moment
        if moment is None or moment.tallies is not tallies:
            moment = self._moment = _Moment(tallies, lru_cache(_KEPT_VIEWS)(partial(View, tallies)))
        return moment.view(readable, team)

"""Where each workspace stands, as the dashboard and `stopbox status` show it. Derived, and rewritten by each review.

A workspace counts once for a recipe, however many pull requests it has had. But each of them can need someone.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Final, Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.refs import RepoRef
from bot.recipes.recipe import NO_RECIPE
from bot.records.findings import WORST_FIRST, Kind

Stage = Literal["not started", "open", "blocked", "merged", "applied", "cleaned up"]
STAGES: tuple[Stage, ...] = get_args(Stage)

_LISTING_ORDER: tuple[Stage, ...] = ("blocked", "merged", "open", "not started", "applied", "cleaned up")
"""What most needs a person comes first."""

MAINTAINER: Final = "a maintainer"
"""Who acts where no login can be named, as on a bot's pull request."""
_BOT = re.compile(r"\[bot\]$|[-_]bot$|^(project|group)_\d+_bot|^service_account_|^renovate|^dependabot", re.IGNORECASE)


def actor(login: str) -> str:
    return MAINTAINER if _BOT.search(login) else login


class WorstFinding(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    message: str
    others: int = 0
    """How many more the workspace has."""


class HistoryEntry(Struct, frozen=True):
    at: datetime
    text: str
    url: str | None = None


class Progress(Struct, frozen=True, omit_defaults=True):
    repo: RepoRef
    repo_path: str
    recipe: str
    workspace: str
    stage: Stage
    pull: int | None = None
    """None for a caller that a campaign found and that has no pull request yet."""
    url: str | None = None
    team: str | None = None
    waiting_for: str = ""
    alerts: tuple[str, ...] = ()
    history: tuple[HistoryEntry, ...] = ()
    since: datetime | None = None
    """When it began to wait for what it waits for. For a row that has a `who` and lacks this, the store keeps count."""
    who: str = ""
    """Who acts next: a login, a team, or a role such as `an approver`. Empty while nobody has to.

    Only a row that has one can become overdue."""
    waiting_url: str | None = None
    """The pull request that waits, where that is not its own: the clean-up, or an earlier environment's."""
    stalled_after_days: float = 7
    """The policy's."""
    worst: WorstFinding | None = None
    abandoned: bool = False
    """Its pull request was closed, and was a campaign's or had been applied."""
    change: str = ""
    """What to call it where there is no recipe: `vpc 4.0.0 → 5.0.0`."""

    @property
    def due(self) -> datetime | None:
        return self.since + timedelta(days=self.stalled_after_days) if self.who and self.since else None

    def alerts_at(self, now: datetime) -> tuple[str, ...]:
        """`stalled` is what a review calls a rollout that it has found overdue."""
        is_overdue = self.due is not None and self.due < now
        return ("overdue", *self.alerts) if is_overdue and "stalled" not in self.alerts else self.alerts

    @property
    def waiting_pull(self) -> int | None:
        """The number of the pull request that waits."""
        if self.waiting_url is None:
            return self.pull
        number = self.waiting_url.rpartition("/")[2]
        return int(number) if number.isdecimal() else None


class Wait(Struct, frozen=True, omit_defaults=True):
    """The most urgent thing that one pull request waits for. Whether it is overdue is left to the reader's clock."""

    reason: Literal["abandoned", "blocked", "overdue"]
    stage: Stage
    workspaces: tuple[str, ...]
    waiting_for: str
    who: str
    since: datetime | None = None
    due: datetime | None = None
    pull: int | None = None
    url: str | None = None
    worst: WorstFinding | None = None
    change: str = ""
    alerts: tuple[str, ...] = ()

    def needs_someone(self, now: datetime) -> bool:
        return self.reason != "overdue" or (self.due is not None and self.due < now)


class Due(Struct, frozen=True):
    """When some workspaces become overdue."""

    due: datetime
    stage: Stage
    new_alerts: int
    """How many of them have no other alert."""


class Tally(Struct, frozen=True, omit_defaults=True):
    """One repository's workspaces for one recipe."""

    repo: RepoRef
    path: str
    recipe: str
    team: str | None
    stages: dict[Stage, int]
    """Only those that have a workspace, in the listing order."""
    alerts: int
    """How many workspaces have one, other than being overdue."""
    waits: tuple[Wait, ...] | None = None
    """None only as the first release stored it."""
    dues: tuple[Due, ...] = ()
    alerts_by_stage: dict[Stage, int] = {}

    def alerts_at(self, now: datetime, stage: Stage | None = None) -> int:
        """How many workspaces have an alert or are overdue."""
        count = self.alerts_by_stage.get(stage, 0) if stage else self.alerts
        for one in self.dues:
            if one.due < now and stage in (None, one.stage):
                count += one.new_alerts
        return count

    def places(self, stage: Stage | None) -> range:
        """Where a stage's workspaces, or all, are in the repository's list."""
        if stage is None:
            return range(sum(self.stages.values()))
        start = sum(self.stages.get(earlier, 0) for earlier in _LISTING_ORDER[: _LISTING_ORDER.index(stage)])
        return range(start, start + self.stages.get(stage, 0))


class Summary(Struct, frozen=True):
    """One recipe, over many repositories."""

    recipe: str
    workspaces: dict[Stage, int]
    repositories: dict[Stage, int]
    """How many have a workspace at each stage."""
    alerts: int
    tallies: tuple[Tally, ...]
    """In the listing order."""

    @property
    def total(self) -> int:
        return sum(self.workspaces.values())

    @property
    def done(self) -> int:
        return self.workspaces["applied"] + self.workspaces["cleaned up"]


def latest(rows: Iterable[Progress]) -> list[Progress]:
    """Of one repository's rows for one recipe, that of each workspace's last pull request, in the listing order."""
    in_order = sorted(rows, key=lambda row: row.pull or 0)
    # A campaign's pull request may have been closed in favour of an earlier one. One that was applied has an alert.
    taken = {row.workspace for row in in_order if row.stage != "not started" and not row.abandoned}
    last = {row.workspace: row for row in in_order if row.alerts or not row.abandoned or row.workspace not in taken}
    # A campaign knows a directory's workspaces only from the code. Its plans may show them to have other names.
    started = {_directory(row) for row in last.values() if row.pull}
    kept = [row for row in last.values() if row.pull or _directory(row) not in started]
    # With no recipe, two pull requests are two different changes.
    kept += [row for row in in_order if row.recipe == NO_RECIPE and row.who and last.get(row.workspace) is not row]
    return sorted(kept, key=_place)


def _place(row: Progress) -> tuple[int, int, bool, str]:
    mildness = WORST_FIRST.index(row.worst.kind) if row.worst else len(WORST_FIRST)
    return _LISTING_ORDER.index(row.stage), mildness, not row.alerts, row.workspace


def aged(rows: Iterable[Progress], earlier: Iterable[Progress], now: datetime) -> list[Progress]:
    """A block is as old as its first finding, however often it is planned again. So is a wait that names no time."""

    def key(row: Progress) -> tuple[str, str, Stage, bool]:
        return row.recipe, row.workspace, row.stage, row.abandoned

    began = {key(row): row.since for row in earlier if row.who}
    return [
        replace(row, since=began.get(key(row)) or row.since or now)
        if row.who and (row.stage == "blocked" or row.since is None)
        else row
        for row in rows
    ]


def tally_of(every: Sequence[Progress]) -> Tally:
    """Of one repository's rows for one recipe, which are not empty."""
    rows = latest(every)
    counted = {(row.pull, row.workspace) for row in rows}
    earlier = [row for row in every if row.pull and not row.abandoned and (row.pull, row.workspace) not in counted]
    newest = max(rows, key=lambda row: row.pull or 0)
    stages = dict(Counter(row.stage for row in rows))
    alerts = Counter(row.stage for row in rows if row.alerts)
    by_pull: dict[int | str | None, list[Progress]] = defaultdict(list)
    dues: Counter[tuple[datetime, Stage]] = Counter()
    for row in sorted((*rows, *earlier), key=_place):
        if row.due or row.abandoned or row.stage == "blocked":
            by_pull[row.pull or row.waiting_url].append(row)  # Old blocks have no pull request but their clean-up.
        if row.due:
            dues[row.due, row.stage] += not row.alerts and (row.pull, row.workspace) in counted
    return Tally(
        newest.repo,
        newest.repo_path,
        newest.recipe,
        newest.team,
        stages,
        alerts.total(),
        waits=tuple(map(_wait, by_pull.values())),
        dues=tuple(Due(due, stage, count) for (due, stage), count in dues.items()),
        alerts_by_stage=dict(alerts),
    )


def _wait(rows: Sequence[Progress]) -> Wait:
    """`rows` are in the listing order, which has the worst finding first."""
    stuck = [row for row in rows if row.abandoned or row.stage == "blocked"]
    first = stuck[0] if stuck else min(rows, key=lambda row: row.due.timestamp() if row.due else 0)
    alike = stuck or [row for row in rows if (row.waiting_for, row.due) == (first.waiting_for, first.due)]
    return Wait(
        reason="abandoned" if first.abandoned else "blocked" if stuck else "overdue",
        stage=first.stage,
        workspaces=tuple(row.workspace for row in alike),
        waiting_for=first.waiting_for,
        who=first.who or MAINTAINER,
        since=min((row.since for row in alike if row.since), default=None),
        due=first.due,
        pull=first.waiting_pull,
        url=first.waiting_url or first.url,
        worst=first.worst,
        change=first.change,
        alerts=tuple(dict.fromkeys(alert for row in alike for alert in row.alerts if alert != "stalled")),
    )


def listing_key(tally: Tally) -> tuple[int, bool, str, RepoRef, str]:
    """No two tallies have the same."""
    first_stage = next(iter(tally.stages))
    return _LISTING_ORDER.index(first_stage), not tally.alerts, tally.path.lower(), tally.repo, tally.recipe


def summarise(tallies: Iterable[Tally], now: datetime) -> list[Summary]:
    """One for each recipe. The tallies keep their order."""
    by_recipe = defaultdict(list)
    for tally in tallies:
        by_recipe[tally.recipe].append(tally)
    return [_summary(recipe, by_recipe[recipe], now) for recipe in sorted(by_recipe)]


def _summary(recipe: str, tallies: Sequence[Tally], now: datetime) -> Summary:
    workspaces, repositories = dict.fromkeys(STAGES, 0), dict.fromkeys(STAGES, 0)
    for tally in tallies:
        for stage, count in tally.stages.items():
            workspaces[stage] += count
            repositories[stage] += 1
    alerts = sum(tally.alerts_at(now) if tally.dues else tally.alerts for tally in tallies)
    return Summary(recipe, workspaces, repositories, alerts, tuple(tallies))


def _directory(row: Progress) -> str:
    return re.split("[:@]", row.workspace, maxsplit=1)[0]

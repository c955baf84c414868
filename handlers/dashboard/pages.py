"""The pages: what needs someone and every recipe, one recipe's repositories, and one repository's workspaces."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypedDict

from flask import abort, request
from flask.typing import ResponseReturnValue

from bot.basics.refs import RepoRef
from bot.recipes.recipe import NO_RECIPE
from bot.records.progress import STAGES, Progress, Stage, Tally
from bot.records.released_progress import filled_in
from bot.workflows.old_blocks_progress import OLD_BLOCKS
from bot.workflows.overview import Overview, View
from bot.workflows.session import Services
from handlers.dashboard.access import Access, Viewer
from handlers.dashboard.rendering import Renderer

NEEDS_A_PAGE = 10
REPOSITORIES_A_PAGE = 20
WORKSPACES_A_REPOSITORY = 4
WORKSPACES_A_PAGE = 50
_LONGEST_SEARCH = 200


@dataclass(frozen=True)
class Paging:
    number: int
    last: int
    window: slice

    @classmethod
    def asked_for(cls, count: int, size: int) -> "Paging":
        """A list shrinks as a rollout goes on, so a page past its end is the last one."""
        last = max(1, math.ceil(count / size))
        number = min(max(request.args.get("page", 1, type=int), 1), last)
        return cls(number, last, slice((number - 1) * size, number * size))


class Filters(TypedDict):
    """As the address has them. Each link carries them on."""

    team: str | None
    q: str
    stage: Stage | None
    alerts: int


class Pages:
    def __init__(self, services: Services, access: Access, renderer: Renderer) -> None:
        self._services = services
        self._store = services.store
        self._overview = Overview(services.store)
        self._access = access
        self._renderer = renderer

    def home(self) -> ResponseReturnValue:
        if (viewer := self._access.viewer()) is None:
            return self._sign_in("")
        recipe, now = request.args.get("recipe"), self._store.now()
        filters = _filters(of_workspaces=bool(recipe))
        view = self._overview.view(now, viewer.readable, filters["team"], filters["q"])
        if recipe:
            return self._recipe(viewer, view, recipe, filters, now)
        reason = request.args.get("reason") or None
        if reason and reason not in view.needs_by_reason:
            abort(400, "A `reason` is `blocked`, `overdue` or `abandoned`.")
        needs = view.needs_by_reason[reason] if reason else view.needs
        paging = Paging.asked_for(len(needs), NEEDS_A_PAGE)
        shown = {"needs": needs[paging.window], "reason": reason, "paging": paging}
        return self._page("home", viewer, filters, now, view=view, **shown)

    def repository(self) -> ResponseReturnValue:
        if (viewer := self._access.viewer()) is None:
            return self._sign_in("/repository")
        filters, now = _filters(of_workspaces=True), self._store.now()
        name = request.args.get("recipe", ""), request.args.get("repo", "")
        tally = self._overview.view(now, viewer.readable).by_name.get(name)
        if tally is None:
            abort(404, "There is no such repository, or you cannot read it.")
        paging = Paging.asked_for(count := _count(tally, filters, now), WORKSPACES_A_PAGE)
        rows = self._rows(tally.recipe, [tally], filters, now, paging.window)[tally.repo]
        return self._page("repository", viewer, filters, now, tally=tally, rows=rows, count=count, paging=paging)

    def _recipe(self, viewer: Viewer, view: View, recipe: str, filters: Filters, now: datetime) -> str:
        tallies = view.repositories(recipe, filters["stage"], alerts=bool(filters["alerts"]))
        paging = Paging.asked_for(len(tallies), REPOSITORIES_A_PAGE)
        tallies = tallies[paging.window]
        rows = self._rows(recipe, tallies, filters, now, slice(WORKSPACES_A_REPOSITORY))
        listed = [(one, rows[one.repo], _count(one, filters, now) - len(rows[one.repo])) for one in tallies]
        return self._page("recipe", viewer, filters, now, view=view, recipe=recipe, listed=listed, paging=paging)

    def _rows(
        self, recipe: str, tallies: Sequence[Tally], filters: Filters, now: datetime, window: slice
    ) -> Mapping[RepoRef, list[Progress]]:
        """A window on each repository's workspaces. Those with an alert do not lie together, so all are read."""
        read = slice(None) if filters["alerts"] else window
        stored = self._store.progress.listed(recipe, {one.repo: one.places(filters["stage"])[read] for one in tallies})
        found = {repo: list(map(filled_in, rows)) for repo, rows in stored.items()}
        if not filters["alerts"]:
            return found
        return {repo: [row for row in rows if row.alerts_at(now)][window] for repo, rows in found.items()}

    def _sign_in(self, path: str) -> ResponseReturnValue:
        query = request.query_string.decode(errors="replace")
        wanted = f"{path}?{query}" if query else path
        return self._renderer.page("sign_in", viewer=None, providers=self._access.providers, wanted=wanted), 401

    def _page(self, name: str, viewer: Viewer, filters: Filters, now: datetime, **values: Any) -> str:
        return self._renderer.page(name, viewer=viewer, filters=filters, now=now, title_of=self._title, **values)

    def _title(self, recipe_id: str) -> str:
        """A repository's own recipe is not in the book, nor is a campaign that has none."""
        if recipe_id == NO_RECIPE:
            return "Changes with no recipe"
        if recipe_id == OLD_BLOCKS:
            return "Old blocks"
        recipe = self._services.current().recipes.get(recipe_id)
        return recipe.title if recipe and recipe.title else recipe_id


def _filters(*, of_workspaces: bool) -> Filters:
    return Filters(
        team=request.args.get("team") or None,
        q=request.args.get("q", "").strip()[:_LONGEST_SEARCH],
        stage=_stage() if of_workspaces else None,
        alerts=int(of_workspaces and request.args.get("alerts", "") not in ("", "0")),
    )


def _stage() -> Stage | None:
    wanted = request.args.get("stage", "").replace("-", " ")
    if not wanted:
        return None
    return next((stage for stage in STAGES if stage == wanted), None) or abort(400, "There is no such stage.")


def _count(tally: Tally, filters: Filters, now: datetime) -> int:
    return tally.alerts_at(now, filters["stage"]) if filters["alerts"] else len(tally.places(filters["stage"]))

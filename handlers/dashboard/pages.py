"""The pages: every recipe, one recipe's repositories, and one repository's workspaces."""

import math
from dataclasses import dataclass
from typing import Any

from flask import abort, request
from flask.typing import ResponseReturnValue

from bot.recipes.book import RecipeBook
from bot.records.progress import STAGES, Stage
from bot.store.database import Store
from bot.workflows.overview import Overview, View
from handlers.dashboard.access import Access, Viewer
from handlers.dashboard.rendering import Renderer

REPOSITORIES_A_PAGE = 20
WORKSPACES_A_REPOSITORY = 4
WORKSPACES_A_PAGE = 50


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


class Pages:
    def __init__(self, store: Store, recipes: RecipeBook, access: Access, renderer: Renderer) -> None:
        self._progress = store.progress
        self._overview = Overview(store)
        self._recipes = recipes
        self._access = access
        self._renderer = renderer

    def home(self) -> ResponseReturnValue:
        if (viewer := self._access.viewer()) is None:
            return self._sign_in("")
        team = request.args.get("team") or None
        view = self._overview.view(viewer.readable, team)
        if recipe := request.args.get("recipe"):
            return self._recipe(viewer, view, recipe, team)
        return self._page("recipes", viewer, summaries=view.summaries.values(), teams=view.teams, team=team)

    def repository(self) -> ResponseReturnValue:
        if (viewer := self._access.viewer()) is None:
            return self._sign_in("/repository")
        recipe, stage = request.args.get("recipe", ""), _stage()
        tally = self._overview.view(viewer.readable).by_name.get((recipe, request.args.get("repo", "")))
        if tally is None:
            abort(404, "There is no such repository, or you cannot read it.")
        places = tally.places(stage)
        paging = Paging.asked_for(len(places), WORKSPACES_A_PAGE)
        rows = self._progress.listed(recipe, {tally.repo: places[paging.window]})[tally.repo]
        return self._page("repository", viewer, tally=tally, rows=rows, stage=stage, paging=paging)

    def _recipe(self, viewer: Viewer, view: View, recipe: str, team: str | None) -> str:
        stage = _stage()
        tallies = view.repositories(recipe, stage)
        paging = Paging.asked_for(len(tallies), REPOSITORIES_A_PAGE)
        shown = tallies[paging.window]
        rows = self._progress.listed(recipe, {one.repo: one.places(stage)[:WORKSPACES_A_REPOSITORY] for one in shown})
        summary = view.summaries.get(recipe)
        filters = {"recipe": recipe, "teams": view.teams, "team": team, "stage": stage}
        return self._page("recipe", viewer, summary=summary, tallies=shown, rows=rows, paging=paging, **filters)

    def _sign_in(self, path: str) -> ResponseReturnValue:
        query = request.query_string.decode(errors="replace")
        wanted = f"{path}?{query}" if query else path
        return self._renderer.page("sign_in", viewer=None, providers=self._access.providers, wanted=wanted), 401

    def _page(self, name: str, viewer: Viewer, **values: Any) -> str:
        return self._renderer.page(name, viewer=viewer, title_of=self._title, **values)

    def _title(self, recipe_id: str) -> str:
        """A repository's own recipe is not in the book."""
        recipe = self._recipes.get(recipe_id)
        return recipe.title if recipe and recipe.title else recipe_id


def _stage() -> Stage | None:
    wanted = request.args.get("stage")
    if not wanted:
        return None
    return next((stage for stage in STAGES if stage == wanted), None) or abort(400, "There is no such stage.")

"""Stopbox as a library. Every other module is internal and may change in any release."""

import os
from collections.abc import Iterable
from pathlib import Path

from bot.basics.errors import InputError, StopboxError
from bot.editing.rewrite import CallRewrite, Rewrite
from bot.offline.checkout import open_checkout
from bot.offline.forecasting import CallForecast, Forecasts, by_call, forecast_checkout
from bot.offline.migration import Migrated, migrate_folder
from bot.offline.plan_files import PlanFile, Saved, load, plans_in
from bot.offline.recipes import RecipeChoice, chosen_recipe, recipe_book
from bot.offline.verification import PlanVerdict, Verification, verify_plans
from bot.recipes.loading import built_in
from bot.recipes.recipe import Recipe
from bot.records.findings import Finding, Verdict
from bot.terraform.plans.model import Change, Plan

__all__ = [
    "CallForecast",
    "CallRewrite",
    "Change",
    "Finding",
    "Forecasts",
    "InputError",
    "Migrated",
    "Plan",
    "PlanFile",
    "PlanVerdict",
    "Recipe",
    "Rewrite",
    "StopboxError",
    "Verdict",
    "Verification",
    "forecast",
    "load_recipe",
    "migrate",
    "read_plans",
    "verify",
]

_AnyPath = str | os.PathLike[str]
_PlanSource = _AnyPath | bytes | PlanFile


def read_plans(source: _AnyPath | bytes, *, workspace: str | None = None) -> tuple[PlanFile, ...]:
    """The plans in a file, or in its bytes: Terraform's text or JSON, a posted comment or a Terragrunt log.

    `workspace` says which workspace a single plan is for, such as `envs/prod`.
    """
    return plans_in([_saved(source, workspace)])


def load_recipe(source: _AnyPath) -> Recipe:
    """A built-in recipe by its id, or any recipe from its file."""
    return chosen_recipe(_choice(source), built_in())


def forecast(
    *,
    before: _AnyPath | None = None,
    after: _AnyPath = ".",
    base: str | None = None,
    workspace: str | None = None,
    var_files: Iterable[_AnyPath] = (),
    offline: bool = False,
) -> Forecasts:
    """What `stopbox forecast` does. With no `before`, the old code is the git merge base of `after`."""
    checkout = open_checkout(Path(after), None if before is None else Path(before), base)
    passed = [Path(file) for file in var_files]
    return by_call(checkout, forecast_checkout(checkout, workspace=workspace, var_files=passed, offline=offline))


def migrate(
    folder: _AnyPath = ".",
    *,
    write: bool = False,
    recipe: Recipe | _AnyPath | None = None,
    recipes: Iterable[Recipe | _AnyPath] = (),
    plans: Iterable[_PlanSource] = (),
    to: str | None = None,
    calls: Iterable[str] = (),
    module: str | None = None,
    before: _AnyPath | None = None,
    base: str | None = None,
    recipes_only: bool = False,
    built_in: bool = True,
    offline: bool = False,
) -> Migrated:
    """What `stopbox migrate` does. The result is a `Rewrite`, whose paths start at `folder`."""
    return migrate_folder(
        Path(folder),
        before=None if before is None else Path(before),
        base=base,
        to=to,
        labels=[calls] if isinstance(calls, str) else list(calls),
        module=module,
        recipe=_choice(recipe) if recipe else None,
        recipes=[_choice(each) for each in recipes],
        recipes_only=recipes_only,
        built_in=built_in,
        plans=[file.plan for file in _files(plans)],
        offline=offline,
        write=write,
    ).result


def verify(
    plan: _PlanSource,
    *more_plans: _PlanSource,
    before: _AnyPath | None = None,
    after: _AnyPath = ".",
    base: str | None = None,
    var_files: Iterable[_AnyPath] = (),
    recipes: Iterable[Recipe | _AnyPath] = (),
    every_workspace: bool = False,
    offline: bool = False,
) -> Verification:
    """What `stopbox verify` does. With no `before`, the old code is the git merge base of `after`."""
    files = _files((plan, *more_plans))
    checkout = open_checkout(Path(after), None if before is None else Path(before), base)
    book = recipe_book(map(_choice, recipes), checkout.before.tree)
    passed = [Path(file) for file in var_files]
    return verify_plans(files, checkout, book, var_files=passed, every_workspace=every_workspace, offline=offline)


def _files(sources: Iterable[_PlanSource]) -> list[PlanFile]:
    given = list(sources)
    unread = (_saved(source) for source in given if not isinstance(source, PlanFile))
    return [*(source for source in given if isinstance(source, PlanFile)), *plans_in(unread)]


def _saved(source: _AnyPath | bytes, workspace: str | None = None) -> Saved:
    return Saved("<bytes>", source, workspace=workspace) if isinstance(source, bytes) else load(Path(source), workspace)


def _choice(recipe: Recipe | _AnyPath) -> RecipeChoice:
    return recipe if isinstance(recipe, Recipe | str) else Path(recipe)

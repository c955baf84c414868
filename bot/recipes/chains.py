"""Recipes that are made from others: one for each sub-module, and one for a jump over several versions."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from bot.recipes.patterns import (
    new_pattern,
    short_name,
)
from bot.recipes.plan_rules import PlanRules
from bot.recipes.recipe import Recipe, Rules, Step

_NOT_COVERED = "jump-not-covered"


def covers_the_jump(recipe: Recipe) -> bool:
    return all(step.id != _NOT_COVERED for step in recipe.steps)


def uncovered_step(links: list[Recipe]) -> Step:
    start, end = (pattern.versions or "any version" for pattern in (links[0].old, new_pattern(links[-1])))
    return Step(
        _NOT_COVERED,
        f"The recipes cover only part of this jump, from `{start}` to `{end}`. Make that part a change of its own, and "
        "follow the module's upgrade guides for the rest.",
    )


def for_submodules(recipe: Recipe) -> list[Recipe]:
    derived = []
    for folder, rules in recipe.submodules.items():
        own = {**asdict(rules), "title": rules.title or f"{recipe.title} ({folder})"}
        own["requires"] = rules.requires or recipe.requires
        becomes = own.pop("becomes")
        new = replace(new_pattern(recipe), subdir=becomes or folder, gone_subdir=folder if becomes else None)
        places = {"old": replace(recipe.old, subdir=folder), "new": new}
        derived.append(with_own_text(replace(recipe, id=f"{recipe.id}//{folder}", submodules={}, **own, **places)))
    return derived


def chained(links: Sequence[Recipe]) -> Recipe:
    """A jump over a version that must be applied on the way is refused, by a step that only going back can finish."""
    if len(links) == 1:
        return links[0]
    parts = [replace(_refusing_to_be_skipped(link), text="", examples=(), submodules={}) for link in links[:-1]]
    parts.append(replace(links[-1], text="", examples=(), submodules={}))
    lists = {name: _concatenated(parts, name) for name, value in asdict(Rules()).items() if isinstance(value, tuple)}
    whole = Recipe(
        id="+".join(link.id for link in parts),
        title=", then ".join(link.title for link in parts),
        old=parts[0].old,
        new=replace(new_pattern(parts[-1]), gone_subdir=parts[0].new.gone_subdir or parts[-1].new.gone_subdir),
        plan=_joined_plans([link.plan for link in parts]),
        downtime="; ".join(dict.fromkeys(link.downtime for link in parts if link.downtime)),
        apply_before_next=parts[-1].apply_before_next,
        chain=tuple(parts),
        no_recipe_plan=next((link.no_recipe_plan for link in parts if not link.is_trusted), None),
    )
    return with_own_text(replace(whole, **lists))


def with_step(recipe: Recipe, step: Step) -> Recipe:
    if recipe.chain:
        return chained([with_step(recipe.chain[0], step), *recipe.chain[1:]])
    return with_own_text(replace(recipe, steps=(step, *recipe.steps), submodules={}))


def _refusing_to_be_skipped(link: Recipe) -> Recipe:
    if not link.apply_before_next:
        return link
    stop = short_name(new_pattern(link), link.new.version)
    step = Step(
        f"apply-{link.id}-first", f"Do not jump: migrate to {stop} and apply that first. {link.apply_before_next}"
    )
    return replace(link, steps=(step, *link.steps), apply_before_next="")


def _joined_plans(plans: Sequence[PlanRules]) -> PlanRules:
    lists = {name: _concatenated(plans, name) for name, value in asdict(plans[0]).items() if isinstance(value, tuple)}
    strictest = replace(
        plans[0],
        stop_on_data_loss=any(plan.stop_on_data_loss for plan in plans),
        may_be_empty=all(plan.may_be_empty for plan in plans),
        unlisted="allowed" if all(plan.unlisted == "allowed" for plan in plans) else "unexpected",
    )
    return replace(strictest, **lists)


def _concatenated(parts: Sequence[object], name: str) -> tuple[Any, ...]:
    items: list[Any] = []
    for part in parts:
        items += [item for item in getattr(part, name) if item not in items]
    return tuple(items)


def with_own_text(recipe: Recipe) -> Recipe:
    """JSON is YAML, so the text loads like any recipe's."""
    bare = replace(recipe, text="", examples=())
    return replace(bare, text=msgspec.json.format(msgspec.json.encode(bare), indent=1).decode())

"""Recipes made from others: one for each sub-module, and one for a jump over several."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from bot.migration.module_patterns import new_pattern, short_name
from bot.migration.plan_rules import PlanRules
from bot.migration.recipe import Recipe, Rules, Step


def for_submodules(recipe: Recipe) -> list[Recipe]:
    derived = []
    for folder, rules in recipe.submodules.items():
        own = {**asdict(rules), "title": rules.title or f"{recipe.title} ({folder})"}
        own["requires"] = rules.requires or recipe.requires
        places = {"old": replace(recipe.old, subdir=folder), "new": replace(new_pattern(recipe), subdir=folder)}
        derived.append(_kept(replace(recipe, id=f"{recipe.id}//{folder}", submodules={}, **own, **places)))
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
        new=new_pattern(parts[-1]),
        plan=_joined_plans([link.plan for link in parts]),
        downtime="; ".join(dict.fromkeys(link.downtime for link in parts if link.downtime)),
        apply_before_next=parts[-1].apply_before_next,
        chain=tuple(parts),
    )
    return _kept(replace(whole, **lists))


def with_step(recipe: Recipe, step: Step) -> Recipe:
    if recipe.chain:
        return chained([with_step(recipe.chain[0], step), *recipe.chain[1:]])
    return _kept(replace(recipe, steps=(step, *recipe.steps), submodules={}))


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


def _kept(recipe: Recipe) -> Recipe:
    """JSON is YAML, so the text loads like any recipe's."""
    bare = replace(recipe, text="", examples=())
    return replace(bare, text=msgspec.json.format(msgspec.json.encode(bare), indent=1).decode())

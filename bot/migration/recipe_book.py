"""All the recipes that are in force, and which of them fits a call or a change."""

from collections.abc import Iterable, Iterator

from bot.migration.derived_recipes import chained, for_submodules, with_step
from bot.migration.module_patterns import fits, has_version, is_same_module, names, new_pattern, version_range
from bot.migration.recipe import NO_RECIPE, ModulePattern, Recipe, Step
from bot.terraform.module import ModuleCall
from bot.terraform.versions import parse_constraint

_LONGEST_CHAIN = 12


class RecipeBook:
    """A later recipe replaces an earlier one with its id, and wins where both fit."""

    def __init__(self, recipes: Iterable[Recipe]) -> None:
        self._given: dict[str, Recipe] = {}
        for recipe in recipes:
            self._given.pop(recipe.id, None)
            self._given[recipe.id] = recipe
        self._by_id = {each.id: each for recipe in self._given.values() for each in (recipe, *for_submodules(recipe))}

    def __iter__(self) -> Iterator[Recipe]:
        return iter(self._by_id.values())

    @property
    def no_recipe(self) -> Recipe:
        return self._by_id.get(NO_RECIPE) or Recipe(id=NO_RECIPE)

    def get(self, id: str) -> Recipe | None:
        """`a+b` is the jump over those two."""
        if id in self._by_id:
            return self._by_id[id]
        links = [self._by_id[part] for part in id.split("+") if part in self._by_id]
        return chained(links) if len(links) == id.count("+") + 1 else None

    def with_recipes(self, more: Iterable[Recipe]) -> "RecipeBook":
        added = list(more)
        return RecipeBook([*self._given.values(), *added]) if added else self

    def for_call(self, call: ModuleCall) -> Recipe | None:
        """What takes a call of an old module as far as it can go in one change."""
        first = next((recipe for recipe in self._preferred() if fits(recipe.old, call)), None)
        if first is None:
            return None
        links = self._onwards(first)
        last = next((at for at, link in enumerate(links) if link.apply_before_next), len(links) - 1)
        return chained(links[: last + 1])

    def leading_to(self, call: ModuleCall) -> list[Recipe]:
        """The recipes whose new module this call has already."""
        return [recipe for recipe in self._preferred() if fits(new_pattern(recipe), call)]

    def for_change(self, old: ModuleCall, new: ModuleCall) -> Recipe | None:
        """For a revert, ask with the calls the other way round."""
        jumps = [
            links[: last + 1]
            for first in self._preferred()
            if names(first.old, old.source)
            for links in [self._onwards(first)]
            for last in range(len(links))
            if names(new_pattern(links[last]), new.source)
        ]
        for links in sorted(jumps, key=len):
            if fits(links[0].old, old) and fits(new_pattern(links[-1]), new):
                return chained(links)
        for links in sorted(jumps, key=len, reverse=True):
            starts_early, ends_late = _is_below(old, links[0].old), _is_above(new, new_pattern(links[-1]))
            if (starts_early or fits(links[0].old, old)) and (ends_late or fits(new_pattern(links[-1]), new)):
                return with_step(chained(links), _uncovered(links))
        return None

    def _preferred(self) -> Iterator[Recipe]:
        return reversed(self._by_id.values())

    def _onwards(self, first: Recipe) -> list[Recipe]:
        links = [first]
        while len(links) < _LONGEST_CHAIN and (following := self._after(links)):
            links.append(following)
        return links

    def _after(self, links: list[Recipe]) -> Recipe | None:
        reached = new_pattern(links[-1])
        version = parse_constraint(reached.version) if reached.version else None
        unused = (recipe for recipe in self._preferred() if all(recipe.id != link.id for link in links))
        return next(
            (each for each in unused if is_same_module(reached, each.old) and has_version(each.old, version)), None
        )


def _is_below(call: ModuleCall, pattern: ModulePattern) -> bool:
    wanted, given = version_range(pattern), call.constraint
    if wanted is None or given is None or wanted.lowest is None or given.highest is None:
        return False
    return given.highest <= wanted.lowest and not given.overlaps(wanted)


def _is_above(call: ModuleCall, pattern: ModulePattern) -> bool:
    wanted, given = version_range(pattern), call.constraint
    if wanted is None or given is None or wanted.highest is None or given.lowest is None:
        return False
    return given.lowest >= wanted.highest and not given.overlaps(wanted)


def _uncovered(links: list[Recipe]) -> Step:
    start, end = (pattern.versions or "any version" for pattern in (links[0].old, new_pattern(links[-1])))
    return Step(
        "jump-not-covered",
        f"The recipes cover only part of this jump, from `{start}` to `{end}`. Make that part a change of its own, and "
        "follow the module's upgrade guides for the rest.",
    )

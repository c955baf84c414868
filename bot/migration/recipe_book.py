"""All the recipes that are in force, and which of them fits a call or a change."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from bot.migration.derived_recipes import chained, for_submodules, with_step
from bot.migration.module_patterns import fits, has_version, is_same_module, names, new_pattern, version_range
from bot.migration.recipe import NO_RECIPE, ModulePattern, Recipe, Step
from bot.terraform.module import ModuleCall
from bot.terraform.sources import Source
from bot.terraform.versions import parse_constraint

_LONGEST_CHAIN = 12


class Unread(Struct, frozen=True):
    """A recipe that is loaded only when a call may fit it. Its outline has no more than `id`, `old` and `new`."""

    outline: Recipe
    load: Callable[[], Recipe]


class _Family:
    """A recipe and those of its sub-modules."""

    def __init__(self, given: Recipe | Unread) -> None:
        self._given = given
        self._outline = given.outline if isinstance(given, Unread) else given
        self.id = self._outline.id

    @cached_property
    def recipes(self) -> list[Recipe]:
        recipe = self._given.load() if isinstance(self._given, Unread) else self._given
        return [recipe, *for_submodules(recipe)]

    @cached_property
    def _modules(self) -> tuple[ModulePattern, ModulePattern]:
        return self._outline.old, new_pattern(self._outline)

    def may_name(self, source: Source) -> bool:
        # A local path does not show where the module ends and its sub-module begins.
        if source.kind == "local":
            return any(module.local for module in self._modules)
        return any(names(replace(module, subdir=source.subdirectory), source) for module in self._modules)

    def may_follow(self, reached: ModulePattern) -> bool:
        return is_same_module(reached, replace(self._outline.old, subdir=reached.subdir))


class RecipeBook:
    """A later recipe replaces an earlier one with its id, and wins where both fit."""

    def __init__(self, recipes: Iterable[Recipe | Unread], *, after: "RecipeBook | None" = None) -> None:
        self._families: dict[str, _Family] = dict(after._families) if after else {}
        for family in map(_Family, recipes):
            self._families.pop(family.id, None)
            self._families[family.id] = family

    def __iter__(self) -> Iterator[Recipe]:
        return iter(self._by_id(lambda _: True).values())

    @property
    def no_recipe(self) -> Recipe:
        return self._with_id(NO_RECIPE) or Recipe(id=NO_RECIPE)

    def get(self, id: str) -> Recipe | None:
        """`a+b` is the jump over those two."""
        if recipe := self._with_id(id):
            return recipe
        links = [link for part in id.split("+") if (link := self._with_id(part))]
        return chained(links) if len(links) == id.count("+") + 1 else None

    def with_recipes(self, more: Iterable[Recipe]) -> "RecipeBook":
        added = list(more)
        return RecipeBook(added, after=self) if added else self

    def for_call(self, call: ModuleCall) -> Recipe | None:
        """What takes a call of an old module as far as it can go in one change."""
        first = next((recipe for recipe in self._naming(call.source) if fits(recipe.old, call)), None)
        if first is None:
            return None
        links = self._onwards(first)
        last = next((at for at, link in enumerate(links) if link.apply_before_next), len(links) - 1)
        return chained(links[: last + 1])

    def leading_to(self, call: ModuleCall) -> list[Recipe]:
        """The recipes whose new module this call has already."""
        return [recipe for recipe in self._naming(call.source) if fits(new_pattern(recipe), call)]

    def for_change(self, old: ModuleCall, new: ModuleCall) -> Recipe | None:
        """For a revert, ask with the calls the other way round."""
        jumps = [
            links[: last + 1]
            for first in self._naming(old.source)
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

    def _by_id(self, is_wanted: Callable[[_Family], bool]) -> dict[str, Recipe]:
        return {recipe.id: recipe for family in filter(is_wanted, self._families.values()) for recipe in family.recipes}

    def _with_id(self, id: str) -> Recipe | None:
        return self._by_id(lambda family: id == family.id or id.startswith(f"{family.id}//")).get(id)

    def _naming(self, source: Source) -> Iterator[Recipe]:
        """The preferred one first."""
        return reversed(self._by_id(lambda family: family.may_name(source)).values())

    def _onwards(self, first: Recipe) -> list[Recipe]:
        links = [first]
        while len(links) < _LONGEST_CHAIN and (following := self._after(links)):
            links.append(following)
        return links

    def _after(self, links: list[Recipe]) -> Recipe | None:
        reached = new_pattern(links[-1])
        version = parse_constraint(reached.version) if reached.version else None
        candidates = reversed(self._by_id(lambda family: family.may_follow(reached)).values())
        unused = (recipe for recipe in candidates if all(recipe.id != link.id for link in links))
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

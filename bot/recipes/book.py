"""All the recipes that are in force, and which of them fits a call or a change."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from bot.recipes.chains import chained, covers_the_jump, for_submodules, uncovered_step, with_own_text, with_step
from bot.recipes.patterns import (
    fits,
    has_version,
    is_above,
    is_below,
    is_same_module,
    names,
    new_pattern,
)
from bot.recipes.recipe import NO_RECIPE, ModulePattern, Recipe
from bot.terraform.module import ModuleCall
from bot.terraform.sources import Source
from bot.terraform.versions import parse_constraint

_LONGEST_CHAIN = 12

_PackageName = tuple[str, str, str]


class Unread(Struct, frozen=True):
    """A recipe that is loaded only when a call may fit it. Its outline has no more than `id`, `old` and `new`."""

    outline: Recipe
    load: Callable[[], Recipe]


class _Family:
    """A recipe and those of its sub-modules."""

    def __init__(self, given: Recipe | Unread) -> None:
        self._given = given
        self.outline = given.outline if isinstance(given, Unread) else given
        self.id = self.outline.id

    @cached_property
    def recipes(self) -> list[Recipe]:
        recipe = self._given.load() if isinstance(self._given, Unread) else self._given
        return [recipe, *for_submodules(recipe)]

    @cached_property
    def _modules(self) -> tuple[ModulePattern, ModulePattern]:
        return self.outline.old, new_pattern(self.outline)

    def may_name(self, source: Source) -> bool:
        # A local path does not show where the module ends and its sub-module begins.
        if source.kind == "local":
            return any(module.local for module in self._modules)
        return any(names(replace(module, subdir=source.subdirectory), source) for module in self._modules)

    def may_follow(self, reached: ModulePattern) -> bool:
        return is_same_module(reached, replace(self.outline.old, subdir=reached.subdir))


class RecipeBook:
    """A later recipe replaces an earlier one with its id, and wins where both fit.

    A published recipe fits only calls of the package that it came from, and every other recipe wins over it.
    """

    def __init__(self, recipes: Iterable[Recipe | Unread], *, after: "RecipeBook | None" = None) -> None:
        self._families: dict[str, _Family] = dict(after._families) if after else {}
        self._releases: dict[Source, str] = dict(after._releases) if after else {}
        self._published: dict[_PackageName, dict[str, Recipe]] = dict(after._published) if after else {}
        self._merged: dict[_PackageName, RecipeBook] = {}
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

    def with_only(self, recipes: Iterable[Recipe]) -> "RecipeBook":
        book = RecipeBook(recipes)
        book._releases = self._releases
        return book

    def with_last_resorts(self, more: Iterable[Recipe]) -> "RecipeBook":
        """Every other recipe wins over these."""
        book = self.with_only(more)
        book._families |= self._families
        book._published = self._published
        return book

    def with_published(self, source: Source, recipes: Sequence[Recipe]) -> "RecipeBook":
        """One whose id is taken gets another. Where two releases have the same id, one that is not trusted stays."""
        package = _package_of(source)
        own = dict(self._published.get(package, {}))
        others = (recipe for name, each in self._published.items() if name != package for recipe in each.values())
        taken = {*self._families, *(recipe.id for recipe in others)}
        mark = hashlib.sha256(ascii(package).encode()).hexdigest()[:8]
        for recipe in recipes:
            if recipe.id not in own or own[recipe.id].is_trusted:
                is_taken = recipe.id in taken
                own[recipe.id] = with_own_text(replace(recipe, id=f"{recipe.id}-{mark}")) if is_taken else recipe
        if not own or own == self._published.get(package):
            return self
        book = RecipeBook((), after=self)
        book._published[package] = own
        return book

    @cached_property
    def without_published(self) -> "RecipeBook":
        if not self._published:
            return self
        book = RecipeBook((), after=self)
        book._published = {}
        return book

    def _with_those_of(self, source: Source) -> "RecipeBook | None":
        package = _package_of(source)
        if package in self._published and package not in self._merged:
            self._merged[package] = self.without_published.with_last_resorts(self._published[package].values())
        return self._merged.get(package)

    def with_release(self, commit: Source, version: str) -> "RecipeBook":
        book = RecipeBook((), after=self)
        book._releases[_whole(commit)] = version
        return book

    def released(self, call: ModuleCall) -> ModuleCall:
        """With its version, if it pins a commit that a tag is known to name."""
        version = self._releases.get(_whole(call.source)) if self._releases else None
        return replace(call, source=replace(call.source, version=version)) if version else call

    def may_name(self, source: Source) -> bool:
        is_published = _package_of(source) in self._published
        return is_published or any(family.may_name(source) for family in self._families.values())

    def whole_recipes(self, is_wanted: Callable[[Recipe], bool]) -> list[Recipe]:
        """`is_wanted` may see no more than an outline."""
        return [family.recipes[0] for family in self._families.values() if is_wanted(family.outline)]

    def for_call(self, call: ModuleCall) -> Recipe | None:
        """What takes a call of an old module as far as it can go in one change."""
        if merged := self._with_those_of(call.source):
            return merged.for_call(call)
        call = self.released(call)
        first = next((recipe for recipe in self._naming(call.source) if fits(recipe.old, call)), None)
        if first is None:
            return None
        links = self._onwards(first)
        last = next((at for at, link in enumerate(links) if link.apply_before_next), len(links) - 1)
        return chained(links[: last + 1])

    def leading_to(self, call: ModuleCall) -> list[Recipe]:
        """The recipes whose new module this call has already."""
        if merged := self._with_those_of(call.source):
            return merged.leading_to(call)
        return [recipe for recipe in self._naming(call.source) if fits(new_pattern(recipe), self.released(call))]

    def for_change(self, old: ModuleCall, new: ModuleCall) -> Recipe | None:
        """For a revert, ask with the calls the other way round."""
        own = self._for_change(old, new)
        merged = self._with_those_of(new.source) if _package_of(old.source) == _package_of(new.source) else None
        if merged is None or (own and covers_the_jump(own)):
            return own
        whole = merged.for_change(old, new)
        keeps_own = whole and {link.id for link in whole.links}.issuperset(
            link.id for link in (own.links if own else ())
        )
        return whole if keeps_own else own

    def _for_change(self, old: ModuleCall, new: ModuleCall) -> Recipe | None:
        old, new = self.released(old), self.released(new)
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
            starts_early, ends_late = is_below(old, links[0].old), is_above(new, new_pattern(links[-1]))
            if (starts_early or fits(links[0].old, old)) and (ends_late or fits(new_pattern(links[-1]), new)):
                return with_step(chained(links), uncovered_step(links))
        return None

    def _by_id(self, is_wanted: Callable[[_Family], bool]) -> dict[str, Recipe]:
        return {recipe.id: recipe for family in filter(is_wanted, self._families.values()) for recipe in family.recipes}

    def _with_id(self, id: str) -> Recipe | None:
        found = self._by_id(lambda family: id == family.id or id.startswith(f"{family.id}//")).get(id)
        published = (RecipeBook(each.values())._with_id(id) for each in self._published.values())
        return found or next(filter(None, published), None)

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


def _package_of(source: Source) -> _PackageName:
    return source.kind, source.host, source.path


def _whole(source: Source) -> Source:
    """The same for every spelling and sub-module of one commit."""
    return replace(source, text="", subdirectory="")

"""All the recipes that are in force, and which of them fits a call or a change.

Some are made from others: one for each sub-module, and one for a jump over several versions.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from bot.recipes.plan_rules import PlanRules
from bot.recipes.recipe import NO_RECIPE, ModulePattern, Recipe, Rules, Step
from bot.terraform.module import ModuleCall
from bot.terraform.sources import Source
from bot.terraform.versions import Constraint, parse_constraint

UNNUMBERED = re.compile(r"-(?:<\w+>|latest)(?=\.|$)")
"""What stands in an archive's name in place of a version."""

_LONGEST_CHAIN = 12
_NOT_COVERED = "jump-not-covered"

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
        return [recipe, *_for_submodules(recipe)]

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
        return _chained(links) if len(links) == id.count("+") + 1 else None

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
        return _chained(links[: last + 1])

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
                return _chained(links)
        for links in sorted(jumps, key=len, reverse=True):
            starts_early, ends_late = _is_below(old, links[0].old), _is_above(new, new_pattern(links[-1]))
            if (starts_early or fits(links[0].old, old)) and (ends_late or fits(new_pattern(links[-1]), new)):
                return _with_step(_chained(links), _uncovered(links))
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


def covers_the_jump(recipe: Recipe) -> bool:
    return all(step.id != _NOT_COVERED for step in recipe.steps)


def _whole(source: Source) -> Source:
    """The same for every spelling and sub-module of one commit."""
    return replace(source, text="", subdirectory="")


def _is_below(call: ModuleCall, pattern: ModulePattern) -> bool:
    wanted, given = _version_range(pattern), call.constraint
    if wanted is None or given is None or wanted.lowest is None or given.highest is None:
        return False
    return given.highest <= wanted.lowest and not given.overlaps(wanted)


def _is_above(call: ModuleCall, pattern: ModulePattern) -> bool:
    wanted, given = _version_range(pattern), call.constraint
    if wanted is None or given is None or wanted.highest is None or given.lowest is None:
        return False
    return given.lowest >= wanted.highest and not given.overlaps(wanted)


def _uncovered(links: list[Recipe]) -> Step:
    start, end = (pattern.versions or "any version" for pattern in (links[0].old, new_pattern(links[-1])))
    return Step(
        _NOT_COVERED,
        f"The recipes cover only part of this jump, from `{start}` to `{end}`. Make that part a change of its own, and "
        "follow the module's upgrade guides for the rest.",
    )


def new_pattern(recipe: Recipe) -> ModulePattern:
    """`new`, with what it leaves out filled in."""
    old, new = recipe.old, recipe.new
    if not any(_spellings(new)):
        new = replace(old, name=new.name or old.name, subdir=new.subdir or old.subdir, versions=new.versions)
    versions = new.versions
    if versions is None and recipe.new.version and is_same_module(old, new):
        versions = f"~> {recipe.new.version.split('.')[0]}.0"
    return replace(new, versions=versions, version=recipe.new.version)


def is_same_module(one: ModulePattern, other: ModulePattern) -> bool:
    shared = any(mine and mine == theirs for mine, theirs in zip(_spellings(one), _spellings(other), strict=True))
    return shared and one.subdir == other.subdir


def fits(pattern: ModulePattern, call: ModuleCall) -> bool:
    return names(pattern, call.source) and has_version(pattern, call.constraint)


def names(pattern: ModulePattern, source: Source) -> bool:
    """Whether the source is this module, at any version and under any host."""
    wanted = spelling_for(pattern, source)
    if wanted is None:
        return False
    if source.kind == "local":
        wanted = f"{wanted}/{pattern.subdir}".rstrip("/")
    elif source.subdirectory not in (pattern.subdir, pattern.gone_subdir):
        return False
    path = UNNUMBERED.sub("", source.path) if source.kind == "archive" else source.path
    return fnmatchcase(f"/{path}".lower(), f"*/{wanted}".lower())


def mended_subdirectory(recipe: Recipe, source: Source) -> str | None:
    """For a source at the new version: the folder that it must name, if it still names one that is gone."""
    gone = {link.new.gone_subdir for link in recipe.links}
    return new_pattern(recipe).subdir if source.subdirectory in gone else None


def spelling_for(pattern: ModulePattern, source: Source) -> str | None:
    spellings = {"registry": pattern.registry, "git": pattern.git, "archive": pattern.archive, "local": pattern.local}
    return spellings.get(source.kind)


def has_version(pattern: ModulePattern, constraint: Constraint | None) -> bool:
    """Terraform takes the newest version that a constraint allows. With no upper bound, the lower one has to tell."""
    wanted = _version_range(pattern)
    if wanted is None or constraint is None:
        return wanted is None
    if constraint.highest is None:
        return constraint.lowest is not None and wanted.allows(constraint.lowest)
    both = constraint & wanted
    return not both.is_empty and (both.highest, both.highest_included) == (
        constraint.highest,
        constraint.highest_included,
    )


def _version_range(pattern: ModulePattern) -> Constraint | None:
    return parse_constraint(pattern.versions) if pattern.versions else None


def short_name(pattern: ModulePattern, version: str | None) -> str:
    """For people: `vpc 6.0.0`."""
    registry_name = pattern.registry.split("/")[1] if pattern.registry else None
    spelt = registry_name or pattern.archive or pattern.git or pattern.local or ""
    name = pattern.name or spelt.rpartition("/")[2]
    return " ".join(filter(None, (f"{name}//{pattern.subdir}" if pattern.subdir else name, version)))


def _spellings(pattern: ModulePattern) -> tuple[str | None, ...]:
    return pattern.registry, pattern.git, pattern.archive, pattern.local


def _for_submodules(recipe: Recipe) -> list[Recipe]:
    derived = []
    for folder, rules in recipe.submodules.items():
        own = {**asdict(rules), "title": rules.title or f"{recipe.title} ({folder})"}
        own["requires"] = rules.requires or recipe.requires
        becomes = own.pop("becomes")
        new = replace(new_pattern(recipe), subdir=becomes or folder, gone_subdir=folder if becomes else None)
        places = {"old": replace(recipe.old, subdir=folder), "new": new}
        derived.append(with_own_text(replace(recipe, id=f"{recipe.id}//{folder}", submodules={}, **own, **places)))
    return derived


def _chained(links: Sequence[Recipe]) -> Recipe:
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


def _with_step(recipe: Recipe, step: Step) -> Recipe:
    if recipe.chain:
        return _chained([_with_step(recipe.chain[0], step), *recipe.chain[1:]])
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

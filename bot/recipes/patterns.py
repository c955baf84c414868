"""Whether the module that a recipe names is the one that a call has."""

import re
from fnmatch import fnmatchcase

from msgspec.structs import replace

from bot.recipes.recipe import ModulePattern, Recipe
from bot.terraform.module import ModuleCall
from bot.terraform.sources import Source
from bot.terraform.versions import Constraint, parse_constraint

UNNUMBERED = re.compile(r"-(?:<\w+>|latest)(?=\.|$)")
"""What stands in an archive's name in place of a version."""


def is_below(call: ModuleCall, pattern: ModulePattern) -> bool:
    wanted, given = _version_range(pattern), call.constraint
    if wanted is None or given is None or wanted.lowest is None or given.highest is None:
        return False
    return given.highest <= wanted.lowest and not given.overlaps(wanted)


def is_above(call: ModuleCall, pattern: ModulePattern) -> bool:
    wanted, given = _version_range(pattern), call.constraint
    if wanted is None or given is None or wanted.highest is None or given.lowest is None:
        return False
    return given.lowest >= wanted.highest and not given.overlaps(wanted)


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

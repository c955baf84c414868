"""The `source` and `version` of a translated call, in the caller's own spelling."""

import re

from bot.migration.module_patterns import UNNUMBERED, names, new_pattern, spelling_for
from bot.migration.recipe import ModulePattern, Recipe
from bot.terraform.sources import Source, parse_source

_PESSIMISTIC = re.compile(r"\s*~>\s*v?(\d+(?:\.\d+)*)\s*")
_EXACT = re.compile(r"(\s*=?\s*v?)\d[\w.+-]*\s*")


def new_source(source: Source, recipe: Recipe) -> str | None:
    """The host is kept, since companies mirror modules. None if the recipe has no such spelling of the new module."""
    old, new = recipe.old, new_pattern(recipe)
    was, now = spelling_for(old, source), spelling_for(new, source)
    if was is None or now is None:
        return None
    if source.kind == "local":
        text = _replace_last(source.text, f"{was}/{old.subdir}".rstrip("/"), f"{now}/{new.subdir}".rstrip("/"))
    elif source.kind == "archive":
        numbered = parse_source(UNNUMBERED.sub("-0.0.0", source.text))
        text = _with_subdirectory(numbered.with_version(new.version or "", name=now), old, new)
    else:
        renamed = parse_source(_replace_last(source.text, was, now) if was != now else source.text)
        text = _with_subdirectory(renamed.with_version(new.version or ""), old, new)
    return text if names(new, parse_source(text)) else None


def new_constraint(written: str | None, version: str) -> str:
    """An exact version stays exact, and `~>` keeps its precision. Any other range becomes `~>`."""
    if written is None:
        return version
    if exact := _EXACT.fullmatch(written):
        return exact[1].lstrip() + version
    pessimistic = _PESSIMISTIC.fullmatch(written)
    places = 3 if pessimistic and pessimistic[1].count(".") == 2 else 2
    return "~> " + ".".join([*version.split("."), "0", "0"][:places])


def _with_subdirectory(text: str, old: ModulePattern, new: ModulePattern) -> str:
    if old.subdir == new.subdir:
        return text
    place, mark, query = text.partition("?")
    place = re.sub(rf"/+{re.escape(old.subdir)}/*$", "", place)
    return f"{place}{'//' if new.subdir else ''}{new.subdir}{mark}{query}"


def _replace_last(text: str, old: str, new: str) -> str:
    at = text.partition("?")[0].lower().rfind(old.lower())
    return text if at < 0 else text[:at] + new + text[at + len(old) :]

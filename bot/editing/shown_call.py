"""A translated call as the comment shows it: only what changes, with what may be secret masked."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from bot.basics.masking import MASK, sounds_secret
from bot.recipes.recipe import DERIVED, Edit, Recipe
from bot.recipes.syntax import steps_of
from bot.terraform.address import quote
from bot.terraform.evaluator.meaning import same_meaning
from bot.terraform.hcl.parsing import parse
from bot.terraform.hcl.redaction import redact
from bot.terraform.hcl.syntax import Expression, FunctionCall, ObjectExpr
from bot.terraform.hcl.tokens import format_hcl, tokenize
from bot.terraform.module import ModuleCall

_MASKED_LINES = re.compile(rf"^(?:{re.escape(MASK)}\n){{2,}}+", re.MULTILINE)

_Entry = tuple[str | None, str, Expression]
"""A key, unless it is computed; how it is written; and its value."""


def shown_call(text: str, earlier: Sequence[ModuleCall], recipe: Recipe) -> str:
    """`text` is the new call. What it has in common with all of `earlier` is left out, and so are its comments."""
    body = parse(text).body
    (block,) = body.blocks
    before = [{name: given.value for name, given in (*call.meta.items(), *call.inputs.items())} for call in earlier]
    header = " ".join([block.type, *map(quote, block.labels)])
    shown = f"{header} {_changes([(one.name, one.name, one.value) for one in block.body.attributes], before)}"
    if inputs := body.get("inputs"):
        own = inputs.arguments[-1] if isinstance(inputs, FunctionCall) else inputs
        shown += f"\n\ninputs = {_changes(_entries(own), before)}"
    return _MASKED_LINES.sub(f"{MASK}\n", masked(format_hcl(shown), [recipe]))


def masked(text: str, recipes: Iterable[Recipe], sensitive: Iterable[str] = ()) -> str:
    """A recipe names more secret inputs. What a written one sets is public, but a module's default may not be."""
    recipes = list(recipes)
    secrets = {name for recipe in recipes for name in _secret_names(recipe)}.union(sensitive)
    edits = [edit for recipe in recipes if recipe.id != DERIVED for link in recipe.links for edit in link.inputs]
    return redact(text, secrets, set(_literals(edits)))


def _changes(entries: Iterable[_Entry], before: Sequence[Mapping[str, Expression]]) -> str:
    lines = []
    for name, written, value in entries:
        old = [None if name is None else each.get(name) for each in before]
        if all(same_meaning(one, value) for one in old):
            continue
        if isinstance(value, ObjectExpr) and value.items:
            inner = [{key: item for key, _, item in _entries(one) if key is not None} for one in old]
            lines.append(f"{written} = {_changes(_entries(value), inner)}\n")
        else:
            lines.append(f"{written} = {_without_comments(value.text)}\n")
    return "{\n" + "".join(lines) + "}"


def _entries(value: Expression | None) -> list[_Entry]:
    return [(item.name, item.key.text, item.value) for item in value.items] if isinstance(value, ObjectExpr) else []


def _without_comments(text: str) -> str:
    parts = []
    at = 0
    for token in tokenize(text):
        if token.kind == "comment":
            kept = text[at : token.start].rstrip(" \t")
            parts.append(f"{kept} " if token.text.startswith("/*") else kept.removesuffix("\n"))
            at = token.end
    return "".join(parts) + text[at:]


def _secret_names(recipe: Recipe) -> set[str]:
    """The keys, of either module, whose values the recipe calls credentials."""
    pairs = [pair for pair in _renames(recipe.inputs) if any(_is_secret(path, recipe) for path in pair)]
    return {steps_of(path)[-1] for path in (*recipe.secrets, *(path for pair in pairs for path in pair))}


def _renames(edits: Iterable[Edit]) -> Iterator[tuple[str, str]]:
    for edit in edits:
        yield from (*edit.rename.items(), *edit.copy.items(), *_renames(edit.edits))


def _is_secret(path: str, recipe: Recipe) -> bool:
    """A written recipe lists its secrets. A derived or untrusted one may take a value from under a name that hid it."""
    steps = steps_of(path)
    is_hidden = (recipe.id == DERIVED or not recipe.is_trusted) and (
        steps[0] in recipe.secrets or any(map(sounds_secret, steps))
    )
    return path in recipe.secrets or is_hidden


def _literals(value: Any) -> Iterator[str]:
    match value:
        case Edit():
            yield from _literals([value.set, value.new_value, value.edits])
        case dict():
            yield from _literals(list(value.values()))
        case list() | tuple():
            for item in value:
                yield from _literals(item)
        case str():
            yield quote(value)[1:-1]
        case int() | float():
            yield str(abs(value))

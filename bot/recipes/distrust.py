"""What is left of a published recipe whose source the operator does not trust.

This takes out what no verdict could make up for. The rest cannot excuse a loss, because `judge` also holds every plan
against the recipe's `no_recipe_plan`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.masking import is_secret_name
from bot.basics.wording import listed
from bot.recipes.recipe import Edit, Recipe, Rules
from bot.recipes.syntax import PLACEHOLDER, steps_of

_R = TypeVar("_R", bound=Rules)

_READS_A_VALUE = re.compile(r"\b(?:value|field)\b")
_PLAIN_PATH = re.compile(r"[\w.*+/:-]+")


def distrusted(recipe: Recipe, no_recipe: Recipe, file: str) -> Recipe:
    for rules in (recipe, *recipe.submodules.values()):
        for reason in _refusals(rules):
            raise InputError(reason, file=file)
    submodules = {folder: _limited(rules) for folder, rules in recipe.submodules.items()}
    return replace(_limited(recipe), submodules=submodules, no_recipe_plan=no_recipe.plan)


def needing_trust(rules: Rules) -> list[str]:
    """The keys of which something is passed over."""
    used = {
        "plan.exceptions": rules.plan.exceptions,
        "plan.costs": rules.plan.costs,
        "forget": rules.forget,
        "imports": any(one.id or _is_outside(one.target) for one in rules.imports),
        "moves": any(_is_outside(one.source, one.target) for one in rules.moves),
    }
    return [key for key, is_used in used.items() if is_used]


def _limited(rules: _R) -> _R:
    keys = needing_trust(rules)
    note = f"The module's source is not trusted, so all or part of its recipe's {listed(keys)} is passed over."
    return replace(
        rules,
        plan=replace(rules.plan, exceptions=(), costs=()),
        # It would turn a destroy, which is a finding, into a resource that is given up with only a note.
        forget=(),
        # An id would bring any object of the account under the module's control. A person can still find it.
        imports=tuple(replace(one, id=None) for one in rules.imports if not _is_outside(one.target)),
        moves=tuple(one for one in rules.moves if not _is_outside(one.source, one.target)),
        unknowns=(note, *rules.unknowns) if keys else rules.unknowns,
    )


def _is_outside(*addresses: str) -> bool:
    return any(address.startswith("/") for address in addresses)


def _refusals(rules: Rules) -> Iterator[str]:
    yield from _in_edits(rules.inputs, ())
    for move in rules.moves:
        yield from _leaks((move.source, move.target), [move.each or ""])
    for entry in rules.imports:
        yield from _leaks([entry.target], [entry.each or ""])
    for output in rules.outputs:
        yield from _leaks((output.old, output.new or ""), [output.each or ""])


def _in_edits(edits: Sequence[Edit], around: Sequence[str]) -> Iterator[str]:
    for edit in edits:
        for path in (*edit.targets, *edit.set, *edit.beside, *filter(None, (edit.into, edit.merge_as))):
            if not _PLAIN_PATH.fullmatch(PLACEHOLDER.sub("0", path)):
                yield f"writes `{path[:60]}`, which is not a plain name"
        paths = (*around, *edit.subjects)
        texts = (value for value in (*edit.set.values(), *edit.beside.values()) if isinstance(value, str))
        yield from _leaks((*edit.targets, *edit.set, *edit.keys, *texts), paths)
        yield from _in_edits(edit.edits, paths)


def _leaks(templates: Iterable[str], paths: Sequence[str]) -> Iterator[str]:
    """Keys and addresses are shown whole."""
    for found in (found for template in templates for found in PLACEHOLDER.finditer(template)):
        names = (*re.split(r"[.|@]", found[1]), *(step for path in paths for step in steps_of(path)))
        if _READS_A_VALUE.search(found[1]) and any(map(is_secret_name, set(names) - {"key", "value"})):
            yield f"fills `{found[0]}` from what may be a secret"

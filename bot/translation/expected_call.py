"""The new call that an old one should become, by every recipe on the way."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.basics.pairing import one_to_one
from bot.recipes.recipe import Recipe
from bot.terraform.hcl.editing import EditableValue, read_editable
from bot.terraform.hcl.parsing import parse_expression
from bot.terraform.terragrunt import input_parts
from bot.translation.inputs import Inputs, written_out
from bot.translation.matching import Problem, Translation
from bot.translation.paths import ANY_KEY, Match, find, path_of, steps_to
from bot.translation.translate import translate_inputs

_MAX_NESTED_KEYS = 4
_PARTLY_SHOWN = object()


@dataclass
class ExpectedCall:
    inputs: Inputs
    links: list[Translation] = field(default_factory=list)
    origins: dict[str, str] = field(default_factory=dict)
    """The old path of each new path that has one."""
    pinned: set[str] = field(default_factory=set)
    unsettled: set[str] = field(default_factory=set)
    """Paths that a person has to finish, so that nothing can be expected there."""
    needed: set[str] = field(default_factory=set)
    """Those of the unsettled paths that the new call must have, whatever is in them."""
    guessed: set[str] = field(default_factory=set)
    """Elements whose key the caller may have chosen otherwise, where an expression hides it."""

    @property
    def problems(self) -> list[Problem]:
        return [problem for link in self.links for problem in link.problems]


def expect(
    old: Inputs, recipe: Recipe, *, partly: bool = False, chosen_keys: Mapping[str, str] | None = None
) -> ExpectedCall:
    paths = [path_of(entry) for entry in old.root.walk()]
    result = ExpectedCall(old, origins=dict(zip(paths, paths, strict=True)))
    for link in recipe.links:
        translation = translate_inputs(result.inputs, link, partly=partly, chosen_keys=chosen_keys)
        kept = set(translation.new.walk())
        went = {path_of(was): path_of(now) for was, now in translation.counterparts.items() if now in kept}
        result = ExpectedCall(
            Inputs(translation.new, old.values),
            [*result.links, translation],
            {went[path]: origin for path, origin in result.origins.items() if path in went},
            {went[path] for path in result.pinned if path in went} | set(map(path_of, translation.pinned)),
            {went.get(path, path) for path in result.unsettled}
            | set(map(path_of, translation.stuck & kept))
            | translation.open_paths,
            {path_of(entry) for entry in translation.stuck & kept if not _is_leaving(entry, translation)},
        )
    return result


def translate_with_callers_keys(old: Inputs, recipe: Recipe, actual: Inputs, *, partly: bool = False) -> ExpectedCall:
    """Where a list becomes a map the keys are the caller's to choose, so take those of the call as it is."""
    chosen: dict[str, str] = {}
    result = expect(old, recipe, partly=partly)
    shown = _as_far_as_shown(written_out(actual).root) if result.links[-1].keyed else actual.root
    for _ in range(_MAX_NESTED_KEYS):
        found = {**chosen, **_keys_in(shown, result.links[-1])}
        if found == chosen:
            break
        chosen = found
        result = expect(old, recipe, partly=partly, chosen_keys=chosen)
    keyed = result.links[-1].keyed.items()
    result.guessed = {path_of(entry) for entry, path in keyed if path not in chosen and _may_hide(shown, entry, chosen)}
    return result


def _as_far_as_shown(root: EditableValue) -> EditableValue:
    """Of a `merge` with a part that cannot be known, the keys that the other parts write out."""
    for entry in root.walk():
        if entry.kind == "expression" and entry.text.startswith("merge("):
            parts = [*input_parts(parse_expression(f"({entry.text}\n)"))]
            items = {name: item for part in parts if isinstance(part, dict) for name, item in part.items()}
            entry.assign(EditableValue("object"))
            entry.origin = _PARTLY_SHOWN
            for name, item in items.items():
                entry.add(child := read_editable(item.value.text))
                child.set_key(name)
    return root


def _may_hide(actual: EditableValue, entry: EditableValue, chosen: Mapping[str, str]) -> bool:
    """Whether an element that was not found may be there all the same, in something that is not written out."""
    found = find(Match(actual), [*steps_to(entry)[:-1], "*"])
    spare = (match.entry for match in found.matches if match.entry.key not in chosen.values())
    holders = (match.entry for match in find(Match(actual), steps_to(entry)[:-1]).matches)
    is_partial = any(one.origin is _PARTLY_SHOWN for one in holders)
    return (
        bool(found.hidden)
        or is_partial
        or any(one.kind == "expression" or one.origin is _PARTLY_SHOWN for one in spare)
    )


def _is_leaving(entry: EditableValue, translation: Translation) -> bool:
    return entry in translation.leaving or (entry.parent is not None and _is_leaving(entry.parent, translation))


def _keys_in(actual: EditableValue, translation: Translation) -> dict[str, str]:
    pairs: list[tuple[int, bool, str, EditableValue]] = []
    for entry, old_path in translation.keyed.items():
        leaves = _leaves(entry)
        for match in find(Match(actual), [*steps_to(entry)[:-1], "*"]).matches:
            if match.entry.key is not None and ANY_KEY not in match.entry.key:
                shared = len(leaves & _leaves(match.entry))
                pairs.append((shared, match.entry.key == entry.key, old_path, match.entry))
    ranked = sorted(pairs, key=lambda pair: pair[:2], reverse=True)
    related = ((old_path, candidate) for shared, same_key, old_path, candidate in ranked if shared or same_key)
    return {old_path: candidate.key or "" for old_path, candidate in one_to_one(related)}


def _leaves(entry: EditableValue) -> set[tuple[str | None, str]]:
    return {(None if leaf is entry else leaf.key, leaf.text) for leaf in entry.walk() if leaf.kind == "expression"}

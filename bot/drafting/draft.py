"""A drafted recipe: its file, and its findings for another program."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec

from bot.basics.errors import InputError
from bot.basics.wording import listed
from bot.drafting.comparison import Comparison, traced_as
from bot.drafting.defaults import changed_defaults
from bot.drafting.edits import newly_required
from bot.drafting.identity import ModuleVersion, Release, identify
from bot.drafting.lines import Line, as_yaml, comment
from bot.drafting.resources import Seen
from bot.drafting.reviewed_plan import ReviewedPlan
from bot.drafting.successors import submodules_of, successors
from bot.forecast.sides import has_code
from bot.recipes.patterns import has_version, names, new_pattern
from bot.recipes.plan_rules import PlanRules
from bot.recipes.recipe import ModulePattern, Recipe
from bot.terraform.packages import Package
from bot.terraform.plans.model import Plan
from bot.terraform.versions import parse_constraint
from bot.verdict.rules import Rulebook

_HEADING = (
    "Drafted by `stopbox recipe draft` from the two modules' code. Read it beside the upgrade guide. "
    "What is marked UNSURE is not applied: switch it on or correct it, and then delete its step."
)
_INHERITED = ("downtime", "downtime_details", "after_apply", "health", "later")
"""What a recipe may know that no code shows."""


@dataclass(frozen=True)
class DraftedRecipe:
    id: str
    text: str
    findings: dict[str, Any]
    unknowns: tuple[str, ...]
    losses: tuple[str, ...]
    """What the reviewed plan destroys or replaces in the stop box. The recipe does not expect that."""


def draft_recipe(
    old: ModuleVersion, new: ModuleVersion, known: Iterable[Recipe] = (), plan: Plan | None = None, plan_file: str = ""
) -> DraftedRecipe:
    """If one of the `known` recipes is for this migration and incomplete, the draft keeps its stop box and advice."""
    identity = identify(old, new)
    before, after = traced_as("old", old.package), traced_as("new", new.package)
    is_whole = set(identity.new) <= {"version", "versions"} and old.package.directory == new.package.directory == "."
    submodules = _submodules(old.package, new.package) if is_whole else {}
    if not submodules and not (has_code(old.package) and has_code(new.package)):
        raise InputError(_no_code(old.package, new.package))
    reviewed = ReviewedPlan(plan, before.flow, after.flow, plan_file) if plan else None
    comparison = Comparison(before, after, reviewed.seen if reviewed else Seen())
    incomplete = next((recipe for recipe in known if recipe.unknowns and _is_for(recipe, old, new)), None)
    rulebook = _rulebook(incomplete.plan.stop_box if incomplete else ())
    unknowns = [*identity.unknowns, *_unknown_moves(comparison)]
    if not reviewed:
        unknowns.append("Which actions the plan should have. A person accepts each, until it is drafted with `--plan`.")
    head = {
        "id": identity.id,
        "title": identity.title,
        "proof": "Drafted from the code" + (" and one reviewed plan." if reviewed else ". Never planned."),
        "old": identity.old,
        "new": identity.new,
    }
    sections = {
        **comparison.sections(),
        **_inherited(incomplete),
        "unknowns": [Line(text) for text in unknowns],
        "plan": _plan_section(comparison, rulebook, reviewed),
        "submodules": {folder: _submodule_sections(each) for folder, each in submodules.items()} or [],
    }
    parts = [[*comment(_HEADING), *as_yaml(head)], *(list(as_yaml({key: each})) for key, each in sections.items())]
    gone = [one for one in submodules_of(old.package.code) if one not in submodules] if is_whole else []
    for folder in gone:
        hint = _gone(Package(old.package.code, folder), new.package)
        parts.append(comment(f"UNSURE: {hint} Draft that folder by itself, and say here what it `becomes`."))
    text = "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"
    findings = _findings(comparison) | {"submodules": {folder: _findings(each) for folder, each in submodules.items()}}
    losses = reviewed.losses(rulebook.protects) if reviewed else []
    return DraftedRecipe(identity.id, text, findings, identity.unknowns, tuple(losses))


def _submodules(old: Package, new: Package) -> dict[str, Comparison]:
    return {
        folder: Comparison(
            traced_as("old", Package(old.code, folder)), traced_as("new", Package(new.code, folder)), Seen()
        )
        for folder in submodules_of(old.code)
        if folder in new.code.directories
    }


def _no_code(old: Package, new: Package) -> str:
    if old.directory == new.directory == ".":
        return "There is no Terraform code at the top of both modules. Give the folder of a sub-module."
    if has_code(old) and old.directory == new.directory:
        return _gone(old, new)
    side, package = ("new", new) if has_code(old) else ("old", old)
    return f"The {side} module has no Terraform code in `{package.directory}`."


def _gone(old: Package, new: Package) -> str:
    likely = [one.directory for one in successors(old, new)]
    hint = f" The folders that are most like it are {listed(likely, 3)}." if likely else ""
    return f"The new module has no `{old.directory}`.{hint}"


def _submodule_sections(comparison: Comparison) -> dict[str, Any]:
    return {
        **comparison.sections(),
        "unknowns": [Line(text) for text in _unknown_moves(comparison)],
        "plan": _plan_section(comparison, _rulebook(()), None),
    }


def _unknown_moves(comparison: Comparison) -> list[str]:
    return [f"Where `{address}` moves." for address in comparison.resources.unsure]


def _rulebook(stop_box: tuple[str, ...]) -> Rulebook:
    return Rulebook(Recipe(id="draft", plan=PlanRules(stop_box, stop_on_data_loss=True)))


def _plan_section(comparison: Comparison, rulebook: Rulebook, reviewed: ReviewedPlan | None) -> dict[str, Any]:
    holding = {
        each.address.type: f"Holds {cost.holds}."
        for each in comparison.old.flow.resources.values()
        if each.address.type and each.address.mode == "managed" and (cost := rulebook.cost(each.address)) and cost.holds
    }
    stop_box = dict.fromkeys(rulebook.rules.stop_box, "") | holding
    return {
        "stop_on_data_loss": True,
        "stop_box": [Line(pattern, note) for pattern, note in sorted(stop_box.items())],
        "may_be_empty": reviewed.is_empty if reviewed else not comparison.resources.moves,
        "expected": list(reviewed.rows(rulebook.protects)) if reviewed else [],
    }


def _is_for(recipe: Recipe, old: ModuleVersion, new: ModuleVersion) -> bool:
    def fits(pattern: ModulePattern, release: Release) -> bool:
        version = parse_constraint(str(release.version)) if release.version else None
        return names(pattern, release.source) and has_version(pattern, version)

    return fits(recipe.old, old.release) and fits(new_pattern(recipe), new.release)


def _inherited(recipe: Recipe | None) -> dict[str, Any]:
    values = {key: msgspec.json.decode(msgspec.json.encode(getattr(recipe, key))) for key in _INHERITED if recipe}
    return {key: [*map(Line, each)] if isinstance(each, list) else each for key, each in values.items() if each}


def _findings(comparison: Comparison) -> dict[str, Any]:
    mappings = {str(mapping.old): str(mapping.new) if mapping.new else None for mapping in comparison.mappings}
    scopes = comparison.inputs.walk()
    return {
        "inputs": {old: new for old, new in mappings.items() if "." not in old},
        "outputs": {mapping.old: mapping.new for mapping in comparison.outputs},
        "unsure": comparison.unsure,
        "keys": {old: new for old, new in mappings.items() if "." in old},
        "required": [str(field) for scope in scopes for field, _ in newly_required(scope)],
        "defaults": {str(each.new): not each.obstacle for scope in scopes for each in changed_defaults(scope)},
        "flags": {str(each.flag): not each.flag.default for each in comparison.flags},
        "moves": [{**line.entry, "sure": line.applied} for line in comparison.resources.moves],
    }

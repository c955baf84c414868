"""A forecast's problems as findings, less what a written recipe or a refactor's finding speaks for."""

from collections.abc import Sequence
from contextlib import suppress
from typing import get_args

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.forecast.addresses import is_in_call, without_keys
from bot.forecast.model import Forecast, Problem, ProblemKind, Row
from bot.records.findings import Finding
from bot.terraform.address import Address, parse_address
from bot.verdict.call import MigratedCall, PlanContext, migrated_calls
from bot.verdict.rules import built_in_cost

PROBLEMS: tuple[str, ...] = get_args(ProblemKind)
"""The actions of the findings that are problems."""
NO_MOVED_BLOCK = "moved-block-missing"


def problem_findings(forecast: Forecast, context: PlanContext) -> list[Finding]:
    with_recipe = [call for call in migrated_calls(context) if call.has_recipe] if forecast.problems else []
    return [
        _finding(problem)
        for problem in forecast.problems
        if not (_is_settled(problem, context) or _is_harmless(problem, forecast))
        if not _recipe_speaks(problem, forecast, with_recipe)
    ]


def _finding(problem: Problem) -> Finding:
    return Finding(
        "unexpected",
        problem.message,
        problem.call or None,
        problem.kind,
        (problem.input,),
        cause=f"See `{problem.file}:{problem.line}`." if problem.file else "",
        moved_block=problem.moved_block,
    )


def _is_settled(problem: Problem, context: PlanContext) -> bool:
    """The state has been through the move, or the refactor has a finding of its own."""
    if problem.kind != NO_MOVED_BLOCK:
        return False
    address = f".{without_keys(problem.input)}."
    sources = (without_keys(str(one.source)) for one in context.refactors if not one.has_block)
    return context.migrated or any(f".{source}." in address for source in sources)


def _is_harmless(problem: Problem, forecast: Forecast) -> bool:
    """As when a changed default only gives a task definition a new revision."""
    losses = _losses_of(problem, forecast) if problem.kind == "default-causes-loss" else []
    return bool(losses) and all(map(is_harmless, losses))


def is_harmless(loss: Row) -> bool:
    cost = built_in_cost(_parsed(loss.address)) if loss.action == "replace" else None
    return bool(cost and cost.harmless)


def _losses_of(problem: Problem, forecast: Forecast) -> list[Row]:
    losses = (row for row in forecast.rows if row.is_loss and is_in_call(row.address, problem.call))
    return [row for row in losses if any(_top(problem.input) == _top(cause.input) for cause in row.causes)]


def _parsed(address: str) -> Address:
    return parse_address(address.replace("[*]", "[0]"))


def _recipe_speaks(problem: Problem, forecast: Forecast, calls: Sequence[MigratedCall]) -> bool:
    for call in calls:
        for labels in call.paths | call.old_paths:
            address = ".".join(f"module.{label}" for label in labels)
            if problem.kind == NO_MOVED_BLOCK:
                if is_in_call(problem.input, address) and _expects_to_go(call, problem.input, len(labels)):
                    return True
            elif problem.call == address:
                return _speaks_of_input(call, problem, forecast, len(labels))
    return False


def _speaks_of_input(call: MigratedCall, problem: Problem, forecast: Forecast, depth: int) -> bool:
    name, new = _top(problem.input), call.migration.new
    if problem.kind != "output-gone" and any(name in map(_top, one.attributes) for one in call.call_findings):
        return True
    if not call.recipe.is_trusted:
        return False
    if problem.kind == "default-causes-loss":
        return all(_expects_to_go(call, row.address, depth) for row in _losses_of(problem, forecast))
    # Other units share an included file, so a unit keeps inputs that its module no longer has.
    is_shared = new.is_unit and name in new.written_in
    if problem.kind == "value-lost":
        # The new call was compared with the translation of the old. What it lacks with no finding, the recipe drops.
        return is_shared or problem.input not in new.inputs
    return is_shared and problem.kind == "key-dropped" and problem.input == name


def _expects_to_go(call: MigratedCall, address: str, depth: int) -> bool:
    """Whether the recipe moves the resource, or expects its loss."""
    if not call.recipe.is_trusted:
        return False
    rulebook = call.rulebook
    with suppress(InputError):
        whole = _parsed(address)
        relative = replace(whole, modules=whole.modules[depth:])
        if relative in rulebook.old_only or relative in rulebook.exceptions:
            return True
        if any(without_keys(str(source)) == without_keys(str(relative)) for source in call.moves):
            return True
        return any(action in ("replace", "destroy") for row in rulebook.rows.find(relative) for action in row.actions)
    return False


def _top(path: str) -> str:
    return without_keys(path).partition(".")[0]

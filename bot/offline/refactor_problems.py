"""A refactor with no `moved` block, as a problem of the forecast. The check has a finding of its own for it."""

from msgspec.structs import replace

from bot.changes.detect import Refactor, detect
from bot.forecast.model import Forecast, Problem
from bot.policy.model import Policy
from bot.recipes.loading import built_in
from bot.review.facts import Facts, PullRequestCode
from bot.review.workspace import own_context
from bot.terraform.address import Address
from bot.terraform.configuration import Configuration
from bot.verdict.instance_moves import moves_in_code
from bot.verdict.refactors import what_changes
from bot.workspaces.workspace import Workspace


def with_missing_moves(
    before: Configuration, after: Configuration, forecasts: dict[Workspace, Forecast]
) -> dict[Workspace, Forecast]:
    book = built_in()
    code = PullRequestCode(before, after, before, frozenset(), book, detect(before, after, book))
    return {one: replace(own, problems=(*own.problems, *_problems(code, one, own))) for one, own in forecasts.items()}


def _problems(code: PullRequestCode, workspace: Workspace, forecast: Forecast) -> list[Problem]:
    context = own_context(Facts(policy=Policy()), code, workspace)
    return [
        Problem(
            "moved-block-missing",
            str(Address(refactor.target.modules[:1])) if refactor.directory == workspace.directory else "",
            str(refactor.source),
            f"{what_changes(refactor)}, and no `moved` block says so. An apply would destroy it.",
            *_place(code.after, refactor),
            "\n".join(move.block for move in moves_in_code(refactor, context)),
        )
        for refactor in context.refactors
        if not refactor.has_block and forecast.has_loss
    ]


def _place(config: Configuration, refactor: Refactor) -> tuple[str, int]:
    """Of the block that has the new address."""
    target = refactor.target
    if target.modules and (call := config.module(refactor.directory).call(target.modules[0].label)):
        return call.file, call.line
    resource = config.resources(refactor.directory).by_address.get(f"{target.type}.{target.name}")
    if resource is None:
        return refactor.directory, 1
    blocks = config.files.resource_blocks(resource.file)
    return resource.file, next((one.line for one in blocks if one.labels == (target.type, target.name)), 1)

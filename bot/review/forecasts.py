"""Adds forecasts to the facts. It fetches modules, so it belongs to gathering, on the server and offline alike."""

from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from bot.changes.sharing import sharing_roots
from bot.forecast.forecast import forecast
from bot.forecast.model import Forecast
from bot.review.facts import Facts, PullRequestCode
from bot.review.workspace import FORECAST_ROLES, own_context, role_of
from bot.terraform.packages import Fetch
from bot.workspaces.reads import reads_any
from bot.workspaces.workspace import Workspace


def with_sharing(facts: Facts, find: Callable[[Collection[str]], Sequence[Workspace]], fetch: Fetch) -> Facts:
    """Adds the workspaces that share an edited input with a bumped call, unless the edit is known to leave them alone.

    `find` gives the workspaces that reach some directories.
    """
    code, changed = facts.code, facts.changed_workspaces
    if code is None or not facts.policy.names_every_loss:
        return facts
    roots = sharing_roots(code.before, code.after, code.migrations(facts.policy), changed, code.recipes.no_recipe)
    known = {workspace.id for workspace in changed}
    sharing = [
        one
        for one in (find(roots) if roots else ())
        if one.directory in roots and reads_any(code.after, one, roots[one.directory].files)
        if not forecast(code.before, code.after, one, fetch).is_empty
    ]
    if not sharing:
        return facts
    code = replace(code, sharing={one.directory: roots[one.directory] for one in sharing})
    every = sorted((*changed, *(one for one in sharing if one.id not in known)), key=lambda one: one.id)
    return replace(facts, code=code, changed_workspaces=every)


def with_forecasts(facts: Facts, fetch: Fetch) -> Facts:
    code = facts.code
    if code is None or not facts.policy.names_every_loss:
        return facts
    found = ((one.id, _forecast(facts, code, one, fetch)) for one in facts.changed_workspaces)
    return replace(facts, forecasts={id_: one for id_, one in found if one is not None})


def _forecast(facts: Facts, code: PullRequestCode, workspace: Workspace, fetch: Fetch) -> Forecast | None:
    """None for a new workspace: the old code says nothing of its state."""
    context = own_context(facts, code, workspace)
    if not context.had_state or role_of(context) not in FORECAST_ROLES:
        return None
    return forecast(code.before, code.after, workspace, fetch)

"""The facts that a checkout gives. Unlike the server, it knows of no rollout, no apply and no override."""

from datetime import UTC, datetime
from functools import partial

from msgspec.structs import replace

from bot.changes.recognising import detect_reading
from bot.modules.local import local_fetch
from bot.offline.checkout import Checkout
from bot.offline.fetching import sparing_fetch
from bot.recipes.book import RecipeBook
from bot.records.evidence import Evidence
from bot.review.facts import Facts, PullRequestCode
from bot.review.forecasts import with_forecasts, with_sharing
from bot.terraform.packages import Fetch
from bot.terraform.plans.model import Plan
from bot.workspaces.find import find_workspaces
from bot.workspaces.workspace import Target, Workspace


def gather_facts(checkout: Checkout, recipes: RecipeBook, *, offline: bool = False) -> tuple[Facts, Fetch]:
    """With the way to fetch the modules of a workspace that turns out to have a plan."""
    policy, before, after = checkout.with_policy()
    fetch = local_fetch(checkout.top / checkout.here, offline=offline)
    recipes, detection = detect_reading(before, after, recipes, fetch, published=policy.names_every_loss)
    code = PullRequestCode(before, after, before, frozenset(), recipes, detection)
    find = partial(find_workspaces, after, policy=policy, base=before)
    changed = find(sorted(code.changed_directories(policy)))
    facts = Facts(policy=policy, code=code, changed_workspaces=changed, gates_an_apply=True, code_is_assumed=True)
    found = code.detection
    written = [(call, one.recipe) for one in found.migrations for call in (one.old, one.new)]
    fetch = sparing_fetch(checkout, written, found.without_recipe, has_refactors=bool(found.refactors), offline=offline)
    return with_sharing(facts, find, fetch), fetch


def with_plan(facts: Facts, plan: Plan, workspace: Workspace, fetch: Fetch) -> Facts:
    """The caller has said whose plan it is, so no other workspace comes into question."""
    target = Target(workspace.directory, workspace.name, workspace.project)
    evidence = Evidence("", "plan", datetime.now(UTC), "", "", target, plan=plan)
    facts = replace(facts, changed_workspaces=[workspace], other_workspaces=[workspace], evidence=[evidence])
    return with_forecasts(facts, fetch)

"""The facts that a checkout gives. Unlike the server, it knows of no rollout, no apply and no override."""

from datetime import UTC, datetime

from msgspec.structs import replace

from bot.changes.detect import detect
from bot.changes.excluding import excluding
from bot.offline.checkout import Checkout
from bot.policy.loading import OperatorPolicy
from bot.policy.model import POLICY_FILE
from bot.recipes.book import RecipeBook
from bot.records.evidence import Evidence
from bot.review.facts import Facts, PullRequestCode
from bot.terraform.plans.model import Plan
from bot.workspaces.find import find_workspaces
from bot.workspaces.workspace import Target, Workspace


def gather_facts(checkout: Checkout, recipes: RecipeBook) -> Facts:
    before, after = checkout.before, checkout.after
    policy_file = before.tree.read(POLICY_FILE) if POLICY_FILE in before.tree.files else None
    policy = OperatorPolicy().for_repo("", policy_file)
    before, after = excluding(before, policy).leniently, excluding(after, policy)
    code = PullRequestCode(before, after, before, frozenset(), recipes, detect(before, after, recipes))
    changed = find_workspaces(after, sorted(code.changed_directories(policy)), policy, base=before)
    return Facts(policy=policy, code=code, changed_workspaces=changed, gates_an_apply=True, code_is_assumed=True)


def with_plan(facts: Facts, plan: Plan, workspace: Workspace) -> Facts:
    """The caller has said whose plan it is, so no other workspace comes into question."""
    target = Target(workspace.directory, workspace.name, workspace.project)
    evidence = Evidence("", "plan", datetime.now(UTC), "", "", target, plan=plan)
    return replace(facts, changed_workspaces=[workspace], other_workspaces=[workspace], evidence=[evidence])

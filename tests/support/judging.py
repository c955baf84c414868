"""Contexts and plans to judge: the lab's recordings, and variations on them."""

from functools import cache

from msgspec.structs import replace

from bot.changes.detect import detect
from bot.policy.model import Policy
from bot.posts.reading import read_file
from bot.recipes.loading import built_in, parse_recipe
from bot.terraform.configuration import Configuration
from bot.terraform.plans.model import Change, Plan
from bot.terraform.tree import MemoryTree
from bot.verdict.call import PlanContext
from bot.workspaces.workspace import Workspace
from tests.support.places import LAB

LABEL = "upwind_integration_aws_ecs_cluster"
CALL = f"module.{LABEL}"
LOG_GROUP = "aws_cloudwatch_log_group.logs[0]"
QUIET = Policy(no_recipe="quiet")

_ACTIONS = {
    "+": ("create",),
    "-": ("delete",),
    "~": ("update",),
    "-/+": ("delete", "create"),
    "+/-": ("create", "delete"),
    ".": ("forget",),
    "./+": ("forget", "create"),
    "<=": ("read",),
    "=": (),
}


def change(symbol, address, **fields):
    return Change(address, _ACTIONS[symbol], **fields)


def plan_of(*changes, **fields):
    return Plan(changes, **fields)


@cache
def lab_plan(scenario, file="plan.txt"):
    return read_file((LAB / "plans" / scenario / file).read_bytes(), file).plans[0].plan


def lab_files(scenario, side):
    folder = LAB / "plans" / scenario / side
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


def context_of(before, after, *, recipe=None, workspace=None, ignore=(), policy=None, **fields):
    """`before` and `after` are files by path, or the text of `main.tf`. `recipe` is YAML."""
    old, new = (
        Configuration(MemoryTree({"main.tf": side} if isinstance(side, str) else side)) for side in (before, after)
    )
    book = built_in().with_recipes([parse_recipe(recipe, "recipe.yml")] if recipe else [])
    found = detect(old, new, book)
    return PlanContext(
        (*found.migrations, *found.without_recipe),
        old,
        new,
        workspace or Workspace("."),
        policy=policy or Policy(ignore=tuple(ignore)),
        reverts=found.reverts,
        refactors=found.refactors,
        added_blocks=found.added_blocks,
        deleted_resources=found.deleted_resources,
        removed_moves=found.removed_moves,
        **fields,
    )


def lab_context(scenario="guide-example", **fields):
    return context_of(lab_files(scenario, "before"), lab_files(scenario, "after"), **fields)


def with_changes(plan, *changes):
    """The plan with these changes too, and their addresses no longer among the unchanged."""
    touched = {address for each in changes for address in (each.address, each.previous_address)}
    unchanged = tuple(address for address in plan.unchanged if address not in touched)
    return replace(plan, changes=(*plan.changes, *changes), unchanged=unchanged)


def without_refresh_lines(plan):
    """As Atlantis posts it."""
    return replace(plan, unchanged=())


def readdressed(plan, *calls):
    """One copy of a plan of the guide's call for each of these addresses."""

    def moved(address, call):
        return address and address.replace(CALL, call, 1)

    return replace(
        plan,
        changes=tuple(
            replace(each, address=moved(each.address, call), previous_address=moved(each.previous_address, call))
            for call in calls
            for each in plan.changes
        ),
        unchanged=tuple(moved(address, call) for call in calls for address in plan.unchanged),
    )


def joined(*plans):
    return Plan(
        tuple(each for plan in plans for each in plan.changes),
        unchanged=tuple(address for plan in plans for address in plan.unchanged),
    )


def old_call(*lines, label=LABEL):
    source = "https://get.upwind.io/terraform/modules/aws-ecs-sensor/aws-ecs-sensor-1.0.0.tar.gz"
    return call(label, source, 'secret_arn = "arn"', "create_secret = false", *lines)


def new_call(*lines, label=LABEL, credentials=""):
    return call(label, NEW_SOURCE, f'credentials = {{ secret_arn = "arn", {credentials} }}', *lines)


def call(label, source, *lines):
    return "\n".join((f'module "{label}" {{', f'source = "{source}"', *lines, "}\n"))


NEW_SOURCE = "https://get.upwind.io/terraform/modules/aws-ecs-runtime/aws-ecs-runtime-1.5.1.tar.gz"


def summary(judgement):
    return [(finding.kind, finding.action, finding.address) for finding in judgement.findings]


def at(judgement, address):
    """The one finding about this address."""
    (finding,) = (finding for finding in judgement.findings if finding.address == address)
    return finding

"""What each destroy, replacement and forget is, anywhere in the plan of a workspace that a change reaches."""

import json
from collections import Counter

import pytest
import yaml
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.policy.loading import OperatorPolicy
from bot.policy.model import Policy
from bot.posts.reading import read_file
from bot.terraform.plans.model import Plan
from bot.verdict.judge import judge
from tests.support.judging import QUIET, at, call, change, context_of, lab_context, lab_plan, plan_of, with_changes
from tests.support.places import ROOT

STATE = ("aws_vpc.main",)
BUCKET = 'resource "aws_s3_bucket" "old" {\n  bucket = "old"\n}\n'


def app(version):
    return call("app", "acme/app/aws", f'version = "{version}"')


def bumped(*changes, to="1.1.0", **fields):
    return judge(plan_of(*changes, unchanged=STATE), context_of(app("1.0.0"), app(to), **fields))


def migrated(*changes, **fields):
    return judge(with_changes(lab_plan("guide-example"), *changes), lab_context(**fields))


@pytest.mark.parametrize(
    ("symbol", "address", "with_no_recipe", "beside_a_recipe"),
    [
        ("-/+", "module.db.aws_db_instance.this", "stop", "stop"),
        ("./+", "cloudflare_zone.main", "stop", "stop"),
        ("-", "module.app.github_repository.this", "stop", "stop"),
        ("-/+", "aws_s3_bucket_policy.this", "unexpected", "unexpected"),
        ("+/-", "module.app.acme_widget.this", "unexpected", "unexpected"),
        ("-/+", "module.app.aws_ecs_task_definition.this", "pass", "pass"),
        ("-", "module.app.aws_ecs_task_definition.this", "unexpected", "unexpected"),
        ("-/+", "module.other.null_resource.build", "pass", "unexpected"),
        ("-/+", "module.app.null_resource.build", "unexpected", "unexpected"),
        (".", "module.app.aws_db_instance.this", "pass", "unexpected"),
    ],
)
def test_every_loss_is_a_finding_or_a_note(symbol, address, with_no_recipe, beside_a_recipe):
    alone, beside = bumped(change(symbol, address)), migrated(change(symbol, address))

    assert (alone.verdict, beside.verdict) == (with_no_recipe, beside_a_recipe)
    assert len(alone.findings) + len(alone.notes) == 1


def test_no_type_has_two_built_in_costs():
    entries = [cost for file in (ROOT / "bot/recipes/costs").iterdir() for cost in yaml.safe_load(file.read_text())]
    names = [name for cost in entries for name in cost.get("api_types", cost["types"])]

    assert [name for name, times in Counter(names).items() if times > 1] == []


@pytest.mark.parametrize(
    "kind",
    ["aws_s3_bucket_versioning", "azurerm_postgresql_flexible_server_firewall_rule", "google_project_iam_member"],
)
def test_a_setting_of_what_holds_data_holds_none(kind):
    assert bumped(change("-", f"{kind}.this")).verdict == "unexpected"


def test_a_finding_has_its_cost_where_that_is_known():
    assert "outage" in at(bumped(change("-/+", "module.app.aws_lb.this")), "module.app.aws_lb.this").cost


def test_creates_and_updates_are_no_findings_with_no_recipe():
    assert bumped(change("+", "module.app.aws_s3_bucket.new"), change("~", "aws_db_instance.main")).findings == ()


@pytest.mark.parametrize("address", ["module.app.aws_sqs_queue.old", "aws_sqs_queue.old"])
def test_a_forget_is_a_finding_when_its_twin_is_created(address):
    judgement = bumped(change(".", address), change("+", "module.app.aws_sqs_queue.new"))

    assert (at(judgement, address).kind, at(judgement, address).action) == ("unexpected", "forget")


def test_an_earlier_loss_is_a_note_unless_it_holds_data_or_a_recipe_is_written():
    rule, queue = change("-/+", "aws_route.a", forced_by=("gateway_id",)), change("-/+", "aws_sqs_queue.a")
    earlier = frozenset({rule.loss, queue.loss})

    assert bumped(rule, earlier_losses=earlier).verdict == "pass"
    assert bumped(replace(rule, forced_by=("cidr",)), earlier_losses=earlier).verdict == "unexpected"
    assert bumped(queue, earlier_losses=earlier).verdict == "stop"
    assert migrated(rule, earlier_losses=earlier).verdict == "unexpected"


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ([change("-", "module.store.aws_s3_bucket.old")], "unexpected"),
        ([change("-", "aws_s3_bucket.old")], "stop"),
        ([change("-", "module.app.aws_s3_bucket.old")], "stop"),
        ([change("-", "module.store.aws_s3_bucket.old"), change("+", "module.app.aws_s3_bucket.this")], "stop"),
    ],
)
def test_data_whose_own_block_is_deleted_with_no_twin_is_only_unexpected(changes, verdict):
    root = BUCKET + call("store", "./store")
    before = {"main.tf": root + app("1.0.0"), "store/main.tf": BUCKET.replace('= "old"', '= "other"')}
    after = {"main.tf": root + app("1.1.0"), "store/main.tf": "locals {}\n"}

    assert judge(plan_of(*changes, unchanged=STATE), context_of(before, after)).verdict == verdict


@pytest.mark.parametrize("glob", ["aws_eip", "aws_e*", "module.net", "module.*.aws_eip.nat", "aws_eip.was"])
@pytest.mark.parametrize("no_recipe", ["auto", "quiet"])
def test_what_the_policy_protects_stops_and_cannot_be_ignored(glob, no_recipe):
    policy = Policy(protect=(glob,), ignore=("*",), no_recipe=no_recipe)
    loss = change("-/+", "module.net.aws_eip.nat[0]", previous_address="aws_eip.was")

    (finding,) = bumped(loss, change("-/+", "module.network.aws_route.a"), policy=policy).findings

    assert (finding.kind, finding.address) == ("stop", loss.address)


def test_ignoring_hides_a_loss_but_not_one_of_data():
    assert bumped(change("-", "aws_route.a"), ignore=("*",)).verdict == "pass"
    assert bumped(change("-", "aws_route53_zone.a"), ignore=("*",)).verdict == "stop"


@pytest.mark.parametrize("entry", ["''", "database", "module.db.aws_lb", "'aws_lb, aws_eip'", "data.a_b.*", "a..*"])
def test_a_protected_entry_that_can_match_nothing_is_refused_with_its_line(entry):
    with pytest.raises(InputError, match="not a resource type or an address") as refusal:
        OperatorPolicy().for_repo("", f"protect:\n  - aws_lb\n  - 'module.a[*].*'\n  - {entry}\n".encode())

    assert refusal.value.line == 4


def test_a_quiet_policy_counts_only_data_under_the_module():
    assert bumped(change("-", "aws_s3_bucket.a"), change("-", "module.app.aws_lb.a"), policy=QUIET).findings == ()
    assert bumped(change("-", "module.app.aws_s3_bucket.a"), policy=QUIET).verdict == "stop"


ACCOUNT = "/subscriptions/0/resourceGroups/shop/providers/Microsoft.Storage/storageAccounts/files"


@pytest.mark.parametrize(
    ("old", "verdict"),
    [
        ({"type": "Microsoft.KeyVault/vaults@2023-07-01"}, "stop"),
        ({"id": f"{ACCOUNT}/blobServices/default/containers/invoices"}, "stop"),
        ({"id": "/subscriptions/0/resourceGroups/shop"}, "stop"),
        ({"id": f"{ACCOUNT}/providers/Microsoft.Authorization/roleAssignments/0"}, "unexpected"),
        ({"type": "Microsoft.Storage/storageAccounts/managementPolicies@2023-01-01"}, "unexpected"),
        ({"name": "invoices"}, "unexpected"),
    ],
)
def test_an_azapi_resource_goes_by_its_type_or_its_id(old, verdict):
    ((name, value),) = old.items()
    text = (
        "Terraform will perform the following actions:\n\n  # azapi_resource.a must be replaced\n"
        f'-/+ resource "azapi_resource" "a" {{\n      ~ {name} = "{value}" -> (known after apply)\n'
        '      ~ identity {\n          ~ type = "Microsoft.Sql/servers@1" -> null\n        }\n    }\n\n'
        "Plan: 1 to add, 0 to change, 1 to destroy.\n"
    )
    entry = {"address": "azapi_resource.a", "change": {"actions": ["delete"], "before": old}}
    shown = json.dumps({"format_version": "1.2", "resource_changes": [entry]})

    plans = [read_file(each.encode(), "plan").plans[0].plan for each in (text, shown)]

    assert [bumped(*plan.changes).verdict for plan in plans] == [verdict] * 2


def test_other_work_is_judged_anywhere_only_until_the_workspace_has_migrated():
    loss = change("-/+", "aws_db_instance.main")

    assert bumped(loss, purpose="other pull request").verdict == "stop"
    assert bumped(loss, purpose="other pull request", migrated=True).verdict == "pass"


def test_a_plan_with_a_loss_outside_the_call_is_no_proof_of_an_apply():
    plan = Plan(unchanged=STATE, sources={"app": "acme/app/aws"}, versions={"app": "1.1.0"})
    context = context_of(app("1.0.0"), app("1.1.0"))

    assert judge(plan, context).effect == "already migrated"
    assert judge(with_changes(plan, change("-/+", "aws_lb.main")), context).effect == "none"


@pytest.mark.parametrize("purpose", ["migration", "other pull request"])
def test_a_plan_that_destroys_everything_never_shows_a_migration(purpose):
    plan, context = lab_plan("destroy"), lab_context(purpose=purpose)

    assert (judge(plan, context).verdict, judge(plan, context).effect) == ("stop", "none")
    assert judge(plan, replace(context, migrated=True)).effect == "none"


@pytest.mark.parametrize(
    ("plan", "action"),
    [
        (Plan(), None),
        (plan_of(change("+", "module.app.aws_iam_role.new")), None),
        (plan_of(change("+", "module.app.aws_db_instance.this")), "empty-state"),
        (plan_of(change("+", "module.app.aws_iam_role.new"), sources={"app": "acme/app/aws"}), "empty-state"),
        (Plan(sources={"app": "acme/app/aws"}, versions={"app": "1.0.0"}), "old-code"),
        (Plan(sources={"other": "acme/app/aws"}), "other-root"),
    ],
)
def test_with_no_recipe_a_plan_must_not_be_of_other_code_or_of_no_state(plan, action):
    findings = judge(plan, context_of(app("1.0.0"), app("2.0.0"))).findings

    assert [(finding.kind, finding.action) for finding in findings] == ([("incomplete", action)] if action else [])

import msgspec
import pytest

from bot.terraform.plans.model import Change, Counts
from tests.support.places import LAB
from tests.support.plan_samples import (
    APPLIED,
    DESTROY,
    NO_CHANGES,
    OPENING,
    PLAN,
    TARGETING,
    destroyed,
    gap_kinds,
    lab_file,
    plan_of,
    post_of,
    summary,
)

REPLACE = ("delete", "create")


def block(header, symbol, *body, address="a.b"):
    lines = "".join(f"{line}\n" for line in body)
    return f'  # {address} {header}\n{symbol:>3} resource "a" "b" {{\n{lines}    }}\n\n'


@pytest.mark.parametrize(
    ("header", "symbol", "counts", "fields"),
    [
        ("will be created", "+", (1, 0, 0), {"actions": ("create",)}),
        ("will be updated in-place", "~", (0, 1, 0), {"actions": ("update",)}),
        ("will be destroyed", "-", (0, 0, 1), {"actions": ("delete",)}),
        ("(deposed object 1a2b) will be destroyed", "-", (0, 0, 1), {"actions": ("delete",), "deposed": True}),
        ("must be replaced", "-/+", (1, 0, 1), {"actions": REPLACE}),
        ("must be replaced", "+/-", (1, 0, 1), {"actions": ("create", "delete")}),
        ("is tainted, so must be replaced", "-/+", (1, 0, 1), {"actions": REPLACE, "reason": "tainted"}),
        ("is tainted, so it must be replaced", "-/+", (1, 0, 1), {"actions": REPLACE, "reason": "tainted"}),
        ("will be replaced, as requested", "-/+", (1, 0, 1), {"actions": REPLACE, "reason": "requested"}),
        (
            "will be replaced due to changes in replace_triggered_by",
            "-/+",
            (1, 0, 1),
            {"actions": REPLACE, "reason": "triggered"},
        ),
        ("will be imported", "", (0, 0, 0), {"importing": True}),
        ("will no longer be managed by Terraform, but will not be destroyed", ".", (0, 0, 0), {"actions": ("forget",)}),
        ("will be removed from the OpenTofu state but will not be destroyed", ".", (0, 0, 0), {"actions": ("forget",)}),
        (
            "must be replaced, but the existing object will not be destroyed",
            "+/.",
            (1, 0, 0),
            {"actions": ("create", "forget")},
        ),
        (
            "must be replaced - older instance will not be destroyed (lifecycle.destroy = false)",
            "./+",
            (1, 0, 0),
            {"actions": ("forget", "create")},
        ),
        (
            "will be destroyed\n  # (because a.old was moved to a.b, which is not in configuration)",
            "-",
            (0, 0, 1),
            {"actions": ("delete",), "previous_address": "a.old"},
        ),
        (
            'must be replaced\n  # (imported from "x")\n  # Warning: this will destroy the imported resource',
            "-/+",
            (1, 0, 1),
            {"actions": REPLACE, "importing": True},
        ),
    ],
)
def test_each_header_gives_its_change(header, symbol, counts, fields):
    plan = plan_of(OPENING + block(header, symbol) + summary(*counts))
    assert plan.changes == (Change("a.b", **fields),)
    assert plan.complete


def test_a_move_is_headed_by_its_old_address_and_a_key_can_hold_a_phrase():
    old = 'a.b["x \\" has moved to y"]'
    plan = plan_of(OPENING + block('has moved to a.b["will be destroyed"]', "", address=old) + summary())
    assert plan.changes == (Change('a.b["will be destroyed"]', previous_address=old),)


def test_only_top_level_names_are_kept_and_a_nested_cause_counts_for_its_block():
    body = (
        '      ~ id       = "FAKE-1" -> (known after apply)',
        '        name     = "same # forces replacement"',
        "      + min_size = 1",
        "      + max_size = 0",
        '      + blank    = ""',
        "      ~ zones    = [",
        '          - "a",',
        "        ] -> (known after apply)",
        "      ~ disk {",
        "          ~ size = 1 -> 2 # forces replacement",
        "        }",
    )
    (change,) = plan_of(OPENING + block("must be replaced", "+/-", *body) + summary(1, 0, 1)).changes
    assert change.attributes == ("disk", "id", "max_size", "min_size", "zones")
    assert change.forced_by == ("disk",)
    assert change.filled == ("disk", "min_size", "name")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (OPENING + DESTROY, "cut-short"),
        (OPENING + DESTROY + summary(destroy=2), "cut-short"),
        (OPENING + DESTROY + summary(add=1, destroy=1), "cut-short"),
        (OPENING + DESTROY + "Plan: 1 to import, 0 to add, 0 to change, 1 to destroy.", "cut-short"),
        (OPENING + DESTROY + "Plan: 0 to add, 0 to change, 1 to destroy, 1 to forget.", "cut-short"),
        (OPENING + DESTROY + "Plan: 0 to add, 0 to change, 1 to destroy, 1 to shred.", "unreadable"),
        (OPENING + DESTROY + summary(), "unreadable"),
        (OPENING + DESTROY + block("will be reborn", "~") + summary(destroy=1), "unreadable"),
        (OPENING + DESTROY + block("will be imported", "", address="***.b") + summary(destroy=1), "cut-short"),
        (OPENING + block("was deferred", "~") + DESTROY + summary(destroy=1), "deferred"),
        (PLAN + TARGETING, "targeted"),
        (summary(destroy=1) + TARGETING + PLAN, "targeted"),
        (PLAN + "╷\n│ Error: FAKE-SECRET\n╵\n", "errored"),
        (PLAN + "##[error]Terraform exited with code 1.\n", "errored"),
        (PLAN.replace("will perform the following actions:", "planned the following actions, but then"), "errored"),
    ],
)
def test_a_plan_in_doubt_has_a_gap_and_keeps_its_destroy(text, kind):
    plan = plan_of(text)
    assert gap_kinds(plan) == {kind}
    assert destroyed(plan) == ["aws_db_instance.main"]


def test_an_unknown_header_over_a_destroying_block_is_a_destroy():
    plan = plan_of(OPENING + block("delete (unknown reason X)", "-") + summary(destroy=1))
    assert (destroyed(plan), gap_kinds(plan)) == (["a.b"], {"unreadable"})


def test_a_lost_chunk_that_joins_two_headers_is_caught_although_the_counts_agree():
    assert not plan_of(PLAN.replace("# aws_db_instance.main will", "# aws_iam_role.moved will")).complete


def test_the_exit_code_for_changes_is_no_error():
    assert plan_of(PLAN + "Error: Process completed with exit code 2.\n").complete


def test_a_summary_alone_vouches_for_nothing():
    assert gap_kinds(plan_of(summary())) == {"cut-short"}


def test_a_plan_without_its_opening_may_have_lost_moves():
    plan = plan_of(DESTROY + summary(destroy=1))
    assert plan.complete
    assert not plan.shows_moves


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        (NO_CHANGES, set()),
        ("No changes. Infrastructure is up-to-date.\n", set()),
        ("Changes to Outputs:\n  + a = 1\n\nYou can apply this plan to save these new output values to the\n", set()),
        (NO_CHANGES + TARGETING, {"targeted"}),
        ("No changes. Your infrastructure still matches the configuration.\n", {"refresh-only"}),
        ("No changes. No objects need to be destroyed.\n", {"refresh-only"}),
    ],
)
def test_plans_with_no_summary_line(text, kinds):
    plan = plan_of(text)
    assert (plan.counts, gap_kinds(plan)) == (Counts(0, 0, 0), kinds)


def test_drift_is_not_a_change():
    drift = "a.b: Refreshing state... [id=1]\nNote: Objects have changed outside of Terraform\n\n"
    plan = plan_of(drift + block("has been deleted", "-") + NO_CHANGES)
    assert (plan.drift, plan.changes, plan.unchanged, plan.gaps) == (("a.b",), (), (), ())


def test_an_action_below_the_summary_belongs_to_the_plan():
    action = '\n  # action.a.b will be invoked\n    action "a" "b" {\n    }\n'
    plan = plan_of(PLAN + action)
    assert (plan.changes[-1], plan.gaps) == (Change("action.a.b", ("invoke",)), ())


def test_terraform_0_11_has_no_headers():
    text = (
        "Terraform will perform the following actions:\n\n-/+ a.b (tainted) (new resource required)\n"
        '      ami:    "1" => "2" (forces new resource)\n      tags.%: "1" => "2"\n      type:   "t" => "t"\n\n'
        "  - module.m.a.c[2]\n\n"
    )
    plan = plan_of(text + summary(1, 0, 2))
    assert plan.complete
    assert plan.changes == (
        Change("a.b", REPLACE, reason="tainted", attributes=("ami", "tags"), forced_by=("ami",)),
        Change("module.m.a.c[2]", ("delete",)),
    )


def test_plans_back_to_back_stay_apart_and_a_repeated_summary_is_none():
    plans = [posted.plan for posted in post_of(PLAN + summary(destroy=1) + NO_CHANGES + OPENING + DESTROY).plans]
    assert [(len(plan.changes), plan.complete) for plan in plans] == [(1, True), (0, True), (1, False)]


def test_the_text_of_an_error_cannot_pass_for_a_plan():
    post = post_of(PLAN + "\nError: Resource precondition failed\n\n" + NO_CHANGES)
    assert [gap_kinds(posted.plan) for posted in post.plans] == [{"errored"}, {"errored"}]


@pytest.mark.parametrize(
    ("text", "ok", "full"),
    [
        (APPLIED, True, True),
        (PLAN + APPLIED, True, True),
        (PLAN + TARGETING + APPLIED, True, False),
        ("Warning: Applied changes may be incomplete\n\n" + APPLIED, True, False),
        ("No changes. Your infrastructure still matches the configuration.\n" + APPLIED, True, False),
        ("Destroy complete! Resources: 1 destroyed.\n", True, False),
        ("a.b: Destroying... [id=1]\n", False, True),
        (APPLIED + "Error: Failed to save state\n", False, True),
        ("Error: Saved plan is stale\n", False, True),
        (lab_file("failed-apply", "apply.txt"), False, True),
    ],
)
def test_apply_results(text, ok, full):
    assert [(result.ok, result.full) for result in post_of(text).applies] == [(ok, full)]


def test_a_failed_apply_leaves_the_plan_before_it_whole():
    assert plan_of(PLAN + "aws_db_instance.main: Destroying... [id=1]\n\nError: denied\n").complete


@pytest.mark.parametrize("file", sorted((LAB / "plans").glob("*/plan.*")), ids=lambda file: file.parent.name)
def test_no_secret_is_kept_and_every_address_parses(file):
    plan = plan_of(file.read_bytes())
    assert b"FAKE-" not in msgspec.json.encode(plan)
    assert [str(change.parsed) for change in plan.changes] == [change.address for change in plan.changes]

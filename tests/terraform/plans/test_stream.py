import json

import pytest

from bot.terraform.plans.model import Change, Diagnostic
from tests.support.plan_samples import destroyed, gap_kinds, plan_of, post_of


def message(kind, **fields):
    return json.dumps({"@level": "info", "@message": "FAKE-SECRET", **fields, "type": kind}) + "\n"


def planned(address, action, kind="planned_change", **fields):
    return message(kind, change={"resource": {"addr": address}, "action": action, **fields})


def totals(add=0, remove=0, operation="plan"):
    return message("change_summary", changes={"add": add, "change": 0, "remove": remove, "operation": operation})


def hook(kind, address):
    return message(kind, hook={"resource": {"addr": address}})


VERSION = message("version")
DELETE = planned("a.b", "delete")
TARGETING = message("diagnostic", diagnostic={"severity": "warning", "summary": "Resource targeting is in effect"})


def test_every_kind_of_change():
    post = post_of(
        VERSION
        + hook("refresh_start", "a.same")
        + hook("apply_start", "data.a.read")
        + planned("a.b", "replace", reason="tainted")
        + planned("a.new", "move", previous_resource={"addr": "a.old"})
        + planned("a.left", "remove")
        + planned("a.found", "import")
        + totals(add=1, remove=1)
    )
    plan = post.plans[0].plan
    assert plan.changes == (
        Change("a.b", ("delete", "create"), reason="tainted", order_known=False),
        Change("a.new", previous_address="a.old"),
        Change("a.left", ("forget",)),
        Change("a.found", importing=True),
    )
    assert (plan.unchanged, plan.gaps, post.applies) == (("a.same",), (), ())


@pytest.mark.parametrize(
    ("rest", "kind"),
    [
        ("", "cut-short"),
        (totals(remove=2), "cut-short"),
        (planned("a.c", "shred") + totals(remove=1), "unreadable"),
        (totals(remove=1) + TARGETING[:40], "unreadable"),
        (totals(remove=1) + TARGETING[:4], "unreadable"),
        (totals(remove=1) + TARGETING, "targeted"),
        (totals(remove=1) + message("diagnostic", diagnostic={"severity": "error"}), "errored"),
    ],
)
def test_a_stream_in_doubt_has_a_gap_and_keeps_its_destroy(rest, kind):
    plan = plan_of(VERSION + DELETE + rest)
    assert (gap_kinds(plan), destroyed(plan)) == ({kind}, ["a.b"])


def test_a_move_that_is_only_drift_shows_a_refresh_only_plan():
    drift = planned("a.new", "move", kind="resource_drift", previous_resource={"addr": "a.old"})
    assert gap_kinds(plan_of(VERSION + drift + totals())) == {"refresh-only"}


def test_an_error_keeps_its_title_place_and_subject():
    error = {
        "summary": "Invalid value for variable",
        "range": {"filename": "main.tf", "start": {"line": 8}},
        "snippet": {"code": '  token = "FAKE-TOKEN"'},
    }
    plan = plan_of(VERSION + message("diagnostic", diagnostic=error))
    assert plan.errors == (Diagnostic("Invalid value for variable", "main.tf", 8, "token"),)


@pytest.mark.parametrize(
    ("rest", "ok", "full"),
    [
        (totals(remove=1, operation="apply"), True, True),
        (totals(remove=1, operation="destroy"), True, False),
        (TARGETING + totals(remove=1, operation="apply"), True, False),
        (hook("apply_errored", "a.b"), False, True),
        ("", False, True),
    ],
)
def test_apply_results(rest, ok, full):
    post = post_of(VERSION + DELETE + hook("apply_start", "a.b") + rest)
    assert (post.plans, [(result.ok, result.full) for result in post.applies]) == ((), [(ok, full)])

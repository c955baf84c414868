import json

import pytest

from bot.terraform.plans.model import Change, Counts
from tests.support.plan_samples import destroyed, gap_kinds, lab_file, plan_of, post_of


def entry(address, *actions, change=None, **fields):
    return {"address": address, "change": {"actions": actions, **(change or {})}, **fields}


def document(*entries, state=(), **fields):
    resources = [{"address": item, "mode": "data" if item.startswith("data.") else "managed"} for item in state]
    prior = {"values": {"root_module": {"resources": resources}}}
    return {"format_version": "1.2", "planned_values": {}, "resource_changes": entries, "prior_state": prior, **fields}


@pytest.mark.parametrize(
    ("scenario", "name"), [("guide-example", "plan"), ("guide-example", "replan"), ("log-group-dropped", "plan")]
)
def test_text_and_json_agree(scenario, name):
    text, shown = (plan_of(lab_file(scenario, f"{name}.{suffix}")) for suffix in ("txt", "json"))
    assert set(text.changes) == set(shown.changes)
    assert (text.counts, text.gaps, text.unchanged) == (shown.counts, shown.gaps, shown.unchanged)


def test_every_kind_of_change():
    plan = plan_of(
        document(
            entry("a.same", "no-op"),
            entry("a.same", "delete", deposed="1a2b"),
            entry("a.new", "no-op", previous_address="a.old"),
            entry("a.found", "no-op", change={"importing": {"id": "FAKE-ID"}}),
            entry("a.left", "forget", action_reason="delete_because_no_resource_config"),
            entry("a.bad", "delete", "create", action_reason="replace_because_tainted"),
            entry("data.a.later", "read", mode="data"),
            entry("data.a.gone", "delete", mode="data"),
            entry("ephemeral.a.token", "open", mode="ephemeral"),
            action_invocations=[{"address": "action.a.b"}],
        )
    )
    assert plan.changes == (
        Change("a.same", ("delete",), deposed=True),
        Change("a.new", previous_address="a.old"),
        Change("a.found", importing=True),
        Change("a.left", ("forget",)),
        Change("a.bad", ("delete", "create"), reason="tainted"),
        Change("data.a.later", ("read",)),
        Change("action.a.b", ("invoke",)),
    )
    assert (plan.counts, plan.unchanged, plan.gaps) == (Counts(1, 0, 2), ("a.same",), ())


def test_attributes_are_those_that_the_text_would_mark():
    change = {
        "before": {"id": "1", "blank": "", "disk": [{"size": 1}], "key": "k", "min": 1, "max": 0},
        "after": {"blank": None, "disk": [{"size": 2}], "key": "k", "min": 1, "max": 0},
        "after_unknown": {"id": True, "min": False, "list": [{}]},
        "after_sensitive": {"key": True},
        "replace_paths": [["disk", 0, "size"]],
    }
    (read,) = plan_of(document(entry("a.b", "create", "delete", change=change))).changes
    assert (read.attributes, read.forced_by, read.filled) == (("disk", "id", "key"), ("disk",), ("disk", "min"))


@pytest.mark.parametrize(
    ("more", "fields", "kind"),
    [
        ((), {"errored": True, "complete": False}, "errored"),
        ((), {"complete": False}, "targeted"),
        ((), {"complete": False, "deferred_changes": [{}]}, "deferred"),
        ((), {"format_version": "2.0"}, "unreadable"),
        ((entry("a.c", "shred"),), {}, "unreadable"),
        ((entry("FAKE SECRET", "create"),), {}, "unreadable"),
        ((entry("a.c", "create", change={"before": {"id": "1"}}),), {}, "unreadable"),
    ],
)
def test_a_plan_in_doubt_has_a_gap_and_keeps_its_destroy(more, fields, kind):
    plan = plan_of(document(entry("a.b", "delete"), *more, **fields))
    assert (gap_kinds(plan), destroyed(plan)) == ({kind}, ["a.b"])


def test_a_resource_in_the_state_that_the_plan_skips_shows_targeting():
    plan = plan_of(document(entry("a.b", "update"), state=["a.b", "a.skipped"]))
    assert (gap_kinds(plan), plan.unplanned) == ({"targeted"}, ("a.skipped",))


def test_moves_data_sources_and_drift_are_not_taken_for_targeting():
    moved, drift = entry("a.new", "no-op", previous_address="a.old"), [entry("a.gone", "delete")]
    plan = plan_of(document(moved, state=["a.old", "data.a.b"], resource_drift=drift))
    assert (plan.gaps, plan.unplanned, plan.drift) == ((), (), ("a.gone",))


def test_the_short_addresses_in_a_state_from_0_12_are_not_taken_for_targeting():
    child = {"address": "module.m", "resources": [{"address": "a.b", "index": "k"}]}
    prior = {"values": {"root_module": {"child_modules": [child]}}}
    assert plan_of(document(entry('module.m.a.b["k"]', "no-op"), prior_state=prior)).complete


def test_a_plan_that_lists_nothing_from_its_state_is_refresh_only():
    assert gap_kinds(plan_of(document(state=["a.b"], complete=True))) == {"refresh-only"}


def test_sources_lose_their_credentials():
    inner = {"source": "acme/vpc/aws", "version_constraint": "~> 5.0"}
    source = "git::https://ci:FAKE-TOKEN@git.example/vpc.git?ref=v1&sshkey=FAKE-KEY"
    calls = {"wrapper": {"source": source, "module": {"module_calls": {"inner": inner}}}}
    plan = plan_of(document(configuration={"root_module": {"module_calls": calls}}))
    assert plan.sources == {"wrapper": "git::https://git.example/vpc.git?ref=v1", "wrapper.inner": "acme/vpc/aws"}
    assert plan.versions == {"wrapper.inner": "~> 5.0"}


@pytest.mark.parametrize("form", ["{0}\n{1}\n", "{0}{1}", "[{0},{1}]", "[command]show\n{0}\n::debug::stdout: {0}\n{1}"])
def test_one_file_can_hold_several_plans(form):
    first, second = (json.dumps(document(entry(address, "delete"))) for address in ("a.first", "a.second"))
    assert [destroyed(posted.plan) for posted in post_of(form.format(first, second)).plans] == [
        ["a.first"],
        ["a.second"],
    ]


@pytest.mark.parametrize("kept", [25, 70])
def test_a_damaged_plan_beside_a_whole_one_is_not_passed_over(kept):
    text = json.dumps(document())
    assert [posted.plan.complete for posted in post_of(f"{text}\n{text[:kept]}").plans] == [True, False]


def test_values_nested_to_the_limit_are_compared():
    before, after = (json.loads('{"a":' * 200 + digit + "}" * 200) for digit in "12")
    change = {"before": before, "after": after, "after_sensitive": after}
    assert plan_of(document(entry("a.b", "update", change=change))).changes[0].attributes == ("a",)

import json

import msgspec
import pytest
from click.testing import CliRunner

from bot.basics.errors import InputError
from bot.cli.main import main
from bot.posts.parts import join_parts
from bot.posts.reading import read_comment
from bot.terraform.address import parse_address
from tests.support.places import SHARED
from tests.support.plan_samples import gap_kinds, plan_of, post_of

pytestmark = pytest.mark.corpus

POSTED = SHARED / "corpus" / "posted-plans"
LAB_PLANS = SHARED / "lab" / "plans"
EXAMPLE = LAB_PLANS / "guide-example"


def test_every_posted_plan_reads_as_labelled():
    labels = json.loads((POSTED / "expected.json").read_text())
    found = {
        name: json.loads(CliRunner().invoke(main, ["read", "--json", str(POSTED / name)]).stdout) for name in labels
    }
    assert len(labels) >= 94
    assert found == {name: {key: label[key] for key in ("kind", "plans", "applies")} for name, label in labels.items()}


def test_the_split_comment_is_whole_when_joined():
    ((_, text),) = join_parts([(POSTED / f"made-atlantis-split-{part}.md").read_text() for part in (1, 2)])
    assert [(len(posted.plan.changes), posted.plan.gaps) for posted in read_comment(text).plans] == [(2, ()), (326, ())]


def test_text_and_json_agree_on_every_scenario():
    files = sorted(file for file in LAB_PLANS.glob("*/*plan*.json"))
    assert len(files) > 40
    for file in files:
        shown, text = plan_of(file.read_bytes()), plan_of(file.with_suffix(".txt").read_bytes())
        # Text hides unchanged attributes, so it can call fewer of them filled.
        changes = [{msgspec.structs.replace(change, filled=()) for change in plan.changes} for plan in (shown, text)]
        assert changes[0] == changes[1], file
        assert (shown.counts, shown.gaps, shown.unplanned) == (text.counts, text.gaps, ()), file
        assert set(text.drift) <= set(shown.drift), file
        assert shown.gaps or shown.unchanged == text.unchanged, file


def test_every_recording_of_the_example_shows_the_same_actions():
    def actions(plan):
        return {(change.address, change.actions, change.previous_address) for change in plan.changes}

    expected = actions(plan_of((EXAMPLE / "plan.json").read_bytes()))
    for file in EXAMPLE.glob("plan.*"):
        plans = [posted.plan for posted in post_of(file.read_bytes()).plans]
        assert (actions(plans[0]), [plan.gaps for plan in plans]) == (expected, [()] * len(plans)), file


def test_a_scenario_has_a_gap_only_if_it_failed_or_was_partial():
    for name, scenario in json.loads((LAB_PLANS / "index.json").read_text()).items():
        flags = " ".join(scenario.get("flags", ()))
        signs = {
            "errored": scenario["exit_code"] == 1,
            "targeted": "-target" in flags,
            "refresh-only": "-refresh" in flags,
        }
        plan = plan_of((LAB_PLANS / name / "plan.txt").read_bytes())
        assert gap_kinds(plan) == {kind for kind, seen in signs.items() if seen}, name


def test_every_recorded_apply():
    outcomes = {
        "guide-example/apply.txt": True,
        "guide-example/apply.jsonl": True,
        "guide-example/apply-again.txt": False,
        "failed-apply/apply.txt": False,
        "failed-apply/retry-failed.jsonl": False,
        "failed-apply/retry.txt": True,
    }
    for name, ok in outcomes.items():
        assert [(result.ok, result.full) for result in post_of((LAB_PLANS / name).read_bytes()).applies] == [(ok, True)]


def test_states_and_other_recordings_are_refused():
    for file in [*LAB_PLANS.glob("*/state-*"), EXAMPLE / "init.txt", EXAMPLE / "planfile-contents.txt"]:
        with pytest.raises(InputError, match="state" if file.suffix == ".json" else "no plan"):
            post_of(file.read_bytes())


def test_no_recording_leaks_a_secret_and_every_address_parses():
    for file in [*LAB_PLANS.glob("*/*plan.*"), *LAB_PLANS.glob("*/apply*"), *LAB_PLANS.glob("*/retry*")]:
        post = post_of(file.read_bytes())
        assert b"FAKE-" not in msgspec.json.encode(post), file
        for plan in (posted.plan for posted in post.plans):
            addresses = [*plan.drift, *plan.unchanged, *(change.address for change in plan.changes)]
            assert [str(parse_address(address)) for address in addresses] == addresses, file

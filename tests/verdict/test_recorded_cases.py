"""Harmful upgrades after public bug reports, and real plans of refactors and upgrades with no recipe."""

import json
from pathlib import Path

import pytest

from bot.api import verify
from tests.support.places import SHARED

REPORTS, REFACTORS = (Path(__file__).with_name(name) for name in ("reports", "refactors"))
REPORTED = [
    (name, file, verdicts)
    for name, report in json.loads((REPORTS / "index.json").read_text()).items()
    for file, verdicts in report["verdicts"].items()
]
# Their plans lose nothing, so only the module's own code shows what is wrong.
NO_PLAN_SHOWS_IT = ("ec2-root-volume", "kms-conditions", "sns-topic-policy")


def verified(case, side):
    return verify(case / side / "plan.txt", before=case / "before", after=case / side)


@pytest.mark.parametrize(("name", "file", "verdicts"), REPORTED)
def test_a_reported_upgrade_gets_its_verdict(name, file, verdicts):
    case = REPORTS / name

    assert verify(case / file, before=case / "before", after=case / "after").verdict in verdicts


@pytest.mark.parametrize("name", ["count-to-for-each", "resource-renamed", "wrapped-in-a-module"])
def test_a_refactor_stops_until_it_has_the_blocks_that_are_offered(name):
    case = REFACTORS / name
    (forgotten,) = verified(case, "no-moves").plans
    written = (case / "migrated/moved.tf").read_text().strip().split("\n\n")

    assert forgotten.verdict == "stop"
    assert sorted(block.strip() for block in forgotten.moved_blocks) == sorted(written)
    assert verified(case, "migrated").verdict == "pass"


@pytest.mark.corpus
def test_each_real_upgrade_whose_plan_shows_the_harm_gets_its_verdict():
    cases = {file.parent: json.loads(file.read_text())["verdicts"] for file in SHARED.glob("upgrades/*/case.json")}
    wrong = {
        (case.name, side): verdict
        for case, sides in cases.items()
        for side, verdicts in sides.items()
        if (verdict := verified(case, side).verdict) not in verdicts
    }

    assert len(cases) == 10
    assert wrong == {(name, "bumped"): "pass" for name in NO_PLAN_SHOWS_IT}

"""The check, the gate and `verify` give the same findings for the same code and plan."""

import json

import pytest

from bot import api
from bot.basics.refs import PullRef
from tests.support.guide import code, post_plan, recorded
from tests.support.installation import installed
from tests.support.judging import CALL
from tests.support.places import LAB

pytestmark = pytest.mark.stack  # Slow.

ROOT = "envs/prod"
SCENARIOS = json.loads((LAB / "plans/index.json").read_text())
OLD, NEW = code("before", [ROOT]), code("after", [ROOT])
TWEAK = {f"{ROOT}/more.tf": "locals {}\n"}


@pytest.fixture(scope="module")
def stopbox(tmp_path_factory):
    with installed("github", tmp_path_factory.mktemp("store")) as installation:
        yield installation


def verdict_everywhere(stopbox, folder, before, after, plan):
    for side, files in (("before", before), ("after", after)):
        for path, text in files.items():
            (folder / side / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / side / path).write_text(text)
    offline = api.verify(
        *api.read_plans(plan.encode(), workspace=ROOT), before=folder / "before", after=folder / "after"
    )

    repo = stopbox.sandbox.world.create_repo(f"acme/{folder.name}", before)
    pull = repo.open_pull("change", {**dict.fromkeys(before), **after})
    post_plan(pull, ROOT, text=plan)
    state = stopbox.check(pull)
    shown = stopbox.store.pulls.get(PullRef(stopbox.sandbox.repo(repo).ref, pull.number)).shown
    answer = stopbox.upload(repo, ROOT, pull.head, plan=plan, pull=pull)

    assert answer.findings == offline.findings
    assert shown.get(ROOT, ()) == tuple(finding.identity for finding in offline.findings)
    assert (answer.verdict, state) == (offline.verdict, "success" if offline.verdict == "pass" else "failure")
    return offline.verdict


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_lab_scenario(stopbox, tmp_path, scenario):
    before, after = (code(side, [ROOT], scenario) for side in ("before", "after"))
    after = {**after, **TWEAK} if after == before else after

    assert verdict_everywhere(stopbox, tmp_path, before, after, recorded(scenario)) == SCENARIOS[scenario]["verdict"]


def test_blocks_that_are_deleted_by_hand_while_the_plan_changes_the_module(stopbox, tmp_path):
    after = {path: text for path, text in NEW.items() if not path.endswith("moved.tf")}
    plan = (
        "Terraform will perform the following actions:\n\n"
        f"  # {CALL}.aws_iam_role.task[0] will be updated in-place\n\nPlan: 0 to add, 1 to change, 0 to destroy.\n"
    )

    assert verdict_everywhere(stopbox, tmp_path, NEW, after, plan) == "unexpected"


@pytest.mark.parametrize(
    ("files", "scenario", "verdict"),
    [
        (NEW, "log-group-dropped", "stop"),
        (NEW, "guide-example", "pass"),
        (NEW, "internal-lb-afterwards", "pass"),
        (OLD, "old-branch-after-apply", "unexpected"),
    ],
    ids=["carries a loss", "carries it well", "everyday", "undoes it"],
)
def test_an_unrelated_edit_whose_plan_carries_or_undoes_a_migration(stopbox, tmp_path, files, scenario, verdict):
    assert verdict_everywhere(stopbox, tmp_path, files, {**files, **TWEAK}, recorded(scenario)) == verdict


def test_a_bump_with_no_recipe_whose_plan_is_cut_short(stopbox, tmp_path):
    call = 'module "db" {\n  source  = "acme/db/aws"\n  version = "%s"\n}\n'
    before, after = ({f"{ROOT}/main.tf": call % version} for version in ("1.0.0", "1.0.1"))
    plan = "Terraform will perform the following actions:\n\n  # module.db.aws_sns_topic.this will be created\n"

    assert verdict_everywhere(stopbox, tmp_path, before, after, plan) == "incomplete"


def test_only_verify_holds_a_partial_plan_against_a_change_with_no_migration(stopbox, tmp_path):
    """Nothing but its plan shows `verify` that it was given the right code."""
    (tmp_path / "main.tf").write_text("locals {}\n")
    plan = "Terraform will perform the following actions:\n\n  # aws_sns_topic.this will be created\n"
    pull = stopbox.sandbox.world.create_repo("acme/partial", NEW).open_pull("change", TWEAK)
    post_plan(pull, ROOT, text=plan)

    assert api.verify(plan.encode(), before=tmp_path, after=tmp_path).verdict == "incomplete"
    assert (stopbox.check(pull), stopbox.comment(pull)) == ("success", None)

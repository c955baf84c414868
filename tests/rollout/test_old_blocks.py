import pytest
from msgspec.structs import replace

from bot.posts.reading import read_file
from bot.rollout.blocks import as_owned
from bot.rollout.old_blocks import judge_need, unedited
from bot.terraform.configuration import Configuration
from bot.terraform.plans.model import Change, Plan
from bot.terraform.tree import MemoryTree
from bot.verdict.call import PlanContext
from bot.workspaces.workspace import Workspace
from tests.support.old_blocks import recorded, root

MOVE = "moved {\n  from = %s\n  to = %s\n}\n"


def effect(plan, files=None, taken=slice(None)):
    config = Configuration(MemoryTree(files or root("app")))
    blocks = config.module("app").state_blocks[taken]
    return judge_need(plan, PlanContext((), config, config, Workspace("app"), added_blocks=blocks)).effect


def plan(name):
    return read_file(recorded(name).encode(), "plan").plans[0].plan


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        ("already migrated", ["no-changes", "ordinary", "only-creates"]),
        ("none", ["targeted", "refresh-only", "empty-state", "destroy-before-the-import"]),
        ("migrates", ["still-moved", "still-forget", "still-destroy", "still-import", "missed-the-blocks"]),
    ],
)
def test_what_a_real_plan_shows(expected, names):
    assert {name: effect(plan(name)) for name in names} == dict.fromkeys(names, expected)


def test_an_unrelated_deletion_is_ordinary_work():
    assert effect(Plan((Change("a_b.unrelated", ("delete",)),))) == "already migrated"


def test_a_format_that_hides_moves_shows_nothing():
    assert effect(replace(plan("ordinary"), shows_moves=False)) == "none"


def test_a_state_at_the_start_of_a_chain_needs_its_middle_and_one_past_it_does_not():
    files = {"app/main.tf": "".join(MOVE % (f"a_b.{one}", f"a_b.{two}") for one, two in ("ab", "bc", "cd"))}
    assert effect(Plan((Change("a_b.d", previous_address="a_b.a"),)), files, slice(1, 2)) == "migrates"
    assert effect(Plan((Change("a_b.d", previous_address="a_b.c"),)), files, slice(1, 2)) == "already migrated"


def test_a_chain_may_end_in_a_removal_or_begin_in_a_module():
    removal = {"app/main.tf": MOVE % ("a_b.a", "a_b.b") + "removed {\n  from = a_b.b\n}\n"}
    assert effect(Plan((Change("a_b.b", ("forget",)),)), removal) == "migrates"
    lifted = {"app/main.tf": MOVE % ("module.m.a_b.new", "a_b.own")}
    assert effect(Plan((Change("a_b.own", previous_address="module.m.a_b.old"),)), lifted) == "migrates"


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [("\n", "\r\n", 5), (" = ", "   =   ", 5), ("destroy = false", "destroy = true", 4), ('"true"', '"false"', 4)],
)
def test_an_edit_is_one_of_meaning(old, new, kept):
    then = Configuration(MemoryTree(root("app")))
    now = Configuration(MemoryTree({path: text.replace(old, new) for path, text in root("app").items()}))
    assert len(unedited([as_owned(one) for one in then.module("app").state_blocks], then, now)) == kept

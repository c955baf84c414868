"""A refactor's findings, from the code alone and from a plan, and the `moved` blocks that they offer."""

import pytest
from msgspec.structs import replace

from bot.terraform.address import moved_block
from bot.terraform.plans.model import Change, Gap, Plan
from bot.verdict.judge import judge
from tests.support.judging import (
    CALL,
    call,
    change,
    context_of,
    joined,
    lab_context,
    lab_plan,
    new_call,
    old_call,
    plan_of,
    readdressed,
    summary,
)


def role(name, *lines, named='"ci"'):
    return "\n".join((f'resource "aws_iam_role" "{name}" {{', *lines, f"name = {named}", "}\n"))


def db(label, *lines, version="1.0.0"):
    return call(label, "acme/db/aws", f'version = "{version}"', 'name = "orders"', *lines)


def forgetting(address):
    return f"removed {{\nfrom = {address}\nlifecycle {{\ndestroy = false\n}}\n}}\n"


def blocks(*moves):
    return tuple(moved_block(*move) + "\n" for move in moves)


OLD, NEW = "aws_iam_role.old", "aws_iam_role.new"
RENAMED = context_of(role("old"), role("new"))
MOVED = context_of(role("old"), role("new") + moved_block(OLD, NEW))
NAMES = 'locals {\nnames = ["web", "api"]\n}\n'


@pytest.mark.parametrize(
    ("before", "after", "moves", "offered", "cause"),
    [
        (role("old"), role("new"), [(OLD, NEW)], None, "is renamed to"),
        (
            db("a"),
            db("b"),
            [(f"module.a.{name}", f"module.b.{name}") for name in (OLD, "null_resource.seed")],
            [("module.a", "module.b")],
            "label changes from `a` to `b`",
        ),
        (
            NAMES + role("old", "count = 2", named="local.names[count.index]"),
            NAMES + role("old", "for_each = toset(local.names)", named="each.key"),
            [(f"{OLD}[0]", f'{OLD}["web"]'), (f"{OLD}[1]", f'{OLD}["api"]')],
            None,
            "`count` or `for_each`",
        ),
        (
            {"main.tf": call("iam", "./iam"), "iam/main.tf": role("old")},
            {"main.tf": role("new")},
            [(f"module.iam.{OLD}", NEW)],
            None,
            "out of its module",
        ),
        (
            db("a"),
            db("a", "count = 1"),
            [(f"module.a.{OLD}", f"module.a[0].{OLD}")],
            [("module.a", "module.a[0]")],
            "`count`",
        ),
    ],
)
def test_the_code_and_the_plan_both_name_the_cause_and_offer_the_block(before, after, moves, offered, cause):
    context = context_of(before, after)
    plan = plan_of(*(each for old, new in moves for each in (change("-", old), change("+", new))))

    (from_code,), planned = judge(None, context).findings, judge(plan, context)

    assert (from_code.action, from_code.moved_block) == ("missing-move", "\n".join(blocks(*offered or moves)))
    assert cause in from_code.message
    assert summary(planned) == [("unexpected", "destroy", old) for old, _ in moves]
    assert all(cause in finding.cause for finding in planned.findings)
    assert planned.moved_blocks == blocks(*offered or moves)


def test_only_the_plan_shows_the_address_inside_a_module_that_cannot_be_read():
    context = context_of(role("old"), call("ci", "acme/iam-role/aws", 'name = "ci"'))
    inside = "module.ci.aws_iam_role.this[0]"
    plan = plan_of(change("-", OLD), change("+", inside), change("+", "module.ci.aws_iam_policy.this"))

    assert [finding.moved_block for finding in judge(None, context).findings] == [""]
    assert judge(plan, context).moved_blocks == blocks((OLD, inside))


def test_no_block_is_guessed_when_the_code_does_not_show_the_keys():
    context = context_of(
        role("old", "count = length(var.a)", named="var.a[count.index]"),
        role("old", "for_each = toset(var.a)", named="each.key"),
    )
    plan = plan_of(*(change("-", f"{OLD}[{n}]") for n in (0, 1)), *(change("+", f'{OLD}["{k}"]') for k in "ab"))

    assert (judge(plan, context).verdict, judge(plan, context).moved_blocks) == ("unexpected", ())


@pytest.mark.parametrize(
    ("plan", "actions"),
    [
        (Plan(), []),
        (Plan(unchanged=(NEW,)), []),
        (Plan(gaps=(Gap("targeted", ""),)), ["targeted", "missing-move"]),
        (Plan(unchanged=(OLD,)), ["old-code", "missing-move"]),
        (plan_of(change("+", NEW)), ["empty-state", "missing-move"]),
    ],
)
def test_only_a_whole_plan_of_the_change_clears_a_missing_block(plan, actions):
    assert [finding.action for finding in judge(plan, RENAMED).findings] == actions


def test_neither_ignoring_nor_an_earlier_plan_hides_what_a_block_should_have_kept():
    loss = change("-", OLD)
    context = context_of(role("old"), role("new"), ignore=("*",), earlier_losses=frozenset({loss.loss}))

    assert judge(plan_of(loss, change("+", NEW)), context).verdict == "unexpected"


def test_a_plan_shows_whether_the_blocks_have_applied():
    other = replace(MOVED, purpose="other pull request")
    move, ordinary = change("=", NEW, previous_address=OLD), change("-", "aws_route.a")

    assert (judge(None, MOVED).findings, judge(plan_of(move), MOVED).effect) == ((), "migrates")
    assert judge(Plan(), other).effect == "already migrated"
    assert judge(plan_of(move, ordinary), other).verdict == "unexpected"
    applied = judge(plan_of(ordinary, unchanged=(NEW,)), other)
    assert (applied.verdict, applied.effect) == ("pass", "already migrated")


def test_a_clean_up_must_not_destroy_what_its_blocks_moved():
    context = replace(MOVED, purpose="cleanup")

    assert judge(plan_of(change("-", OLD), change("+", NEW)), context).verdict == "unexpected"
    assert judge(plan_of(change("-", "aws_route.a"), unchanged=(NEW,)), context).verdict == "pass"


def test_a_recipes_missing_blocks_show_in_the_code_and_a_state_moved_by_hand_passes():
    assert summary(judge(None, lab_context("moved-one-missing"))) == [("unexpected", "missing-blocks", CALL)]
    assert judge(None, lab_context("for-each-moved-without-key")).verdict == "unexpected"
    assert [judge(None, lab_context(name)).findings for name in ("guide-example", "for-each", "nested")] == [()] * 3
    assert judge(lab_plan("state-mv"), lab_context("state-mv")).verdict == "pass"


@pytest.mark.parametrize(
    ("before", "after"),
    [(old_call(label="a"), new_call(label="b")), (db("a"), db("b")), (db("a"), db("b", version="2.0.0"))],
)
def test_a_call_that_is_forgotten_and_created_under_a_new_label_is_one_finding(before, after):
    state = readdressed(lab_plan("old-module-no-changes"), "module.a").unchanged
    plan = joined(
        plan_of(*(change(".", address) for address in state)), readdressed(lab_plan("empty-state"), "module.b")
    )

    judgement = judge(plan, context_of(before, after + forgetting("module.a")))

    assert summary(judgement) == [("unexpected", "forget", "module.a")]
    assert judgement.moved_blocks == blocks(("module.a", "module.b"))


def test_a_deleted_block_that_added_a_key_is_needed_only_by_the_instance_without_one():
    context = context_of(role("old", "count = 1") + moved_block(OLD, f"{OLD}[0]"), "locals {}\n")

    assert judge(plan_of(change("-", f"{OLD}[0]")), context).findings == ()
    assert judge(plan_of(change("-", OLD)), context).verdict == "unexpected"


def each(label, keys):
    return db(label, f"for_each = toset({keys})").replace('"orders"', "each.key")


def test_one_element_moves_alone_and_its_siblings_may_stay():
    context = context_of(each("x", '["a", "b"]') + each("y", '["c"]'), each("x", '["b"]') + each("y", '["a", "c"]'))
    old, new, sibling = (f"module.{call}.{OLD}" for call in ('x["a"]', 'y["a"]', 'x["b"]'))
    lossy = Plan((Change(old, ("delete",)), Change(new, ("create",))), unchanged=(sibling,))
    for plan in (None, lossy):
        (finding,) = judge(plan, context).findings
        assert (finding.moved_block,) == blocks(('module.x["a"]', 'module.y["a"]'))
    assert judge(Plan(unchanged=(new, sibling)), context).findings == ()


def test_a_block_that_terraform_would_refuse_beside_the_offered_one_is_named():
    context = context_of(role("old"), role("new") + moved_block("aws_iam_role.older", NEW))
    for plan in (None, Plan((Change(OLD, ("delete",)), Change(NEW, ("create",))))):
        (finding,) = judge(plan, context).findings
        assert f"from `aws_iam_role.older`: delete it if that is a mistake, or else change its `to` to `{OLD}`" in (
            finding.cause
        )


def test_no_moved_block_is_offered_between_two_types():
    context = context_of(*(f'resource "{type_}" "a" {{\nname = "x"\n}}\n' for type_ in ("aws_alb", "aws_lb")))
    for plan in (None, Plan((Change("aws_alb.a", ("delete",)), Change("aws_lb.a", ("create",))))):
        (finding,) = judge(plan, context).findings
        assert not finding.moved_block
        assert "an `import` block" in finding.cause


def test_a_replacement_after_a_move_points_to_its_block():
    (finding,) = judge(Plan((Change(NEW, ("delete", "create"), OLD),)), MOVED).findings
    assert "may pair the wrong two" in finding.cause

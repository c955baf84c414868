import pytest

from bot.basics.errors import InputError
from tests.support.drafting import Drafted, block, moved, output, resource, variable
from tests.support.judging import change, plan_of

ON = "var.on ? 1 : 0"


def queue(name, **more):
    return resource(f"acme_queue.{name}", name='"jobs"', size=3, **more)


def test_a_renamed_resource_is_moved_with_its_keys():
    assert Drafted(queue("main"), queue("this", count=ON)).moves == {"acme_queue.main": "acme_queue.this[0]"}


@pytest.mark.parametrize(
    "new",
    [queue("this") + moved("acme_queue.main", "acme_queue.this"), queue("main", count=ON)],
    ids=["moved", "count"],
)
def test_a_move_that_happens_by_itself_is_not_drafted(new):
    assert Drafted(queue("main"), new).found["moves"] == []


def test_a_move_ends_where_the_modules_own_blocks_begin():
    new = {
        "main.tf": block('module "core"', source='"./core"')
        + moved("acme_queue.first", "acme_queue.second")
        + moved("acme_queue.second", "module.core.acme_queue.this"),
        "core/main.tf": queue("this"),
    }
    drafted = Drafted(queue("main"), new)
    assert drafted.moves == {"acme_queue.main": "acme_queue.first"}
    assert [wrong.address for wrong in drafted.recipe.never_move_to] == ["module.core"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (queue("main"), queue("left") + queue("right")),
        (queue("main", count="length(var.all)"), queue("this", for_each="var.all")),
        (queue("main", count="length(var.all)"), queue("main", for_each="var.all")),
    ],
    ids=["two candidates", "renamed with new keys", "new keys"],
)
def test_a_doubtful_move_is_only_a_comment(old, new):
    drafted = Drafted(old, new)
    assert drafted.moves == {}
    assert [move["sure"] for move in drafted.found["moves"]] == [False]
    assert "Where `acme_queue.main` moves." in drafted.recipe.unknowns


def test_the_reviewed_plan_settles_a_doubtful_move():
    plan = plan_of(change("=", "module.w.acme_queue.right", previous_address="module.w.acme_queue.main"))
    assert Drafted(queue("main"), queue("left") + queue("right"), plan).moves == {"acme_queue.main": "acme_queue.right"}


def test_only_the_modules_own_actions_become_rows():
    plan = plan_of(
        change("+/-", "module.a.module.w[0].acme_queue.main", forced_by=("name",)),
        change("-", 'module.a.module.w[0].acme_rule.all["old"]'),
        change("-/+", "module.a.module.w[0].acme_rule.all[1]", reason="tainted"),
        change("-", "acme_bucket.other"),
    )
    module = queue("main") + resource("acme_rule.all", for_each="{}")
    rows = Drafted(module, module, plan).recipe.plan.expected
    assert [(row.address, row.action, row.attributes, row.order) for row in rows] == [
        ("acme_queue.main", "replace", ("name",), "create-first"),
        ('acme_rule.all["old"]', "destroy", (), None),
    ]


def test_outputs_follow_the_attribute_that_they_give():
    old = queue("main") + "".join(output(f"queue_{each}", f"acme_queue.main.{each}") for each in ("arn", "id", "zone"))
    new = queue("this") + output("arn", "acme_queue.this.arn") + output("id", "acme_queue.this.url")
    drafted = Drafted(old, new)
    assert drafted.found["outputs"] == {"queue_arn": "arn", "queue_id": "id", "queue_zone": None}
    assert drafted.found["unsure"] == ["queue_id"]
    assert [each.new for each in drafted.recipe.outputs] == ["arn", None, None]


def test_the_floor_and_the_stop_box_come_from_the_code():
    def module(floor):
        providers = f'terraform {{\n required_providers {{\n aws = {{ version = "{floor}" }}\n }}\n}}\n'
        return providers + resource("aws_s3_bucket.this") + resource("aws_iam_role.this")

    recipe = Drafted(module(">= 5.0"), module("~> 6.2")).recipe
    assert recipe.requires[0].providers == {"aws": "6.2.0"}
    assert recipe.plan.stop_box == ("aws_s3_bucket",)


def test_locals_that_loop_or_multiply_do_not_hang_it():
    chain = {f"l{n + 1}": f"{{ a = local.l{n}, b = local.l{n}, c = local.l{n} }}" for n in range(20)}
    module = variable("x") + block("locals", l0="[var.x, local.l20]", **chain) + queue("main", tags="local.l20")
    assert Drafted(module, module).found["inputs"] == {}


def test_a_module_that_calls_itself_is_refused():
    with pytest.raises(InputError, match="calls itself"):
        Drafted(queue("main"), block('module "again"', source='"./"'))


def test_an_error_says_which_module_it_is_in():
    with pytest.raises(InputError, match=r"new module: main\.tf:1"):
        Drafted(queue("main"), "resource {{")

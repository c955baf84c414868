import json

import pytest

from bot.basics.errors import InputError
from bot.health.model import Subject
from bot.health.resources import read_resources
from bot.health.subjects import CheckedCall, calls_in_code, find_subjects
from bot.recipes.loading import built_in
from bot.recipes.recipe import HealthCheck
from bot.terraform.configuration import Configuration
from bot.terraform.tree import DiskTree
from tests.support.places import LAB

EXAMPLE = LAB / "plans" / "guide-example"
SERVICES = HealthCheck("ecs-services", ("aws_ecs_service.*",), "")


def state(**resources):
    listed = [{"address": address, "values": values} for address, values in resources.items()]
    shown = {"format_version": "1.0", "values": {"root_module": {"child_modules": [{"resources": listed}]}}}
    return json.dumps(shown)


def subjects(text, *calls):
    return find_subjects(read_resources(text.encode(), "state.json"), calls)


def calls_of(folder):
    return calls_in_code(Configuration(DiskTree(folder)), ".", built_in())


def test_the_recipe_finds_the_guides_three_services_in_a_real_plan():
    assert set(subjects((EXAMPLE / "plan.json").read_text(), *calls_of(EXAMPLE / "after"))) == {
        Subject("ecs-services", f"upwind-{name}", "my-cluster", "us-east-1")
        for name in ("sensor", "scanner", "cluster-manager")
    }


def test_a_call_is_found_inside_a_wrapper_and_not_before_its_migration():
    assert {len(call.labels) for call in calls_of(LAB / "plans" / "nested" / "after")} == {2}
    assert calls_of(EXAMPLE / "before") == []


def test_every_instance_of_the_call_is_covered_and_nothing_outside_it():
    arn = "arn:aws:ecs:eu-west-1:123456789012:service/b/agent"
    shown = state(
        **{
            'module.app["a"].aws_ecs_service.agent[0]': {"name": "agent", "cluster": "a", "region": "us-east-1"},
            'module.app["b"].aws_ecs_service.agent[0]': {"name": "agent", "cluster": "arn:x:cluster/b", "id": arn},
            'module.app["a"].aws_ecs_cluster.main': {"name": "a"},
            'module.app["a"].data.aws_ecs_service.read': {"name": "read", "cluster": "a"},
            "module.other.aws_ecs_service.agent": {"name": "other", "cluster": "a"},
            "aws_ecs_service.own": {"name": "own", "cluster": {"of another": "type"}},
        }
    )
    assert subjects(shown, CheckedCall(("app",), (SERVICES,))) == [
        Subject("ecs-services", "agent", "a", "us-east-1"),
        Subject("ecs-services", "agent", "b", "eu-west-1"),
    ]


def test_node_groups_stand_for_their_cluster_and_a_unit_has_no_prefix():
    shown = state(
        **{
            "aws_eks_cluster.this[0]": {"name": "main"},
            'module.nodes["a"].aws_eks_node_group.this[0]': {"cluster_name": "main"},
            "module.own.aws_autoscaling_group.this": {"name": "workers"},
        }
    )
    checks = (HealthCheck("eks-cluster", ("**",), ""), HealthCheck("autoscaling-groups", ("**",), ""))
    assert subjects(shown, CheckedCall((), checks)) == [
        Subject("eks-cluster", "main"),
        Subject("autoscaling-groups", "workers"),
    ]


def test_a_name_that_the_plan_does_not_know_is_not_passed_over():
    with pytest.raises(InputError, match="pass the state"):
        subjects(state(**{"aws_ecs_service.agent": {"cluster": "a"}}), CheckedCall((), (SERVICES,)))


ONE = state(**{"aws_ecs_service.agent": {"name": "agent", "cluster": "a"}})


@pytest.mark.parametrize(
    "data",
    [
        ONE.encode("utf-8-sig"),
        json.dumps(json.loads(ONE), indent=2).replace("\n", "\r\n").encode("utf-16"),
        f"[command]/bin/terraform-bin show -json\n{ONE}\n::debug::exitcode: 0\n".encode(),
        f"2030-01-01T10:00:00.0000000Z {ONE}\n".encode(),
    ],
    ids=["bom", "powershell", "wrapper", "log"],
)
def test_a_state_is_read_as_people_save_it(data):
    assert read_resources(data, "state.json") == read_resources(ONE.encode(), "state.json") != []


@pytest.mark.parametrize(
    "text", ["", ONE[:-5], '{"version": 4, "resources": []}', "PK\x03\x04", "[" * 9999], ids=range(5)
)
def test_anything_else_is_refused_with_what_to_pass(text):
    with pytest.raises(InputError, match=r"state\.json: .*terraform show -json"):
        read_resources(text.encode(), "state.json")

import pytest

from bot.policy.loading import OperatorPolicy
from bot.workspaces.find import find_workspaces
from bot.workspaces.instances import variable_files_of_states
from bot.workspaces.workspace import Target, Workspace
from tests.support.code import configuration

ENV = 'env = "x"\n'
PAIR = {"app/prod.tfvars": ENV, "app/staging.tfvars": ENV}
NO_STATES = {
    "app/common.tfvars": ENV,
    "app/shared.tfvars": ENV + "owner = 1\n",
    "app/a.auto.tfvars": ENV,
    "app/terraform.tfvars": ENV,
    "app/example.tfvars": ENV,
    "app/examples/small.tfvars": ENV,
    "app/prod.backend.tfvars": "key = 1\n",
}


def find(files, *labels, settings="", remembered=()):
    config = configuration({"app/main.tf": 'variable "env" {}\n', **files})
    policy = OperatorPolicy().for_repo("acme/infra", settings.encode())
    seen, earlier = ([Target("app", "default", label=label) for label in each] for each in (labels, remembered))
    return find_workspaces(config, ["app"], policy, seen=seen, remembered=earlier)


def unplanned(*arguments, **options):
    return {one.id: one.var_files[0] for one in find(*arguments, **options) if one.found_by == "a variable file"}


@pytest.mark.parametrize(
    ("files", "labels", "expected"),
    [
        (PAIR, [], {}),
        (PAIR, ["staging.tfvars", "app/prod.tfvars"], {}),
        (PAIR, ["app/staging.tfvars"], {"app@app/prod.tfvars": "app/prod.tfvars"}),
        (PAIR | NO_STATES, ["common.tfvars+staging.tfvars"], {"app@common.tfvars+prod.tfvars": "app/prod.tfvars"}),
        (PAIR | NO_STATES, ["common.tfvars"], {}),
        (PAIR | {"app/network.tfvars": "cidr = 1\n"}, ["staging.tfvars", "prod.tfvars"], {}),
        ({"app/a.tfvars": ENV, "app/shared.tfvars": ENV}, ["a.tfvars"], {"app@shared.tfvars": "app/shared.tfvars"}),
        (PAIR, ["shop/staging.tfstate"], {"app@shop/prod.tfstate": "app/prod.tfvars"}),
        (PAIR, ["shop/staging.tfstate", "shop-prod/state"], {}),
        (
            {"app/env/eu/terraform.tfvars": ENV, "app/env/us/terraform.tfvars": ENV},
            ["env/eu/terraform.tfvars"],
            {"app@env/us/terraform.tfvars": "app/env/us/terraform.tfvars"},
        ),
        (
            {"vars/eu.tfvars": ENV, "vars/us.tfvars": ENV, "vars/db.tfvars": ENV + "engine = 1\n"},
            ["../vars/eu.tfvars"],
            {"app@../vars/us.tfvars": "vars/us.tfvars"},
        ),
    ],
)
def test_the_siblings_of_a_planned_variable_file_are_workspaces(files, labels, expected):
    assert unplanned(files, *labels) == expected


@pytest.mark.parametrize(
    "settings",
    ["workspaces: [{dir: app, name: live, var_files: [prod.tfvars]}]", "workspaces: [{dir: app, name: prod}]"],
)
def test_a_file_that_a_declared_workspace_has_is_not_waited_for_twice(settings):
    assert unplanned(PAIR, "staging.tfvars", settings=settings) == {}


def test_removing_one_state_in_the_policy_leaves_the_others_and_the_root_module():
    settings = "workspaces: [{dir: app, project: prod.tfvars, plan: never}]"
    assert [one.id for one in find(PAIR, "staging.tfvars", settings=settings)] == ["app@staging.tfvars"]
    assert [one.id for one in find(PAIR, settings=settings)] == ["app"]


def test_a_remembered_name_goes_with_its_file_unless_that_is_generated():
    found = find(PAIR, remembered=["prod.tfvars", "qa.tfvars", "staging.tfvars", "out/eu.tfvars"])
    assert [one.project for one in found] == ["out/eu.tfvars", "prod.tfvars", "staging.tfvars"]


def test_layers_and_examples_are_no_states():
    config = configuration({"app/main.tf": "", **PAIR, **NO_STATES, "app/web-backend.tfvars": ENV})
    assert variable_files_of_states(config, Workspace("app")) == [*PAIR, "app/web-backend.tfvars"]

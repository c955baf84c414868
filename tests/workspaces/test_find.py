import pytest

from bot.basics.errors import InputError
from bot.policy.loading import OperatorPolicy
from bot.workspaces.find import find_workspaces
from bot.workspaces.workspace import Target, Workspace, match
from tests.support.code import BACKEND, configuration, module_block

PROVIDER = 'provider "aws" {\n  region = "eu-west-1"\n}\n'
REPOSITORY = {
    "modules/net/main.tf": "",
    "envs/prod/main.tf": module_block("net", "../../modules/net"),
    "envs/other/main.tf": "",
}


def find(files=None, settings="", directory="modules/net", **options):
    policy = OperatorPolicy().for_repo("acme/infra", settings.encode())
    return find_workspaces(configuration(REPOSITORY | (files or {})), [directory], policy, **options)


def ids(workspaces):
    return [workspace.id for workspace in workspaces]


def caller(directory, extra=""):
    return {f"{directory}/main.tf": module_block("net", "../" * (directory.count("/") + 1) + "modules/net") + extra}


@pytest.mark.parametrize(
    ("directory", "extra", "is_workspace"),
    [
        ("envs/test", "", True),
        ("live/test/eu", "", True),
        ("examples/basic", PROVIDER, False),
        ("examples/basic", BACKEND, True),
        ("test/basic", PROVIDER, False),
        ("modules/net/tests/setup", "", False),
        ("modules/unused", "", False),
        ("modules/applied", PROVIDER, True),
    ],
)
def test_the_code_shows_which_callers_somebody_applies(directory, extra, is_workspace):
    assert set(ids(find(caller(directory, extra)))) == {"envs/prod", *([directory] if is_workspace else [])}


def test_a_test_folder_beside_prod_is_an_environment():
    assert ids(find(caller("test") | caller("prod"))) == ["envs/prod", "prod", "test"]


def test_an_example_counts_once_it_is_declared_or_posts_a_plan():
    files = caller("examples/a") | caller("examples/b")
    found = find(files, "workspaces: [{dir: examples/a}]", seen=[Target("./examples/b/")])
    assert [(each.id, each.found_by) for each in found] == [
        ("envs/prod", "the code"),
        ("examples/a", ".stopbox.yml"),
        ("examples/b", "a posted plan"),
    ]


ATLANTIS = """
version: 3
defaults: &prod {dir: ./envs/prod/}
projects:
  - {<<: *prod, name: blue, workflow: coloured}
  - {<<: *prod, name: green, workflow: on-the-server}
  - {<<: *prod, workspace: 2024, branch: /^release-/}
  - dir: envs/other
workflows:
  coloured:
    plan:
      steps:
        - init
        - plan: {extra_args: [-var-file, ../common.tfvars, "-var-file=$PROJECT_NAME.tfvars"]}
"""


def test_atlantis_projects_have_their_names_branches_and_variable_files():
    found = find({"atlantis.yaml": ATLANTIS, "envs/prod/env/2024.tfvars": ""}, base_branch="main")
    assert [(each.id, each.plan, each.var_files) for each in found] == [
        ("envs/prod:2024", "after-merge", ("envs/prod/env/2024.tfvars",)),
        ("envs/prod@blue", "pull-request", ("envs/common.tfvars", "envs/prod/blue.tfvars")),
        ("envs/prod@green", "pull-request", ()),
    ]
    assert find({"atlantis.yml": ATLANTIS}, base_branch="release-1")[0].plan == "pull-request"


def test_a_digger_project_is_found_by_its_alias():
    (found,) = find({"digger.yml": "projects: [{name: p, dir: envs/prod, alias: Production}]"})
    assert (found.id, found.found_by) == ("envs/prod@p", "digger.yml")
    assert match(Target(label="Production"), [found]) == [found]


def projects(*entries):
    return {"atlantis.yaml": "projects:\n" + "".join(f"  - {{dir: envs/prod, {entry}}}\n" for entry in entries)}


def test_a_pull_request_cannot_drop_or_postpone_a_project():
    base = configuration(REPOSITORY | projects("name: a", "name: b"))
    found = find(projects("name: a, branch: /never/"), base=base, base_branch="main")
    assert [(each.id, each.plan) for each in found] == [
        ("envs/prod@a", "pull-request"),
        ("envs/prod@b", "pull-request"),
    ]


def test_a_renamed_project_is_one_workspace():
    base = configuration(REPOSITORY | projects("name: old"))
    assert ids(find(projects("name: new"), base=base, seen=[Target("envs/prod", project="old")])) == ["envs/prod@new"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("projects:\n  - name: a\n", "atlantis.yaml:2: .*dir"), ("projects:\n- dir: a\n  branch: /(/", ":3: `branch`")],
)
def test_a_broken_atlantis_file_stops_all_but_the_change_that_mends_it(text, message):
    with pytest.raises(InputError, match=message):
        find({"atlantis.yaml": text}, base_branch="main")
    assert ids(find(base=configuration({"atlantis.yaml": text}), base_branch="main")) == ["envs/prod"]


SEEN = [Target("envs/prod", "eu"), Target("envs/prod", "us"), Target("envs/other", "eu"), Target(label="elsewhere")]


def test_a_root_from_the_code_gives_way_to_those_that_posted():
    assert ids(find(seen=SEEN)) == ["envs/prod:eu", "envs/prod:us"]


def test_a_declared_workspace_never_gives_way():
    assert ids(find(settings="workspaces: [{dir: envs/prod}]", seen=SEEN)) == [
        "envs/prod",
        "envs/prod:eu",
        "envs/prod:us",
    ]


@pytest.mark.parametrize("settings", ["", "workspaces: [{dir: envs/prod}]"])
@pytest.mark.parametrize(
    "seen",
    [
        [Target("envs/prod", "default", "a")],
        [Target("envs/prod", "default", "a"), Target("envs/prod", "default", "b")],
        [Target("envs/prod", label="a"), Target("envs/prod", label="b")],
        [Target("envs/prod", "default"), Target("envs/prod", "eu")],
    ],
)
def test_each_poster_of_a_directory_gets_a_workspace_of_its_own(settings, seen):
    found = find(settings=settings, seen=seen)
    assert [match(target, found) for target in seen] == [[workspace] for workspace in found]


def test_settings_change_and_remove_workspaces_found_in_other_ways():
    settings = """
workspaces:
  - {dir: "envs/*", plan: after-merge}
  - {dir: envs/prod, project: a, plan: never}
  - {dir: envs/prod, project: b, aliases: [bee], var_files: [b.tfvars]}
"""
    assert find(projects("name: a", "name: b"), settings, seen=[Target("envs/prod", "default", "a")]) == (
        Workspace("envs/prod", "default", "b", ("bee",), "atlantis.yaml", "after-merge", ("envs/prod/b.tfvars",)),
    )
    assert find(settings="workspaces: [{dir: '**/prod', plan: never}]") == ()


def test_a_project_and_the_hcp_workspace_that_holds_its_state_are_one():
    cloud = {"envs/prod/cloud.tf": 'terraform {\n  cloud {\n    workspaces { name = "net-prod" }\n  }\n}\n'}
    known = [Workspace("envs/prod", "net-prod", aliases=("net-prod",), found_by="HCP Terraform")]
    assert ids(find(cloud, known=known, seen=[Target("envs/prod", "default")])) == ["envs/prod:net-prod"]
    (found,) = find(cloud | projects("name: a"), known=known)
    assert match(Target("envs/prod", "net-prod", label="net-prod"), [found]) == [found]


def test_units_are_the_workspaces_of_the_module_that_they_run():
    unit = 'terraform { source = "../../../modules//net" }'
    files = {"modules/net/main.tf": BACKEND, "live/eu/net/terragrunt.hcl": unit, "live/us/net/terragrunt.hcl": unit}
    found = find(files)
    assert ids(found) == ["envs/prod", "live/eu/net", "live/us/net"]
    assert ids(match(Target("eu/net"), found)) == ["live/eu/net"]
    assert match(Target("net"), found) == []

import pytest

from bot.workspaces.workspace import Target, Workspace, match, select

WORKSPACES = [
    Workspace("."),
    Workspace("envs/prod", aliases=("live",)),
    Workspace("envs/prod", "eu"),
    Workspace("apps", project="blue"),
    Workspace("apps", project="green"),
]


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (Target("./"), ["."]),
        (Target("envs\\prod\\", "default"), ["envs/prod"]),
        (Target("envs/prod/.terragrunt-cache/a/b", "eu"), ["envs/prod:eu"]),
        (Target("envs/prod"), ["envs/prod", "envs/prod:eu"]),
        (Target("envs/prod", "us"), []),
        (Target("envs/prod", "eu", "generated"), ["envs/prod:eu"]),
        (Target("apps", "default"), ["apps@blue", "apps@green"]),
        (Target("apps", "default", "green"), ["apps@green"]),
        (Target("apps", "default", "red"), []),
        (Target(project="blue"), ["apps@blue"]),
        (Target(project="red"), []),
        (Target(label="live"), ["envs/prod"]),
        (Target(label="green"), ["apps@green"]),
        (Target(label="eu"), ["envs/prod:eu"]),
        (Target(label="envs/prod/eu"), ["envs/prod:eu"]),
        (Target(label="apps/"), ["apps@blue", "apps@green"]),
        (Target(label="prod"), []),
        (Target(), [workspace.id for workspace in WORKSPACES]),
    ],
)
def test_a_target_matches_every_workspace_that_it_may_mean(target, expected):
    assert [workspace.id for workspace in match(target, WORKSPACES)] == expected


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("envs/prod", ["envs/prod"]),
        ("./envs/*", ["envs/prod", "envs/prod:eu"]),
        ("*:eu", ["envs/prod:eu"]),
        ("apps", ["apps@blue", "apps@green"]),
        ("gr*", ["apps@green"]),
        ("nothing", []),
    ],
)
def test_a_glob_selects_by_id_then_by_other_names(glob, expected):
    assert [workspace.id for workspace in select(glob, WORKSPACES)] == expected

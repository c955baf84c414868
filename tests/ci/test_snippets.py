import re
import shlex
import subprocess

import click
import pytest
import yaml

from bot.cli.main import main
from tests.support.places import ROOT, tool

SNIPPETS = ROOT / "deploy" / "ci"
PAGES = [ROOT / "docs" / name for name in ("ci.md", "rollouts.md")]
COMMAND = re.compile(r"(?:^\s*|run: |- |\| )stopbox ((?:upload|gate|health)\b[^|#\n]*)", re.MULTILINE)
VARIABLES = {"$OUTCOME": "cancelled", "$CI_JOB_STATUS": "failed", "$SHOWFILE": "plan.json"}


def commands_in(path):
    return [[VARIABLES.get(word, word) for word in shlex.split(line)] for line in COMMAND.findall(path.read_text())]


def parse(arguments):
    """Raises for an unknown command, option or value, and runs nothing."""
    command = main
    while isinstance(command, click.Group):
        command = command.get_command(click.Context(command), arguments.pop(0))
    return command.make_context("stopbox", arguments).params


def load(name):
    return yaml.safe_load((SNIPPETS / name).read_text())


def position(steps, text):
    (found,) = (index for index, step in enumerate(steps) if text in str(step))
    return found


@pytest.mark.parametrize(
    "path",
    [SNIPPETS / "github-actions.yml", SNIPPETS / "gitlab-ci.yml", SNIPPETS / "atlantis-repos.yaml", *PAGES],
    ids=lambda path: path.name,
)
def test_every_command_parses(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("plan.json", "apply.txt", "state.json"):
        (tmp_path / name).touch()
    commands = commands_in(path)
    assert commands
    assert all("timeout" in parse(arguments) for arguments in commands)


def test_a_modules_jobs_let_a_declared_major_through():
    blocks = re.findall(r"```yaml\n(.*?)```", PAGES[0].read_text(), re.DOTALL)
    actions, gitlab = (yaml.safe_load(block) for block in blocks if "stopbox breaking" in block)
    for line in (actions["jobs"]["breaking"]["steps"][-1]["run"], gitlab["breaking"]["script"][-1]):
        given = parse(shlex.split(line.replace("$RELEASE", "major"))[1:])
        assert (given["new"], given["declared"]) == (".", "major")


def test_actions_applies_only_after_a_step_that_can_fail():
    steps = load("github-actions.yml")["jobs"]["terraform"]["steps"]
    gate, apply = position(steps, "stopbox upload plan"), position(steps, "terraform apply")
    assert gate < apply
    assert steps[gate].keys() == {"name", "run"}
    assert "||" not in steps[gate]["run"]
    assert steps[apply]["if"] == "github.event_name == 'push'"


def test_gitlab_applies_only_after_a_line_that_can_fail():
    script = load("gitlab-ci.yml")["apply"]["script"]
    assert script.index("stopbox upload plan plan.json") < position(script, "terraform apply")


def test_gitlab_sets_every_variable_that_a_protected_one_would_leave_empty():
    used = set(re.findall(r"\$(STOPBOX_\w+)", (SNIPPETS / "gitlab-ci.yml").read_text()))
    assert used == load("gitlab-ci.yml")["variables"].keys()


def test_atlantis_applies_only_after_a_step_that_can_fail():
    steps = load("atlantis-repos.yaml")["workflows"]["stopbox"]["apply"]["steps"]
    assert steps.index({"run": "stopbox gate --timeout 60"}) < steps.index("apply")


@pytest.mark.stack
def test_actionlint_finds_nothing():
    done = subprocess.run([tool("actionlint"), SNIPPETS / "github-actions.yml"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")

"""Real Terraform and Terragrunt on code that needs no provider, with local state."""

import json
import os
import subprocess

from tests.support.places import TOOLS, tool


class Machine:
    """`variables` are more for the environment."""

    def __init__(self, home, **variables):
        tool("terraform")
        (home / "terraformrc").write_text("")
        self.environment = {
            "HOME": str(home),
            "PATH": f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "TF_CLI_CONFIG_FILE": str(home / "terraformrc"),
            "TF_CLI_ARGS_plan": "-no-color",
            "TF_INPUT": "false",
            "TG_NON_INTERACTIVE": "true",
            "TG_TF_PATH": "terraform",
            "CHECKPOINT_DISABLE": "1",
            **variables,
        }

    def run(self, folder, script):
        """As a person would paste it into a shell."""
        done = subprocess.run(
            ["sh", "-ec", script], cwd=folder, env=self.environment, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, folder, script):
        return json.loads(self.run(folder, script))


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)

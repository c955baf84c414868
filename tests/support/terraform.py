"""Real Terraform with the real AWS provider, against moto on loopback."""

import os
import re
import subprocess
import sys

import boto3
from botocore.config import Config

from tests.support.ci_job import git
from tests.support.places import LAB, TOOLS, tool
from tests.support.servers import _Server, wait_until

_MIRROR = 'provider_installation {{\n  filesystem_mirror {{ path = "{}" }}\n}}\n'


class MockAws(_Server):
    """The lab's account. It also serves the archives of the stand-in modules."""

    def __init__(self):
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {
            "HOME": str(self.folder),
            "PATH": os.environ["PATH"],
            "AWS_ENDPOINT_URL": self.url,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
        }
        self.process_options = {"env": {**self.environment, "MOTO_ECS_SERVICE_RUNNING": "1"}}

    def command(self):
        return [sys.executable, str(LAB / "mock_aws.py"), str(self.port)]

    def start(self):
        super().start()
        wait_until(lambda: "AWS_ENDPOINT_URL=" in (self.folder / "log").read_text(), 120)

    def run_one_task(self, cluster, service):
        """What ECS does for a daemon when an instance joins its cluster."""
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        ecs = boto3.client("ecs", "us-east-1", endpoint_url=self.url, config=Config(proxies={}), **keys)
        ecs.update_service(cluster=cluster, service=service, desiredCount=1)


class Runner:
    """A team's CI machine: a clone, in which each root module keeps its state from one commit to the next."""

    def __init__(self, folder, remote, aws, variables):
        self.clone = folder / "clone"
        git(folder, "clone", remote, self.clone)
        settings = folder / "terraformrc"
        settings.write_text(_MIRROR.format(TOOLS / "plugins"))
        self._environment = {
            **aws.environment,
            **{f"TF_VAR_{name}": value for name, value in variables.items()},
            "TF_CLI_CONFIG_FILE": str(settings),
            "TF_INPUT": "false",
            "CHECKPOINT_DISABLE": "1",
        }

    def create(self, directory):
        self._terraform(directory, "init")
        # With hashes in the lock file, every command would checksum the 1.3 GB provider.
        lock = self.clone / directory / ".terraform.lock.hcl"
        lock.write_text(re.sub(r"hashes = \[.*?\]", "", lock.read_text(), flags=re.DOTALL))
        self._terraform(directory, "apply", "-auto-approve")

    def plan(self, directory, commit):
        """Saves the plan, and returns its text."""
        git(self.clone, "fetch")
        git(self.clone, "checkout", "--detach", commit)
        self._terraform(directory, "get", "-update")
        return self._terraform(directory, "plan", "-out=tfplan")

    def apply(self, directory):
        return self._terraform(directory, "apply", "tfplan")

    def plan_json(self, directory):
        return self._terraform(directory, "show", "-json", "tfplan")

    def state_json(self, directory):
        return self._terraform(directory, "show", "-json")

    def _terraform(self, directory, command, *arguments):
        done = subprocess.run(
            [tool("terraform"), command, "-no-color", *arguments],
            cwd=self.clone / directory,
            env=self._environment,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

"""The whole story with nothing faked but AWS: Gitea, Vault, PostgreSQL, a web process, two workers and Terraform.

No sweep is due while it runs, so every step follows from one of Gitea's webhooks or from an upload.
"""

import re
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import pytest

from bot.sandbox.errors import MergeRefusedError
from tests.lab.mock_aws import NEW, OLD, OTHER_SUBNET, OTHER_VPC, SUBNETS, VPC
from tests.support.gitea.sandbox import gitea_sandbox
from tests.support.gitea.server import PASSWORD, Gitea
from tests.support.guide import post_apply, post_plan, recorded
from tests.support.places import ROOT, tool
from tests.support.processes import Stopbox, environment_with
from tests.support.servers import wait_until
from tests.support.terraform import MockAws, Runner
from tests.support.vault import approle_settings

pytestmark = pytest.mark.stack

PROGRAM = "tests.support.gitea"
PROD, STAGING = "envs/prod", "envs/staging"
VARIABLES = {"upwind_client_id": "FAKE-CLIENT-ID", "upwind_client_secret": "FAKE-CLIENT-SECRET"}
CALL = """\
module "upwind" {{
  source = "{source}"

  ecs_cluster_name     = "{cluster}"
  vpc_id               = "{vpc}"
  subnets              = ["{subnet}"]
  upwind_client_id     = var.upwind_client_id
  upwind_client_secret = var.upwind_client_secret
  create_scanner       = true
  cloudwatch_log_group = {{ name = "/security/{cluster}" }}
  sensor_extra_env     = {{ EXTRA_TOKEN = "FAKE-ENV-TOKEN" }}
  tags                 = {{ deploy_token = "FAKE-TAG-TOKEN" }}
}}
"""


def calls(source):
    return {
        f"{PROD}/main.tf": CALL.format(source=source, cluster="my-cluster", vpc=VPC, subnet=SUBNETS[0]),
        f"{STAGING}/main.tf": CALL.format(source=source, cluster="other-cluster", vpc=OTHER_VPC, subnet=OTHER_SUBNET),
    }


class Stack:
    """Production's results arrive as Atlantis's comments, and staging's as uploads."""

    def __init__(self, running, vault, database_url, folder):
        self.aws = running.enter_context(MockAws())
        gitea = running.enter_context(gitea_sandbox(running.enter_context(Gitea())))
        self._database_url = database_url

        self.secrets = {**gitea.face.settings(), "STOPBOX_DATABASE_URL": database_url}
        settings = {name: self.secrets.pop(name) for name in ("STOPBOX_GITEA_URL", "STOPBOX_MODULE_HOSTS")}
        settings |= approle_settings(vault)
        vault.put("stopbox", **self.secrets)
        settings |= {f"{name}_VAULT": f"secret/stopbox#{name}" for name in self.secrets}
        self.web = running.enter_context(Stopbox("serve", settings, "--no-worker", program=PROGRAM))
        self.workers = [running.enter_context(Stopbox("worker", settings, program=PROGRAM)) for _ in range(2)]
        gitea.webhooks.send_to(f"{self.web.url}/webhooks/gitea")

        roots = {f"{directory}/root.tf": recorded("guide-example", "before/root.tf") for directory in (PROD, STAGING)}
        self.repo = gitea.world.create_repo("acme/infra", roots | calls(f"{self.aws.url}/{OLD}"))
        self.repo.protect()
        self.runner = Runner(folder, f"http://atlantis:{PASSWORD}@{gitea.host}/acme/infra.git", self.aws, VARIABLES)

        create = [sys.executable, "-m", PROGRAM, "token", "create", self.repo.path]
        token = subprocess.check_output(create, cwd=ROOT, env=environment_with(settings), text=True)
        self.secrets["STOPBOX_TOKEN"] = token.strip()

    def in_staging(self, *arguments, stdin):
        """The `stopbox` program in staging's CI job, which has none of the server's settings."""
        variables = {"STOPBOX_URL": self.web.url, "STOPBOX_TOKEN": self.secrets["STOPBOX_TOKEN"]}
        return subprocess.run(
            [sys.executable, "-m", "bot", *map(str, arguments)],
            cwd=self.runner.clone / STAGING,
            env=self.aws.environment | variables,
            input=stdin,
            capture_output=True,
            text=True,
        )

    def plan_prod(self, pull):
        text = self.runner.plan(PROD, pull.head)
        post_plan(pull, PROD, text=text)
        return text

    def plan_staging(self, pull):
        text = self.runner.plan(STAGING, pull.head)
        plan = self.runner.plan_json(STAGING)
        assert "FAKE-CLIENT-SECRET" in plan
        assert_passed(self.in_staging("upload", "plan", "-", "--pull", pull.number, stdin=plan))
        return text

    def cleanups(self):
        """Once the workers have nothing left to do."""
        wait_until(lambda: self.web.metric("stopbox_jobs_due") == self.web.metric("stopbox_jobs_running") == 0)
        return [pull for pull in self.repo.pulls.values() if pull.author.is_stopbox]

    def database(self):
        return subprocess.check_output([tool("pg_dump"), "--data-only", self._database_url], text=True)


@pytest.fixture
def stack(vault, postgres, tmp_path):
    with ExitStack() as running:
        yield Stack(running, vault, postgres.new_database(), tmp_path)


def assert_passed(upload):
    assert (upload.returncode, upload.stdout[:5]) == (0, "pass:"), upload.stdout + upload.stderr


def expect(pull, state, words=""):
    """Waits for the check of the head, and for words in the one comment, which must show no secret."""

    def is_so():
        check, comments = pull.check(), pull.stopbox_comments
        return check and check.state == state and len(comments) == 1 and words in comments[0].body

    try:
        wait_until(is_so, 60)
    except AssertionError:
        pytest.fail(f"not {state} with {words!r}, but {pull.check()} with {pull.stopbox_comments}")
    assert "FAKE-" not in pull.stopbox_comments[0].body


def ask_for_the_fix(pull):
    before = pull.head
    pull.comment("/stopbox fix")
    wait_until(lambda: pull.head != before, 60)
    expect(pull, "pending")


def test_a_migration_from_pull_request_to_clean_up(stack):
    for directory in (PROD, STAGING):
        stack.runner.create(directory)

    pull = stack.repo.open_pull("migrate", calls(f"{stack.aws.url}/{NEW}"))
    expect(pull, "pending", "Comment `/stopbox fix`")
    ask_for_the_fix(pull)
    a_bad_plan_cannot_be_merged(stack, pull)

    ask_for_the_fix(pull)
    stack.plan_staging(pull)
    assert "FAKE-TAG-TOKEN" in stack.plan_prod(pull)
    expect(pull, "success")
    pull.merge("squash")

    cleanup = both_workspaces_apply(stack, pull)
    assert set(cleanup.changes()) == {(f"{directory}/moved.tf", None) for directory in (PROD, STAGING)}
    expect(cleanup, "pending")
    assert "No changes." in stack.plan_staging(cleanup)
    assert "No changes." in stack.plan_prod(cleanup)
    expect(cleanup, "success")
    cleanup.merge()
    expect(pull, "success", "The migration is finished")

    assert len(stack.cleanups()) == 1
    assert [worker.metric("stopbox_job_runs_total", outcome="crashed") for worker in stack.workers] == [0, 0]
    no_secret_got_out(stack)


def a_bad_plan_cannot_be_merged(stack, pull):
    call = pull.files()[f"{PROD}/main.tf"].decode()
    pull.push({f"{PROD}/main.tf": re.sub(r"(?ms)^  logging = \{.*?^  \}\n", "", call)})
    stack.plan_staging(pull)
    assert "module.upwind.aws_cloudwatch_log_group.logs[0] must be replaced" in stack.plan_prod(pull)
    expect(pull, "failure", "Do not apply: `envs/prod` would lose `aws_cloudwatch_log_group.logs`")
    with pytest.raises(MergeRefusedError, match="required status checks"):
        pull.merge()


def both_workspaces_apply(stack, pull):
    assert_passed(stack.in_staging("upload", "apply", "-", "--pull", pull.number, stdin=stack.runner.apply(STAGING)))
    expect(pull, "success", "waiting for `envs/prod` to apply")
    assert stack.cleanups() == []
    staging_becomes_healthy(stack, pull)

    post_apply(pull, PROD, stack.runner.apply(PROD))
    [cleanup] = wait_until(stack.cleanups, 60)
    return cleanup


def staging_becomes_healthy(stack, pull):
    state = stack.runner.state_json(STAGING)
    check = partial(stack.in_staging, "health", "-", "--timeout", 0, "--upload", "--pull", pull.number, stdin=state)
    unhealthy = check()
    assert unhealthy.returncode == 1, unhealthy.stderr
    assert "no container instances registered" in unhealthy.stdout

    for daemon in ("upwind-sensor", "upwind-scanner"):
        stack.aws.run_one_task("other-cluster", daemon)
    healthy = check()
    assert healthy.returncode == 0, healthy.stdout + healthy.stderr
    assert "healthy: 3 of 3" in healthy.stdout


def no_secret_got_out(stack):
    pulls = stack.repo.pulls.values()
    places = {
        "database": stack.database(),
        "comments": "".join(pull.body + comment.body for pull in pulls for comment in pull.stopbox_comments),
        "logs": "".join(process.output() for process in (stack.web, *stack.workers)),
    }
    assert "aws_cloudwatch_log_group" in places["database"]
    assert "The migration is finished" in places["comments"]
    assert "job ran" in places["logs"]
    for secret in ("FAKE-", *stack.secrets.values()):
        # A dump shows binary columns in hexadecimal.
        assert [name for name, text in places.items() if secret in text or secret.encode().hex() in text] == []

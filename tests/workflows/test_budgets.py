"""Forge calls are the real limit. Each budget is for one look, from a cold cache where it is the first."""

import pytest

from bot.basics.refs import Job
from bot.workflows.jobs import run_job
from tests.support.guide import create_repo, open_migration, post_plan
from tests.support.installation import installed

STATUS = "atlantis/plan: envs/prod/default"


@pytest.fixture(params=[("github", {"auth": "app"}), ("github", {"auth": "token"}), ("gitlab", {})], ids=str)
def stopbox(request, tmp_path):
    forge, options = request.param
    with installed(forge, tmp_path, **options) as installation:
        # Once for each process, and not for each pull request, an adapter learns its own account.
        warm_up = create_repo(installation.sandbox, path="acme/warm-up")
        open_migration(warm_up)
        installation.settle()
        yield installation


def cost_of_a_look(stopbox, pull):
    """A push also has the whole repository looked at, which is not this pull request's cost."""
    stopbox.sandbox.traffic.clear()
    run_job(stopbox.services, Job.for_pull(stopbox.sandbox.pull_ref(pull)), lambda: None)
    return len(stopbox.sandbox.traffic.calls)


def test_a_pull_request_with_no_terraform_costs_four_calls(stopbox):
    repo = create_repo(stopbox.sandbox, settings="team: platform")
    pull = repo.open_pull("docs", {"README.md": "New\n"})
    assert cost_of_a_look(stopbox, pull) <= 4
    assert pull.check().state == "success"


def test_a_migration_costs_twelve_calls_then_six_for_a_plan_then_no_write(stopbox):
    repo = create_repo(stopbox.sandbox, settings="team: platform")
    pull = open_migration(repo)
    repo.push("main", {"envs/other/main.tf": "locals {}\n"})
    assert cost_of_a_look(stopbox, pull) <= 12
    assert pull.check().state == "pending"

    pull.post_status(STATUS, "success", "Plan: 8 to add, 5 to change, 8 to destroy.")
    post_plan(pull, "envs/prod", "tainted")
    assert cost_of_a_look(stopbox, pull) <= 6
    assert pull.check().state == "failure"

    assert cost_of_a_look(stopbox, pull) <= 3
    assert stopbox.sandbox.traffic.writes == []


def test_a_push_to_the_base_branch_does_not_reread_quiet_version_bumps(stopbox):
    call = 'module "db" {\n  source  = "acme/db/aws"\n  version = "1.%d.0"\n}\n'
    repo = create_repo(stopbox.sandbox, more={"db/main.tf": call % 1})
    for minor in range(2, 5):
        repo.open_pull(f"renovate/db-{minor}", {"db/main.tf": call % minor})
    stopbox.settle()
    repo.push("main", {"README.md": "New\n"})
    assert stopbox.settle() == 1

"""`stopbox campaign` and `stopbox status`, run against an installation's sandbox and database."""

import json
from dataclasses import replace
from unittest.mock import patch

from click.testing import CliRunner

from bot.cli.main import main

RECIPE = "upwind-ecs-sensor-to-runtime"
BRANCH = f"stopbox/migrate-{RECIPE}"


def run(stopbox, *arguments, sleep=None, settings=None):
    """The command shares the installation's clock, and its waits move that on."""

    def same_clock(wiring):
        wiring.services = replace(wiring.services, store=stopbox.store, policy=stopbox.services.policy)

    env = {**stopbox.sandbox.face.settings(), "STOPBOX_DATABASE_URL": str(stopbox.store.database.url)}
    env |= settings or {}
    with patch("bot.cli.campaign.sleep", sleep or stopbox.clock.advance):
        return CliRunner().invoke(main, arguments, env=env, obj=[same_clock], catch_exceptions=False)


def campaign(stopbox, *options, sleep=None):
    """The state of each repository, by its name."""
    result = run(stopbox, "campaign", RECIPE, "--org", "acme", "--json", *options, sleep=sleep)
    found = json.loads(result.stdout)["repositories"]
    return {one["repository"].removeprefix("acme/"): one["state"] for one in found}


def status(stopbox, *options):
    [recipe] = json.loads(run(stopbox, "status", "--json", *options).stdout)["recipes"]
    return recipe


def stages(stopbox):
    """How many workspaces are at each stage that has one, once Stopbox has caught up."""
    stopbox.settle()
    return {stage: count for stage, count in status(stopbox)["stages"].items() if count}

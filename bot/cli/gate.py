"""`stopbox gate`: a CI job that fails unless the check passes, for where a status cannot be required."""

from functools import cache
from typing import Any

import click

from bot.basics.errors import InputError
from bot.ci.change_scope import find_change_scope
from bot.ci.deadline import Deadline
from bot.ci.gate import decide
from bot.cli.ci_step import CiStep, run_options, timeout_option
from bot.cli.output import say
from bot.cli.upload import send_plan


@click.command("gate")
@run_options
@click.option("--base-branch", metavar="NAME", help="The branch that it is to be merged into, likewise.")
@timeout_option("the verdict")
def command(base_branch: str | None, timeout: float, **options: Any) -> None:
    """Wait for the check on this merge request's head, and exit 1 unless it passes.

    When no module call or moved block changed, it passes even if the server is down.
    In an Atlantis run with no pull request, it does what `stopbox upload plan` does with that run's plan.
    """
    step = CiStep.from_options(options)
    head, pull = step.head(), step.pull_number()
    if pull is None and step.here.plan_file:
        send_plan(step, step.here.plan_file, timeout)
        return
    if pull is None:
        raise InputError("this run is of no merge request: run the gate in merge request pipelines, or pass --pull")
    merge_base = None if base_branch else step.here.merge_base
    scope = find_change_scope(step.top, head, merge_base, base_branch or step.here.base_branch)
    if scope.touches == "modules":
        say(scope.why, err=True)
    # Made only when asked for, since a fork's job has no token and may not need one.
    client = cache(step.client)
    result = decide(scope, lambda: client().gate(pull, head), Deadline(timeout), lambda line: say(line, err=True))
    say(f"{'open' if result.opens else 'closed'}: {result.message}")
    if not result.opens:
        raise SystemExit(1)

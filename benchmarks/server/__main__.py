"""Prints each figure beside its baseline from the same run, and exits 1 if a target is missed."""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click

from benchmarks.server import forge_calls, held_up, memory, plan_to_check, scale, webhooks
from benchmarks.server.bench import HEADING, Bench
from tests.support.servers import Postgres

PARTS = {
    "webhooks": webhooks.measure,
    "forge-calls": forge_calls.measure,
    "plan-to-check": plan_to_check.measure,
    "held-up": held_up.measure,
    "scale": scale.measure,
    "memory": memory.measure,
}


@click.command(help=__doc__)
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True, help="Run just this part.")
@click.option("--database", type=click.Choice(["sqlite", "postgresql"]), default="sqlite", show_default=True)
@click.option("--quick", is_flag=True, help="Smaller and fewer rounds, to see that it works.")
def main(only: tuple[str, ...], database: str, quick: bool) -> None:
    with ExitStack() as resources:
        scratch = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        postgres = resources.enter_context(Postgres()) if database == "postgresql" else None
        bench = Bench(scratch, postgres, quick)
        click.echo(HEADING)
        all_met = True
        for name in only or PARTS:
            for row in PARTS[name](bench):
                click.echo(row)
                all_met &= row.is_met
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main()

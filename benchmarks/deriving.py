"""Times `stopbox migrate` on a bump with no recipe, beside one forecast of its result, with a warm cache.

    python -m benchmarks.deriving CASES MIRROR [NAME]...

Each folder in CASES has the old call in `before/`, and a `case.json` whose `old` and `new` end in `@VERSION`.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from benchmarks.forecast import FOLDER
from benchmarks.measuring import Command, measure_and_print, report
from benchmarks.plans import STOPBOX

TARGET = 10


@click.command()
@click.argument("cases", type=FOLDER)
@click.argument("mirror")
@click.argument("names", nargs=-1)
@click.option("--rounds", default=3, show_default=True)
def main(cases: Path, mirror: str, names: tuple[str, ...], rounds: int) -> None:
    """MIRROR is the address of a registry's modules, such as http://127.0.0.1:8080/v1/modules/."""
    found = [file.parent for file in sorted(cases.glob("*/case.json")) if not names or file.parent.name in names]
    if not found:
        raise click.ClickException(f"{cases} holds no such case")
    met = []
    with tempfile.TemporaryDirectory() as scratch:
        settings = Path(scratch, "terraformrc")
        settings.write_text(f'host "registry.terraform.io" {{\n  services = {{ "modules.v1" = "{mirror}" }}\n}}\n')
        os.environ.update(TF_CLI_CONFIG_FILE=str(settings), XDG_CACHE_HOME=scratch)
        trees = {case.name: sides(case, Path(scratch, "cases", case.name)) for case in found}
        for name, (before, bumped, migrated) in trees.items():
            click.echo(name)
            commands = {
                "forecast": warmed("forecast", "--before", before, "--after", migrated),
                "migrate": warmed("migrate", bumped, "--before", before, "--no-built-in"),
            }
            costs = measure_and_print(commands, rounds)
            met.append(report("migrate", costs["migrate"].cpu_seconds / costs["forecast"].cpu_seconds, TARGET))
        # This comes last, since a child's peak memory starts at its parent's.
        for name, folders in trees.items():
            click.echo(f"{name}, in a running process: {ratio_in_process(*folders, rounds):.1f} of the baseline")
    sys.exit(0 if all(met) else 1)


def sides(case: Path, top: Path) -> tuple[Path, Path, Path]:
    """The bump changes only the version, as a bot's does. Migrating it also fills the cache."""
    old, new = (json.loads((case / "case.json").read_text())[side].rpartition("@")[2] for side in ("old", "new"))
    before, bumped, migrated = top / "before", top / "bumped", top / "migrated"
    shutil.copytree(case / "before", before, copy_function=shutil.copyfile)
    bumped.mkdir()
    for file in before.glob("*.tf"):
        (bumped / file.name).write_text(file.read_text().replace(f'"{old}"', f'"{new}"'))
    shutil.copytree(bumped, migrated)
    done = stopbox("migrate", migrated, "--before", before, "--no-built-in", "--write", "--json")
    result = json.loads(done.stdout or "{}")
    if not result or result["unproved"]:
        raise click.ClickException(f"nothing was derived, so there is nothing to time: {done.stdout}{done.stderr}")
    return before, bumped, migrated


def stopbox(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([STOPBOX, *arguments], capture_output=True, text=True, check=False)


def warmed(*arguments: str | Path) -> Command:
    arguments = (*arguments, "--offline", "--json")
    done = stopbox(*arguments)
    if not done.stdout:
        raise click.ClickException(done.stderr)
    return Command([STOPBOX, *arguments], done.returncode)


def ratio_in_process(before: Path, bumped: Path, migrated: Path, rounds: int) -> float:
    """Starting Python is most of a small forecast, and a server does not pay for it."""
    from bot import api

    forecast = partial(api.forecast, before=before, after=migrated, offline=True)
    migrate = partial(api.migrate, bumped, before=before, built_in=False, offline=True)
    ratios = [cpu_seconds(migrate) / cpu_seconds(forecast) for _ in range(rounds + 1)]
    return statistics.median(ratios[1:])


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


if __name__ == "__main__":
    main()

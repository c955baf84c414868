"""Times whole processes, taking turns so that a busy moment falls on all of them alike.

A child's peak memory starts at its parent's, so a benchmark must stay small itself: build large inputs piece by piece.
"""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import click


class Command(NamedTuple):
    arguments: Sequence[str | Path]
    exit_code: int = 0
    """What it must exit with, so that a crash cannot pass for speed."""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(commands: Mapping[str, Command], rounds: int) -> dict[str, Cost]:
    """The median cost of each command, after one round to warm the caches."""
    with tempfile.TemporaryDirectory() as bytecode:
        # An installed program has its bytecode, whatever this shell says about writing it.
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}
        runs = [{name: _run(command, environment) for name, command in commands.items()} for _ in range(rounds + 1)][1:]
    return {name: Cost(*map(statistics.median, zip(*(run[name] for run in runs), strict=True))) for name in commands}


def measure_and_print(commands: Mapping[str, Command], rounds: int) -> dict[str, Cost]:
    costs = measure(commands, rounds)
    for name, cost in costs.items():
        click.echo(f"  {name:16}{cost.seconds:7.3f} s{cost.cpu_seconds:8.3f} s of CPU{cost.megabytes:7.0f} MB")
    return costs


def report(what: str, ratio: float, target: float) -> bool:
    click.echo(f"  {what}: {ratio:.3f} of the baseline; target {target}: {'met' if ratio <= target else 'MISSED'}")
    return ratio <= target


def _run(command: Command, environment: Mapping[str, str]) -> Cost:
    started = time.perf_counter()
    process = subprocess.Popen(command.arguments, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != command.exit_code:
        raise SystemExit(f"{command.arguments[0]} exited with {process.returncode}, not {command.exit_code}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)

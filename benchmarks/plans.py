"""How fast Stopbox judges a plan, as whole processes, each beside a baseline in the same run.

Run `python -m benchmarks.plans`. It needs conftest, in .tools/bin or on the PATH, and exits 1 if a target is missed.
"""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from benchmarks.measuring import Command, Cost, measure_and_print, report

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = ROOT / "tests" / "lab" / "plans" / "guide-example"
STOPBOX = Path(sys.executable).with_name("stopbox")

LIBRARIES = "import click, msgspec, pygohcl, tree_sitter, tree_sitter_hcl, yaml"
PLAIN_LOOP = """
import sys
destroys = 0
for line in open(sys.argv[1], encoding="utf-8"):
    line = line.strip()
    destroys += line.startswith("# ") and line.endswith(("will be destroyed", "must be replaced"))
print(destroys)
"""
DENY_DELETE = """package main

deny contains message if {
    some change in input.resource_changes
    "delete" in change.change.actions
    message := sprintf("%s is destroyed", [change.address])
}
"""


@click.command()
@click.option("--megabytes", default=50, show_default=True, help="The size of the large plans.")
@click.option("--rounds", default=3, show_default=True)
@click.option("--only", type=click.Choice(["json", "start-up", "text"]))
def main(megabytes: int, rounds: int, only: str | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cases = {"json": large_json, "start-up": start_up, "text": large_text}
        met = [case(Path(scratch), megabytes << 20, rounds) for name, case in cases.items() if only in (None, name)]
    sys.exit(0 if all(met) else 1)


def large_json(scratch: Path, size: int, rounds: int) -> bool:
    conftest = shutil.which("conftest", path=f"{ROOT / '.tools' / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}")
    if conftest is None:
        raise click.ClickException("conftest is not installed: get it from conda-forge")
    plan, policy = scratch / "plan.json", scratch / "deny.rego"
    write_json_plan(plan, size)
    policy.write_text(DENY_DELETE)
    baseline = Command([conftest, "test", "--policy", policy, plan], exit_code=1)
    costs = compare(plan, {"stopbox verify": verify(plan), "conftest": baseline}, rounds)
    ours, theirs = costs.values()
    return all(
        [report("time", ours.seconds / theirs.seconds, 0.1), report("memory", ours.megabytes / theirs.megabytes, 0.25)]
    )


def start_up(_scratch: Path, _size: int, rounds: int) -> bool:
    plan = EXAMPLE / "plan.json"
    baseline = Command([sys.executable, "-c", LIBRARIES])
    ours, theirs = compare(plan, {"stopbox verify": verify(plan), "imports alone": baseline}, rounds * 5).values()
    return report("time", ours.seconds / theirs.seconds, 2)


def large_text(scratch: Path, size: int, rounds: int) -> bool:
    plan = scratch / "plan.txt"
    write_text_plan(plan, size)
    commands = {
        "stopbox verify": verify(plan, exit_code=1),
        "stopbox read": Command([STOPBOX, "read", "--json", plan]),
        "plain loop": Command([sys.executable, "-c", PLAIN_LOOP, plan]),
    }
    judging, reading, loop = compare(plan, commands, rounds).values()
    return all([report("verify", judging.seconds / loop.seconds, 5), report("read", reading.seconds / loop.seconds, 5)])


def verify(plan: Path, exit_code: int = 0) -> Command:
    return Command([STOPBOX, "verify", plan, "--before", EXAMPLE / "before", "--after", EXAMPLE / "after"], exit_code)


def compare(plan: Path, commands: dict[str, Command], rounds: int) -> dict[str, Cost]:
    click.echo(f"\n{plan.name}, {plan.stat().st_size / 2**20:.1f} MB, median of {rounds}")
    return measure_and_print(commands, rounds)


def write_json_plan(path: Path, size: int) -> None:
    """The example's migration in a large workspace: many more calls of the module, all applied already."""
    plan, settled = (json.loads((EXAMPLE / name).read_text()) for name in ("plan.json", "replan.json"))
    call = settled["resource_changes"][0]["address"].split(".")[1]
    filler = [_compact(part)[1:-1] for part in _lists(settled)]
    copies = size // sum(map(len, filler))
    for part in _lists(plan):
        part.append("FILLER")
    pieces = _compact(plan).split('"FILLER"')
    with path.open("w") as file:
        for piece, repeated in zip(pieces, filler, strict=False):
            file.write(piece)
            for copy in range(copies):
                file.write(("," if copy else "") + repeated.replace(call, f"service_{copy}"))
        file.write(pieces[-1])


def _lists(plan: dict[str, Any]) -> Iterator[list[Any]]:
    """The lists that grow with the workspace, in the order of the file."""
    yield plan["planned_values"]["root_module"]["child_modules"]
    yield plan["resource_changes"]
    yield plan["prior_state"]["values"]["root_module"]["child_modules"]


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def write_text_plan(path: Path, size: int) -> None:
    """Text shows only what changes, so here the example's changes are made again in many more calls."""
    opening = "Terraform will perform the following actions:\n"
    refreshes, _, rest = (EXAMPLE / "plan.txt").read_text().partition("\nTerraform used the selected")
    legend, _, rest = rest.partition(opening)
    changes, _, closing = rest.partition("Plan: 7 to add, 5 to change, 7 to destroy.")
    call = refreshes.split(".")[1]
    labels = [call, *(f"{call}_{copy}" for copy in range(size // len(refreshes + changes)))]
    with path.open("w") as file:
        file.writelines(refreshes.replace(call, label) for label in labels)
        file.write(f"\nTerraform used the selected{legend}{opening}")
        file.writelines(changes.replace(call, label) for label in labels)
        file.write(f"Plan: {7 * len(labels)} to add, {5 * len(labels)} to change, {7 * len(labels)} to destroy.")
        file.write(closing)


if __name__ == "__main__":
    main()

"""Times `stopbox forecast` on one change with a warm cache: beside tfparse and Terraform, and in forty workspaces."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.measuring import Command, measure_and_print, report
from benchmarks.plans import STOPBOX

FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
EVALUATE = "import sys, tfparse\nfor folder in sys.argv[1:]: assert len(tfparse.load_from_path(folder)) > 3"
WORKSPACES = 40


@click.command()
@click.argument("before", type=FOLDER)
@click.argument("after", type=FOLDER)
@click.option("--tfparse", metavar="PYTHON", help="A Python that has tfparse, to evaluate both sides.")
@click.option("--terraform", metavar="PROGRAM", help="Also plan AFTER, with this shell's state and provider settings.")
@click.option("--rounds", default=5, show_default=True)
def main(before: Path, after: Path, tfparse: str | None, terraform: str | None, rounds: int) -> None:
    """BEFORE and AFTER are root modules in which `terraform get` has run."""
    with tempfile.TemporaryDirectory() as scratch:
        commands = {
            "one workspace": forecast(Path(scratch, "one"), before, after, 1),
            "forty": forecast(Path(scratch, "forty"), before, after, WORKSPACES),
        }
        if tfparse:
            commands["tfparse"] = Command([tfparse, "-c", EVALUATE, before, after])
        if terraform:
            commands["terraform plan"] = Command([terraform, f"-chdir={after}", "plan", "-input=false"])
        costs = measure_and_print(commands, rounds)
    one = costs["one workspace"]
    met = [report("forty workspaces", costs["forty"].cpu_seconds / one.cpu_seconds, 3)]
    targets = {"tfparse": 3, "terraform plan": 0.25}
    met += [
        report(name, one.cpu_seconds / costs[name].cpu_seconds, most) for name, most in targets.items() if name in costs
    ]
    met.append(report("memory, against 150 MB", one.megabytes / 150, 1))
    sys.exit(0 if all(met) else 1)


def forecast(top: Path, before: Path, after: Path, workspaces: int) -> Command:
    """Each workspace is a copy of the root module, with a backend of its own."""
    for name, side in {"before": before, "after": after}.items():
        for number in range(workspaces):
            root = top / name / f"env{number}"
            shutil.copytree(side, root, ignore=shutil.ignore_patterns(".terraform", "*.tfstate*"))
            (root / "backend.tf").write_text(f'terraform {{\n  backend "s3" {{\n    key = "{number}"\n  }}\n}}\n')
        shutil.copytree(side / ".terraform/modules", top / "after" / name / ".terraform/modules")
    arguments = [STOPBOX, "forecast", "--offline", "--json", "--before", top / "before", "--after", top / "after"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    if '"address"' not in done.stdout:
        raise click.ClickException(f"the forecast has no row, so there is nothing to time: {done.stdout}{done.stderr}")
    return Command(arguments, done.returncode)


if __name__ == "__main__":
    main()

"""`stopbox verify`: judges plans against the migration in a checkout."""

import sys
from pathlib import Path
from typing import Any

import click
import msgspec

from bot.cli.verdict_text import verification_text
from bot.migration.findings import Finding
from bot.offline.checkout import open_checkout
from bot.offline.plan_files import Saved, load_argument, plans_in
from bot.offline.recipes import recipe_book
from bot.offline.verification import Verification, verify_plans

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("verify")
@click.argument("plans", metavar="PLAN...", nargs=-1, required=True)
@click.option("--before", type=_FOLDER, help="The code before the change. By default, the git merge base.")
@click.option("--after", type=_FOLDER, default=".", help="The code that was planned. By default, this folder.")
@click.option("--base", metavar="REF", help="The branch to find the merge base with. By default, CI's or git's.")
@click.option("--workspace", metavar="ID", help="The workspace of plans that do not name one, such as envs/prod:blue.")
@click.option("--var-file", "var_files", type=_FILE, multiple=True, help="A file that the plan was given by -var-file.")
@click.option("--every-workspace", is_flag=True, help="Fail unless every affected workspace has a plan.")
@click.option("--recipe", "recipes", metavar="ID|PATH", multiple=True, help="A recipe, or a folder of them, to use.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON for another program.")
def command(
    plans: tuple[str, ...],
    before: Path | None,
    after: Path,
    base: str | None,
    workspace: str | None,
    var_files: tuple[Path, ...],
    every_workspace: bool,
    recipes: tuple[str, ...],
    as_json: bool,
) -> None:
    """Judge plans against the migration's recipe, and exit 1 unless all of them pass.

    A PLAN is a file with Terraform's text or JSON, a posted comment or a Terragrunt log, or - for standard input.
    Write WORKSPACE=PLAN to say which workspace it is for. Give the parts of a split comment in order.
    """
    if before and base:
        raise click.UsageError("--before and --base both say what the old code is; give one of them")
    files = plans_in(_load(argument, workspace) for argument in plans)
    checkout = open_checkout(after, before, base)
    book = recipe_book(recipes, checkout.before.tree)
    verification = verify_plans(files, checkout, book, var_files=var_files, every_workspace=every_workspace)
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(_verification_entry(verification))))
    else:
        click.echo(verification_text(verification))
    sys.exit(0 if verification.verdict == "pass" else 1)


def _load(argument: str, workspace: str | None) -> Saved:
    name = argument
    if "=" in argument and not Path(argument).exists():
        workspace, _, name = argument.partition("=")
    return load_argument(name, workspace)


def _verification_entry(verification: Verification) -> dict[str, Any]:
    return {
        "verdict": verification.verdict,
        "findings": [
            _finding_entry(finding, plan.workspace) for plan in verification.plans for finding in plan.findings
        ],
        "plans": [
            {
                "file": plan.file or None,
                "workspace": plan.workspace,
                "verdict": plan.verdict,
                "notes": plan.notes,
                "moved_blocks": plan.moved_blocks,
            }
            for plan in verification.plans
        ],
        "unplanned": verification.unplanned,
    }


def _finding_entry(finding: Finding, workspace: str) -> dict[str, Any]:
    return {
        "kind": finding.kind,
        "address": finding.address,
        "message": f"{finding.message} {finding.cause}".rstrip(),
        "workspace": workspace,
        "action": finding.action,
        "attributes": finding.attributes,
        "cost": finding.cost or None,
        "moved_block": finding.moved_block or None,
        "fixable": finding.fixable,
    }

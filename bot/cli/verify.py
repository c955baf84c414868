"""`stopbox verify`: judges plans against the migration in a checkout."""

import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from textwrap import indent
from typing import Any

import click

from bot.cli.options import FILE, FOLDER, base_option, before_option, offline_option, refuse_two_bases
from bot.cli.output import say, say_json
from bot.offline.checkout import open_checkout
from bot.offline.plan_files import Saved, load_argument, plans_in
from bot.offline.recipes import recipe_book
from bot.offline.verification import PlanVerdict, Verification, verify_plans
from bot.records.findings import Finding, Verdict

_MOST_OF_A_KIND = 40
_MARGIN = " " * 14

_NEXT_STEP: dict[Verdict, str] = {
    "stop": "Do not apply.",
    "incomplete": "Stopbox cannot tell whether this is safe. Plan again.",
    "unexpected": "Mend each finding, or have a person review it, before you apply.",
    "pass": "",
}


@click.command("verify")
@click.argument("plans", metavar="PLAN...", nargs=-1, required=True)
@before_option
@click.option("--after", type=FOLDER, default=".", help="The code that was planned. By default, this folder.")
@base_option
@click.option("--workspace", metavar="ID", help="The workspace of plans that do not name one, such as envs/prod:blue.")
@click.option("--var-file", "var_files", type=FILE, multiple=True, help="A file that the plan was given by -var-file.")
@click.option("--every-workspace", is_flag=True, help="Fail unless every affected workspace has a plan.")
@click.option("--recipe", "recipes", metavar="ID|PATH", multiple=True, help="A recipe, or a folder of them, to use.")
@offline_option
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
    offline: bool,
    as_json: bool,
) -> None:
    """Judge the plans of a bump or a refactor, and exit 1 unless all of them pass.

    A PLAN is a file with Terraform's text or JSON, a posted comment or a Terragrunt log, or - for standard input.
    Write WORKSPACE=PLAN to say which workspace it is for. Give the parts of a split comment in order.
    """
    refuse_two_bases(before, base)
    files = plans_in(_load(argument, workspace) for argument in plans)
    checkout = open_checkout(after, before, base)
    book = recipe_book(recipes, checkout.before.tree)
    verification = verify_plans(
        files, checkout, book, var_files=var_files, every_workspace=every_workspace, offline=offline
    )
    if as_json:
        say_json(_verification_entry(verification), indent=2)
    else:
        say(*_verification_lines(verification))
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


def _verification_lines(verification: Verification) -> Iterator[str]:
    for paragraph in filter(None, (verification.migrations, *map(_plan_lines, verification.plans))):
        yield from (*paragraph, "")
    yield from _closing_lines(verification)


def _plan_lines(plan: PlanVerdict) -> Iterator[str]:
    name = plan.file if plan.workspace == "." and plan.file else plan.workspace
    counts = plan.counts
    facts = (
        plan.file if plan.file != name else "",
        f"+{counts.add} ~{counts.change} -{counts.destroy}" if counts else "",
    )
    details = ", ".join(filter(None, facts))
    yield f"{name}{f' ({details})' if details else ''}: {plan.verdict}"
    causes = {finding.cause for finding in plan.findings}
    # What is given as the cause of another finding need not be said again.
    to_show = [finding for finding in plan.findings if finding.message not in causes]
    for kind, group in groupby(to_show, key=lambda finding: finding.kind):
        findings = list(group)
        yield from _finding_lines(findings[:_MOST_OF_A_KIND])
        if len(findings) > _MOST_OF_A_KIND:
            yield f"  {kind:12}and {len(findings) - _MOST_OF_A_KIND} more; --json lists them all"
    yield from (f"  {'note':12}{note}" for note in plan.notes)
    blocks = dict.fromkeys((*(finding.moved_block for finding in plan.findings), *plan.moved_blocks))
    if shown := [block.rstrip() for block in blocks if block][:_MOST_OF_A_KIND]:
        yield f"  {'to paste':12}These `moved` blocks would keep what looks renamed:"
        yield from (indent(line, _MARGIN) for block in shown for line in block.split("\n"))


def _finding_lines(findings: list[Finding]) -> Iterator[str]:
    """Findings with one cause are listed together, and the cause is given once."""
    by_cause: dict[str, list[Finding]] = {}
    for finding in findings:
        by_cause.setdefault(finding.cause, []).append(finding)
    for cause, alike in by_cause.items():
        yield from (f"  {finding.kind:12}{finding.message} {finding.cost}".rstrip() for finding in alike)
        if cause:
            yield _MARGIN + cause


def _closing_lines(verification: Verification) -> Iterator[str]:
    if verification.unplanned:
        yield f"Also affected, with no plan here: {', '.join(verification.unplanned)}"
    if any(finding.fixable for finding in verification.findings):
        yield "`stopbox migrate --write` on the old call, or `/stopbox fix` on the pull request, mends some of this."
    yield f"Verdict: {verification.verdict}. {_NEXT_STEP[verification.verdict]}".rstrip()

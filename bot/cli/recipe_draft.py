"""`stopbox recipe draft`: a first recipe, from two versions of a module."""

import sys
from pathlib import Path

import click
import msgspec

from bot.basics.errors import InputError
from bot.offline.plan_files import load_argument, plans_in
from bot.recipes.drafting.draft import Draft, ModuleVersion, draft_recipe
from bot.recipes.drafting.identity import release_of
from bot.recipes.loading import REPOSITORY_FOLDER, built_in
from bot.recipes.module_files import open_module
from bot.terraform.plans.model import Plan

_MODULE = click.Path(exists=True, path_type=Path)


@click.command("draft")
@click.argument("old", type=_MODULE)
@click.argument("new", type=_MODULE)
@click.option("--plan", metavar="PLAN", help="A reviewed plan of this migration.")
@click.option("--source", help="The `source` that callers write. By default, it is guessed from OLD's name.")
@click.option("--new-source", help="The `source` after the migration, if it is another module.")
@click.option("--old-version", help="OLD's version, if its name does not say.")
@click.option("--new-version", help="NEW's version, if its name does not say.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON for another program.")
def command(
    old: Path,
    new: Path,
    plan: str | None,
    source: str | None,
    new_source: str | None,
    old_version: str | None,
    new_version: str | None,
    as_json: bool,
) -> None:
    """Draft a recipe from two versions of a module, each a folder or an archive."""
    reviewed = _only_plan(plan) if plan else None
    before = release_of(old, source, old_version)
    after = release_of(new, new_source, new_version)
    draft = draft_recipe(
        ModuleVersion(open_module(old), before),
        ModuleVersion(open_module(new), after.named_as(before) if source and not new_source else after),
        built_in(),
        reviewed,
        plan or "",
    )
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode({**draft.findings, "recipe": draft.text})))
    else:
        click.echo(draft.text, nl=False)
        click.echo(_advice(draft), err=True)
    sys.exit(1 if draft.losses else 0)


def _only_plan(name: str) -> Plan:
    plans = [file.plan for file in plans_in([load_argument(name)])]
    if any(plan.changes != plans[0].changes for plan in plans):
        raise InputError(f"holds {len(plans)} plans; give the plan of one workspace", file=name)
    return plans[0]


def _advice(draft: Draft) -> str:
    return "\n".join(
        [
            *(
                f"Not expected: the plan destroys or replaces `{each}`, which is in the stop box."
                for each in draft.losses
            ),
            *(f"Not known: {text}" for text in draft.unknowns),
            f"Guesses marked UNSURE: {draft.text.count('# UNSURE:')}. "
            f"Review the draft, and save it as {REPOSITORY_FOLDER}/{draft.id}.yml.",
        ]
    )

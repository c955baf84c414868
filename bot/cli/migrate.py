"""`stopbox migrate`: translates module calls and adds `moved` blocks."""

import difflib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from bot.basics.decoding import decode_reversibly
from bot.cli.forecast import forecast_lines
from bot.cli.options import base_option, before_option, offline_option, refuse_two_bases
from bot.cli.output import say, say_json
from bot.editing.rewrite import CallRewrite
from bot.editing.shown_call import masked
from bot.offline.migration import FolderMigration, Migrated, migrate_folder
from bot.offline.plan_files import load_argument, plans_in


@click.command("migrate")
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), default=".")
@click.option("--write", is_flag=True, help="Change the files. Without it, print a diff.")
@click.option("--to", metavar="VERSION", help="Bump the calls of one module to this version first.")
@click.option("--module", metavar="NAME", help="Only the calls of this module, such as vpc or acme/vpc/aws.")
@click.option("--call", "labels", metavar="LABEL", multiple=True, help="Only the calls with this label.")
@before_option
@base_option
@click.option("--recipe", metavar="ID|FILE", help="Use only this recipe.")
@click.option("--recipes", metavar="DIR", multiple=True, help="A folder of more recipes to choose from.")
@click.option("--recipes-only", is_flag=True, help="Edit only calls with a written recipe, and download nothing.")
@click.option("--no-built-in", is_flag=True, help="Use none of the built-in recipes.")
@click.option("--plan", "plans", metavar="FILE", multiple=True, help="A plan that shows the keys of count or for_each.")
@click.option("--state-mv", is_flag=True, help="Also print the commands that can stand in for the moved blocks.")
@offline_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON for another program.")
def command(folder: Path, write: bool, plans: tuple[str, ...], state_mv: bool, as_json: bool, **choices: Any) -> None:
    """Translate the bumped and the old module calls under DIR, and add moved blocks. Exit 1 if anything is left.

    Each edit is forecast before it is written. The diff goes to standard output, with literals that may be secret
    masked; the rest goes to standard error.
    """
    refuse_two_bases(choices["before"], choices["base"])
    read = [file.plan for file in plans_in(map(load_argument, plans))]
    migration = migrate_folder(folder, plans=read, write=write, built_in=not choices.pop("no_built_in"), **choices)
    result = migration.result
    if as_json:
        say_json(_entry(replace(result, state_mv=migration.commands(with_blocks=state_mv)), write), indent=2)
    else:
        for line in () if write else _diff(migration):
            say(line, colour={"+": "green", "-": "red", "@": "cyan"}.get(line[:1]))
        for call in result.calls:
            _describe(call)
            if state_mv and call.state_mv:
                say(*call.state_mv.split("\n"))
        _describe_the_rest(migration, state_mv)
        say(*_closing(migration, result, write, choices["to"]), err=True)
    sys.exit(1 if result.needs_a_person else 0)


def _entry(result: Migrated, written: bool) -> dict[str, Any]:
    return {
        "calls": [
            {
                "file": call.file,
                "label": call.label,
                "recipe": call.recipe.id,
                "problems": call.problems,
                "line": call.line,
                "warnings": call.warnings,
                "dropped": call.dropped,
                "state_mv": call.state_mv,
                "reasons": call.reasons,
            }
            for call in result.calls
        ],
        "files": list(result.files),
        "written": written,
        "problems": result.problems,
        "unproved": result.unproved,
        "state_mv": [{"workspace": name, "commands": commands} for name, commands in result.state_mv.items()],
        "left": result.left,
    }


def _diff(migration: FolderMigration) -> Iterator[str]:
    recipes = {call.recipe.id: call.recipe for call in migration.fix.rewrite.calls}.values()

    def lines(data: bytes) -> list[str]:
        return masked(decode_reversibly(data)[0], recipes).replace("\r\n", "\n").splitlines()

    tree = migration.checkout.after.tree
    for path, content in migration.fix.rewrite.files.items():
        name = migration.relative(path)
        old, old_name = (tree.read(path), f"a/{name}") if path in tree.files else (b"", "/dev/null")
        yield from difflib.unified_diff(lines(old), lines(content), old_name, f"b/{name}", lineterm="")


def _describe(call: CallRewrite) -> None:
    subject = f"module.{call.label}" if call.label else "the unit"
    change = f" moves from {call.old_name} to {call.new_name}" if call.old_name != call.new_name else ""
    say("", f"{call.file}:{call.line}: {subject}{change}", err=True)
    for label, colour, remarks in (
        ("edit", None, call.reasons),
        ("needs a person", "red", call.problems),
        ("warning", "yellow", call.warnings),
        ("note", None, call.dropped),
        ("not known", None, call.recipe.unknowns),
        ("downtime", None, [call.recipe.downtime] if call.recipe.downtime else []),
    ):
        for remark in remarks:
            say(f"  {label}: {remark}", err=True, colour=colour)


def _describe_the_rest(migration: FolderMigration, state_mv: bool) -> None:
    """Commands go to standard output only when asked for, so that the diff stays one."""
    fix = migration.fix
    for problem in fix.rewrite.problems:
        say("", f"Needs a person: {problem}", err=True, colour="red")
    for commands in migration.commands(with_blocks=state_mv).values():
        say("", *commands.split("\n"), err=not state_mv)
    # What could not be read is said once, below.
    left = {workspace: one for workspace, one in fix.left.items() if one.rows or one.problems or not one.unread}
    if left:
        shown = {workspace: replace(one, unread=()) for workspace, one in left.items()}
        say("", "The plan to expect:", *forecast_lines(shown), err=True)
    for sentence in fix.unproved if fix.left else ():
        say("", f"Not proved: {sentence} Only a plan can show that this part is right.", err=True, colour="yellow")


def _closing(migration: FolderMigration, result: Migrated, written: bool, to: str | None) -> list[str]:
    if result.files and not written:
        return ["", "Nothing was written. Run again with --write to make these changes."]
    if result.files:
        first = "Finish what needs a person, then run" if result.needs_a_person else "Next, run"
        steps = "`terraform init -upgrade`, plan, and give the plan to `stopbox verify`"
        return ["", f"Wrote {', '.join(result.files)}.", f"{first} {steps}."]
    if result.calls or result.problems or migration.fix.left:
        return ["", "No file changes."]
    old_code = "name the old code with --base REF or --before DIR"
    if to:
        return [f"The calls are at {to} already. To see what that bump loses, {old_code}."]
    if outside := migration.calls_outside():
        return [f"No call here needs migrating, but this code uses {', '.join(outside)}. Run `stopbox migrate` there."]
    merged = f"For a bump that is merged already, or outside git, {old_code}."
    return [f"No call here needs migrating. To bump one, pass --to VERSION. {merged}"]

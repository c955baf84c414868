"""`stopbox migrate`: translates old module calls and adds their `moved` blocks."""

import difflib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from bot.basics.decoding import decode_reversibly
from bot.cli.output import say, say_json
from bot.editing.rewrite import CallRewrite
from bot.editing.shown_call import masked
from bot.offline.migration import FolderMigration, migrate_folder
from bot.offline.plan_files import load_argument, plans_in


@click.command("migrate")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path), default=".")
@click.option("--write", is_flag=True, help="Change the files. Without it, print a diff.")
@click.option("--recipe", metavar="ID|FILE", help="Use only this recipe.")
@click.option("--recipes", metavar="DIR", multiple=True, help="A folder of more recipes to choose from.")
@click.option("--plan", "plans", metavar="FILE", multiple=True, help="A plan that shows the keys of count or for_each.")
@click.option("--state-mv", is_flag=True, help="Also print the commands that can stand in for the moved blocks.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON for another program.")
def command(
    folder: Path,
    write: bool,
    recipe: str | None,
    recipes: tuple[str, ...],
    plans: tuple[str, ...],
    state_mv: bool,
    as_json: bool,
) -> None:
    """Translate every old module call under DIR and add its moved blocks. Exit 1 if something needs a person.

    The diff goes to standard output, with literals that may be secret masked; the rest goes to standard error.
    """
    read = [file.plan for file in plans_in(map(load_argument, plans))]
    migration = migrate_folder(folder, recipe=recipe, recipes=recipes, plans=read, write=write)
    if as_json:
        say_json(_entry(migration, write), indent=2)
    else:
        for line in () if write else _diff(migration):
            say(line, colour={"+": "green", "-": "red", "@": "cyan"}.get(line[:1]))
        for call in migration.rewrite.calls:
            _describe(migration, call)
            if state_mv and call.state_mv:
                say(*call.state_mv.split("\n"))
        say(*_closing(migration, write), err=True)
    sys.exit(1 if migration.rewrite.needs_a_person else 0)


def _entry(migration: FolderMigration, written: bool) -> dict[str, Any]:
    return {
        "calls": [
            {
                "file": migration.relative(call.file),
                "label": call.label,
                "recipe": call.recipe.id,
                "problems": call.problems,
                "line": call.line,
                "warnings": call.warnings,
                "dropped": call.dropped,
                "state_mv": call.state_mv,
            }
            for call in migration.rewrite.calls
        ],
        "files": [migration.relative(path) for path in migration.rewrite.files],
        "written": written,
    }


def _diff(migration: FolderMigration) -> Iterator[str]:
    recipes = {call.recipe.id: call.recipe for call in migration.rewrite.calls}.values()

    def lines(data: bytes) -> list[str]:
        return masked(decode_reversibly(data)[0], recipes).replace("\r\n", "\n").splitlines()

    tree = migration.before.tree
    for path, content in migration.rewrite.files.items():
        name = migration.relative(path)
        old, old_name = (tree.read(path), f"a/{name}") if path in tree.files else (b"", "/dev/null")
        yield from difflib.unified_diff(lines(old), lines(content), old_name, f"b/{name}", lineterm="")


def _describe(migration: FolderMigration, call: CallRewrite) -> None:
    subject = f"module.{call.label}" if call.label else "the unit"
    place = f"{migration.relative(call.file)}:{call.line}"
    say("", f"{place}: {subject} moves from {call.old_name} to {call.new_name}", err=True)
    for label, colour, remarks in (
        ("needs a person", "red", call.problems),
        ("warning", "yellow", call.warnings),
        ("note", None, call.dropped),
        ("not known", None, call.recipe.unknowns),
        ("downtime", None, [call.recipe.downtime] if call.recipe.downtime else []),
    ):
        for remark in remarks:
            say(f"  {label}: {remark}", err=True, colour=colour)


def _closing(migration: FolderMigration, written: bool) -> list[str]:
    result = migration.rewrite
    if not result.calls and (outside := migration.old_calls_outside()):
        return [f"No call here needs migrating, but this code uses {', '.join(outside)}. Run `stopbox migrate` there."]
    if not result.calls:
        return ["No call here needs migrating. `stopbox recipe list` shows the migrations that Stopbox knows."]
    if not result.files:
        return ["", "No file changes."]
    if not written:
        return ["", "Nothing was written. Run again with --write to make these changes."]
    first = "Finish what needs a person, then run" if result.needs_a_person else "Next, run"
    names = ", ".join(map(migration.relative, result.files))
    return ["", f"Wrote {names}.", f"{first} `terraform init -upgrade`, plan, and give the plan to `stopbox verify`."]

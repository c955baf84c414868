"""`stopbox breaking`."""

import sys
from itertools import groupby
from pathlib import Path

import click

from bot.basics.errors import InputError
from bot.breaking.model import Break
from bot.breaking.release import LEVELS, Level, check_release, next_version, with_moved_blocks
from bot.cli.options import offline_option
from bot.cli.output import say, say_json
from bot.modules.local import local_fetch
from bot.offline.releases import release_named
from bot.offline.saving import save
from bot.terraform.packages import Package
from bot.terraform.versions import parse_version


@click.command("breaking")
@click.argument("old")
@click.argument("new")
@click.option("--write", is_flag=True, help="Add to NEW the moved blocks that are right for every caller.")
@click.option("--declared", type=click.Choice(LEVELS), help="The release that is planned. Exit 0 if it is enough.")
@click.option("--old-version", help="OLD's version, if its name does not say.")
@offline_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON for another program.")
def command(
    old: str, new: str, write: bool, declared: Level | None, old_version: str | None, offline: bool, as_json: bool
) -> None:
    """List what a module's release breaks for its callers, and the version that this calls for.

    OLD and NEW are each a folder, an archive, a git ref (REF or REF:FOLDER) or SOURCE@VERSION.
    It exits 1 if anything breaks.
    """
    if old_version and parse_version(old_version) is None:
        raise InputError(f"`{old_version}` is not a version, such as 3.1.0.")
    fetch = local_fetch(Path(), offline=offline)
    before, after = release_named(old, new, fetch), release_named(new, old, fetch)
    if write and after.top is None:
        raise click.UsageError("with --write, NEW must be a folder")
    check, written = check_release(before.package, after.package, fetch), []
    if write and after.top and (files := with_moved_blocks(after.package, check.breaks)):
        mended = Package(after.package.code.with_files(files), after.package.directory)
        check = check_release(before.package, mended, fetch)
        save(after.top, files, ())
        written = [str((after.top / path).relative_to(Path(new).resolve())) for path in files]
    version = parse_version(old_version) if old_version else before.version
    level = check.level(version)
    number = str(next_version(version, level)) if version else None
    is_declared = declared is not None and LEVELS.index(declared) >= LEVELS.index(level)
    if as_json:
        summary = {"release": level, "next_version": number, "written": written, "unchecked": check.unchecked}
        say_json({"breaks": check.breaks, **summary}, indent=2)
    else:
        _print(check.breaks)
        for line in (*check.unchecked, *(f"Added `moved` blocks to {path}." for path in written)):
            say(line)
        count = {0: "Nothing breaks", 1: "1 change breaks"}.get(len(check.breaks), f"{len(check.breaks)} changes break")
        as_declared = ", as declared" if check.breaks and is_declared else ""
        say(f"{count} callers. This calls for a {level} release{as_declared}{f': {number}' if number else ''}.")
    sys.exit(1 if check.breaks and not is_declared else 0)


def _print(breaks: list[Break]) -> None:
    for module, own in groupby(breaks, key=lambda one: one.module):
        say("The module" if module == "." else module)
        for one in own:
            mend = " `--write` adds the block." if one.moved_block else ""
            say(f"  {one.file}:{one.line}{' (old)' if one.side == 'old' else ''}: {one.message}{mend}")
        say("")

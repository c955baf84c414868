"""What the commands that compare two trees have in common."""

from pathlib import Path

import click

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

before_option = click.option(
    "--before", type=FOLDER, help="The code before the change. By default, the git merge base."
)
base_option = click.option(
    "--base", metavar="REF", help="The branch to find the merge base with. By default, CI's or git's."
)
offline_option = click.option("--offline", is_flag=True, help="Download no module: use what is on disk or cached.")


def refuse_two_bases(before: Path | None, base: str | None) -> None:
    if before and base:
        raise click.UsageError("--before and --base both say what the old code is; give one of them")

"""What the commands that compare two trees have in common."""

from pathlib import Path

import click

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

offline_option = click.option("--offline", is_flag=True, help="Download no module: use what is on disk or cached.")


def refuse_two_bases(before: Path | None, base: str | None) -> None:
    if before and base:
        raise click.UsageError("--before and --base both say what the old code is; give one of them")

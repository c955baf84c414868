import re

import click
import pytest

from bot.cli.main import COMMANDS, main
from tests.support.places import ROOT


def leaves(command, path):
    if not isinstance(command, click.Group):
        yield path, command
        return
    for name, inner in command.commands.items():
        yield from leaves(inner, f"{path} {name}")


@pytest.mark.parametrize("name", COMMANDS)
def test_the_page_lists_every_command_with_its_flags(name):
    sections = (ROOT / "docs/commands.md").read_text(encoding="utf-8").split("\n## ")
    with click.Context(main) as context:
        found = list(leaves(main.get_command(context, name), name))

    for path, command in found:
        row = re.compile(rf"^\| `{path}[ `].*", re.MULTILINE)
        [section] = filter(row.search, sections)
        said = section.partition("|")[0] + row.search(section)[0]
        flags = [flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")]
        assert [flag for flag in flags if f"`{flag}`" not in said] == [], path

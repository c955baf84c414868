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
def test_each_command_is_listed_and_its_flags_are_on_the_pages_that_its_row_links(name):
    page = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    with click.Context(main) as context:
        found = list(leaves(main.get_command(context, name), name))

    for path, command in found:
        [row] = re.findall(rf"^\|[^|]*`{path}[ `].*", page.replace("\\|", ""), re.MULTILINE)
        linked = (ROOT / "docs" / file for file in re.findall(r"\]\(([\w-]+\.md)", row))
        said = page + "".join(file.read_text(encoding="utf-8") for file in linked)
        options = (one for one in command.params if one.opts[-1].startswith("--"))
        flags = ("|".join((*one.opts, *one.secondary_opts)) for one in options)
        assert [flag for flag in flags if not re.search(rf"({flag})(?![\w-])", said)] == [], path

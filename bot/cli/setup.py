"""`stopbox setup`: connect Stopbox to a forge."""

import click

from bot.cli import setup_github, setup_gitlab


@click.group()
def command() -> None:
    """Create the GitHub App, or add the GitLab hook."""


command.add_command(setup_github.command, "github")
command.add_command(setup_gitlab.command, "gitlab")

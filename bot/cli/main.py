"""The `stopbox` program. A command's module is imported only when it runs, to keep start-up short."""

import atexit
import gc
import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from bot.basics.errors import StopboxError
from bot.cli.output import harmless

# Each is `command` in the module of that name, beside this file.
COMMANDS = {
    "forecast": "Show the plan to expect of a change, from the code alone.",
    "migrate": "Translate bumped module calls and add moved blocks.",
    "verify": "Judge the plans of a bump or a refactor.",
    "read": "Show what Stopbox finds in a plan or a posted comment.",
    "breaking": "List what a module's release breaks for its callers.",
    "recipe": "List, show, check and draft recipes.",
    "upload": "Send a plan or an apply result from CI to the server.",
    "gate": "Wait in CI for the verdict on a merge request.",
    "health": "Run the recipe's checks after an apply.",
    "explain": "Print the decision for any pull request, and write nothing.",
    "campaign": "Find an organisation's callers and open their pull requests.",
    "adopt": "Follow the migrations and blocks from before Stopbox.",
    "status": "Show what needs someone, and every rollout by stage.",
    "serve": "Run the server, with a worker inside.",
    "worker": "Run a worker alone.",
    "token": "Make, list and revoke upload tokens.",
    "setup": "Create the GitHub App, or add the GitLab hook.",
    "doctor": "Check the installation, and say how to mend it.",
    "demo": "Play two stories on a local sandbox.",
}
_BRIEF = ("forecast", "migrate", "verify", "read", "breaking")


class _Unusable(click.ClickException):
    exit_code = 2


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """These commands keep nearly all that they make until they exit, so looking for garbage only slows them."""
    gc.disable()
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.enable()


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if cmd_name in _BRIEF:
            ctx.with_resource(_no_garbage_collection())
        command: click.Command = importlib.import_module(f"bot.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except StopboxError as error:
            raise _Unusable(harmless(str(error))) from None
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            raise click.UsageError(harmless(error.format_message()), error.ctx) from None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="stopbox")
def main() -> None:
    """Make Terraform module migrations safe.

    Exits 0 when all is fine, 1 when something is blocked or needs a person, and 2 on a wrong call or unreadable input.
    """

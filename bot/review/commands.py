"""Comment commands, and what each override covers."""

import re
from collections.abc import Sequence

from msgspec import Struct

from bot.workspaces.workspace import Workspace, select

USAGE = {
    "fix": "commits the edits and the `moved` blocks that are shown",
    "accept [WORKSPACE] REASON": "accepts the unexpected findings that are shown",
    "waive [WORKSPACE] REASON": "waives the stop findings that are shown (approvers only)",
    "skip WORKSPACE REASON": "goes without that workspace's plan (approvers only)",
    "applied WORKSPACE [REASON]": "records that a workspace has applied",
    "forget WORKSPACE": "lets go of a workspace that only earlier plans have named",
    "cleanup REASON": "opens the clean-up despite a hold",
    "recheck": "looks again",
    "help": "lists these commands",
}
NAMES = frozenset(usage.split()[0] for usage in USAGE)
LONGEST_REASON = 500

_COMMAND = re.compile(r"\s*/stopbox(?:[ \t]+(\S+))?(?!\S)(.*)", re.DOTALL | re.IGNORECASE)


class Command(Struct, frozen=True):
    name: str
    words: tuple[str, ...]

    @property
    def reason(self) -> str:
        return " ".join(self.words)[:LONGEST_REASON]


def parse_command(body: str) -> Command | None:
    """A command starts its comment, so that one which is quoted or discussed does not run."""
    found = _COMMAND.match(body[: LONGEST_REASON * 4])
    if not found:
        return None
    return Command((found[1] or "help").lower(), tuple(found[2].split()))


def take_workspaces(command: Command, workspaces: Sequence[Workspace]) -> tuple[list[Workspace], Command]:
    """The workspaces that the first word selects, and the rest of the command. With none, the command is whole."""
    chosen = select(command.words[0].strip("`\"'"), workspaces) if command.words else []
    return chosen, Command(command.name, command.words[1:]) if chosen else command

"""The `moved` blocks that the edited code still lacks."""

from collections.abc import Sequence

from bot.editing.files import PendingFiles
from bot.editing.moved_blocks import file_for_blocks
from bot.fixing.model import Code, Moves
from bot.forecast.forecast import forecast
from bot.forecast.model import Forecast
from bot.terraform.configuration import Configuration
from bot.terraform.paths import directory_of
from bot.workspaces.workspace import Workspace

_MOST_ROUNDS = 4
"""One move can make twins of the resources that refer to what it moves."""


def missing_moves(
    code: Code, edited: Configuration, workspaces: Sequence[Workspace]
) -> tuple[Moves, dict[Workspace, Forecast]]:
    """With the forecast of each workspace once they are made."""
    files: dict[str, bytes] = {}
    blocks: dict[str, list[str]] = {}
    for _ in range(_MOST_ROUNDS):
        config = edited.with_files(files)
        left = {one: forecast(code.before, config, one, code.fetch) for one in workspaces}
        pending = PendingFiles(config)
        for problem in (problem for one in left.values() for problem in one.problems if problem.moved_block):
            call = next(one for one in config.module(directory_of(problem.file)).calls if one.line == problem.line)
            pending.append(file := file_for_blocks(config, call), problem.moved_block, like=call.file)
            blocks.setdefault(file, []).append(problem.moved_block)
        if not (added := pending.files()):
            break
        files |= added
    return Moves(files, {file: "\n\n".join(dict.fromkeys(own)) for file, own in blocks.items()}), left

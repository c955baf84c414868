"""What a fix works on, and what it gives."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from bot.editing.rewrite import CallRewrite, Rewrite
from bot.forecast.model import Forecast
from bot.forecast.moves import Move
from bot.recipes.book import RecipeBook
from bot.records.findings import Finding
from bot.terraform.configuration import Configuration
from bot.terraform.packages import Fetch
from bot.workspaces.instances import variable_files_of_states
from bot.workspaces.workspace import Workspace

_MOST_VARIABLE_FILES = 20

Block = tuple[str, Move]
"""A `moved` block's directory, and its addresses from there."""


@dataclass(frozen=True)
class Code:
    """The code that the workspaces have applied, and the code that is to be edited. The two may be one."""

    before: Configuration
    after: Configuration
    book: RecipeBook
    fetch: Fetch
    find: Callable[[Collection[str]], Sequence[Workspace]]
    """The workspaces that reach some directories."""
    plan_findings: Mapping[str, Sequence[Finding]] = field(default_factory=dict)
    """Those of each workspace's plan, by its id. They may hold `moved` blocks that the code does not show."""

    def states(self, directories: Collection[str]) -> list[Workspace]:
        """Each variable file that may be a state of its own counts, and so does a module that nothing here calls."""
        found = self.find(directories) or [Workspace(one) for one in sorted(directories)]
        files = {one: variable_files_of_states(self.after, one)[:_MOST_VARIABLE_FILES] for one in found}
        return [each for one in found for each in [replace(one, var_files=(file,)) for file in files[one]] or [one]]


class Moves(Struct, frozen=True):
    """Those that matching instances gives. A written recipe's own are in its call's `CallRewrite`."""

    files: dict[str, bytes] = {}
    blocks: dict[str, str] = {}
    """Those that are added, by file."""
    commands: dict[str, str] = {}
    """The `state mv` commands of each workspace that no block could serve, by its name for people."""
    problems: tuple[str, ...] = ()
    instead_of_blocks: dict[str, str] = {}
    """As `commands`, but with the moves of `blocks` too."""
    refused: frozenset[Block] = frozenset()
    """A written recipe's blocks that are wrong for some workspace. If there are any, nothing else was worked out."""


class Fix(Struct, frozen=True):
    rewrite: Rewrite
    """Its files and problems take in those of `moves`."""
    moves: Moves = Moves()
    left: dict[Workspace, Forecast] = {}
    """The plan to expect once it is written, and once the commands are run."""
    unproved: tuple[str, ...] = ()
    """Why a call could not be forecast, as sentences. A written recipe is then taken on trust, and none is derived."""
    underived: tuple[CallRewrite, ...] = ()
    """The bumps with no written recipe whose modules were not read. They are not among `rewrite.calls`."""

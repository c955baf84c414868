"""Everything but the plan that a verdict depends on."""

from typing import Literal

from msgspec import Struct

from bot.migration.detect import Migration
from bot.terraform.configuration import Configuration
from bot.terraform.module import MovedBlock
from bot.workspaces.model import Workspace

Purpose = Literal["migration", "bystander", "cleanup"]
"""Whose plan it is: the migration's own pull request, another one during its rollout, or its clean-up."""


class Case(Struct, frozen=True):
    migrations: tuple[Migration, ...]
    """Those that do not reach the workspace are passed over."""
    before: Configuration
    after: Configuration
    workspace: Workspace
    purpose: Purpose = "migration"
    migrated: bool = False
    """There is evidence that this workspace has applied."""
    ignore: tuple[str, ...] = ()
    reverts: tuple[Migration, ...] = ()
    removed_moves: tuple[MovedBlock, ...] = ()
    """The blocks that the planned change deletes."""
    require_plan: bool = False
    """Hold a partial plan against it even where no recipe asks for a whole one."""
    is_new: bool = False
    """The workspace is added by this pull request in a way that the code does not show, such as in `atlantis.yaml`."""

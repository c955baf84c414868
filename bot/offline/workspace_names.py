"""Which workspace of a checkout a person or a poster means."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from bot.basics.wording import listed
from bot.offline.checkout import Checkout
from bot.terraform.paths import join
from bot.workspaces.workspace import Target, Workspace, directory_of_target, match


def workspace_named(name: str, checkout: Checkout, affected: Sequence[Workspace]) -> Workspace | None:
    return by_target(_target_of(name, checkout), checkout, affected) or _only(match(Target(label=name), affected))


def _target_of(workspace: str, checkout: Checkout) -> Target:
    place, _, project = workspace.partition("@")
    directory, _, name = place.partition(":")
    if Path(directory).is_absolute():
        directory = os.path.relpath(Path(directory).resolve(), checkout.top / checkout.here)
    return Target(directory or ".", name or None, project or None)


def by_target(target: Target, checkout: Checkout, affected: Sequence[Workspace]) -> Workspace | None:
    """People and Terragrunt write a directory from where they are; Atlantis writes it from the top."""
    written = directory_of_target(target)
    if written is None:
        return _only(match(target, affected)) if target != Target() else None
    for start in (checkout.here, "."):
        directory = join(start, written)
        if directory in checkout.after.directories:
            return in_directory(replace(target, directory=directory), affected)
    # Terragrunt may have run in a folder between the two.
    return _only([workspace for workspace in affected if workspace.directory.endswith(f"/{written}")])


def in_directory(target: Target, affected: Sequence[Workspace]) -> Workspace:
    """When several workspaces could be meant, none of their variable files is assumed."""
    known = _only(match(target, affected))
    return known or Workspace(
        target.directory or ".", target.name or "default", target.project, found_by="a posted plan"
    )


def _only(workspaces: Sequence[Workspace]) -> Workspace | None:
    return workspaces[0] if len(workspaces) == 1 else None


def choices(affected: Sequence[Workspace]) -> str:
    ids = [workspace.id for workspace in affected]
    return f". This change affects {listed(ids, 10, conjunction=None, quote='')}" if ids else ""

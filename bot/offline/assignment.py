"""Which workspace a plan file is for."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.offline.checkout import Checkout
from bot.offline.plan_files import PlanFile
from bot.terraform.paths import is_within, join
from bot.workspaces.matching import directory_of_target, match
from bot.workspaces.model import Target, Workspace


def workspace_for(file: PlanFile, checkout: Checkout, affected: Sequence[Workspace]) -> Workspace:
    """By the user's word, then the poster's, then the folder that holds the file, then the only one that fits."""
    if file.workspace is not None:
        named = _by_target(_target_of(file.workspace, checkout), checkout, affected) or _only(
            match(Target(label=file.workspace), affected)
        )
        if named is None:
            raise InputError(
                f"is for {file.workspace}, but that is no folder with Terraform code{_choices(affected)}",
                file=file.name,
            )
        return named
    if posted := _by_target(file.target, checkout, affected):
        return posted
    directory = _likely_directory(file, checkout, affected)
    return _in_directory(replace(file.target, directory=directory), affected)


def _target_of(workspace: str, checkout: Checkout) -> Target:
    place, _, project = workspace.partition("@")
    directory, _, name = place.partition(":")
    if Path(directory).is_absolute():
        directory = os.path.relpath(Path(directory).resolve(), checkout.top / checkout.here)
    return Target(directory or ".", name or None, project or None)


def _by_target(target: Target, checkout: Checkout, affected: Sequence[Workspace]) -> Workspace | None:
    """People and Terragrunt write a directory from where they are; Atlantis writes it from the top."""
    written = directory_of_target(target)
    if written is None:
        return _only(match(target, affected)) if target != Target() else None
    for start in (checkout.here, "."):
        directory = join(start, written)
        if directory in checkout.after.directories:
            return _in_directory(replace(target, directory=directory), affected)
    # Terragrunt may have run in a folder between the two.
    return _only([workspace for workspace in affected if workspace.directory.endswith(f"/{written}")])


def _in_directory(target: Target, affected: Sequence[Workspace]) -> Workspace:
    """When several workspaces could be meant, none of their variable files is assumed."""
    known = _only(match(target, affected))
    return known or Workspace(
        target.directory or ".", target.name or "default", target.project, found_by="a posted plan"
    )


def _likely_directory(file: PlanFile, checkout: Checkout, affected: Sequence[Workspace]) -> str:
    roots = list(dict.fromkeys(workspace.directory for workspace in affected))
    folder = checkout.directory_of(file.path) if file.path else None
    holder = checkout.after.owner(join(folder, "plan")) if folder else None
    if holder and holder != checkout.here and is_within(holder, checkout.here):
        return holder
    below = [root for root in roots if is_within(root, checkout.here)]
    if checkout.here in below or not below:
        return checkout.here
    if len(below) > 1:
        raise InputError(
            f"does not say which workspace it is for; write WORKSPACE={file.name}{_choices(affected)}", file=file.name
        )
    return below[0]


def _only(workspaces: Sequence[Workspace]) -> Workspace | None:
    return workspaces[0] if len(workspaces) == 1 else None


def _choices(affected: Sequence[Workspace]) -> str:
    ids = [workspace.id for workspace in affected]
    more = f" and {len(ids) - 10} more" if len(ids) > 10 else ""
    return f". This change affects {', '.join(ids[:10])}{more}" if ids else ""

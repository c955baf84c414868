"""A workspace is one state: what one `terraform plan` runs against. Posters and people name it in many ways."""

import re
from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct

from bot.policy.globs import matches
from bot.terraform.paths import normalise_directory

FoundBy = Literal[".stopbox.yml", "atlantis.yaml", "digger.yml", "HCP Terraform", "a posted plan", "the code"]

_TERRAGRUNT_CACHE = re.compile(r"(?:\A|/)\.terragrunt-cache(?:/.*)?\Z", re.DOTALL)


class Target(Struct, frozen=True, omit_defaults=True):
    """A workspace as a poster or an upload names it. `None` means that it did not say."""

    directory: str | None = None
    name: str | None = None
    project: str | None = None
    label: str | None = None
    """A free name: a tfcmt target, a dflook label, a Digger alias, an HCP Terraform workspace."""


class Workspace(Struct, frozen=True, omit_defaults=True):
    directory: str
    name: str = "default"
    project: str | None = None
    aliases: tuple[str, ...] = ()
    found_by: FoundBy = "the code"
    plan: Literal["pull-request", "after-merge"] = "pull-request"
    var_files: tuple[str, ...] = ()
    """Files given to `-var-file`, from the top of the repository."""

    @property
    def id(self) -> str:
        """What people read and type: `envs/prod`, `envs:staging`, or `envs:staging@project`."""
        name = "" if self.name == "default" else f":{self.name}"
        project = f"@{self.project}" if self.project else ""
        return f"{self.directory}{name}{project}"


def match(target: Target, workspaces: Iterable[Workspace]) -> list[Workspace]:
    """None when the target is some other workspace, and several when it does not say enough."""
    found = list(workspaces)
    directory = directory_of_target(target)
    if directory is not None:
        found = _first_of(found, lambda each: each.directory == directory, lambda each: directory in each.aliases)
    if target.name:
        found = _first_of(found, lambda each: each.name == target.name, lambda each: target.name in each.aliases)
    for tag, by_tag in ((target.project, _by_project), (target.label, _by_label)):
        if tag and directory is None:
            found = by_tag(tag, found)
        elif tag:
            # The directory has said much already; a tag that nobody has heard of does not contradict it.
            found = by_tag(tag, found) or [each for each in found if each.project in (None, target.project)]
    if directory is not None and not target.project and not target.label:
        found = _first_of(found, _posted_without_more, lambda _: True)
    return found


def select(glob: str, workspaces: Iterable[Workspace]) -> list[Workspace]:
    """An exact id means that workspace alone. Otherwise ids and directories are tried, then the other names."""
    path = normalise_directory(glob)
    return _first_of(
        list(workspaces),
        lambda each: each.id in (glob, path),
        lambda each: matches(path, each.id) or matches(path, each.directory),
        lambda each: any(matches(glob, name) for name in (each.name, each.project, *each.aliases) if name),
    )


def directory_of_target(target: Target) -> str | None:
    if target.directory is None:
        return None
    return _TERRAGRUNT_CACHE.sub("", normalise_directory(target.directory)) or "."


def _by_project(project: str, workspaces: list[Workspace]) -> list[Workspace]:
    return _first_of(workspaces, lambda each: each.project == project, lambda each: project in each.aliases)


def _by_label(label: str, workspaces: list[Workspace]) -> list[Workspace]:
    path = normalise_directory(label)
    return _first_of(
        workspaces,
        lambda each: label in each.aliases,
        lambda each: label == each.project,
        lambda each: path in (each.directory, each.id, f"{each.directory}/{each.name}") or label == each.name,
    )


def _posted_without_more(workspace: Workspace) -> bool:
    """Such a workspace is known only by plans that named it just as briefly."""
    return workspace.found_by == "a posted plan" and workspace.id == workspace.directory


def _first_of(workspaces: list[Workspace], *tests: Callable[[Workspace], bool]) -> list[Workspace]:
    """Those that pass the first test that any passes."""
    return next((found for test in tests if (found := list(filter(test, workspaces)))), [])

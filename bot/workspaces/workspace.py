"""A workspace is one state: what one `terraform plan` runs against. Posters and people name it in many ways."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bot.policy.globs import matches
from bot.terraform.paths import normalise_directory

FoundBy = Literal[
    ".stopbox.yml", "atlantis.yaml", "digger.yml", "HCP Terraform", "a posted plan", "a variable file", "the code"
]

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

    def with_aliases(self, *aliases: str | None) -> "Workspace":
        return replace(self, aliases=tuple(dict.fromkeys((*self.aliases, *filter(None, aliases)))))


_Names = Callable[[Workspace], Iterable[str | None]]


class Workspaces(tuple[Workspace, ...]):
    """Keeps an index for each way of naming them, so that to `match` many targets is not to search each time."""

    def named(self, name: str | None, *ways: _Names) -> "Workspaces":
        """Those with this name, in the first way in which any has it."""
        return next((found for way in ways if (found := self._index(way).get(name))), Workspaces())

    @cached_property
    def _indexes(self) -> dict[_Names, dict[str | None, "Workspaces"]]:
        return {}

    def _index(self, way: _Names) -> dict[str | None, "Workspaces"]:
        if way not in self._indexes:
            groups = defaultdict(list)
            for workspace in self:
                for name in set(way(workspace)):
                    groups[name].append(workspace)
            self._indexes[way] = {name: Workspaces(group) for name, group in groups.items()}
        return self._indexes[way]


def match(target: Target, workspaces: Iterable[Workspace]) -> list[Workspace]:
    """None when the target is some other workspace, and several when it does not say enough."""
    found = workspaces if isinstance(workspaces, Workspaces) else Workspaces(workspaces)
    directory = directory_of_target(target)
    if directory is not None:
        found = found.named(directory, _directory, _aliases)
    if target.name:
        found = found.named(target.name, _name, _aliases)
    for tag, by_tag in ((target.project, _by_project), (target.label, _by_label)):
        if tag and directory is None:
            found = by_tag(tag, found)
        elif tag:
            # The directory has said much already; a tag that nobody has heard of does not contradict it.
            found = by_tag(tag, found) or found.named(target.project, _project) or found.named(None, _project)
    if directory is not None and not target.project and not target.label:
        found = found.named(None, _posted_without_more) or found
    return list(found)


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


def _by_project(project: str, workspaces: Workspaces) -> Workspaces:
    return workspaces.named(project, _project, _aliases)


def _by_label(label: str, workspaces: Workspaces) -> Workspaces:
    return workspaces.named(label, _aliases, _project) or workspaces.named(normalise_directory(label), _paths)


def _directory(workspace: Workspace) -> tuple[str]:
    return (workspace.directory,)


def _name(workspace: Workspace) -> tuple[str]:
    return (workspace.name,)


def _project(workspace: Workspace) -> tuple[str | None]:
    return (workspace.project,)


def _aliases(workspace: Workspace) -> tuple[str, ...]:
    return workspace.aliases


def _paths(workspace: Workspace) -> tuple[str, ...]:
    directory, name = workspace.directory, workspace.name
    return directory, workspace.id, f"{directory}/{name}", normalise_directory(name)


def _posted_without_more(workspace: Workspace) -> tuple[None, ...]:
    """Such a workspace is known only by plans that named it just as briefly."""
    return (None,) if workspace.found_by == "a posted plan" and workspace.id == workspace.directory else ()


def _first_of(workspaces: list[Workspace], *tests: Callable[[Workspace], bool]) -> list[Workspace]:
    """Those that pass the first test that any passes."""
    return next((found for test in tests if (found := list(filter(test, workspaces)))), [])

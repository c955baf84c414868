"""What a policy's `workspaces` declare, and what they change in the workspaces that are found."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec.structs import replace

from bot.policy.globs import GlobIndex, is_glob
from bot.policy.model import WorkspaceSetting
from bot.terraform.paths import join, normalise_directory
from bot.workspaces.workspace import Workspace


class DirectorySettings:
    """The entries whose `dir` fits one directory, in the policy's order."""

    def __init__(self, directory: str, settings: Sequence[WorkspaceSetting]) -> None:
        self._directory = directory
        self._settings = settings
        by_name = defaultdict(list)
        for place, setting in enumerate(settings):
            by_name[_or_any(setting.name)].append((_or_any(setting.project), place))
        self._by_name = GlobIndex((name, GlobIndex(by_project)) for name, by_project in by_name.items())

    def with_declared(self, workspaces: Iterable[Workspace]) -> list[Workspace]:
        """An entry declares a workspace unless it is a glob, or fits one that is declared already."""
        found = list(workspaces)
        used = {place for workspace in found for place in self._fitting(workspace)}
        narrowest_first = sorted(enumerate(self._settings), key=lambda one: (one[1].name, one[1].project).count(None))
        for place, setting in narrowest_first:
            if place not in used and self._declares(setting):
                name = setting.name or "default"
                found.append(Workspace(self._directory, name, setting.project, found_by=".stopbox.yml"))
                used.update(self._fitting(found[-1]))
        return found

    def applied_to(self, workspaces: Iterable[Workspace], *, drop: bool) -> list[Workspace]:
        """Of the entries that fit a workspace, the last one that sets `plan` wins."""
        found = []
        for workspace in workspaces:
            plan: Literal["pull-request", "after-merge", "never"] = workspace.plan
            for setting in (self._settings[place] for place in self._fitting(workspace)):
                files = tuple(join(workspace.directory, file) for file in setting.var_files)
                workspace = replace(workspace.with_aliases(*setting.aliases), var_files=files or workspace.var_files)
                plan = setting.plan or plan
            if plan != "never":
                found.append(replace(workspace, plan=plan))
            elif not drop:
                found.append(workspace)
        return found

    def _declares(self, setting: WorkspaceSetting) -> bool:
        # To remove one state of a directory must not hide the root module that its code shows.
        only_removes = setting.plan == "never" and bool(setting.name or setting.project) and not setting.aliases
        return not only_removes and (not is_glob(setting.dir) or normalise_directory(setting.dir) == self._directory)

    def _fitting(self, workspace: Workspace) -> list[int]:
        named = self._by_name.matching(workspace.name)
        return sorted(place for by_project in named for place in by_project.matching(workspace.project or ""))


def settings_by_directory(
    settings: Sequence[WorkspaceSetting], directories: Iterable[str]
) -> dict[str, DirectorySettings]:
    index = GlobIndex((normalise_directory(setting.dir), place) for place, setting in enumerate(settings))
    return {
        directory: DirectorySettings(directory, [settings[place] for place in sorted(index.matching(directory))])
        for directory in directories
    }


def _or_any(glob: str | None) -> str:
    return "*" if glob is None else glob

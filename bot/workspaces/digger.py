"""The projects of `digger.yml`. Those that it generates are found from the code, or when they post a plan."""

from typing import Any

from msgspec import Struct

from bot.terraform.configuration import Configuration
from bot.terraform.paths import normalise_directory
from bot.workspaces.declarations import read_settings
from bot.workspaces.model import Workspace
from bot.workspaces.var_file_flags import var_files


class _Project(Struct, frozen=True):
    name: str | None = None
    dir: str | None = None
    alias: str | None = None
    workspace: str | None = None
    branch: str | None = None
    workflow: str | None = None


class _Workflow(Struct, frozen=True):
    plan: Any = None


class _File(Struct, frozen=True):
    projects: tuple[_Project, ...] | None = None
    workflows: dict[str, _Workflow | None] | None = None


def digger_workspaces(config: Configuration, base_branch: str | None) -> list[Workspace]:
    document = read_settings(config, "digger.yml", "digger.yaml")
    if document is None:
        return []
    file = document.convert(_File)
    return [_workspace(file, project, base_branch) for project in file.projects or ()]


def _workspace(file: _File, project: _Project, base_branch: str | None) -> Workspace:
    directory = normalise_directory(project.dir or ".")
    workflow = (file.workflows or {}).get(project.workflow or "default")
    planned = not project.branch or base_branch in (None, project.branch)
    return Workspace(
        directory,
        project.workspace or "default",
        project.name or None,
        aliases=(project.alias,) if project.alias else (),
        found_by="digger.yml",
        plan="pull-request" if planned else "after-merge",
        var_files=var_files(workflow.plan, directory, {"PROJECT_NAME": project.name or ""}) if workflow else (),
    )

"""The projects of `atlantis.yaml`."""

import re
from typing import Any

from msgspec import Struct, field

from bot.basics.yaml_document import YamlDocument
from bot.terraform.configuration import Configuration
from bot.terraform.paths import join, normalise_directory
from bot.workspaces.branches import plans_branch
from bot.workspaces.declarations import expand_directory, read_settings
from bot.workspaces.model import Workspace
from bot.workspaces.var_file_flags import var_files


class _Project(Struct, frozen=True):
    dir: str
    workspace: str | None = None
    name: str | None = None
    branch: str | None = None
    workflow: str | None = None


class _Workflow(Struct, frozen=True):
    plan: Any = None


class _File(Struct, frozen=True):
    projects: tuple[_Project, ...] | None = None
    workflows: dict[str, _Workflow | None] | None = field(default_factory=dict)


def atlantis_workspaces(config: Configuration, base_branch: str | None) -> list[Workspace]:
    document = read_settings(config, "atlantis.yaml", "atlantis.yml")
    if document is None:
        return []
    file = document.convert(_File)
    found = []
    for index, project in enumerate(file.projects or ()):
        planned = _plans(project, base_branch, document, index)
        for directory in expand_directory(config, normalise_directory(project.dir)):
            name = project.workspace or "default"
            workspace = Workspace(
                directory,
                name,
                project.name or None,
                found_by="atlantis.yaml",
                plan="pull-request" if planned else "after-merge",
                var_files=_var_files(config, file, project, directory, name),
            )
            found.append(workspace)
    return found


def _plans(project: _Project, base_branch: str | None, document: YamlDocument, index: int) -> bool:
    try:
        return plans_branch((project.branch or "").removeprefix("/").removesuffix("/"), base_branch)
    except re.error:
        raise document.error("`branch` is not a regular expression", "projects", index, "branch") from None


def _var_files(config: Configuration, file: _File, project: _Project, directory: str, name: str) -> tuple[str, ...]:
    workflow = (file.workflows or {}).get(project.workflow or "default")
    variables = {"WORKSPACE": name, "PROJECT_NAME": project.name or "", "DIR": "."}
    passed = var_files(workflow.plan, directory, variables) if workflow else ()
    # A workflow that is defined on the server may pass any file.
    if project.workflow and workflow is None:
        return ()
    # Atlantis passes this one unasked, after the others.
    by_convention = join(directory, f"env/{name}.tfvars")
    return (*passed, by_convention) if by_convention in config.tree.files and by_convention not in passed else passed

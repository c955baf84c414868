"""The projects of `atlantis.yaml` and `digger.yml`.

Those that Digger generates are found from the code, or when they post a plan.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct, field

from bot.basics.yaml_document import YamlDocument
from bot.policy.globs import is_glob, matches
from bot.terraform.configuration import Configuration
from bot.terraform.paths import join, normalise_directory
from bot.workspaces.workspace import Workspace

ATLANTIS_FILES = ("atlantis.yaml", "atlantis.yml")
DIGGER_FILES = ("digger.yml", "digger.yaml")

_REPEATED_GROUP = re.compile(r"\)[*+{]")
_MOST_REPEATS = 3

_FLAG = re.compile(r"""-var-file(?:=|\s+)["']?([^\s"']+)""")
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")


def read_settings(config: Configuration, *names: str) -> YamlDocument | None:
    """The first of these files that is at the top of the repository."""
    name = next((name for name in names if name in config.tree.files), None)
    return YamlDocument(config.files.read(name), name) if name else None


class _AtlantisProject(Struct, frozen=True):
    dir: str
    workspace: str | None = None
    name: str | None = None
    branch: str | None = None
    workflow: str | None = None


class _AtlantisWorkflow(Struct, frozen=True):
    plan: Any = None


class _AtlantisFile(Struct, frozen=True):
    projects: tuple[_AtlantisProject, ...] | None = None
    workflows: dict[str, _AtlantisWorkflow | None] | None = field(default_factory=dict)


def atlantis_workspaces(config: Configuration, base_branch: str | None) -> list[Workspace]:
    document = read_settings(config, *ATLANTIS_FILES)
    if document is None:
        return []
    file = document.convert(_AtlantisFile)
    found = []
    for index, project in enumerate(file.projects or ()):
        planned = _atlantis_plans(project, base_branch, document, index)
        for directory in _expand_directory(config, normalise_directory(project.dir)):
            name = project.workspace or "default"
            workspace = Workspace(
                directory,
                name,
                project.name or None,
                found_by="atlantis.yaml",
                plan="pull-request" if planned else "after-merge",
                var_files=_atlantis_var_files(config, file, project, directory, name),
            )
            found.append(workspace)
    return found


def _atlantis_plans(project: _AtlantisProject, base_branch: str | None, document: YamlDocument, index: int) -> bool:
    try:
        return _plans_branch((project.branch or "").removeprefix("/").removesuffix("/"), base_branch)
    except re.error:
        raise document.error("`branch` is not a regular expression", "projects", index, "branch") from None


def _atlantis_var_files(
    config: Configuration, file: _AtlantisFile, project: _AtlantisProject, directory: str, name: str
) -> tuple[str, ...]:
    workflow = (file.workflows or {}).get(project.workflow or "default")
    variables = {"WORKSPACE": name, "PROJECT_NAME": project.name or "", "DIR": "."}
    passed = _passed_var_files(workflow.plan, directory, variables) if workflow else ()
    # A workflow that is defined on the server may pass any file.
    if project.workflow and workflow is None:
        return ()
    # Atlantis passes this one unasked, after the others.
    by_convention = join(directory, f"env/{name}.tfvars")
    return (*passed, by_convention) if by_convention in config.tree.files and by_convention not in passed else passed


class _DiggerProject(Struct, frozen=True):
    name: str | None = None
    dir: str | None = None
    alias: str | None = None
    workspace: str | None = None
    branch: str | None = None
    workflow: str | None = None


class _DiggerWorkflow(Struct, frozen=True):
    plan: Any = None


class _DiggerFile(Struct, frozen=True):
    projects: tuple[_DiggerProject, ...] | None = None
    workflows: dict[str, _DiggerWorkflow | None] | None = None


def digger_workspaces(config: Configuration, base_branch: str | None) -> list[Workspace]:
    document = read_settings(config, *DIGGER_FILES)
    if document is None:
        return []
    file = document.convert(_DiggerFile)
    return [_digger_workspace(file, project, base_branch) for project in file.projects or ()]


def _digger_workspace(file: _DiggerFile, project: _DiggerProject, base_branch: str | None) -> Workspace:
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
        var_files=_passed_var_files(workflow.plan, directory, {"PROJECT_NAME": project.name or ""}) if workflow else (),
    )


def _expand_directory(config: Configuration, directory: str) -> list[str]:
    """In these files, `*` stays within one part of a path and `**` does not."""
    if not is_glob(directory):
        return [directory]
    found = [each for each in config.directories if matches(directory, each)]
    return found if "**" in directory else [each for each in found if each.count("/") == directory.count("/")]


def _plans_branch(pattern: str, base_branch: str | None) -> bool:
    """A pattern that could take Python's engine very long counts as a match, so that its project holds the check."""
    repeats = sum(map(pattern.count, "*+{")) + pattern.count("?") // 4
    if base_branch is None or _REPEATED_GROUP.search(pattern) or repeats > _MOST_REPEATS or "[:" in pattern:
        return True
    return re.search(pattern.replace(r"\z", r"\Z"), base_branch) is not None


def _passed_var_files(steps: object, directory: str, variables: Mapping[str, str]) -> tuple[str, ...]:
    """From the top of the repository. With a name that cannot be worked out, none: then any file may be passed."""
    written = _FLAG.findall(" ".join(_words(steps)))
    names = [_VARIABLE.sub(lambda found: variables.get(found[1], found[0]), name) for name in written]
    if any("$" in name or name.startswith("/") for name in names):
        return ()
    return tuple(dict.fromkeys(join(directory, name) for name in names))


def _words(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words(item)

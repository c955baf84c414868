"""Where a workspace's root module gets its variables."""

from collections.abc import Sequence

from bot.terraform.configuration import Configuration
from bot.terraform.evaluation import Scope, evaluate
from bot.terraform.module import Module, Variable
from bot.terraform.paths import VARIABLE_SUFFIXES, ancestors, directory_of, is_automatic_variable_file
from bot.terraform.terragrunt import Unit
from bot.terraform.values import UNKNOWN, Value
from bot.terraform.variable_files import automatic_files, given_by_files
from bot.terraform.variables import Given, ModuleScope, default_of
from bot.workspaces.model import Workspace


def root_scope(
    config: Configuration, workspace: Workspace, module: Module | None = None, given: Given | None = None
) -> Scope:
    """For a unit with a local source, `module` is the one that it runs and `given` holds the unit's inputs."""
    module = module or config.module(workspace.directory)
    unit = config.unit(workspace.directory)
    homes = dict.fromkeys((module.directory, workspace.directory))
    passed = [path for home in homes for path in automatic_files(config.files, home)] + list(workspace.var_files)
    fallback = given or (_given_by_unit(unit) if unit else None)
    from_files = given_by_files(config.files, passed, perhaps_passed(config, workspace), fallback)
    return ModuleScope(module, from_files, _name_of(workspace))


def perhaps_passed(config: Configuration, workspace: Workspace) -> list[str]:
    """Variable files that a pipeline may give to this workspace, when nothing says which it does."""
    if workspace.var_files:
        return []
    return [path for owner in _owners(workspace) for path in config.loose_variable_files.get(owner, ())]


def may_be_passed(config: Configuration, workspace: Workspace, path: str) -> bool:
    """Whether the workspace would read a variable file at this path, which need not exist."""
    if not path.endswith(VARIABLE_SUFFIXES):
        return False
    owner = config.owner(path)
    if owner == directory_of(path) and is_automatic_variable_file(path):
        unit = config.module(workspace.directory).unit
        return owner in (workspace.directory, unit and unit.local_directory)
    return path in workspace.var_files if workspace.var_files else owner in _owners(workspace)


def _owners(workspace: Workspace) -> list[str | None]:
    """A variable file that lies in or under some other module is that module's own."""
    return [workspace.directory, *ancestors(workspace.directory), None]


def _given_by_unit(unit: Unit) -> Given:
    def given(variable: Variable) -> Sequence[Value]:
        inputs = unit.inputs()
        if unit.doubts:
            return [UNKNOWN]
        if variable.name not in inputs:
            return [default_of(variable)]
        path, attribute = inputs[variable.name]
        return [evaluate(attribute.value, unit.scope(path))]

    return given


def _name_of(workspace: Workspace) -> Value:
    """`default` is also what a workspace is called when nobody has said its name."""
    stated = workspace.name != "default" or workspace.found_by in ("atlantis.yaml", "digger.yml")
    return workspace.name if stated else UNKNOWN

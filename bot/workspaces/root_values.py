"""What a workspace gives to its root module: variable files, a Terragrunt unit's inputs, and its own name."""

from collections.abc import Sequence

from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.scopes import LenientModuleScope
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import STRING, Value, known
from bot.terraform.evaluator.variable_files import automatic_files, last_value_in, values_in
from bot.terraform.module import Module, Variable
from bot.terraform.paths import VARIABLE_SUFFIXES, ancestors, directory_of, is_automatic_variable_file
from bot.terraform.terragrunt_inputs import given_by_unit
from bot.workspaces.workspace import Workspace


class WorkspaceScope(LenientModuleScope):
    """Any module of a workspace."""

    def __init__(self, config: Configuration, workspace: Workspace, module: Module) -> None:
        super().__init__(module, config.files)
        self.config = config
        self.workspace = workspace

    def lookup(self, root: str, name: str) -> Value:
        if root in ("terraform", "tofu") and name == "workspace":
            return workspace_name(self.workspace)
        value = super().lookup(root, name)
        # Two modules may each have a resource of one name.
        return value if root in ("var", "local") else term("in", self.module.directory, value)


class RootScope(WorkspaceScope):
    """The module that a workspace runs. For a unit with a local source, it lies in another directory."""

    def variable(self, variable: Variable) -> Value:
        certain, perhaps = _in_files(self.config, self.workspace, variable.name)
        return _one_of([self.accept(variable, value) for value in (certain or self.given(variable), *perhaps)])

    def given(self, variable: Variable) -> Value | None:
        unit = self.config.unit(self.workspace.directory)
        return given_by_unit(unit, variable.name) if unit else None


def given_by_files(config: Configuration, workspace: Workspace, name: str) -> Value | None:
    """None where no file may set the variable. It is a term where it is not known which file does."""
    certain, perhaps = _in_files(config, workspace, name)
    if certain is None and perhaps:
        return term("one of", name, *perhaps)
    return certain and _one_of([certain, *perhaps])


def _in_files(config: Configuration, workspace: Workspace, name: str) -> tuple[Value | None, list[Value]]:
    """What the files that are surely passed give, and what each of the others would."""
    unit = config.module(workspace.directory).unit
    homes = dict.fromkeys(filter(None, (unit.local_directory if unit else None, workspace.directory)))
    passed = [*(path for home in homes for path in automatic_files(config.files, home)), *workspace.var_files]
    perhaps = values_in(config.files, perhaps_passed(config, workspace), name)
    return last_value_in(config.files, passed, name), list(perhaps)


def _one_of(values: Sequence[Value]) -> Value:
    """Known as far as they all agree."""
    first, *others = values
    if all(other.digest == first.digest for other in others):
        return first.made_of(*others)
    maps = [value.data for value in values if isinstance(value.data, dict)]
    if len(maps) == len(values) and all(each.keys() == maps[0].keys() for each in maps):
        agreed = {key: _one_of([each[key] for each in maps]) for key in maps[0]}
        return Value(agreed, first.type).within(first)
    return term("one of", *values)


def workspace_name(workspace: Workspace) -> Value:
    """`default` is also what a workspace is called when nobody has said its name."""
    stated = workspace.name != "default" or workspace.found_by in ("atlantis.yaml", "digger.yml")
    return known(workspace.name) if stated else term("terraform.workspace", type=STRING, is_set=True)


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

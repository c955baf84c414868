"""How a workspace's root module reaches a call, and what the call's expressions are worth there."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice

from msgspec import Struct, field

from bot.basics.errors import InputError
from bot.terraform.address import Key, ModuleStep
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.expressions import Names
from bot.terraform.evaluator.lenient import LenientScope
from bot.terraform.evaluator.plain import Plain, plain
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import Value
from bot.terraform.hcl.syntax import Expression, walk
from bot.terraform.module import Module, ModuleCall, Variable
from bot.workspaces.root_values import RootScope, WorkspaceScope
from bot.workspaces.variable_files import may_be_a_state
from bot.workspaces.workspace import Workspace

Chain = tuple[ModuleCall, ...]
"""The calls of local modules that lead from a root module down to a directory. Empty for the root itself."""

_MAX_CHAINS = 10_000
_MAX_DEPTH = 64
_MAX_INSTANCES = 10_000


class Instance(Struct, frozen=True):
    """One instance of a call in a workspace."""

    call: ModuleCall
    modules: tuple[ModuleStep, ...]
    """Its address, from the root module down. Empty for a unit."""
    unknown_keys: frozenset[int]
    """The positions in `modules` whose keys the code does not show. There, this stands for any number of instances."""
    scope: LenientScope
    names: Names = field(default_factory=dict)
    included_scopes: Mapping[str, LenientScope] = field(default_factory=dict)
    """For a unit: the scope of each input that is written in an included file."""

    def value(self, expression: Expression) -> Plain:
        return plain(self.evaluate(expression))

    def evaluate(self, expression: Expression) -> Value:
        """The value of an expression written in this call, or beside it."""
        for name, scope in self.included_scopes.items():
            if any(part is expression for part in walk(self.call.inputs[name].value)):
                return scope.evaluate(expression)
        return self.scope.evaluate(expression, self.names)


class _InnerScope(WorkspaceScope):
    """Inside the local module that `outer` calls."""

    def __init__(self, config: Configuration, workspace: Workspace, module: Module, outer: Instance) -> None:
        super().__init__(config, workspace, module)
        self._outer = outer

    def given(self, variable: Variable) -> Value | None:
        outer = self._outer
        if outer.call.doubts:
            return term("input", variable.name)
        argument = outer.call.input(variable.name)
        return outer.scope.evaluate(argument, outer.names) if argument else None


def directories_reaching(config: Configuration, directory: str) -> set[str]:
    """The directory, and all that call it through any depth of local modules."""
    return _closure(directory, lambda each: {call.directory for call in config.callers(each)})


def directories_reached(config: Configuration, root: str) -> set[str]:
    """The root module's directory, and all that it calls through any depth of local modules."""
    return _closure(root, lambda each: {call.local_directory or root for call in config.module(each).calls})


def chains(config: Configuration, root: str, directory: str) -> tuple[Chain, ...]:
    """Every way from a root module down to a directory; none if it does not reach it."""
    if root == directory:
        return ((),)
    key = (chains, root, directory)
    if key not in config.memo:
        config.memo[key] = tuple(_chains(config, root, directory))
    found: tuple[Chain, ...] = config.memo[key]
    return found


def _chains(config: Configuration, root: str, directory: str) -> Iterator[Chain]:
    onward = _calls_leading_to(config, root, directory)
    waiting: list[tuple[str, Chain]] = [(root, ())]
    ways = 1
    while waiting:
        here, chain = waiting.pop()
        if here == directory:
            yield chain
            continue
        passed = {here, *(call.directory for call in chain)}
        steps = [(called, (*chain, call)) for called, call in reversed(onward[here]) if called not in passed]
        waiting += steps
        # A way that runs into a cycle counts too, or cycles could be walked without end.
        ways += max(len(steps) - 1, 0)
        if ways > _MAX_CHAINS:
            raise InputError(f"calls `{directory}` in more than {_MAX_CHAINS:,} ways", file=root)
        if steps and len(chain) == _MAX_DEPTH:
            raise InputError(f"calls `{directory}` through more than {_MAX_DEPTH} levels of modules", file=root)


def _calls_leading_to(config: Configuration, root: str, directory: str) -> dict[str, list[tuple[str, ModuleCall]]]:
    """In each directory that the root reaches, the calls that lead on to `directory`, each with what it calls."""
    local = [
        (called, call)
        for here in directories_reached(config, root)
        for call in config.module(here).calls
        if (called := call.local_directory)
    ]
    callers = defaultdict(set)
    for called, call in local:
        callers[called].add(call.directory)
    leads_there = _closure(directory, callers.__getitem__)
    onward = defaultdict(list)
    for called, call in local:
        if called in leads_there:
            onward[call.directory].append((called, call))
    return onward


def _closure(start: str, neighbours: Callable[[str], set[str]]) -> set[str]:
    found = {start}
    waiting = [start]
    while waiting:
        new = neighbours(waiting.pop()) - found
        found |= new
        waiting += new
    return found


def label_paths(config: Configuration, root: str, call: ModuleCall) -> tuple[tuple[str, ...], ...]:
    """The labels in each address that the call has in this root module, as `Address.labels` gives them."""
    ways = ((*chain, call) for chain in chains(config, root, call.directory))
    return tuple(dict.fromkeys(tuple(each.label for each in way if not each.is_unit) for way in ways))


def instances(config: Configuration, workspace: Workspace, call: ModuleCall) -> tuple[Instance, ...]:
    """Empty when the workspace does not reach the call, or has it or a wrapper switched off."""
    found: list[Instance] = []
    # Chains come depth first, so each starts with some of the calls of the one before, whose instances are kept.
    levels: list[tuple[ModuleCall, list[Instance]]] = []
    for chain in chains(config, workspace.directory, call.directory):
        for depth, inner in enumerate((*chain, call)):
            if depth < len(levels) and levels[depth][0] is inner:
                continue
            expanded = (
                (each for outer in levels[depth - 1][1] for each in _of_inner_call(config, workspace, inner, outer))
                if depth
                else _of_root_call(config, workspace, inner)
            )
            levels[depth:] = [(inner, _within_limit(inner, expanded))]
        found += levels[-1][1]
        if len(found) > _MAX_INSTANCES:
            raise _too_many(call)
    return tuple(found)


def _within_limit(call: ModuleCall, expanded: Iterator[Instance]) -> list[Instance]:
    found = list(islice(expanded, _MAX_INSTANCES + 1))
    if len(found) > _MAX_INSTANCES:
        raise _too_many(call)
    return found


def _too_many(call: ModuleCall) -> InputError:
    reason = f"this call has more than {_MAX_INSTANCES:,} instances in one workspace"
    return InputError(reason, file=call.file, line=call.line)


def keys_in(config: Configuration, workspace: Workspace, call: ModuleCall) -> tuple[Key, ...] | None:
    """The call's own instance keys: `(None,)` without `count` or `for_each`, and None if they are not known."""
    found = instances(config, workspace, call)
    if any(len(instance.modules) - 1 in instance.unknown_keys for instance in found):
        return None
    return tuple(dict.fromkeys(None if call.is_unit else instance.modules[-1].key for instance in found))


def _of_root_call(config: Configuration, workspace: Workspace, call: ModuleCall) -> Iterator[Instance]:
    unit = config.unit(call.directory) if call.is_unit else None
    if unit is None:
        yield from _expand(call, None, RootScope(config, workspace, config.module(workspace.directory)))
    else:
        included = {name: unit.scope(path) for name, path in call.written_in.items()}
        yield Instance(call, (), frozenset(), unit.scope(unit.file), included_scopes=included)


def _of_inner_call(
    config: Configuration, workspace: Workspace, call: ModuleCall, outer: Instance
) -> Iterator[Instance]:
    module = config.module(outer.call.local_directory or outer.call.directory)
    scope = (
        RootScope(config, workspace, module) if outer.call.is_unit else _InnerScope(config, workspace, module, outer)
    )
    return _expand(call, outer, scope)


def _expand(call: ModuleCall, outer: Instance | None, scope: WorkspaceScope) -> Iterator[Instance]:
    above = outer.modules if outer else ()
    unknown = outer.unknown_keys if outer else frozenset()
    found = scope.repeats(call.count, call.for_each)
    if found is None:
        yield Instance(call, (*above, ModuleStep(call.label)), unknown | {len(above)}, scope)
        return
    for key, names in found.items():
        yield Instance(call, (*above, ModuleStep(call.label, key)), unknown, scope, names)


def variable_files_of_states(config: Configuration, workspace: Workspace) -> list[str]:
    """The variable files that may each be a state of its own, where the workspace's name does not tell them apart."""
    if workspace.var_files or workspace.id != workspace.directory:
        return []
    return [path for path in config.loose_variable_files.get(workspace.directory, ()) if may_be_a_state(config, path)]


def as_the_code_sees(configs: Sequence[Configuration], workspace: Workspace) -> Workspace:
    """Without what no expression can tell, so that the states of one root module can share what is worked out."""
    if any(_reads_its_name(config, workspace.directory) for config in configs):
        return workspace
    return Workspace(workspace.directory, var_files=workspace.var_files)


def _reads_its_name(config: Configuration, root: str) -> bool:
    key = (_reads_its_name, root)
    if key not in config.memo:
        paths = (path for directory in directories_reached(config, root) for path in config.module(directory).files)
        config.memo[key] = any("workspace" in config.files.text(path) for path in paths)
    return bool(config.memo[key])

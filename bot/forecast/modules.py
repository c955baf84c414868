"""One side of a workspace, expanded to the instances of its modules as far as they are asked for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Literal

from msgspec.structs import replace

from bot.forecast.arguments import NOT_EVALUATED, Context, Repetition, repetition
from bot.forecast.data_sources import data_source
from bot.forecast.inputs import marked
from bot.forecast.moves import StateBlocks, chain
from bot.forecast.resources import ResourceInstance
from bot.forecast.supposed import Labels, Supposed
from bot.terraform.address import Address, Key, ModuleStep
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.expressions import Budget, Names
from bot.terraform.evaluator.scopes import ModuleScope
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import TRUE, EvaluationError, NotEvaluatedError, Origin, Value
from bot.terraform.hcl.syntax import Span
from bot.terraform.module import ModuleCall, Variable
from bot.terraform.packages import Package
from bot.terraform.resources import Resource
from bot.terraform.terragrunt_inputs import given_by_unit, input_names
from bot.workspaces.root_values import given_by_files, workspace_name
from bot.workspaces.workspace import Workspace

Missing = Literal["absent", "unknown", "unread"]

_DEEPEST = 32
_STEPS_PER_INSTANCE = 20


class Expansion:
    """`packages` has the calls that are looked into. The head's has the `base` to compare with."""

    def __init__(
        self,
        code: Configuration,
        workspace: Workspace,
        packages: Mapping[Labels, Package],
        budget: Budget,
        supposed: Supposed,
        base: Expansion | None = None,
    ) -> None:
        self.supposed = supposed
        self.workspace = workspace
        self.packages = packages
        self.base = base
        self.budget = budget
        self.errors: set[str] = set()
        """The expressions that have failed so far, in the modules that it looks at."""
        self._blocks: dict[tuple[Labels, tuple[ModuleStep, ...]], StateBlocks] = {}
        self._moved_in_state = {target: source for source, target in supposed.state_moves.items()}
        self.root = ModuleInstance(self, code, workspace.directory, None)

    def calls(self) -> Iterator[CallInstance]:
        waiting = [self.root]
        for module in waiting:
            for call in module.module.calls:
                labels = (*module.labels, call.label)
                is_wanted = self.supposed.covers(labels) or self.supposed.leads_to(labels)
                for instance in module.call_instances(call).values() if is_wanted else ():
                    yield instance
                    waiting += [instance.inside] if instance.inside else []

    def resources(self) -> Iterator[ResourceInstance]:
        for module in (self.root, *filter(None, (call.inside for call in self.calls()))):
            for resource in module.resources.by_address.values() if self.supposed.covers(module.labels) else ():
                yield from module.resource_instances(resource).values()

    def along(self, address: Address) -> tuple[list[ModuleInstance], Missing | None]:
        """The module instances down to the address, and why they end early."""
        found = [self.root]
        unit = self.root.module.unit
        for step in (*[ModuleStep("")] * (unit is not None), *address.modules):
            call = found[-1].module.call(step.label)
            instance = found[-1].call_instances(call).get(step.key) if call else None
            if instance is None:
                return found, "unknown" if call and found[-1].repetition(call).unknown else "absent"
            if instance.inside is None:
                return found, "unread"
            found.append(instance.inside)
        return found, None

    def find(self, address: Address) -> ResourceInstance | Missing:
        modules, missing = self.along(address)
        module = modules[-1]
        resource = module.resources.by_address.get(f"{address.type}.{address.name}")
        if missing or resource is None:
            return missing or ("absent" if module.resources.whole else "unknown")
        instance = module.resource_instances(resource).get(address.key)
        return instance or ("unknown" if module.repetition(resource).unknown else "absent")

    def blocks_along(self, address: Address) -> Iterator[StateBlocks]:
        """Those of each module down to the address. They hold for an instance of the module that is gone, too."""
        code, module, depth = self.root.code, self.root.module, 0
        labels: Labels = ()
        while True:
            key = (labels, address.modules[:depth])
            if key not in self._blocks:
                more = () if labels else self.supposed.moves
                self._blocks[key] = StateBlocks(module, code.resources(module.directory), key[1], more)
            yield self._blocks[key]
            unit = None if labels else module.unit
            call = unit or (module.call(address.modules[depth].label) if address.modules[depth:] else None)
            if call is None:
                return
            labels, depth = (*labels, call.label), depth + (not call.is_unit)
            if package := self.packages.get(labels):
                code, module = package.code, package.code.module(package.directory)
            elif call.local_directory:
                module = code.module(call.local_directory)
            else:
                return

    def earlier_addresses(self, address: Address) -> list[Address]:
        """The address itself, and all that may be moved to it."""
        found = chain(address, self.blocks_along, backwards=True)
        unkeyed = (one for one in found if one.type and one.key in (None, 0))
        moved = filter(None, map(self._moved_in_state.get, found)) if self._moved_in_state else ()
        return [*moved, *found, *(replace(one, key=0 if one.key is None else None) for one in unkeyed)]

    def destination(self, address: Address) -> Address:
        """Where a plan takes what the state has at the address."""
        address = self.supposed.state_moves.get(address, address)
        end = chain(address, self.blocks_along, backwards=False)[-1]
        if replace(end, modules=address.modules) != address:
            return end
        *_, own = self.blocks_along(address)
        return chain(own.implied(address), self.blocks_along, backwards=False)[-1]


class ModuleInstance(ModuleScope):
    def __init__(self, expansion: Expansion, code: Configuration, directory: str, call: CallInstance | None) -> None:
        super().__init__(code.module(directory), code.files, expansion.budget)
        self.expansion = expansion
        self.code = code
        self.called_by = call
        self.resources = code.resources(directory)
        self.steps: tuple[ModuleStep, ...] = call.steps if call else ()
        self.labels: Labels = call.labels if call else ()
        self.is_own: bool = call is None or (call.parent.is_own and not call.is_fetched)
        """Whether its code is in the repository."""

    @property
    def root_scope(self) -> ModuleScope:
        call = self.called_by
        return call.parent.root_scope if call and not call.call.is_unit else self

    def context(self, file: str, names: Names | None = None) -> Context:
        errors = self.expansion.errors if self.expansion.supposed.covers(self.labels) else None
        return Context(self, names or {}, self.place_of(file), errors)

    def place_of(self, file: str) -> str:
        return file if self.is_own else ""

    def given(self, variable: Variable) -> Value | None:
        call, workspace = self.called_by, self.expansion.workspace
        if call is None:
            found = given_by_files(self.code, workspace, variable.name)
            unit = self.code.unit(workspace.directory)
            return found or (given_by_unit(unit, variable.name) if unit else None)
        found = given_by_files(call.parent.code, workspace, variable.name) if call.call.is_unit else None
        return found or call.input(variable.name)

    def default(self, variable: Variable) -> Value:
        value, call = super().default(variable), self.called_by
        if call is None and variable.name in self.expansion.supposed.switched_on:
            return TRUE
        if call and call.is_marked and variable.default:
            origin = Origin(variable.file, variable.line, variable.default.span, call.name, (variable.name,), True)
            return value.traced(frozenset([origin]))
        return value

    def variable(self, variable: Variable) -> Value:
        try:
            return super().variable(variable)
        except (EvaluationError, NotEvaluatedError):
            return term(NOT_EVALUATED, self.given(variable) or variable.name, text=NOT_EVALUATED)

    def lookup(self, root: str, name: str) -> Value:
        if root == "local" and name in self.module.locals:
            context = self.context(self.module.files_of_locals[name])
            return self.memo.get((root, name), partial(context.value, self.module.locals[name]))
        if root == "module" and (call := self.module.call(name)):
            return self.memo.get((root, name), partial(self._collected_calls, call))
        if root == "data":
            return term("data", name, attributes=partial(self._data_source, name))
        if resource := self.resources.by_address.get(f"{root}.{name}"):
            return self.memo.get((root, name), partial(self._collected_resources, resource))
        if root in ("terraform", "tofu") and name == "workspace":
            return workspace_name(self.expansion.workspace)
        return super().lookup(root, name)

    def output(self, name: str) -> Value:
        output = self.resources.outputs.get(name)
        written = output.body.get("value") if output else None
        if output is None or written is None:
            raise EvaluationError("the module has no output of that name")
        return self.memo.get(("output", name), partial(self.context(output.file).value, written))

    def repetition(self, block: Resource | ModuleCall) -> Repetition:
        def work_out() -> Repetition:
            found = repetition(block.count, block.for_each, self.context(block.file))
            if isinstance(block, ModuleCall) and self.expansion.supposed.leads_to((*self.labels, block.label)):
                found = found if found.names else found.with_a_stand_in()
            self.budget.spend(len(found.names) * _STEPS_PER_INSTANCE)
            return found

        return self.memo.get(("repetition", id(block)), work_out)

    def call_instances(self, call: ModuleCall) -> dict[Key, CallInstance]:
        return self.memo.get(
            ("instances", id(call)), lambda: {key: CallInstance(self, call, key) for key in self.repetition(call).names}
        )

    def resource_instances(self, resource: Resource) -> dict[Key, ResourceInstance]:
        return self.memo.get(
            ("instances", id(resource)),
            lambda: {key: ResourceInstance(self, resource, key) for key in self.repetition(resource).names},
        )

    def _collected_calls(self, call: ModuleCall) -> Value:
        return self.repetition(call).collected({key: one.value for key, one in self.call_instances(call).items()})

    def _collected_resources(self, resource: Resource) -> Value:
        instances = self.resource_instances(resource)
        return self.repetition(resource).collected({key: one.value for key, one in instances.items()})

    def _data_source(self, type_name: str, name: str) -> Value:
        block = self.resources.data_sources.get(f"{type_name}.{name}")
        if block is None:
            return term("data", type_name, name)

        def work_out() -> Value:
            found = self.repetition(block)
            contexts = {key: self.context(block.file, names) for key, names in found.names.items()}
            return found.collected({key: data_source(block, context) for key, context in contexts.items()})

        return self.memo.get(("data", type_name, name), work_out)


class CallInstance:
    def __init__(self, parent: ModuleInstance, call: ModuleCall, key: Key) -> None:
        self.parent = parent
        self.call = call
        self.repetition = parent.repetition(call)
        self._names = self.repetition.names[key]
        above = parent.called_by
        self.steps = parent.steps if call.is_unit else (*parent.steps, ModuleStep(call.label, key))
        self.labels: Labels = (*parent.labels, call.label)
        self.unknowns: tuple[bytes, ...] = (
            *(above.unknowns if above else ()),
            *filter(None, [self.repetition.unknown]),
        )
        """What its existence depends on."""
        self._unit = parent.code.unit(call.directory) if call.is_unit else None
        self.is_fetched = call.local_directory is None
        self.is_marked = (self.is_fetched and parent.is_own) or self.labels in parent.expansion.supposed.only
        self.name = str(Address(self.steps)) or call.directory
        self._supposed = parent.expansion.supposed.inputs.get(self.name)

    @cached_property
    def inside(self) -> ModuleInstance | None:
        expansion, directory = self.parent.expansion, self.call.local_directory
        if directory is None:
            package = expansion.packages.get(self.labels)
            return ModuleInstance(expansion, package.code, package.directory, self) if package else None
        is_there = len(self.labels) < _DEEPEST and directory in self.parent.code.files.by_directory
        return ModuleInstance(expansion, self.parent.code, directory, self) if is_there else None

    @cached_property
    def value(self) -> Value:
        def output(name: str) -> Value:
            if self.inside:
                return self.inside.output(name)
            return term("output", self.name, name, text=f"{self.name}.{name}").traced(frozenset([self.origin]))

        return term("module", self.name, is_set=True, attributes=output)

    @cached_property
    def origin(self) -> Origin:
        """That of its outputs, while it is not looked into."""
        return Origin("", 0, Span(0, 0), path=self.labels)

    def holds(self, resource: ResourceInstance) -> bool:
        return resource.address.modules[: len(self.steps)] == self.steps

    def file_of(self, name: str) -> str:
        return self.call.written_in.get(name, self.call.file)

    def input(self, name: str) -> Value | None:
        if self._supposed is not None:
            return self._supposed.get(name)
        return self.parent.memo.get(("input", self.steps, self.call.label, name), partial(self._input, name))

    def inputs(self) -> dict[str, Value]:
        if self._supposed is not None:
            return self._supposed
        names = input_names(self._unit) if self._unit else self.call.inputs
        return {name: value for name in names if (value := self.input(name))}

    def _input(self, name: str) -> Value | None:
        written, file = self.call.inputs.get(name), self.file_of(name)
        if self._unit:
            value = given_by_unit(self._unit, name)
        else:
            value = self.parent.context(file, self._names).value(written.value) if written else None
        if value is None or not self.is_marked:
            return value
        line, span = (written.line, written.span) if written else (self.call.line, Span(0, 0))
        return marked(value, Origin(file, line, span, self.name, (name,)))

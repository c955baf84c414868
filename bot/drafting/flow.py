"""Which argument of which resource each input feeds, through locals, dynamic blocks and local sub-modules."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from bot.basics.errors import InputError
from bot.drafting.dependencies import (
    EACH,
    NOTHING,
    RESOURCE,
    Dependencies,
    Dependency,
    KeyPath,
    deciding,
    joined,
    labelled,
    nested,
)
from bot.drafting.tracing import Tracer, label_in
from bot.terraform.address import Address, ModuleStep
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.plain import Plain, value_of
from bot.terraform.hcl.syntax import Block, Body, Expression, Operation, unwrap
from bot.terraform.hcl.syntax import Literal as Constant
from bot.terraform.module import ModuleCall

Repetition = Literal["single", "optional", "count", "for_each"]
"""`optional` is a `count` of 0 or 1."""

INSTANCES = ("for_each",)
"""The argument that `count` and `for_each` both feed."""
_MAX_MODULE_CALLS = 500

_NOT_ARGUMENTS = frozenset({"count", "for_each", "depends_on", "provider", "lifecycle"})


@dataclass
class TracedResource:
    """Also a data source, or a call of a module whose code is not at hand."""

    address: Address
    """Without keys."""
    kind: str
    repetition: tuple[Repetition, ...]
    """Of each module on the way, and then its own."""
    arguments: dict[KeyPath, Dependencies] = field(default_factory=dict)
    constants: dict[KeyPath, str] = field(default_factory=dict)

    def take(self, argument: KeyPath, value: Dependencies) -> None:
        self.arguments[argument] = self.arguments.get(argument, NOTHING) | value


@dataclass
class Flow:
    resources: dict[str, TracedResource] = field(default_factory=dict)
    outputs: dict[str, Dependencies] = field(default_factory=dict)
    fallbacks: dict[KeyPath, list[Plain]] = field(default_factory=lambda: defaultdict(list))
    """What the code uses where a caller leaves an input or a key out."""
    moved: list[tuple[Address, Address]] = field(default_factory=list)
    """The `moved` blocks of the module and of its sub-modules."""
    directories: list[str] = field(default_factory=list)


def trace_module(config: Configuration, directory: str) -> Flow:
    flow = Flow()
    top = _ModuleTracer(config, flow, directory, lambda name: frozenset({Dependency((name,))}))
    waiting = [top]
    for count, instance in enumerate(waiting):
        if count > _MAX_MODULE_CALLS:
            raise InputError(f"it makes more than {_MAX_MODULE_CALLS} calls of local modules, or calls itself")
        instance.record()
        waiting += instance.children.values()
    flow.outputs = {name: top.output(name) for name in top.outputs}
    return flow


def blocks_in(config: Configuration, directory: str, *types: str) -> Iterator[Block]:
    for path in config.module(directory).files:
        yield from (block for block in config.document(path).body.blocks if block.type in types and block.labels)


class _ModuleTracer:
    """One module, as one chain of calls reaches it."""

    def __init__(
        self,
        config: Configuration,
        flow: Flow,
        directory: str,
        given: Callable[[str], Dependencies],
        modules: tuple[ModuleStep, ...] = (),
        repetition: tuple[Repetition, ...] = (),
        switches: Callable[[], Dependencies] = lambda: NOTHING,
    ) -> None:
        self._config, self._flow, self._given = config, flow, given
        self._modules, self._repetition, self._switches = modules, repetition, switches
        self._module = config.module(directory)
        self._tracer = Tracer(self)
        self._known: dict[tuple[str, str], Dependencies] = {}
        self.outputs = {block.labels[0]: block.body.get("value") for block in blocks_in(config, directory, "output")}

    @cached_property
    def children(self) -> dict[str, "_ModuleTracer"]:
        return {
            call.label: self._child(call, call.local_directory)
            for call in self._module.calls
            if call.local_directory and call.local_directory in self._config.directories
        }

    def record(self) -> None:
        self._flow.directories.append(self._module.directory)
        for block in blocks_in(self._config, self._module.directory, "resource", "data"):
            mode = "managed" if block.type == "resource" else "data"
            address = Address(self._modules, block.labels[0], block.labels[-1], mode=mode)
            count, for_each = block.body.get("count"), block.body.get("for_each")
            resource = self._add(address, f"{mode}.{address.type}", count, for_each)
            _record_body(resource, block.body, (), self._tracer.iterating("each", self._tracer.trace(for_each)))
        for call in self._module.calls:
            if call.label not in self.children and not call.is_unit:
                resource = self._add(self._address_of(call.label), call.source.name, call.count, call.for_each)
                for name in call.inputs:
                    resource.take((name,), self._argument(call, name))
        for moved in self._module.moved:
            if (source := moved.parsed_source) and (target := moved.parsed_target):
                self._flow.moved.append((self._from_top(source), self._from_top(target)))

    def output(self, name: str) -> Dependencies:
        return self._once("output", name, lambda: self._tracer.trace(self.outputs.get(name)))

    def look_up(self, names: Sequence[str]) -> tuple[Dependencies, int]:
        match names:
            case ["var", name, *_]:
                return self._once("var", name, lambda: self._variable(name)), 2
            case ["local", name, *_]:
                return self._once("local", name, lambda: self._tracer.trace(self._module.locals.get(name))), 2
            case ["module", label, *rest] if label in self.children:
                return self._outputs_of(label, rest)
            case ["module", label, *_]:
                return _attributes_of(self._address_of(label)), 2
            case ["data", type, name, *_]:
                return _attributes_of(Address(self._modules, type, name, mode="data")), 3
            case [type, name, *_] if type not in ("count", "each", "path", "self", "terraform"):
                return _attributes_of(Address(self._modules, type, name)), 2
        return NOTHING, 1

    def note_fallback(self, value: Dependencies, fallback: Expression) -> None:
        for dependency in value:
            if dependency.role == "whole" and not dependency.at:
                self._flow.fallbacks[dependency.source].append(value_of(fallback))

    def _once(self, kind: str, name: str, trace: Callable[[], Dependencies]) -> Dependencies:
        if (kind, name) not in self._known:
            self._known[kind, name] = NOTHING  # Ends a cycle.
            self._known[kind, name] = trace()
        return self._known[kind, name]

    def _variable(self, name: str) -> Dependencies:
        value, variable = self._given(name), self._module.variables.get(name)
        if variable and variable.default and not variable.nullable:
            self.note_fallback(value, variable.default)
        return value

    def _outputs_of(self, label: str, steps: Sequence[str]) -> tuple[Dependencies, int]:
        child = self.children[label]
        match steps:
            case ["*", name, *_]:
                return child.output(name), 4
            case [name, *_] if name in child.outputs:
                return child.output(name), 3
        whole = joined(nested(name, child.output(name)) for name in child.outputs)
        return whole if child._repetition[-1] == "single" else nested(EACH, whole), 2

    def _child(self, call: ModuleCall, directory: str) -> "_ModuleTracer":
        return _ModuleTracer(
            self._config,
            self._flow,
            directory,
            lambda name: self._argument(call, name),
            (*self._modules, ModuleStep(call.label)),
            (*self._repetition, _repetition(call.count, call.for_each)),
            lambda: self._deciding(call.count or call.for_each),
        )

    def _argument(self, call: ModuleCall, name: str) -> Dependencies:
        collection = self._once("for_each", call.label, lambda: self._tracer.trace(call.for_each))
        return self._tracer.iterating("each", collection).trace(call.input(name))

    def _deciding(self, repeated: Expression | None) -> Dependencies:
        return self._switches() | deciding(self._tracer.trace(repeated))

    def _add(
        self, address: Address, kind: str, count: Expression | None, for_each: Expression | None
    ) -> TracedResource:
        resource = TracedResource(address, kind, (*self._repetition, _repetition(count, for_each)))
        resource.take(INSTANCES, self._deciding(count or for_each))
        self._flow.resources[str(address)] = resource
        return resource

    def _address_of(self, label: str) -> Address:
        return Address((*self._modules, ModuleStep(label)))

    def _from_top(self, address: Address) -> Address:
        return Address((*self._modules, *address.modules), address.type, address.name, address.key)


def _record_body(resource: TracedResource, body: Body, at: KeyPath, tracer: Tracer) -> None:
    for attribute in body.attributes:
        if at or attribute.name not in _NOT_ARGUMENTS:
            resource.take((*at, attribute.name), labelled(label_in(body), tracer.trace(attribute.value)))
            if isinstance(attribute.value, Constant):
                resource.constants[*at, attribute.name] = attribute.value.text
    for block in body.blocks:
        if block.type == "dynamic" and block.labels:
            collection, iterator = tracer.trace(block.body.get("for_each")), block.body.get("iterator")
            resource.take((*at, block.labels[0]), deciding(collection))
            inside = tracer.iterating(iterator.text if iterator else block.labels[0], collection)
            for content in block.body.blocks_of("content"):
                _record_body(resource, content.body, (*at, block.labels[0]), inside)
        elif at or block.type not in _NOT_ARGUMENTS:
            _record_body(resource, block.body, (*at, block.type), tracer)


def _attributes_of(address: Address) -> Dependencies:
    return frozenset({Dependency((RESOURCE, str(address)))})


def _repetition(count: Expression | None, for_each: Expression | None) -> Repetition:
    if count is None:
        return "for_each" if for_each else "single"
    return "optional" if _is_zero_or_one(count) else "count"


def _is_zero_or_one(count: Expression) -> bool:
    match unwrap(count):
        case Operation(operator="?", operands=(_, *branches)):
            return all(map(_is_zero_or_one, branches))
    return count.text in ("0", "1")

"""Which argument of which resource each input feeds, through locals, dynamic blocks and local sub-modules."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Literal

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.drafting.dependencies import NOTHING, RESOURCE, Dependencies, DependencyReader, KeyPath, labelled, source
from bot.forecast.arguments import BLOCKS, META_ARGUMENTS, REPEATS, Context, arguments, repetition
from bot.forecast.arguments import Repetition as Instances
from bot.terraform.address import Address, ModuleStep
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.expressions import Budget, Names
from bot.terraform.evaluator.functions.collections import items
from bot.terraform.evaluator.plain import Plain
from bot.terraform.evaluator.scopes import ModuleScope
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import NULL, EvaluationError, NotEvaluatedError, TooDeepError, Value, known
from bot.terraform.hcl.syntax import Expression, Operation, unwrap
from bot.terraform.module import ModuleCall, Variable
from bot.terraform.resources import Resource

Repetition = Literal["single", "optional", "count", "for_each"]
"""`optional` is a `count` of 0 or 1."""

INSTANCES = ("for_each",)
"""The argument that `count` and `for_each` both feed."""
_MAX_MODULE_CALLS = 500
_MOST_STEPS = 200_000
_TOO_DEEP = "its values refer to each other too deeply to follow"


@dataclass
class TracedResource:
    """Also a data source, or a call of a module whose code is not at hand."""

    address: Address
    """Without keys."""
    kind: str
    repetition: tuple[Repetition, ...]
    """Of each module on the way, and then its own."""
    arguments: dict[KeyPath, Dependencies] = field(default_factory=dict)
    constants: dict[KeyPath, bytes] = field(default_factory=dict)
    """The digest of each argument that no input has a say in."""
    may_exist: bool = True
    keys: tuple[bytes, ...] = ()
    """The digest of what gives each level of `repetition` its instances. Equal ones give any call equal keys."""
    digests: dict[KeyPath, bytes] = field(default_factory=dict)
    """Of every argument."""

    def take(self, argument: KeyPath, value: Dependencies) -> None:
        self.arguments[argument] = self.arguments.get(argument, NOTHING) | value


@dataclass
class Flow:
    resources: dict[str, TracedResource] = field(default_factory=dict)
    outputs: dict[str, Dependencies] = field(default_factory=dict)
    fallbacks: dict[KeyPath, list[Plain]] = field(default_factory=dict)
    """What the code uses where a caller leaves an input or a key out."""
    moved: list[tuple[Address, Address]] = field(default_factory=list)
    """The `moved` blocks of the module and of its sub-modules."""
    directories: list[str] = field(default_factory=list)


Supposing = Callable[[Mapping[str, Plain]], Flow]
"""Gives a module's flow when some of its inputs have these values."""


def trace_module(config: Configuration, directory: str, given: Mapping[str, Plain] | None = None) -> Flow:
    """Evaluates it with every input unknown but those `given`, so that no branch that a caller can take is left out."""
    budget = Budget(_MOST_STEPS)
    reader = DependencyReader(budget)
    flow = Flow(fallbacks=reader.fallbacks)
    waiting = [top := _AnyInstance(config, directory, budget)]
    top.supposed = given or {}
    try:
        for count, module in enumerate(waiting):
            if count > _MAX_MODULE_CALLS:
                raise InputError(f"it makes more than {_MAX_MODULE_CALLS} calls of local modules, or calls itself")
            flow.directories.append(module.module.directory)
            flow.resources |= {str(each.address): each for each in module.traced_resources(reader)}
            flow.moved += module.moves()
            waiting += module.children.values()
        flow.outputs = {name: reader.read(top.output(name)) for name in top.resources.outputs}
        budget.spend(0)  # An expression that ran out of steps has only become a term.
    except NotEvaluatedError as error:
        raise InputError(f"its values cannot be followed: {error}") from None
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    return flow


class _Hiding(Context, frozen=True):
    """Gives only terms. A block then has one instance that stands in for all, even if its `count` is a plain 0."""

    def value(self, expression: Expression) -> Value:
        value = super().value(expression)
        return term("()", value, type=value.type)


class _AnyInstance(ModuleScope):
    """Stands in for all the instances of a module that one chain of calls reaches."""

    def __init__(self, config: Configuration, directory: str, budget: Budget, above: "_Calls" = ()) -> None:
        super().__init__(config.module(directory), config.files, budget)
        self.resources = config.resources(directory)
        for path in () if self.resources.whole else self.module.files:
            config.document(path)  # Raises what is wrong with it.
        self.supposed: Mapping[str, Plain] = {}
        self._config, self._above = config, above
        self._steps = tuple(ModuleStep(call.label) for _, call in above)

    @cached_property
    def children(self) -> dict[str, "_AnyInstance"]:
        return {
            call.label: _AnyInstance(self._config, directory, self.budget, (*self._above, (self, call)))
            for call in self.module.calls
            if (directory := call.local_directory) and directory in self._config.directories
        }

    def evaluate(self, expression: Expression, names: Names | None = None, file: str = "") -> Value:
        try:
            return super().evaluate(expression, names)
        except TooDeepError:
            raise InputError(_TOO_DEEP) from None  # As a term, it would hide the inputs at the far end.
        except (EvaluationError, NotEvaluatedError):
            return Context(self, names or {}, "").value(expression)

    def lookup(self, root: str, name: str) -> Value:
        if root in ("var", "local"):
            return super().lookup(root, name)
        if root in ("count", "each", "path", "self", "terraform") or not name:
            return term(root, name)
        return self.memo.get((root, name), partial(self._block, root, name))

    def variable(self, variable: Variable) -> Value:
        """It is not converted to its type, so that it stays the very value that the caller was given."""
        if not self._above:
            return known(self.supposed[variable.name]) if variable.name in self.supposed else source(variable.name)
        parent, call = self._above[-1]
        written = call.input(variable.name)
        given = parent.evaluate(written, parent._inside(call).names) if written else term("var", variable.name)
        if variable.default and not variable.nullable and (given.term or given.data is None):
            return term("or else", given, self.evaluate(variable.default))
        return given

    def output(self, name: str) -> Value:
        block = self.resources.outputs.get(name)
        written = block.body.get("value") if block else None
        return self.memo.get(("output", name), partial(self.evaluate, written)) if written else NULL

    def moves(self) -> Iterator[tuple[Address, Address]]:
        for moved in self.module.moved:
            if (old := moved.parsed_source) and (new := moved.parsed_target):
                yield replace(old, modules=self._steps + old.modules), replace(new, modules=self._steps + new.modules)

    def traced_resources(self, reader: DependencyReader) -> Iterator[TracedResource]:
        for address, kind, block, values in self._blocks():
            levels = [(parent._instances(call), call.count) for parent, call in self._above]
            levels.append((self._instances(block), block.count))
            repeats: list[Repetition] = [
                "optional" if count and _is_zero_or_one(count) else each.kind or "single" for each, count in levels
            ]
            resource = TracedResource(
                address, kind, tuple(repeats), may_exist=not any(_is_none(one) for one, _ in levels)
            )
            resource.keys = tuple(each.value.digest for each, _ in levels)
            resource.take(INSTANCES, reader.deciding(*(each.value for each, _ in levels)))
            _record(resource, values, (), reader)
            yield resource

    def _blocks(self) -> Iterator[tuple[Address, str, Resource | ModuleCall, dict[str, Value]]]:
        for blocks in (self.resources.by_address, self.resources.data_sources):
            mode: Literal["managed", "data"] = "managed" if blocks is self.resources.by_address else "data"
            for block in blocks.values():
                values = arguments(block.body, self._inside(block), META_ARGUMENTS)
                yield Address(self._steps, block.type, block.name, mode=mode), f"{mode}.{block.type}", block, values
        for call in self.module.calls:
            if call.label not in self.children and not call.is_unit:
                values = {name: self._inside(call).value(each.value) for name, each in call.inputs.items()}
                yield Address((*self._steps, ModuleStep(call.label))), call.source.name, call, values

    def _block(self, root: str, name: str) -> Value:
        if root == "data":
            return term(
                root, name, attributes=lambda label: _attributes_of(Address(self._steps, name, label, mode="data"))
            )
        if root != "module":
            return _attributes_of(Address(self._steps, root, name))
        address, child = Address((*self._steps, ModuleStep(name))), self.children.get(name)
        if child is None:
            return _attributes_of(address)
        instance = term("module", str(address), *child.resources.outputs, attributes=child.output)
        instances = self._instances(child._above[-1][1])
        return instances.collected(dict.fromkeys(instances.names, instance))

    def _instances(self, block: Resource | ModuleCall) -> Instances:
        return self.memo.get(id(block), partial(repetition, block.count, block.for_each, _Hiding(self, {}, "")))

    def _inside(self, block: Resource | ModuleCall) -> Context:
        (names,) = self._instances(block).names.values()
        return Context(self, names, "")


_Calls = tuple[tuple[_AnyInstance, ModuleCall], ...]


def _attributes_of(address: Address) -> Value:
    return source(RESOURCE, str(address))


def _record(resource: TracedResource, values: dict[str, Value], at: KeyPath, reader: DependencyReader) -> None:
    for name, value in values.items():
        if name == REPEATS:
            resource.take(at, reader.deciding(value))
        elif value.type is BLOCKS:
            for block in value.children:
                _record(resource, items(block), (*at, name), reader)
        else:
            resource.take((*at, name), labelled(values, reader.read(value)))
            resource.digests[*at, name] = resource.digests.get((*at, name), b"") + value.digest
            if value.is_known:
                resource.constants[*at, name] = value.digest


def _is_none(instances: Instances) -> bool:
    """Looks through the term that hides the `count` or `for_each`."""
    hidden = instances.value.term
    return bool(hidden and hidden.operands[0].data in (0, (), {}))


def _is_zero_or_one(count: Expression) -> bool:
    match unwrap(count):
        case Operation(operator="?", operands=(_, *branches)):
            return all(map(_is_zero_or_one, branches))
    return count.text in ("0", "1")

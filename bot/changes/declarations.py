"""The resources and calls of a module and of the local modules below it, each with its arguments in outline."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from msgspec import Struct

from bot.changes.identity import name_among
from bot.changes.outlines import of_any_instance, outline, standing_for
from bot.terraform.address import Address, Key, ModuleStep
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.expressions import Names
from bot.terraform.evaluator.meaning import meaning
from bot.terraform.evaluator.scopes import DirectoryScope, ModuleScope
from bot.terraform.evaluator.values import Value
from bot.terraform.hcl.syntax import Body, Expression, ObjectExpr, walk
from bot.terraform.module import ModuleCall, Variable
from bot.terraform.resources import Resource

Declared = Resource | ModuleCall

MOST_MODULES = 2_000
"""How many one search opens. Wrappers that each call the next one twice have no end of instances."""

_SAYS_NOTHING_OF_IT = ("count", "for_each", "depends_on", "lifecycle", "timeouts")


class Place(DirectoryScope):
    """A module as one chain of calls reaches it, or on its own if there is no `caller`."""

    def __init__(
        self, config: Configuration, directory: str, caller: "Instance | None" = None, variable_file: str | None = None
    ) -> None:
        self.config = config
        self.directory = directory
        self.caller = caller
        self.modules: tuple[ModuleStep, ...] = caller.address.modules if caller else ()
        super().__init__(config.module(directory), config.files, variable_file)

    @property
    def root_scope(self) -> ModuleScope:
        return self.caller.place.root_scope if self.caller else self

    def given(self, variable: Variable) -> Value | None:
        if self.caller is None:
            return super().given(variable)
        return self.caller.value(variable.name) if variable.name in self.caller.expressions else None

    def lookup(self, root: str, name: str) -> Value:
        if root in ("each", "count"):
            return of_any_instance(super().lookup(root, name))
        if root in ("var", "local", "path"):
            return super().lookup(root, name)
        resource = self.config.resources(self.directory).by_address.get(f"{root}.{name}")
        if resource and not (resource.count or resource.for_each):
            named = Instance(self, resource)
            if argument := named.name_argument:
                return self.memo.get((root, name), lambda: standing_for(named.value(argument), root))
        return super().lookup(root, name)

    def instances(self, declared: Declared) -> list["Instance"]:
        """One stands for all where the keys are not known."""
        found = self.repeats(declared.count, declared.for_each)
        if found is None:
            return [Instance(self, declared, is_many=True)]
        return [Instance(self, declared, key, names) for key, names in found.items()] or [Instance(self, declared)]

    def is_inside(self, directory: str) -> bool:
        return directory == self.directory or bool(self.caller and self.caller.place.is_inside(directory))


@dataclass(eq=False)
class Instance:
    place: Place
    declared: Declared
    key: Key = None
    names: Names = field(default_factory=dict)
    is_many: bool = False

    @cached_property
    def address(self) -> Address:
        """With no keys."""
        if isinstance(self.declared, Resource):
            return Address(self.place.modules, self.declared.type, self.declared.name)
        return Address((*self.place.modules, ModuleStep(self.declared.label)))

    @property
    def call(self) -> ModuleCall | None:
        return self.declared if isinstance(self.declared, ModuleCall) else None

    @cached_property
    def expressions(self) -> dict[str, Expression]:
        if isinstance(self.declared, Resource):
            found = dict(_flattened(self.declared.body, ""))
        else:
            found = {name: attribute.value for name, attribute in self.declared.inputs.items()}
        objects = (part for part in (walk(found["tags"]) if "tags" in found else ()) if isinstance(part, ObjectExpr))
        name = next(filter(None, (each.get("Name") for each in objects)), None)
        return found | {"tags.Name": name} if name else found

    def value(self, argument: str) -> Value:
        return self.place.evaluate(self.expressions[argument], self.names)

    @cached_property
    def arguments(self) -> dict[str, str]:
        """Their outlines. Those that are null or empty are left out."""
        return {name: text for name in self.expressions if (text := outline(self.value(name)))}

    @cached_property
    def name_argument(self) -> str | None:
        return name_among(self.expressions, self.address.type)

    @cached_property
    def name(self) -> str | None:
        return self.arguments.get(name_among(self.arguments, self.address.type) or "")

    @cached_property
    def inside(self) -> Place | None:
        """The local module that it calls."""
        directory = self.call.local_directory if self.call else None
        if directory is None or self.place.is_inside(directory):
            return None
        return Place(self.place.config, directory, self)

    def callers(self) -> Iterable["Instance"]:
        caller = self.place.caller
        return (caller, *caller.callers()) if caller else ()


def declarations(config: Configuration, directory: str) -> dict[str, Declared]:
    """By address. A Terragrunt unit has none of its own."""
    calls = {f"module.{call.label}": call for call in config.module(directory).calls if not call.is_unit}
    return {**config.resources(directory).by_address, **calls}


class Comparison(Struct):
    gone: list[Instance] = []
    added: list[Instance] = []
    to_open: list[tuple[Instance, Instance]] = []
    """The calls, as they were and as they are, whose modules are compared next."""


def gone_and_added(
    old: Place, new: Place, compare: Callable[[Place, Place], Comparison], limit: int = MOST_MODULES
) -> tuple[list[Instance], list[Instance]]:
    """What `compare` finds here and in the local modules below, the nearest first, in at most `limit` modules."""
    gone: list[Instance] = []
    added: list[Instance] = []
    waiting = deque([(old, new)])
    for _ in range(limit):
        if not waiting:
            break
        found = compare(*waiting.popleft())
        gone += found.gone
        added += found.added
        waiting += ((one.inside, other.inside) for one, other in found.to_open if one.inside and other.inside)
    return gone, added


def written_name(declared: Declared) -> Hashable:
    """What it is and the expression that names it, with nothing worked out. None if it has no name."""
    if isinstance(declared, Resource):
        arguments, type_ = {each.name: each for each in declared.body.attributes}, declared.type
    else:
        arguments, type_ = declared.inputs, ""
    name = name_among(arguments, type_)
    module = declared.source.identity if isinstance(declared, ModuleCall) else None
    return (type_, module, meaning(arguments[name].value)) if name else None


def _flattened(body: Body, prefix: str) -> Iterator[tuple[str, Expression]]:
    yield from ((prefix + each.name, each.value) for each in body.attributes if each.name not in _SAYS_NOTHING_OF_IT)
    seen: Counter[str] = Counter()
    for block in body.blocks:
        if block.type not in _SAYS_NOTHING_OF_IT:
            yield from _flattened(block.body, f"{prefix}{block.type}{seen[block.type] or ''}.")
            seen[block.type] += 1

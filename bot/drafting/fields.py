"""A module's inputs as a tree: what their types declare, and the keys that the code reads in untyped values."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bot.drafting.dependencies import EACH, RESOURCE, Dependency, DependencyRole, KeyPath, step_for
from bot.drafting.flow import Flow, TracedResource
from bot.terraform.address import Address
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.constraints import read_type
from bot.terraform.evaluator.lenient import FAILURES
from bot.terraform.evaluator.plain import UNKNOWN, Plain, agreed, plain, value_of
from bot.terraform.evaluator.values import ANY, Type, Value
from bot.terraform.hcl.syntax import Block, Expression

Shape = Literal["string", "number", "bool", "list", "map", "object", "any"]
SCALARS = ("string", "number", "bool")

_SHAPES: dict[str, Shape] = {
    **{"string": "string", "number": "number", "bool": "bool", "map": "map", "object": "object"},
    **dict.fromkeys(("list", "set", "tuple"), "list"),
}


class Use(NamedTuple):
    resource: str
    kind: str
    argument: KeyPath
    role: DependencyRole


@dataclass(eq=False)
class Field:
    """An input, a key inside one, or (`*`) the elements of a collection."""

    path: KeyPath
    declared: Shape = "any"
    default: Plain = UNKNOWN
    required: bool = False
    description: str = ""
    sensitive: bool = False
    keeps_null: bool = False
    """Whether a null that the caller passes stays null, and does not become the default."""
    children: dict[str, "Field"] = field(default_factory=dict)
    uses: set[Use] = field(default_factory=set)

    def __str__(self) -> str:
        return ".".join(self.path)

    @property
    def keys(self) -> list["Field"]:
        return [child for name, child in self.children.items() if name != EACH]

    @property
    def element(self) -> "Field | None":
        return self.children.get(EACH)

    @property
    def shape(self) -> Shape:
        """Where no type is declared, the way that the code reads it and its default have to tell."""
        if self.keys and self.declared == "any" and isinstance(self.default, list):
            return "any"  # One object or a list of them, as `flatten([var.x])` allows.
        if self.keys and self.declared in ("any", "map"):
            return "object"
        if self.declared != "any":
            return self.declared
        if isinstance(self.default, bool):
            return "bool"
        if isinstance(self.default, list):
            return "list"
        return "map" if isinstance(self.default, dict) and self.element else "any"

    @property
    def is_open(self) -> bool:
        """Whether keys that the code never names may still reach a resource."""
        passed_on = self.uses | (self.element.uses if self.element else set())
        return self.declared != "object" and (not self.keys or any(use.role in ("whole", "value") for use in passed_on))

    def walk(self) -> Iterator["Field"]:
        yield self
        for child in self.children.values():
            yield from child.walk()

    def nested_keys(self) -> Iterator["Field"]:
        """At every depth, short of a collection's elements."""
        for key in self.keys:
            yield key
            yield from key.nested_keys()


def read_fields(config: Configuration, directory: str, flow: Flow) -> Field:
    """The root of the tree stands for the whole call."""
    root = Field((), "object")
    descriptions = descriptions_in(config, directory, "variable")
    for name, variable in config.module(directory).variables.items():
        if step_for(name) != EACH:
            root.children[name] = top = _declared((name,), _type(variable.type))
            top.default = value_of(variable.default) if variable.default else UNKNOWN
            top.required, top.keeps_null = variable.default is None, variable.nullable
            top.description, top.sensitive = descriptions.get(name, ""), variable.sensitive
    for address, resource in flow.resources.items():
        _note_uses(root, address, resource)
    if not any(each.uses for each in root.walk()):
        _note_outputs(root, flow)
    for each in root.walk():
        fallbacks = [value for value in flow.fallbacks.get(each.path, ()) if value is not None]
        if len(each.path) > 1 and each.path in flow.fallbacks and (each.default is None or each.default is UNKNOWN):
            each.default = agreed(fallbacks) if fallbacks else None
    return root


def descriptions_in(config: Configuration, directory: str, block_type: str) -> dict[str, str]:
    blocks = (block for path in config.module(directory).files for block in config.document(path).body.blocks)
    return {block.labels[0]: _description(block) for block in blocks if block.type == block_type and block.labels}


def _description(block: Block) -> str:
    written = block.body.get("description")
    text = value_of(written) if written else None
    return text if isinstance(text, str) else ""


def _type(written: Expression | None) -> Type:
    try:
        return read_type(written)
    except FAILURES:
        return ANY


def _declared(path: KeyPath, type: Type) -> Field:
    parts = {EACH: type.element} if type.element else {}
    parts |= {name: inner for name, inner in (type.attributes or {}).items() if step_for(name) != EACH}
    children = {name: _declared((*path, name), inner) for name, inner in parts.items()}
    for name in children.keys() & type.optional.keys():
        children[name].required, children[name].default = False, _as_written(type.optional[name], parts[name])
    return Field(path, _SHAPES.get(type.kind, "any"), required=True, children=children)


def _as_written(default: Value, type: Type) -> Plain:
    """Without the keys that only have their own defaults, which their fields tell."""
    if not isinstance(default.data, dict) or type.attributes is None:
        return plain(default)
    own = {name: value.digest for name, value in type.optional.items()}
    return {name: plain(value) for name, value in default.data.items() if value.digest != own.get(name)}


def _note_uses(root: Field, address: str, resource: TracedResource) -> None:
    for argument, value in resource.arguments.items():
        for dependency in sorted(value):
            found = None if dependency.source[0] == RESOURCE else _reach(root, dependency.source)
            for each in _carried(found, dependency) if found else ():
                steps = (*argument, *dependency.at, *each.path[len(dependency.source) :], dependency.label)
                named = tuple(step for step in steps if step not in (EACH, ""))
                each.uses.add(Use(address, resource.kind, named, dependency.role))


def _note_outputs(root: Field, flow: Flow) -> None:
    """A module that only computes values has nothing else to go by."""
    outputs = TracedResource(Address(), "output", (), {(name,): value for name, value in flow.outputs.items()})
    _note_uses(root, "output", outputs)


def _carried(found: Field, dependency: Dependency) -> list[Field]:
    """A typed value that is passed on takes its keys along."""
    return [found] if dependency.decides or found.declared == "any" else list(found.walk())


def _reach(root: Field, path: KeyPath) -> Field | None:
    """Adds the keys on the way, unless a type rules them out."""
    found = root
    for step in path:
        if step not in found.children:
            element = found.element
            if found.declared in SCALARS or (step == EACH and found.declared == "object"):
                return found
            if found.declared == "object":
                return None
            if element and found.declared != "any" and (found.declared == "list" or element.declared == "object"):
                found = element
                continue
            typed = element.declared if element and found.declared == "map" else "any"
            found.children[step] = Field((*found.path, step), typed)
        found = found.children[step]
    return found

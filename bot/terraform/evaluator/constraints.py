"""Reads the `type` of a variable."""

from bot.terraform.evaluator.conversion import convert
from bot.terraform.evaluator.expressions import evaluate
from bot.terraform.evaluator.values import ANY, BOOL, NULL, NUMBER, STRING, Type
from bot.terraform.hcl.syntax import Expression, FunctionCall, ListExpr, Literal, ObjectExpr, Traversal, unwrap

_BY_NAME = {"string": STRING, "number": NUMBER, "bool": BOOL, "list": Type("list", ANY), "map": Type("map", ANY)}


def read_type(written: Expression | None) -> Type:
    """What is not a type allows anything. Terraform 0.11 wrote types in quotes."""
    match written and unwrap(written):
        case Traversal(root=str(name)) | Literal(value=str(name)):
            return _BY_NAME.get(name, ANY)
        case FunctionCall(name="list" | "set" | "map" as kind, arguments=(element,)):
            return Type(kind, read_type(element))
        case FunctionCall(name="tuple", arguments=(ListExpr(items=elements),)):
            return Type("tuple", elements=tuple(map(read_type, elements)))
        case FunctionCall(name="object", arguments=(ObjectExpr() as attributes,)):
            return _object(attributes)
    return ANY


def _object(written: ObjectExpr) -> Type:
    attributes, optional = {}, {}
    for item in written.items:
        name = item.name or ""
        match unwrap(item.value):
            case FunctionCall(name="optional", arguments=(inner, *default)):
                attributes[name] = read_type(inner)
                optional[name] = convert(evaluate(default[0]), attributes[name]) if default else NULL
            case inner:
                attributes[name] = read_type(inner)
    return Type("object", attributes=attributes, optional=optional)

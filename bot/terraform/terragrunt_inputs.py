"""The value that a unit gives to a variable, with computed `inputs` worked out and included ones merged in."""

from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import Value, known
from bot.terraform.hcl.syntax import Expression, FunctionCall, ObjectExpr, unwrap
from bot.terraform.terragrunt import Unit

_PERHAPS = "inputs"
"""The text of a term for an input that may not be given at all."""


def given_by_unit(unit: Unit, name: str) -> Value | None:
    """None if the unit surely gives none."""
    *included, (path, written, _) = unit.input_layers()
    found = own = _given(unit, path, written, name)
    for path, written, strategy in reversed(included):
        below = _given(unit, path, written, name)
        found = _deeply_over(found, below) if found and below and strategy == "deep" else _over(found, below)
    strategies = [*unit.lost_includes, *(strategy for _, _, strategy in included)]
    is_sure = not unit.lost_includes or (own and not _may_be_absent(own) and "deep" not in strategies)
    return found if is_sure else term("input", name, known(found), text=_PERHAPS)


def _given(unit: Unit, path: str, written: Expression | None, name: str) -> Value | None:
    """Only the input's own expression is worked out where it can be, so one that fails spoils no other."""
    if written is None:
        return None
    match unwrap(written):
        case ObjectExpr(items=items) as listed if all(item.name for item in items):
            return unit.value(path, item) if (item := listed.get(name)) else None
        case FunctionCall(name="merge", arguments=arguments, expands=False):
            found = None
            for argument in arguments:
                found = _over(_given(unit, path, argument, name), found)
            return found
    inputs = unit.value(path, written)
    if isinstance(inputs.data, dict):
        return inputs.data[name].within(inputs) if name in inputs.data else None
    return None if inputs.data is None else term("input", name, inputs, text=_PERHAPS)


def _may_be_absent(value: Value) -> bool:
    return value.term is not None and value.term.text == _PERHAPS


def _over(upper: Value | None, lower: Value | None) -> Value | None:
    if upper and lower and _may_be_absent(upper):
        return term("or else", upper, lower, text=_PERHAPS * _may_be_absent(lower))
    return upper or lower


def _deeply_over(upper: Value, lower: Value) -> Value:
    """Maps are merged at every depth, lists are joined, and a string, a number or a bool wins."""
    above, below = upper.data, lower.data
    if isinstance(above, dict) and isinstance(below, dict):
        ours, theirs = ({key: one[key].within(whole) for key in one} for one, whole in ((above, upper), (below, lower)))
        return known(theirs | ours | {key: _deeply_over(ours[key], theirs[key]) for key in ours if key in theirs})
    if isinstance(above, tuple) and isinstance(below, tuple):
        return known([element.within(whole) for whole in (lower, upper) for element in whole.children])
    if upper.type.kind in ("string", "number", "bool") and above is not None:
        return upper
    return term("deep merge", upper, lower, text=_PERHAPS * (_may_be_absent(upper) and _may_be_absent(lower)))

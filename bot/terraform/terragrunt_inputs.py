"""The value that a unit gives to a variable, with computed `inputs` worked out and included ones merged in."""

from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import Value, known
from bot.terraform.terragrunt import InputLayer, Unit

ANY_OTHER = ""
"""Stands for the name of each input that cannot be listed."""

_PERHAPS = "inputs"
"""The text of a term for an input that may not be given at all."""


def input_names(unit: Unit) -> list[str]:
    """Those that are written out, and those that an expression is known to give."""
    names: list[str] = []
    for layer in unit.input_layers:
        for part in layer.parts:
            inputs = part if isinstance(part, dict) else unit.value(layer.path, part).data
            names += inputs if isinstance(inputs, dict) else ()
    return list(dict.fromkeys(names))


def given_by_unit(unit: Unit, name: str) -> Value | None:
    """None if the unit surely gives none."""
    *included, own_layer = unit.input_layers
    found = own = _given(unit, own_layer, name)
    for layer in reversed(included):
        below = _given(unit, layer, name)
        found = _deeply_over(found, below) if found and below and layer.strategy == "deep" else _over(found, below)
    strategies = [*unit.lost_includes, *(layer.strategy for layer in included)]
    is_sure = not unit.lost_includes or (own and not _may_be_absent(own) and "deep" not in strategies)
    return found if is_sure else term("input", name, known(found), text=_PERHAPS)


def _given(unit: Unit, layer: InputLayer, name: str) -> Value | None:
    """An input that is written out is worked out on its own, so one that fails spoils no other."""
    found = None
    for part in layer.parts:
        if isinstance(part, dict):
            found = unit.value(layer.path, part[name].value) if name in part else found
        elif isinstance((inputs := unit.value(layer.path, part)).data, dict):
            found = inputs.data[name].within(inputs) if name in inputs.data else found
        elif inputs.data is not None:
            found = _over(term("input", name, inputs, text=_PERHAPS), found)
    return found


def _may_be_absent(value: Value) -> bool:
    return value.term is not None and value.term.text == _PERHAPS


def _over(upper: Value | None, lower: Value | None) -> Value | None:
    if upper and lower and _may_be_absent(upper):
        return term("or else", upper, lower, text=_PERHAPS * _may_be_absent(lower))
    return upper or lower


def _deeply_over(upper: Value, lower: Value) -> Value:
    """Maps are merged at every depth, lists are joined, and a string, a number, a bool or a null wins."""
    above, below = upper.data, lower.data
    if isinstance(above, dict) and isinstance(below, dict):
        ours, theirs = ({key: one[key].within(whole) for key in one} for one, whole in ((above, upper), (below, lower)))
        return known(theirs | ours | {key: _deeply_over(ours[key], theirs[key]) for key in ours if key in theirs})
    if isinstance(above, tuple) and isinstance(below, tuple):
        return known([element.within(whole) for whole in (lower, upper) for element in whole.children])
    if above is None or upper.type.kind in ("string", "number", "bool"):
        return upper
    return term("deep merge", upper, lower, text=_PERHAPS * (_may_be_absent(upper) and _may_be_absent(lower)))

"""Which parts of a call's inputs its module refuses, and what is left without them.

Terraform refuses a whole input for one key. A search needs to see that one of two such keys is mended, and what the
rest of the input does meanwhile.
"""

from bot.drafting.dependencies import EACH, KeyPath
from bot.forecast.modules import CallInstance
from bot.forecast.validations import why_refused
from bot.terraform.evaluator.constraints import read_type
from bot.terraform.evaluator.conversion import convert
from bot.terraform.evaluator.values import NULL, EvaluationError, Type, Value, known


def without_refused(call: CallInstance, refused: set[KeyPath]) -> dict[str, Value]:
    """It adds the paths to `refused`, also those that are required and missing."""
    assert call.inside is not None
    inputs = dict(call.inputs())
    for name, variable in call.inside.module.variables.items():
        value = call.inside.given(variable)
        if value is None and variable.default is None:
            refused.add((name,))
        elif value and why_refused(call, name, value):
            found: set[KeyPath] = set()
            inputs.pop(name, None)
            if (rest := _fitting(value, read_type(variable.type), (name,), found)) and found:
                inputs[name] = rest
            refused |= found or {(name,)}
    return inputs


def overlaps(path: KeyPath, refused: set[KeyPath]) -> bool:
    return any(all(a == b or EACH in (a, b) for a, b in zip(path, other, strict=False)) for other in refused)


def _fitting(value: Value, type: Type, path: KeyPath, refused: set[KeyPath]) -> Value | None:
    data = value.data
    if isinstance(data, dict) and type.attributes is not None:
        kinds = type.attributes
        kept = {key: _fitting(data[key], kinds[key], (*path, key), refused) for key in kinds if key in data}
        refused.update((*path, key) for key in kinds.keys() - data.keys() - type.optional.keys())
        return known({key: kept.get(key) or NULL for key in kinds}).within(value)
    if isinstance(data, dict) and type.kind == "map" and type.element:
        fitted = {key: _fitting(one, type.element, (*path, EACH), refused) for key, one in data.items()}
        return known({key: one for key, one in fitted.items() if one}).within(value)
    if isinstance(data, tuple) and type.kind in ("list", "set") and type.element:
        return known([*filter(None, (_fitting(one, type.element, (*path, EACH), refused) for one in data))]).within(
            value
        )
    try:
        convert(value, type)
    except EvaluationError:
        refused.add(path)
        return None
    return value

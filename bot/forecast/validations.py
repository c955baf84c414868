"""The `validation` blocks of a module's variables."""

from bot.forecast.modules import CallInstance
from bot.terraform.evaluator.values import Value


def fails_validation(call: CallInstance, name: str, value: Value) -> bool:
    """Whether a condition is known to be false for what the call gives."""
    inside = call.inside
    if inside is None or _is_from_a_root_default(call, value):
        return False
    file = inside.module.variables[name].file
    blocks = (block for block in inside.files.blocks(file) if block.type == "variable" and block.labels == (name,))
    conditions = (rule.body.get("condition") for block in blocks for rule in block.body.blocks_of("validation"))
    return any(inside.context(file).value(one).data is False for one in conditions if one)


def _is_from_a_root_default(call: CallInstance, value: Value) -> bool:
    """That may be a placeholder for what a pipeline passes."""
    variables = call.parent.expansion.root.module.variables.values()
    return any(
        origin.file == one.file and one.default.span.start <= origin.span.start < one.default.span.end
        for origin in value.summary.origins
        for one in variables
        if one.default
    )

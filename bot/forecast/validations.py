"""Whether a module takes a value: by its variable's type, and by its `validation` blocks."""

from bot.forecast.modules import CallInstance
from bot.terraform.evaluator.constraints import read_type
from bot.terraform.evaluator.conversion import convert
from bot.terraform.evaluator.values import EvaluationError, NotEvaluatedError, Value


def why_refused(call: CallInstance, name: str, value: Value) -> str:
    """A sentence, or nothing if the module takes it, or may."""
    assert call.inside is not None
    try:
        convert(value, read_type(call.inside.module.variables[name].type))
    except EvaluationError as error:
        return f"Terraform will refuse `{name}`: {error}."
    except NotEvaluatedError:
        return ""
    return f"`{name}` fails the module's validation, so Terraform will refuse it." * _fails_validation(
        call, name, value
    )


def _fails_validation(call: CallInstance, name: str, value: Value) -> bool:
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

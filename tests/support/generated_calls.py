"""Calls of the old module with awkward expressions, comments and spacing."""

from hypothesis import strategies as st

from bot.recipes.loading import built_in
from tests.support.migrating import SENSOR

_RECIPE = built_in().get("upwind-ecs-sensor-to-runtime")
_DEPENDS_ON_OTHERS = {"upwind_client_id", "upwind_client_secret", "secret_arn", "region"}
_NAMES = sorted({name for edit in _RECIPE.inputs if not edit.drop for name in edit.subjects} - _DEPENDS_ON_OTHERS)

# MARK becomes a name that is unique to the input.
_EXPRESSIONS = [
    "var.MARK",
    '"MARK"',
    '"${var.MARK}"',
    '"a-${ var.MARK }-$${b} \\" # no comment"',
    '"%{ if var.MARK }é%{ else }${ {a=1}.a }${var.b}%{ endif ~}"',
    "[ var.MARK,-1, 2 - 1 ,1e3]",
    "[\nvar.MARK, # first\n\n  2 // second\n]",
    '{a=var.MARK, "b c" : ! var.b}',
    "{\nlonger_key=var.MARK # why\n   b = [ ]   /* inline */\n(var.k) = {}\n}",
    "<<EOT\n  MARK ${ var.a }\n # text = 1\nEOT",
    "<<-EOT\n\tMARK %{ for x in var.a }${x}%{ endfor }\n\tEOT",
    "merge( var.MARK,{\na=1\nbb=2\n} )",
    "jsonencode([{\na=<<X\nMARK\nX\n}])",
    "{ for k,v in var.MARK: k=>v... if v!=null }",
    "[for x in [ var.MARK ]:x.*.id[ 0 ]]",
    "(\nvar.MARK>=1&&var.b\n? -var.c\n: var.d[*].e\n)",
    "provider::aws::arn_parse( var.MARK ).region",
]
_ABOVE = ["", "", "\n", "# above MARK\n", "\n\n// above MARK\n\n", "/* above\n MARK */\n"]
_BESIDE = ["", "", " # beside MARK", "   /* beside MARK */"]


@st.composite
def old_calls(draw):
    """The text, and every piece of it that must survive."""
    lines, marks = [], []
    for name in draw(st.lists(st.sampled_from(_NAMES), unique=True, max_size=8)):
        expression, above = draw(st.sampled_from(_EXPRESSIONS)), draw(st.sampled_from(_ABOVE))
        beside = "" if expression.startswith("<<") else draw(st.sampled_from(_BESIDE))
        sign = draw(st.sampled_from(["=", " = ", "\t=   "]))
        for role, part in (("value", expression), ("above", above), ("beside", beside)):
            marks += [f"{role}_{name}_mark"] * ("MARK" in part)
        value = expression.replace("MARK", f"value_{name}_mark")
        above, beside = above.replace("MARK", f"above_{name}_mark"), beside.replace("MARK", f"beside_{name}_mark")
        lines.append(f"{above}{name}{sign}{value}{beside}")
    others = [f'source="{SENSOR}"', "secret_arn = var.arn", "depends_on=[ aws_a.b ]"]
    body = "\n".join(draw(st.permutations([*lines, *others])))
    return f'module "upwind" {{\n{body}\n}}\n', marks

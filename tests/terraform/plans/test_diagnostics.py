import pytest

from bot.terraform.plans.diagnostics import MAX_ERRORS, OTHER_ERROR
from bot.terraform.plans.model import Diagnostic
from tests.support.plan_samples import gap_kinds, lab_file, plan_of

CALL = "module.upwind_integration_aws_ecs_cluster"
ROLE = f"{CALL}.aws_iam_role.upwind_sensor[0]"
UNSUPPORTED = """
Error: Unsupported argument

  on main.tf line 13, in module "app":
  13:   token = "FAKE-TOKEN"

An argument named "token" is not expected here.
"""


@pytest.mark.parametrize(
    ("scenario", "error"),
    [
        ("init-not-run", Diagnostic("Module source has changed", "main.tf", 2, CALL)),
        ("invalid-credentials-both", Diagnostic("Invalid value for variable", "main.tf", 8, "credentials")),
        ("moved-before-swap", Diagnostic("Moved object still exists", "moved.tf", 1, ROLE)),
        (
            "moved-targets-iam",
            Diagnostic("Ambiguous move statements", f".terraform/modules/{CALL[7:]}/moved.tf", 4, ROLE),
        ),
    ],
)
def test_an_error_keeps_its_title_place_and_subject(scenario, error):
    plan = plan_of(lab_file(scenario))
    assert (plan.errors[0], gap_kinds(plan)) == (error, {"errored"})


@pytest.mark.parametrize("margin", ["", "│ "])
def test_a_boxed_error_reads_like_a_plain_one(margin):
    plan = plan_of(UNSUPPORTED.replace("\n", f"\n{margin}"))
    assert plan.errors == (Diagnostic("Unsupported argument", "main.tf", 13, "token"),)


def test_a_title_is_kept_only_as_far_as_it_is_terraforms_own():
    plan = plan_of("Error: wrong password swordfish\n\n  with a.b,\n\nError: Cycle: swordfish\n")
    assert plan.errors == (Diagnostic(OTHER_ERROR, subject="a.b"), Diagnostic("Cycle"))


def test_only_the_first_errors_are_kept():
    plan = plan_of("".join(UNSUPPORTED.replace("13", str(line)) for line in range(200)))
    assert len(plan.errors) == MAX_ERRORS

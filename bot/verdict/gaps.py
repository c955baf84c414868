"""Findings for a plan that does not show everything, with Terraform's own errors explained."""

from collections.abc import Sequence

from bot.basics.wording import listed
from bot.recipes.recipe import Recipe
from bot.records.findings import Finding
from bot.terraform.plans.model import Diagnostic, Gap, GapKind, Plan
from bot.terraform.plans.run import BEGUN, ERRORED

_MOST_ERRORS = 20

_GAPS: dict[GapKind, tuple[str, str]] = {
    "errored": ("The plan failed", "Mend the error and plan again."),
    "cut-short": ("The plan is cut short", "Send the whole of it, or the output of `terraform show -json`."),
    "targeted": ("The plan is targeted", "Plan again without `-target` or `-exclude`."),
    "refresh-only": ("The plan is refresh-only", "Plan again without `-refresh-only`."),
    "deferred": ("The plan defers changes", "Apply what they wait for first, in a change of its own."),
    "unreadable": ("Part of the plan cannot be read", "Send the output of `terraform show -json`."),
}

_INIT = "Run `terraform init -upgrade`, then plan again."
_UPGRADE = "Allow the provider that the new module needs, run `terraform init -upgrade`, and commit the lock file."
_VALIDATION = "The module rejects this value. Check the translated inputs for a combination that it does not allow."

# By the start of the error's title, in lower case: what it means here, and whether translating again fixes it.
_EXPLANATIONS: dict[str, tuple[str, bool]] = {
    "ambiguous move statements": (
        "Two `moved` blocks share a `from` or a `to`. The new module has blocks of its own, and yours must end where "
        "they start.",
        False,
    ),
    "moved object still exists": (
        "The planned code still has the old module. The `moved` blocks and the new `source` go in the same change, "
        "followed by `terraform init -upgrade`.",
        False,
    ),
    "unsupported argument": ("The new module has no such input, so it is probably an old one left in the call.", True),
    "missing required argument": ("The new module needs an input that the call does not set.", True),
    "unsupported attribute": ("This may refer to an output that the new module has renamed or dropped.", False),
    "invalid value for variable": (_VALIDATION, False),
    "invalid value for input variable": (_VALIDATION, False),
    "invalid value for module argument": (_VALIDATION, False),
    "module source has changed": (f"The old module is still installed. {_INIT}", False),
    "module version requirements have changed": (f"The old version is still installed. {_INIT}", False),
    "module not installed": (_INIT, False),
    "inconsistent dependency lock file": (_UPGRADE, False),
    "failed to query available provider packages": (_UPGRADE, False),
    "failed to resolve provider packages": (_UPGRADE, False),
    "required plugins are not installed": (_INIT, False),
    "unsupported terraform core version": ("The new module needs a newer Terraform.", False),
    "moved resource instances excluded by targeting": ("Plan again without `-target`.", False),
    "cross-package move statement": ("Moving a resource inside a remote module needs Terraform 1.3 or later.", False),
}
_WILDCARD = "If this is a `moved` block: it takes no `[*]` or variable, so write one set of blocks for each key."


def gap_findings(plan: Plan, recipes: Sequence[Recipe]) -> list[Finding]:
    """`recipes` are those of the calls in this workspace; they add to the explanations."""
    findings = [_error_finding(error, recipes) for error in plan.errors[:_MOST_ERRORS]]
    findings += [_gap_finding(gap) for gap in plan.gaps if not (gap.kind == "errored" and plan.errors)]
    if plan.unplanned and not findings:
        findings.append(_gap_finding(Gap("targeted", f"it leaves out {listed(plan.unplanned)}, which the state has")))
    return findings


def _gap_finding(gap: Gap) -> Finding:
    what, advice = _GAPS[gap.kind]
    advice += " If no other plan was made, post the output of `init` and the commands above it." if gap == BEGUN else ""
    message = f"{what}: {gap.detail}." if gap.detail and gap != ERRORED else f"{what}."
    return Finding("incomplete", message, action=gap.kind, cause=advice)


def _error_finding(error: Diagnostic, recipes: Sequence[Recipe]) -> Finding:
    place = ":".join(str(part) for part in (error.file, error.line) if part)
    about = f" about `{error.subject}`" if error.subject else ""
    at = f" at `{place}`" if error.file else ""
    cause, fixable = _explain(error, recipes)
    return Finding(
        "incomplete",
        f"The plan failed with `{error.title}`{about}{at}.",
        action="errored",
        attributes=tuple(part for part in (error.title, error.subject, place) if part),
        cause=cause,
        fixable=fixable and any(recipe.inputs for recipe in recipes),
    )


def _explain(error: Diagnostic, recipes: Sequence[Recipe]) -> tuple[str, bool]:
    title = error.title.lower()
    if title == "invalid expression":
        return _WILDCARD, "moved" in (error.file or "")
    text, fixable = next(
        (explanation for start, explanation in _EXPLANATIONS.items() if title.startswith(start)),
        (_GAPS["errored"][1], False),
    )
    if title.startswith("ambiguous move"):
        wrong = [f"Do not move to `{target.address}`." for recipe in recipes for target in recipe.never_move_to]
        text = " ".join((text, *dict.fromkeys(wrong)))
    return text, fixable

"""Findings, and the verdict that they add up to."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from bot.basics.masking import mask_credentials

Verdict = Literal["stop", "incomplete", "unexpected", "pass"]
Kind = Literal["stop", "incomplete", "unexpected"]

WORST_FIRST: tuple[Kind, ...] = ("stop", "incomplete", "unexpected")
MISSING_MOVE = "missing-move"
"""The action of a finding from the code alone, about a refactor with no `moved` block."""


class Finding(Struct, frozen=True, omit_defaults=True):
    """Texts are plain sentences with code between backticks. They hold names and never values."""

    kind: Kind
    message: str
    address: str | None = None
    action: str = ""
    """What happens to the address, such as `replace`; or, with no action in a plan, what is wrong: `lost-input`."""
    attributes: tuple[str, ...] = ()
    cause: str = ""
    cost: str = ""
    moved_block: str = ""
    """HCL to paste, when the finding looks like a rename."""
    fixable: bool = False
    """Whether translating the old call again would fix it."""
    waits_for_pull: int | None = None
    """Out of order: the merged pull request of an earlier environment that is not ready."""

    def __post_init__(self) -> None:
        # They name addresses, and a `for_each` key can be a URL with its password.
        force_setattr(self, "message", mask_credentials(self.message))
        force_setattr(self, "cause", mask_credentials(self.cause))

    @property
    def identity(self) -> str:
        """What an override covers. It leaves the wording out, so it survives a rebase and a release."""
        return "\x1f".join((self.kind, self.address or "", self.action, *sorted(self.attributes)))

    @property
    def is_loss(self) -> bool:
        return self.kind == "stop" or (
            self.kind == "unexpected" and ("destroy" in self.action or "replace" in self.action)
        )


class ExpectedRow(Struct, frozen=True):
    """One line of the recipe's expected plan, beside what the plan really does."""

    address: str
    expected: str
    why: str
    actual: str | None = None


PlanEffect = Literal["migrates", "already migrated", "undoes", "none"]
"""What a plan shows of the migration: it does all or the rest of it; the state has been through it and nothing of it
is left to do, moves included; it goes back to the old module; or none of these can be told."""


class Judgement(Struct, frozen=True, omit_defaults=True):
    """What one plan of one workspace gets, before overrides."""

    findings: tuple[Finding, ...] = ()
    effect: PlanEffect = "none"
    rows: tuple[ExpectedRow, ...] = ()
    notes: tuple[str, ...] = ()
    """Worth knowing, but no finding: an exception that applied, the cost of an expected action."""
    moved_blocks: tuple[str, ...] = ()
    """HCL to paste, for the likely renames that no written recipe has."""

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    kinds = {finding.kind for finding in findings}
    return next((kind for kind in WORST_FIRST if kind in kinds), "pass")


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The first of each identity, in the order of their kinds."""
    first: dict[str, Finding] = {}
    for finding in findings:
        first.setdefault(finding.identity, finding)
    return tuple(sorted(first.values(), key=lambda finding: WORST_FIRST.index(finding.kind)))

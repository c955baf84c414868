"""What has been read so far of one run, in text or in the `-json` stream."""

from msgspec import Struct, field

from bot.terraform.plans.diagnostics import APPLY_TITLES, MAX_ERRORS, OTHER_ERROR
from bot.terraform.plans.model import Change, Counts, Diagnostic, Gap, Plan
from bot.terraform.plans.run import ERRORED, NO_SUMMARY, Applied, Run, left_alone, summary_gaps

_ONLY_SUMMARY = Gap("cut-short", "only its summary line is shown")
_PARTIAL = ("targeted", "refresh-only", "deferred")


class PlanDraft(Struct):
    changes: list[Change] = field(default_factory=list)
    refreshed: list[str] = field(default_factory=list)
    drift: list[str] = field(default_factory=list)
    vanished: set[str] = field(default_factory=set)
    gaps: dict[Gap, None] = field(default_factory=dict)
    errors: dict[Diagnostic, None] = field(default_factory=dict)
    counts: Counts | None = None
    imports: int | None = None
    forgets: int | None = None
    opened: bool = False
    """The start of its changes was seen, so no move is missing from the front."""
    detailed: bool = False
    """A resource's block was seen, and not only its header."""
    applying: bool = False
    apply_ended: bool = False
    apply_failed: bool = False
    destroy_mode: bool = False

    @property
    def concluded(self) -> bool:
        return self.counts is not None or self.applying

    def doubt(self, gap: Gap) -> None:
        self.gaps[gap] = None

    def fail(self, error: Diagnostic) -> None:
        if self.applying or error.title in APPLY_TITLES:
            self.applying = self.apply_failed = True
        elif len(self.errors) < MAX_ERRORS:
            self.errors[error] = None

    def finish(self) -> Run | None:
        telling = self.opened or self.detailed or (self.changes and self.counts) or self._failed()
        if self.applying:
            return Run(self._plan() if self.counts or self.changes else None, self._applied())
        if telling or self.counts or self.changes or self.refreshed or self.drift:
            return Run(self._plan(), scrap=not telling)
        return None

    def _failed(self) -> bool:
        if ERRORED in self.gaps:
            return True
        # Any program can print `Error:`, so something else must show that it was Terraform.
        return any(error.title != OTHER_ERROR or error.file or error.subject or self.refreshed for error in self.errors)

    def _applied(self) -> Applied:
        full = not self.destroy_mode and not any(gap.kind in _PARTIAL for gap in self.gaps)
        return Applied(ok=self.apply_ended and not self.apply_failed and not self.errors, full=full)

    def _plan(self) -> Plan:
        gaps = [ERRORED] if self.errors else []
        gaps += self.gaps
        if self.counts is not None:
            gaps += self._summary_gaps(self.counts)
        elif not any(gap.kind in ("errored", "deferred") for gap in gaps):
            gaps.append(NO_SUMMARY)
        return Plan(
            changes=tuple(self.changes),
            counts=self.counts,
            gaps=tuple(dict.fromkeys(gaps)),
            errors=tuple(self.errors),
            drift=tuple(dict.fromkeys(self.drift)),
            unchanged=left_alone([address for address in self.refreshed if address not in self.vanished], self.changes),
            shows_moves=self.opened,
        )

    def _summary_gaps(self, counts: Counts) -> list[Gap]:
        gaps = summary_gaps(self.changes, counts, imports=self.imports, forgets=self.forgets)
        return gaps if gaps or self.opened or self.changes else [_ONLY_SUMMARY]

"""Reads the text that `plan`, `show` and `apply` print.

One pattern finds the landmarks: headers, and the sentences that Terraform starts a line with. The lines between
them are looked at only when the landmark before them calls for it, which keeps a large plan cheap.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter

from msgspec.structs import replace

from bot.terraform.plans.diagnostics import read_error
from bot.terraform.plans.draft import PlanDraft
from bot.terraform.plans.headers import DRIFT_PHRASES, HEADER, read_header
from bot.terraform.plans.heredocs import CUT_MARK
from bot.terraform.plans.model import Action, Change, Counts, Gap
from bot.terraform.plans.run import (
    ADDRESS,
    DEFERRED,
    ERRORED,
    NOTHING,
    REFRESH_ONLY,
    TARGETED,
    UNKNOWN_CHANGE,
    Run,
    is_address,
    with_gaps,
)

_RESOURCE = re.compile(
    rf"\n *+(-/\+|[-+~]|<=) ++({ADDRESS})((?: \((?:tainted|deposed|new resource required)\))*+) *+(?=\n|\Z)"
)
_ATTRIBUTE = re.compile(r"\n *+([A-Za-z_][\w-]*+)[^\s:]*+: ++([^\n]*+)")
_UNCHANGED = re.compile(r'("(?:[^"\\]|\\.)*+") => \1 *')
_ACTIONS: dict[str, tuple[Action, ...]] = {
    "+": ("create",),
    "-": ("delete",),
    "~": ("update",),
    "<=": ("read",),
    "-/+": ("delete", "create"),
}

SUMMARY = (
    r"Plan: ++(?:(?P<imports>[0-9]{1,9}) to import, )?(?P<add>[0-9]{1,9}) to add, (?P<change>[0-9]{1,9}) to change, "
    r"(?P<destroy>[0-9]{1,9}) to destroy(?:, (?P<forgets>[0-9]{1,9}) to forget)?(?P<more>, [0-9]+ to (?!move))?"
)
_TOOL = "(?:Terraform|OpenTofu)"
_BOX = r"(?:│ |[|?] )?"
_SENTENCES = {
    "header": HEADER,
    "summary": SUMMARY,
    "legend": rf"{_TOOL} used the selected providers|An execution plan has been generated",
    "actions": rf"{_TOOL} (?:will perform the following actions:|(?P<problem>planned the following actions, but))",
    "no_changes": r"No changes\. ++(?:Infrastructure is up-to-date|Your infrastructure (?P<still>still )?matches"
    r"|(?P<no_objects>No objects need to be destroyed))",
    "outputs_only": r"You can apply this plan to save these new output",
    "drift": r"Note: Objects have changed outside of ",
    "drift_end": r"Unless you have made equivalent changes",
    "refresh_only": r"This is a refresh-only plan",
    "deferred": r"Note: This is a partial plan|No current changes\. This plan requires",
    "failed": rf"Planning failed\. {_TOOL} encountered",
    "targeted": rf"{_BOX}Warning: (?:Resource targeting is in effect|Applied changes may be incomplete)",
    # Exit code 2 is how `-detailed-exitcode` says that there are changes.
    "error": rf"(?:{_BOX}Error: |\#\#\[error\])(?![\w ]{{1,40}} code 2\b)(?P<title>[^\n]*+)",
    "applied": r"(?:Apply|(?P<destroyed>Destroy)) complete! Resources: [0-9]",
}
_LANDMARK = re.compile(
    r"\n *+(?=[#A-Z│|?])(?!# \()(?:" + "|".join(f"(?P<{name}>{rule})" for name, rule in _SENTENCES.items()) + ")"
)
_PROGRESS = re.compile(
    rf"\n *+({ADDRESS})( \(deposed[\w ]*+\))?: "
    r"(?:(Refreshing state)|(?:Still )?(?:[Cc]reating|[Mm]odifying|[Dd]estroying))\.\.\."
)
_BLOCK = re.compile(r'\n *+(?:[-+~!.<=/]{1,3} ++)?resource "[^"\n]*+" "[^"\n]*+" \{')
_VALUE_DEPTH = 8
"""No part of a plan is indented this much deeper than the part before it, and every value is."""

_CUT_VALUE = Gap("cut-short", "it is cut in the middle of a multi-line value")
_NO_HEADER = Gap("cut-short", "it has a resource block with no header that can be read")
_AFTER_ERROR = Gap("errored", "it follows an error in the same output")
_NOTHING_TO_DESTROY = Gap("refresh-only", "it was made with -destroy, so it does not show what the code would change")


def read_legacy_changes(text: str) -> list[Change]:
    pieces = _RESOURCE.split(text)
    return [_change(*pieces[at : at + 4]) for at in range(1, len(pieces), 4)]


def _change(symbol: str, address: str, remarks: str, body: str) -> Change:
    lines = _ATTRIBUTE.findall(body) if symbol in ("~", "-/+") else []
    return Change(
        address,
        _ACTIONS[symbol],
        deposed="deposed" in remarks,
        reason="tainted" if "tainted" in remarks else None,
        attributes=tuple(sorted({name for name, value in lines if not _UNCHANGED.fullmatch(value)})),
        forced_by=tuple(sorted({name for name, value in lines if value.rstrip().endswith("(forces new resource)")})),
    )


def read_text(text: str) -> list[Run]:
    """The runs in one unit's output, as `without_heredocs` leaves it."""
    reader = _Reader()
    landmarks = _LANDMARK.finditer(text)
    landmark = next(landmarks, None)
    reader.read_progress(text[: landmark.start()] if landmark else text)
    while landmark:
        following = next(landmarks, None)
        reader.read(landmark, text[landmark.end() : following.start() if following else len(text)])
        landmark = following
    runs = _without_echoes([run for draft in reader.drafts if (run := draft.finish())])
    if reader.cut or CUT_MARK in text:
        return [replace(run, plan=run.plan and with_gaps(run.plan, _CUT_VALUE)) for run in runs]
    return runs


def summary_counts(summary: re.Match[str]) -> Counts:
    return Counts(int(summary["add"]), int(summary["change"]), int(summary["destroy"]))


def _without_echoes(runs: list[Run]) -> list[Run]:
    """Posters repeat the summary line above or below the plan."""
    whole = {run.plan.counts for run in runs if run.plan and run.plan.counts and not run.scrap}
    kept = []
    warnings: defaultdict[Counts | None, dict[Gap, None]] = defaultdict(dict)
    for run in runs:
        if run.scrap and run.plan and run.plan.counts in whole:
            # A warning or an error below the echo is about the plan.
            warnings[run.plan.counts].update((gap, None) for gap in run.plan.gaps if gap in (ERRORED, TARGETED))
        else:
            kept.append(run)
    return [replace(run, plan=run.plan and with_gaps(run.plan, *warnings[run.plan.counts])) for run in kept]


class _Reader:
    def __init__(self) -> None:
        self.draft = PlanDraft()
        self.drafts = [self.draft]
        self.cut = False
        self._margin: int | None = None
        """The indentation of the last landmark, while inside a list of changes."""
        self._in_drift = False
        self._failed = False
        self._handlers: dict[str, Callable[[re.Match[str], str], None]] = {
            kind: getattr(self, f"_on_{kind}") for kind in _SENTENCES
        }

    def read(self, landmark: re.Match[str], below: str) -> None:
        kind = landmark.lastgroup or ""
        indent = landmark.start(kind) - landmark.start() - 1
        if self._margin is not None and indent >= self._margin + _VALUE_DEPTH:
            self.cut = True
            return
        self._margin = indent if kind in ("header", "actions") else None
        self._handlers[kind](landmark, below)
        if self._margin is not None and 'resource "' in below and _BLOCK.search(below) and not self.draft.concluded:
            self.draft.doubt(_NO_HEADER)
        if self._margin is None or landmark["symbol"] is None:
            self.read_progress(below)

    def _next_run(self, *, also_if: bool = False) -> None:
        if self.draft.concluded or also_if:
            self._failed = self._failed or bool(self.draft.errors)
            self.draft = PlanDraft()
            self.drafts.append(self.draft)
            self._in_drift = False
            if self._failed:  # An error's text is not indented, so it can hold what looks like a whole plan.
                self.draft.doubt(_AFTER_ERROR)

    def read_progress(self, lines: str) -> None:
        for refreshing, steps in groupby(_PROGRESS.findall(lines), itemgetter(2)):
            if refreshing:
                self._next_run(also_if=bool(self.draft.changes))
                self.draft.refreshed += [address for address, deposed, _ in steps if not deposed]
            else:
                if self.draft.apply_ended:
                    self._next_run()
                self.draft.applying = True

    def _on_header(self, header: re.Match[str], body: str) -> None:
        phrase = header["phrase"].rstrip()
        if phrase in DRIFT_PHRASES or (self._in_drift and phrase.startswith("has moved to ")):
            self._note_drift(header["address"], phrase)
            return
        change, gap = read_header(header, body)
        if gap is UNKNOWN_CHANGE and not header["symbol"] and not self._is_listing():
            self._margin = None  # A comment in pasted code, or a Markdown heading.
            return
        if change is not None:
            if self.draft.concluded and change.actions != ("invoke",):  # Actions are listed below the summary.
                self._next_run()
            self.draft.changes.append(change)
            self.draft.detailed |= header["symbol"] is not None
        if gap is not None:
            self.draft.doubt(gap)
        self._in_drift = False

    def _is_listing(self) -> bool:
        return (self.draft.opened or bool(self.draft.changes)) and not self.draft.concluded

    def _note_drift(self, address: str, phrase: str) -> None:
        if phrase == "has been deleted":
            self.draft.vanished.add(address)
        moved_to = phrase.removeprefix("has moved to ")
        self.draft.drift.append(moved_to if is_address(moved_to) else address)

    def _on_summary(self, summary: re.Match[str], _below: str) -> None:
        self._next_run()
        self.draft.counts = summary_counts(summary)
        self.draft.imports = int(summary["imports"] or 0) or None
        self.draft.forgets = int(summary["forgets"] or 0) or None
        if summary["more"]:
            self.draft.doubt(UNKNOWN_CHANGE)

    def _on_legend(self, _landmark: re.Match[str], _below: str) -> None:
        self._next_run(also_if=bool(self.draft.changes))
        self.draft.opened = True
        self._in_drift = False

    def _on_actions(self, landmark: re.Match[str], below: str) -> None:
        if self.draft.concluded and not self.draft.applying and self._in_drift:
            self.draft.counts = None  # A refresh-only plan goes on to list the actions that it invokes.
        self._on_legend(landmark, below)
        self.draft.changes += read_legacy_changes(below)
        if landmark["problem"]:
            self.draft.doubt(ERRORED)

    def _on_no_changes(self, landmark: re.Match[str], _below: str) -> None:
        self._conclude_empty()
        if landmark["still"]:
            self.draft.doubt(REFRESH_ONLY)
        if landmark["no_objects"]:
            self.draft.doubt(_NOTHING_TO_DESTROY)

    def _on_outputs_only(self, _landmark: re.Match[str], _below: str) -> None:
        # It also follows the summary of a plan that only moves, and the closing words of a refresh-only plan.
        if REFRESH_ONLY not in self.draft.gaps and not (self.draft.changes and self.draft.counts == NOTHING):
            self._conclude_empty()

    def _conclude_empty(self) -> None:
        self._next_run(also_if=bool(self.draft.changes))
        self.draft.counts, self.draft.opened = NOTHING, True
        self._in_drift = False

    def _on_drift(self, _landmark: re.Match[str], _below: str) -> None:
        self._next_run(also_if=bool(self.draft.changes))
        self._in_drift = True

    def _on_drift_end(self, _landmark: re.Match[str], _below: str) -> None:
        self._in_drift = False

    def _on_refresh_only(self, _landmark: re.Match[str], _below: str) -> None:
        self.draft.doubt(REFRESH_ONLY)
        self.draft.counts, self.draft.opened = self.draft.counts or NOTHING, True

    def _on_deferred(self, _landmark: re.Match[str], _below: str) -> None:
        self.draft.doubt(DEFERRED)
        self.draft.opened = True

    def _on_failed(self, _landmark: re.Match[str], _below: str) -> None:
        self._next_run()
        self.draft.doubt(ERRORED)

    def _on_targeted(self, _landmark: re.Match[str], _below: str) -> None:
        self.draft.doubt(TARGETED)

    def _on_error(self, landmark: re.Match[str], below: str) -> None:
        self.draft.fail(read_error(landmark["title"], below))

    def _on_applied(self, landmark: re.Match[str], _below: str) -> None:
        if self.draft.apply_ended:
            self._next_run()
        self.draft.applying = self.draft.apply_ended = True
        self.draft.destroy_mode = landmark["destroyed"] is not None

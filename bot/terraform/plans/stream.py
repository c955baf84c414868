"""Reads the messages that `plan -json` and `apply -json` print."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct, field

from bot.terraform.plans.diagnostics import diagnostic
from bot.terraform.plans.draft import PlanDraft
from bot.terraform.plans.model import Action, Change, Counts
from bot.terraform.plans.run import (
    BAD_ADDRESS,
    DAMAGED_JSON,
    DEFERRED,
    REFRESH_ONLY,
    TARGETED,
    UNKNOWN_CHANGE,
    Run,
    is_address,
    is_managed,
)

_ACTIONS: dict[str, tuple[Action, ...]] = {
    "noop": (),
    "move": (),
    "import": (),
    "create": ("create",),
    "read": ("read",),
    "update": ("update",),
    "replace": ("delete", "create"),
    "delete": ("delete",),
    "remove": ("forget",),
    "forget": ("forget",),
}
_REASONS: dict[str, Literal["tainted", "requested", "triggered"]] = {
    "tainted": "tainted",
    "requested": "requested",
    "replace_triggered_by": "triggered",
}
_TARGETING = ("Resource targeting is in effect", "Applied changes may be incomplete")


class _Resource(Struct):
    addr: str = ""


class _Event(Struct):
    resource: _Resource = field(default_factory=_Resource)
    previous_resource: _Resource | None = None
    action: str | _Resource = ""
    reason: str = ""
    importing: dict[str, object] | None = None


class _Invocation(Struct):
    action_addr: _Resource = field(default_factory=_Resource)


class _Summary(Struct):
    add: int
    change: int
    remove: int
    operation: str = "plan"
    imports: int | None = field(name="import", default=None)
    forget: int | None = None


class _Position(Struct):
    line: int | None = None


class _Range(Struct):
    filename: str | None = None
    start: _Position = field(default_factory=_Position)


class _Snippet(Struct):
    context: str | None = None
    code: str = ""


class _Diagnostic(Struct):
    severity: str = "error"
    summary: str = ""
    detail: str = ""
    address: str | None = None
    range: _Range = field(default_factory=_Range)
    snippet: _Snippet = field(default_factory=_Snippet)


class Message(Struct):
    type: str = ""
    change: _Event = field(default_factory=_Event)
    hook: _Event = field(default_factory=_Event)
    invocation: _Invocation = field(default_factory=_Invocation)
    changes: _Summary | None = None
    diagnostic: _Diagnostic | None = None


def read_stream(messages: Iterable[Message | None]) -> list[Run]:
    """None stands for a line that could not be decoded."""
    streams = [_Stream()]
    for message in messages:
        if message is None:
            streams[-1].draft.doubt(DAMAGED_JSON)
            continue
        if message.type == "version":
            streams.append(_Stream())
        streams[-1].read(message)
    return [run for stream in streams if (run := stream.finish())]


class _Stream:
    def __init__(self) -> None:
        self.draft = PlanDraft()
        self._moved_in_drift: set[str] = set()

    def read(self, message: Message) -> None:
        draft = self.draft
        match message.type:
            case "version":
                draft.opened = True
            case "refresh_start" if is_address(message.hook.resource.addr):
                draft.refreshed.append(message.hook.resource.addr)
            case "resource_drift" if is_address(message.change.resource.addr):
                self._read_drift(message.change)
            case "planned_change":
                self._read_change(message.change)
            case "planned_action_invocation" if is_address(message.invocation.action_addr.addr):
                draft.changes.append(Change(message.invocation.action_addr.addr, ("invoke",)))
            case "change_summary" if message.changes:
                self._read_summary(message.changes)
            case "diagnostic" if message.diagnostic:
                self._read_diagnostic(message.diagnostic)
            # Reading a data source during a plan is reported as an apply too.
            case "apply_start" | "apply_errored" if is_managed(message.hook.resource.addr):
                draft.applying = True
                draft.apply_failed |= message.type == "apply_errored"
            case kind if "deferred" in kind:
                draft.doubt(DEFERRED)

    def finish(self) -> Run | None:
        draft = self.draft
        if draft.counts is None and draft.applying:
            draft.changes.clear()  # The apply of a saved plan lists its changes again, with no summary to check.
        elif draft.counts and not draft.changes and self._moved_in_drift:
            draft.doubt(REFRESH_ONLY)  # Any other plan would list those moves as changes.
        return draft.finish()

    def _read_drift(self, event: _Event) -> None:
        self.draft.drift.append(event.resource.addr)
        if event.action == "delete":
            self.draft.vanished.add(event.resource.addr)
        elif event.previous_resource:
            self._moved_in_drift.add(event.resource.addr)

    def _read_change(self, event: _Event) -> None:
        address = event.resource.addr
        previous = event.previous_resource.addr if event.previous_resource else None
        actions = _ACTIONS.get(event.action) if isinstance(event.action, str) else None
        importing = event.action == "import" or event.importing is not None
        if not is_address(address) or (previous is not None and not is_address(previous)):
            self.draft.doubt(BAD_ADDRESS)
        elif not is_managed(address) and actions != ("read",):
            return
        elif actions is None:
            self.draft.doubt(UNKNOWN_CHANGE)
        elif actions or previous or importing:
            reason, order_known = _REASONS.get(event.reason), event.action != "replace"
            change = Change(address, actions, previous, importing=importing, reason=reason, order_known=order_known)
            self.draft.changes.append(change)

    def _read_summary(self, summary: _Summary) -> None:
        draft = self.draft
        if summary.operation == "plan":
            draft.counts = Counts(summary.add, summary.change, summary.remove)
            draft.imports, draft.forgets = summary.imports or None, summary.forget or None
        else:
            draft.applying = draft.apply_ended = True
            draft.destroy_mode = summary.operation != "apply"

    def _read_diagnostic(self, found: _Diagnostic) -> None:
        if found.severity == "error":
            text = f", in {found.snippet.context}\n1: {found.snippet.code}\n{found.detail}"
            file, line = found.range.filename, found.range.start.line
            self.draft.fail(diagnostic(found.summary, text, file=file, line=line, address=found.address))
        elif found.summary in _TARGETING:
            self.draft.doubt(TARGETED)

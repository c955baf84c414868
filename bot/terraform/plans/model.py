"""A plan with every value left out. This is also what an upload sends and what the store keeps."""

from typing import Literal

from msgspec import Struct, field

from bot.terraform.address import Address, parse_address

Action = Literal["create", "read", "update", "delete", "forget", "invoke"]
GapKind = Literal["errored", "cut-short", "targeted", "refresh-only", "deferred", "unreadable"]


class Change(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a plan does to one object. A pure move or import has no actions."""

    address: str
    actions: tuple[Action, ...] = ()
    """In Terraform's order: `-/+` is `("delete", "create")`."""
    previous_address: str | None = None
    deposed: bool = False
    importing: bool = False
    reason: Literal["tainted", "requested", "triggered"] | None = None
    attributes: tuple[str, ...] = ()
    """Top-level attributes and blocks that an update or a replacement changes, sorted."""
    forced_by: tuple[str, ...] = ()
    """Those of them that force the replacement."""
    filled: tuple[str, ...] = ()
    """For `+/-`: top-level attributes that the plan shows with a known value other than empty, zero or false."""
    order_known: bool = True
    """False when the format says "replace" without saying which comes first."""
    api_type: str = ""
    """For an `azapi_resource` that leaves the state: its `type`, without the version."""

    @property
    def parsed(self) -> Address:
        return parse_address(self.address)

    @property
    def parsed_previous(self) -> Address | None:
        return parse_address(self.previous_address) if self.previous_address else None

    @property
    def destroys(self) -> bool:
        return "delete" in self.actions and self.parsed.mode == "managed"

    @property
    def loss(self) -> "Change":
        """Only what makes two plans show the same destroy or replacement."""
        return Change(self.address, self.actions, forced_by=self.forced_by)


class Gap(Struct, frozen=True):
    """Why a plan does not show everything that an apply would do."""

    kind: GapKind
    detail: str
    """A clause in Stopbox's own words, such as "its summary counts 8 destroys but only 6 are shown"."""


class Diagnostic(Struct, frozen=True, omit_defaults=True):
    """One of Terraform's errors, without its text, which can hold secrets."""

    title: str
    file: str | None = None
    line: int | None = None
    subject: str | None = None
    """The argument, variable or address that it is about."""


class Counts(Struct, frozen=True):
    add: int
    change: int
    destroy: int


class Plan(Struct, frozen=True, omit_defaults=True):
    changes: tuple[Change, ...] = ()
    """Everything but no-ops. Drift and deferred changes are not here."""
    counts: Counts | None = None
    gaps: tuple[Gap, ...] = ()
    errors: tuple[Diagnostic, ...] = ()
    drift: tuple[str, ...] = ()
    unchanged: tuple[str, ...] = ()
    """Managed resources that the plan shows in the state and leaves alone: JSON's no-ops, or text's refresh lines."""
    unplanned: tuple[str, ...] = ()
    """Managed resources in JSON's `prior_state` that are missing from `resource_changes`: the mark of `-target`."""
    sources: dict[str, str] = field(default_factory=dict)
    """From JSON: each call's source, without credentials, by its labels (`wrapper.inner`)."""
    versions: dict[str, str] = field(default_factory=dict)
    """From JSON: each call's version constraint, by its labels."""
    shows_moves: bool = True
    """False when the poster's format leaves out moves or forgets, so that their absence proves nothing."""

    @property
    def complete(self) -> bool:
        return not self.gaps

    @property
    def starts_from_nothing(self) -> bool:
        """Whether it shows nothing in the state."""
        managed = (change for change in self.changes if change.parsed.mode == "managed")
        return not self.unchanged and all(change.actions == ("create",) for change in managed)

    @property
    def destroys(self) -> bool:
        return any(change.destroys for change in self.changes)

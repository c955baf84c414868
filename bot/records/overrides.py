"""What people have decided, which is append-only, and which findings each decision covers."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Literal

from msgspec import Struct

from bot.records.findings import Finding, Kind
from bot.workspaces.workspace import Workspace

OverrideKind = Literal["accept", "waive", "skip", "applied", "cleanup"]


class Override(Struct, frozen=True, omit_defaults=True):
    """A person's decision, with who, when and why."""

    key: str
    kind: OverrideKind
    author: str
    at: datetime
    reason: str
    workspace: str = ""
    """The workspace's id; empty for the pull request as a whole."""
    findings: tuple[str, ...] = ()
    """The identities of the findings that it covers."""


_CLEARS: Mapping[str, Kind] = {"accept": "unexpected", "waive": "stop", "skip": "incomplete"}


def coverable(override_kind: str, identities: Iterable[str]) -> tuple[str, ...]:
    """Those of the shown findings that an override of this kind can clear."""
    return tuple(identity for identity in identities if identity.startswith(_CLEARS[override_kind]))


def covering(finding: Finding, workspace: Workspace, overrides: Iterable[Override]) -> Override | None:
    for override in overrides:
        if override.workspace != workspace.id or _CLEARS.get(override.kind) != finding.kind:
            continue
        if finding.identity in override.findings or skips_plan(override):
            return override
    return None


def skips_plan(override: Override) -> bool:
    """A skip that names findings is for those alone, such as a file that cannot be read."""
    return override.kind == "skip" and not override.findings

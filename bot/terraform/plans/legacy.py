"""The changes in a plan from Terraform 0.11, which has no headers."""

import re

from bot.terraform.plans.model import Action, Change
from bot.terraform.plans.run import ADDRESS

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

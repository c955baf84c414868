"""A resource's header in a text plan: `# ADDRESS PHRASE`, its notes, and the line that opens its block."""

import re
from typing import Literal

from bot.terraform.plans.api_types import api_type_of, has_api_type
from bot.terraform.plans.model import Action, Change, Gap
from bot.terraform.plans.run import ADDRESS, DEFERRED, UNKNOWN_CHANGE, is_address
from bot.terraform.plans.text_attributes import NO_ATTRIBUTES, old_strings, read_attributes

HEADER = (
    rf"\# (?P<address>{ADDRESS})(?P<deposed> \(deposed object \w++\))? (?P<phrase>[^\n]*+)"
    r"(?P<notes>(?:\s*+(?:\# (?:\(|Warning: |imported using )|\(because )[^\n]*+)*+)"
    r'(?:\s*+(?P<symbol>[-+~!.<=/]{0,3}+) *+(?:resource|data|ephemeral) "(?P<type>[^"\n]*+)" "(?P<name>[^"\n]*+)" \{)?'
)
DRIFT_PHRASES = ("has changed", "has been changed", "has been deleted")

_Reason = Literal["tainted", "requested", "triggered"]
_REPLACE: tuple[Action, ...] = ("delete", "create")
_REPLACEMENTS: dict[str, _Reason | None] = {
    "must be replaced": None,
    "is tainted, so must be replaced": "tainted",
    "is tainted, so it must be replaced": "tainted",
    "will be replaced, as requested": "requested",
    "will be replaced due to changes in replace_triggered_by": "triggered",
}
_OLDER_KEPT = " - older instance will not be destroyed (lifecycle.destroy = false)"
_PHRASES: dict[str, tuple[Action, ...]] = {
    "will be created": ("create",),
    "will be updated in-place": ("update",),
    "will be destroyed": ("delete",),
    "will be read during apply": ("read",),
    "will be imported": (),
    "will be invoked": ("invoke",),
    "will no longer be managed by Terraform": ("forget",),
    "will no longer be managed by Terraform, but will not be destroyed": ("forget",),
    "will be removed from Terraform state, but will not be destroyed": ("forget",),
    "will be removed from the OpenTofu state but will not be destroyed": ("forget",),
    "must be replaced, but the existing object will not be destroyed": ("create", "forget"),
    **dict.fromkeys(_REPLACEMENTS, _REPLACE),
    **dict.fromkeys((phrase + _OLDER_KEPT for phrase in _REPLACEMENTS), ("forget", "create")),
}
_DESTROYING: dict[str | None, tuple[Action, ...]] = {"-": ("delete",), "-/+": _REPLACE, "+/-": ("create", "delete")}
_MOVED_FROM = re.compile(rf"\((?:moved from ({ADDRESS})\)|because ({ADDRESS}) was moved to )")
_IMPORTED = re.compile(r"# (?:\(imported from |\(will be imported first\)|imported using )")

MISMATCH = Gap("cut-short", "a header does not match the block below it")


def read_header(header: re.Match[str], body: str) -> tuple[Change | None, Gap | None]:
    """The change that a match of `HEADER` announces, and what is wrong with it."""
    address, deposed, phrase, notes, symbol = header.group("address", "deposed", "phrase", "notes", "symbol")
    phrase = phrase.rstrip()
    if phrase == "was deferred":
        return None, DEFERRED
    previous = previous_address(notes) if notes else None
    actions = _PHRASES.get(phrase)
    if actions is None:
        if phrase.startswith("has moved to ") and is_address(target := phrase.removeprefix("has moved to ")):
            address, previous, actions = target, address, ()
        elif phrase.startswith("will be invoked ("):
            actions = ("invoke",)
    gap = _doubt(header, actions)
    if symbol in _DESTROYING:
        actions = _DESTROYING[symbol]
    if actions is None:
        return None, gap
    shown = read_attributes(body, actions) if len(actions) > 1 or actions == ("update",) else NO_ATTRIBUTES
    change = Change(
        address,
        actions,
        previous,
        deposed=deposed is not None,
        importing=phrase == "will be imported" or ("import" in notes and _IMPORTED.search(notes) is not None),
        reason=_REPLACEMENTS.get(phrase.removesuffix(_OLDER_KEPT)),
        attributes=shown.changed,
        forced_by=shown.forcing,
        filled=shown.filled,
        order_known=actions != _REPLACE or symbol == "-/+",
        api_type=api_type_of(old_strings(body)) if has_api_type(address, actions) else "",
    )
    return change, gap


def previous_address(notes: str) -> str | None:
    moved = _MOVED_FROM.search(notes)
    return (moved[1] or moved[2]) if moved else None


def _doubt(header: re.Match[str], actions: tuple[Action, ...] | None) -> Gap | None:
    if actions is None:
        return UNKNOWN_CHANGE
    symbol = header["symbol"]
    if symbol is None or ("delete" not in actions and symbol not in _DESTROYING):
        return None
    # A chunk lost between two headers can join one's address to the other's destroy, and leave the counts right.
    same_resource = f"{header['type']}.{header['name']}[" in f"{header['address']}["
    # Markdown eats a `-`, and some workflows turn `-/+` into `!`.
    same_action = symbol in ("", "!") or _DESTROYING.get(symbol) in (actions, actions[::-1])
    return None if same_resource and same_action else MISMATCH

"""The lines of a draft that keep an old default or set a new flag, each for the calls that would feel it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bot.drafting.defaults import PROTECTION, ChangedDefault, changed_defaults
from bot.drafting.edits import is_set
from bot.drafting.fields import Field
from bot.drafting.flags import NeededFlag
from bot.drafting.flow import Supposing
from bot.drafting.inputs import EditScope
from bot.drafting.lines import Line, inline
from bot.drafting.protections import protects
from bot.drafting.switches import switches_of

_LONGEST_VALUE = 60


@dataclass(frozen=True)
class Pins:
    call: EditScope
    supposing: Supposing
    """Of the old module."""

    def of(self, scope: EditScope) -> Iterator[Line]:
        return (self._line(scope, change) for change in changed_defaults(scope))

    def _line(self, scope: EditScope, change: ChangedDefault) -> Line:
        old, new = change.old, change.new
        if old.sensitive or new.sensitive:
            return Line(note=f"The default of `{new}` changed. It is not pinned: {change.obstacle}.")
        why = "it became required" if new.required else f"the default became {_shown(new)}"
        entry = {"set": {scope.new_path(new): old.default}}
        if change.obstacle:
            note = f"`{new}` was {_shown(old)} by default, and {why}. It is not pinned: {change.obstacle}."
            return Line(entry if change.obstacle == PROTECTION else None, note, applied=False)
        switches = switches_of(old, self.call.old, self.supposing) if scope is self.call and not new.required else []
        return Line(entry | _when([_is_switched(one) for one in switches]) | {"why": why})


def flag_lines(needed: Sequence[NeededFlag]) -> Iterator[Line]:
    for flag in dict.fromkeys(one.flag for one in needed):
        own = [one for one in needed if one.flag is flag]
        olds, (resource, argument) = [one.mapping.old for one in own], own[0].argument
        is_always_felt = any(old.required or old.default not in (None, "", [], {}) for old in olds)
        entry = {"set": {str(flag): not flag.default}} | _when(
            [] if is_always_felt else [is_set("old", o) for o in olds]
        )
        why = f"otherwise `{own[0].mapping.new}` does not reach `{'.'.join(argument)}` of `{resource}`"
        if protects(str(flag), not flag.default, flag.default):
            yield Line(entry, f"`{flag}` is not set, though {why}: {PROTECTION}.", applied=False)
        else:
            yield Line(entry | {"why": why})


def _is_switched(switch: Field) -> dict[str, Any]:
    if isinstance(switch.default, bool):
        return {"old": str(switch), "is": not switch.default}
    return is_set("old", switch)


def _when(conditions: list[dict[str, Any]]) -> dict[str, Any]:
    """Where the code does not tell, the line is written, since it keeps what the call had."""
    if not conditions:
        return {}
    return {"when": (conditions[0] if len(conditions) == 1 else {"any": conditions}) | {"if_unknown": True}}


def _shown(field: Field) -> str:
    text = inline(field.default)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."

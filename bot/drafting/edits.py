"""The edits, and the steps for a person, that say what was found out about the inputs."""

from collections.abc import Iterator
from typing import Any

from bot.drafting.defaults import ChangedDefault, changed_defaults
from bot.drafting.evidence import is_reshaped, needs_wrapping
from bot.drafting.fields import Field
from bot.drafting.flow import INSTANCES
from bot.drafting.inputs import InputMapping, Scope
from bot.drafting.lines import Line, inline, step, unsure

_LONGEST_VALUE = 60


def edits_of(scope: Scope) -> list[Line]:
    renames = {
        scope.old_path(fate.old): scope.new_path(fate.new)
        for fate in scope.fates
        if fate.new and fate.moves and not fate.doubt
    }
    lines = [Line({"rename": renames})] if renames else []
    lines += [line for fate in scope.fates if (line := _other_edit(scope, fate))]
    lines += [_pin(scope, change) for change in changed_defaults(scope)]
    for inner in scope.inner:
        lines += _inside(scope.old_path(inner.old), edits_of(inner))
    return lines


def steps_of(top: Scope) -> Iterator[Line]:
    for scope in top.walk():
        for fate in scope.fates:
            if fate.doubt and len(fate.old.path) == 1:
                do = f"{_guess(fate)} Carry its meaning over by hand."
                done = {"done": _is_set("new", heir)} if (heir := fate.new or fate.heir) else {}
                yield step(f"translate-{fate.old}", do, when=_is_set("old", fate.old), **done)
            elif fate.new and not fate.doubt and _needs_reshaping(fate.old, fate.new):
                do = f"`{fate.old}` was {_a(fate.old)}, and `{fate.new}` is {_a(fate.new)}. Reshape it by hand."
                yield step(f"reshape-{fate.old}", do, when=_is_set("old", fate.old))
        yield from _stale_keys(scope)
        for required, holder in newly_required(scope):
            when = {"when": _is_set("old", holder)} if holder.path else {}
            do = f"The new module requires `{required}`. {required.description}".strip()
            yield step(f"set-{required}", do, **when, done=_is_set("new", required))


def newly_required(scope: Scope) -> Iterator[tuple[Field, Field]]:
    """Each with the old object that must now hold it."""
    sure = [fate for fate in scope.fates if not fate.doubt and fate.new]
    pinned = {change.new for change in changed_defaults(scope) if not change.obstacle}
    given = pinned | {fate.new for fate in sure if fate.old.required or len(fate.old.path) > 1}
    grouped = {fate.new.path[:depth] for fate in sure if fate.new for depth in range(1, len(fate.new.path))}
    holders = [(scope.old, scope.new), *((fate.old, fate.new) for fate in sure if fate.new)]
    for old, new in holders:
        for key in new.keys if old.keys or not old.path else ():
            if key.required and key not in given and key.path not in grouped:
                yield key, old


def _inside(path: str, edits: list[Line]) -> list[Line]:
    if any(edit.is_live for edit in edits):
        return [Line({"in": path, "edits": edits})]
    return [Line(edit.entry and {"in": path, "edits": [edit.entry]}, edit.note, applied=False) for edit in edits]


def _other_edit(scope: Scope, fate: InputMapping) -> Line | None:
    path = scope.old_path(fate.old)
    if fate.heir and fate.old.shape == "bool" and len(fate.old.path) == 1:
        # The flag is certainly gone and holds nothing to keep. Its step asks about the heir.
        return Line({"drop": [path], "why": "the new module has no such flag"}, f"UNSURE: {_guess(fate)}")
    if fate.doubt:
        return unsure(_guess(fate), {"rename": {path: scope.new_path(fate.new)}} if fate.new else None)
    if fate.merged_into:
        return Line({"merge": path, "into": f"{scope.old_path(fate.merged_into)}.*"})
    if fate.new:
        return Line({"wrap": [path]}) if needs_wrapping(fate.old, fate.new) else None
    if len(fate.old.path) == 1:
        return Line({"drop": [path], "why": f"the new module has nothing like it{_what_it_fed(fate.old)}"})
    return None


def _what_it_fed(old: Field) -> str:
    uses = sorted((use.role != "whole", use) for part in old.walk() for use in part.uses)
    if not uses:
        return ""
    use = uses[0][1]
    if use.argument == INSTANCES:
        return f"; it decided whether there is `{use.resource}`"
    return f"; it fed `{'.'.join(use.argument)}` of `{use.resource}`"


def _guess(fate: InputMapping) -> str:
    if fate.new:
        return f"`{fate.old}` may have become `{fate.new}`, but {fate.doubt}."
    return f"`{fate.old}` is gone, and {fate.doubt}."


def _stale_keys(scope: Scope) -> Iterator[Line]:
    """Terraform drops an unknown key in silence, so a person has to look."""
    keys = [
        fate.old
        for fate in scope.fates
        if len(fate.old.path) > 1 and (fate.doubt or not (fate.new or fate.merged_into))
    ]
    for name in dict.fromkeys(key.path[0] for key in keys):
        stale = [key for key in keys if key.path[0] == name]
        listed = ", ".join(f"`{scope.old_path(key)}`" for key in stale)
        place = f" in `{scope.old}`" if scope.old.path else ""
        do = f"The new module no longer reads these keys{place}: {listed}. Translate or remove those that are set."
        when = {"any": [Line(_is_set("old", key)) for key in stale]}
        yield step(f"keys-of-{scope.old if scope.old.path else name}", do, when=when)


def _needs_reshaping(old: Field, new: Field) -> bool:
    return is_reshaped(old, new) and not needs_wrapping(old, new)


def _pin(scope: Scope, change: ChangedDefault) -> Line:
    old, new = change.old, change.new
    if old.sensitive or new.sensitive:
        return Line(note=f"The default of `{new}` changed. It is not pinned: {change.obstacle}.")
    why = "it became required" if new.required else f"the default became {_shown(new)}"
    if change.obstacle:
        return Line(note=f"`{new}` was {_shown(old)} by default, and {why}. It is not pinned: {change.obstacle}.")
    return Line({"set": {scope.new_path(new): old.default}, "why": why})


def _shown(field: Field) -> str:
    text = inline(field.default)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def _is_set(side: str, field: Field) -> dict[str, Any]:
    return {side: str(field).removesuffix(".*"), "set": True}


def _a(field: Field) -> str:
    shape = field.shape
    if shape in ("list", "map") and field.element and field.element.shape != "any":
        return f"a {shape} of {field.element.shape}s"
    return "an object" if shape == "object" else f"a {shape}"

"""The edits, and the steps for a person, that say what was found out about the inputs."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from bot.drafting.defaults import changed_defaults
from bot.drafting.fields import Field
from bot.drafting.flow import INSTANCES
from bot.drafting.inputs import EditScope, InputMapping
from bot.drafting.lines import Line, step, unsure
from bot.drafting.scoring import is_reshaped, needs_wrapping


def edits_of(scope: EditScope, pins: Callable[[EditScope], Iterable[Line]]) -> list[Line]:
    renames = {
        scope.old_path(mapping.old): scope.new_path(mapping.new)
        for mapping in scope.mappings
        if mapping.new and mapping.moves and not mapping.doubt
    }
    lines = [Line({"rename": renames})] if renames else []
    lines += [line for mapping in scope.mappings if (line := _other_edit(scope, mapping))]
    lines += pins(scope)
    for inner in scope.inner:
        lines += _inside(scope.old_path(inner.old), edits_of(inner, pins))
    return lines


def steps_of(top: EditScope) -> Iterator[Line]:
    for scope in top.walk():
        for mapping in scope.mappings:
            if mapping.doubt and len(mapping.old.path) == 1:
                do = f"{_guess(mapping)} Carry its meaning over by hand."
                successor = mapping.new or mapping.possible_successor
                done = {"done": is_set("new", successor)} if successor else {}
                yield step(f"translate-{mapping.old}", do, when=is_set("old", mapping.old), **done)
            elif mapping.new and not mapping.doubt and _needs_reshaping(mapping.old, mapping.new):
                old, new = mapping.old, mapping.new
                do = f"`{old}` was {_a(old)}, and `{new}` is {_a(new)}. Reshape it by hand."
                yield step(f"reshape-{old}", do, when=is_set("old", old))
        yield from _stale_keys(scope)
        for required, holder in newly_required(scope):
            when = {"when": is_set("old", holder)} if holder.path else {}
            do = f"The new module requires `{required}`. {required.description}".strip()
            yield step(f"set-{required}", do, **when, done=is_set("new", required))


def newly_required(scope: EditScope) -> Iterator[tuple[Field, Field]]:
    """Each with the old object that must now hold it."""
    sure = [mapping for mapping in scope.mappings if not mapping.doubt and mapping.new]
    pinned = {change.new for change in changed_defaults(scope) if not change.obstacle}
    given = pinned | {mapping.new for mapping in sure if mapping.old.required or len(mapping.old.path) > 1}
    grouped = {mapping.new.path[:depth] for mapping in sure if mapping.new for depth in range(1, len(mapping.new.path))}
    holders = [(scope.old, scope.new), *((mapping.old, mapping.new) for mapping in sure if mapping.new)]
    for old, new in holders:
        for key in new.keys if old.keys or not old.path else ():
            if key.required and key not in given and key.path not in grouped:
                yield key, old


def _inside(path: str, edits: list[Line]) -> list[Line]:
    if any(edit.is_live for edit in edits):
        return [Line({"in": path, "edits": edits})]
    return [Line(edit.entry and {"in": path, "edits": [edit.entry]}, edit.note, applied=False) for edit in edits]


def _other_edit(scope: EditScope, mapping: InputMapping) -> Line | None:
    path = scope.old_path(mapping.old)
    if mapping.possible_successor and mapping.old.shape == "bool" and len(mapping.old.path) == 1:
        # The flag is certainly gone and holds nothing to keep. Its step asks about the possible successor.
        return Line({"drop": [path], "why": "the new module has no such flag"}, f"UNSURE: {_guess(mapping)}")
    if mapping.doubt:
        return unsure(_guess(mapping), {"rename": {path: scope.new_path(mapping.new)}} if mapping.new else None)
    if mapping.merged_into:
        return Line({"merge": path, "into": f"{scope.old_path(mapping.merged_into)}.*"})
    if mapping.new:
        return Line({"wrap": [path]}) if needs_wrapping(mapping.old, mapping.new) else None
    if len(mapping.old.path) == 1:
        return Line({"drop": [path], "why": f"the new module has nothing like it{_what_it_fed(mapping.old)}"})
    return None


def _what_it_fed(old: Field) -> str:
    uses = sorted((use.role != "whole", use) for part in old.walk() for use in part.uses)
    if not uses:
        return ""
    use = uses[0][1]
    if use.argument == INSTANCES:
        return f"; it decided whether there is `{use.resource}`"
    return f"; it fed `{'.'.join(use.argument)}` of `{use.resource}`"


def _guess(mapping: InputMapping) -> str:
    if mapping.new:
        return f"`{mapping.old}` may have become `{mapping.new}`, but {mapping.doubt}."
    return f"`{mapping.old}` is gone, and {mapping.doubt}."


def _stale_keys(scope: EditScope) -> Iterator[Line]:
    """Terraform drops an unknown key in silence, so a person has to look."""
    keys = [
        mapping.old
        for mapping in scope.mappings
        if len(mapping.old.path) > 1 and (mapping.doubt or not (mapping.new or mapping.merged_into))
    ]
    for name in dict.fromkeys(key.path[0] for key in keys):
        stale = [key for key in keys if key.path[0] == name]
        listed = ", ".join(f"`{scope.old_path(key)}`" for key in stale)
        place = f" in `{scope.old}`" if scope.old.path else ""
        do = f"The new module no longer reads these keys{place}: {listed}. Translate or remove those that are set."
        when = {"any": [Line(is_set("old", key)) for key in stale]}
        yield step(f"keys-of-{scope.old if scope.old.path else name}", do, when=when)


def _needs_reshaping(old: Field, new: Field) -> bool:
    return is_reshaped(old, new) and not needs_wrapping(old, new)


def is_set(side: str, field: Field) -> dict[str, Any]:
    return {side: str(field).removesuffix(".*"), "set": True}


def _a(field: Field) -> str:
    shape = field.shape
    if shape in ("list", "map") and field.element and field.element.shape != "any":
        return f"a {shape} of {field.element.shape}s"
    return "an object" if shape == "object" else f"a {shape}"

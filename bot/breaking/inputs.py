"""The inputs, and the keys inside them, that a caller can no longer give as before."""

from collections.abc import Iterator

from bot.breaking.model import Break, BreakKind, Versions
from bot.drafting.comparison import TracedModule
from bot.drafting.fields import SCALARS, Field
from bot.terraform.evaluator.conversion import convert
from bot.terraform.evaluator.plain import UNKNOWN
from bot.terraform.evaluator.values import BOOL, NUMBER, EvaluationError, known


def input_breaks(versions: Versions) -> Iterator[Break]:
    return _Inputs(versions).of_call()


class _Inputs:
    def __init__(self, versions: Versions) -> None:
        self._versions = versions
        self._old, self._new = versions.comparison.old, versions.comparison.new
        self._renamed = {one.old: one.new for one in versions.comparison.mappings if one.new and not one.doubt}

    def of_call(self) -> Iterator[Break]:
        old, new = self._old.inputs, self._new.inputs
        for field in old.keys:
            if kept := new.children.get(str(field)):
                yield from self._of_kept(field, kept)
            else:
                fate = f"is now `{self._renamed[field]}`" if field in self._renamed else "is gone"
                message = f"The input `{field}` {fate}, so Terraform refuses a call that sets it."
                yield self._versions.found(
                    "input-gone", str(field), message, self._versions.variable("old", str(field))
                )
        yield from self._required(old, new)

    def _found(self, kind: BreakKind, field: Field, message: str) -> Break:
        return self._versions.found(kind, str(field), message, self._versions.variable("new", field.path[0]))

    def _of_kept(self, old: Field, new: Field) -> Iterator[Break]:
        if _refuses(old, new):
            message = f"`{old}` was of type {old.shape} and is now {new.declared}, which refuses old values."
            yield self._found("input-refused", old, message)
            return
        if len(old.path) == 1 and _is_read(old, self._old) and not _is_read(new, self._new):
            yield self._found("value-lost", old, f"`{old}` is no longer read, so its value is dropped in silence.")
            return
        if old.declared == old.shape == "map" and new.declared == "object" and _is_read(old, self._old):
            message = f"`{old}` took any key and is now an object, so Terraform drops other keys in silence."
            yield self._found("key-dropped", old, message)
        for key in old.keys:
            if kept := new.children.get(key.path[-1]):
                yield from self._of_kept(key, kept)
            elif not new.is_open and _is_read(key, self._old):
                fate = f"is now `{self._renamed[key]}`" if key in self._renamed else "is no longer read"
                yield self._found("key-dropped", key, f"`{key}` {fate}, and Terraform drops the old key in silence.")
        if old.element and new.element:
            yield from self._of_kept(old.element, new.element)
        if old.keys or old.declared == "map":
            yield from self._required(old, new)

    def _required(self, old: Field, new: Field) -> Iterator[Break]:
        heirs = {heir for field, heir in self._renamed.items() if field.required}
        for key in new.keys:
            was = old.children.get(key.path[-1])
            # Where no type says so, a key was needed if the code had nothing to fall back on.
            was_needed = was is not None and (was.required or (old.declared != "object" and was.default is UNKNOWN))
            if key.required and not was_needed and key not in heirs:
                message = f"`{key}` is now required, so Terraform refuses a call that leaves it out."
                yield self._found("input-required", key, message)


def _is_read(field: Field, module: TracedModule) -> bool:
    sources = (one.source for value in module.flow.outputs.values() for one in value)
    return any(one.uses for one in field.walk()) or any(
        source[: len(field.path)] == field.path[: len(source)] for source in sources
    )


def _refuses(old: Field, new: Field) -> bool:
    was, now = old.shape, new.declared
    if "any" in (was, now) or was == now:
        return False
    if was in SCALARS and now in SCALARS:
        return now != "string" and not (was == "string" and _spells_one(old, now))
    if (was, now) == ("object", "map") and new.element:
        return any(_refuses(key, new.element) for key in old.keys)
    return {was, now} != {"map", "object"}


def _spells_one(old: Field, type: str) -> bool:
    """A string whose default is `"30"` was a number all along."""
    if old.default is None or old.default is UNKNOWN:
        return False
    try:
        convert(known(old.default), NUMBER if type == "number" else BOOL)
    except EvaluationError:
        return False
    return True

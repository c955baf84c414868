"""A forecast in words, for the comment, the findings and the commands. Code goes between backticks."""

from collections.abc import Iterable

from bot.basics.wording import listed
from bot.forecast.model import Cause, Forecast, Row, UnreadModule

_WEIGHTIEST_FIRST = ("delete", "replace", "forget", "update", "create", "move")
_MOST_ATTRIBUTES = 3


def weight(row: Row) -> tuple[int, bool]:
    """Sorts losses first, and a sure row before one that is not."""
    return _WEIGHTIEST_FIRST.index(row.action), not row.sure


def what_changes(row: Row, *, values: bool = True) -> str:
    """Those attributes first that force a replacement."""
    changes = sorted(row.attributes, key=lambda one: not one.forces) if row.action in ("update", "replace") else []
    # Two values that are both masked, or both unknown, say nothing.
    named = (
        f"`{one.path}`" + f": `{one.before}` → `{one.after}`" * (values and one.before != one.after) for one in changes
    )
    attributes = listed(list(dict.fromkeys(named)), _MOST_ATTRIBUTES, conjunction=None, quote="")
    moved = f"From `{row.previous_address}`." if row.previous_address else ""
    return f"{moved} {attributes}{'.' if attributes else ''}".strip()


def why(row: Row) -> str:
    inputs = [cause.input for cause in row.causes if not cause.is_default]
    defaults = [cause.input for cause in row.causes if cause.is_default]
    parts = [f"the input{_plural(inputs)} {listed(inputs)}"] if inputs else []
    parts += [f"the new default{_plural(defaults)} of {listed(defaults)}"] if defaults else []
    return f"It comes from {', and from '.join(parts)}." if parts else ""


def keeping_lines(causes: Iterable[Cause]) -> list[str]:
    """HCL that would keep the defaults as they were."""
    kept = (cause for cause in causes if cause.is_default and cause.old_default is not None)
    return list(dict.fromkeys(f"{cause.input} = {cause.old_default}" for cause in kept))


def call_name(call: str) -> str:
    return f"`{call}`" if call else "the unit"


def not_read(module: UnreadModule) -> str:
    return f"`{module.name}` was not read: {module.why.reason}"


def caveats(forecast: Forecast) -> list[str]:
    """All that keeps it from being the whole truth."""
    unread = (f"{not_read(one)}. Nothing is forecast in {call_name(one.call)}." for one in forecast.unread)
    assumed = (
        f"{'Before' if one.side == 'base' else 'After'} the change, {call_name(one.call)} is taken to be at "
        f"{f'`{one.version}`' if one.version else 'the newest commit of its branch'}."
        for one in forecast.modules
        if one.is_assumed
    )
    return list(dict.fromkeys((*unread, *assumed, *forecast.not_evaluated)))


def guides(forecast: Forecast) -> dict[str, str]:
    """Each address of an upgrade guide or a changelog, with the call that it is for."""
    olds = {(one.call, one.version) for one in forecast.modules if one.side == "base" and one.version}
    bumped = (one for one in forecast.modules if one.side == "head" and (one.call, one.version) not in olds)
    return {one.guide: one.call for one in bumped if one.guide}


def _plural(names: list[str]) -> str:
    return "s" if len(names) > 1 else ""

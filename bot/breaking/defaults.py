"""New and changed defaults that switch off a resource, or leave another input's value unread."""

from collections.abc import Iterator

from bot.basics.wording import listed
from bot.breaking.model import Break, Versions
from bot.drafting.defaults import changed_defaults
from bot.drafting.dependencies import DECIDING
from bot.drafting.fields import Field
from bot.drafting.flow import Flow
from bot.drafting.switches import reaches
from bot.terraform.evaluator.plain import is_known


def default_breaks(versions: Versions) -> Iterator[Break]:
    """They hold for every caller that leaves the input out, whatever else it sets."""
    comparison = versions.comparison
    old, new = comparison.old, comparison.new
    changed = {one.new: one.old for one in changed_defaults(comparison.inputs) if len(one.old.path) == 1}
    kept = {one.new for one in comparison.inputs.mappings if not one.doubt}
    for field in new.inputs.keys:
        decides = any(use.role in DECIDING for use in field.uses)
        if decides and is_known(field.default) and (field in changed or field not in kept):
            was = changed.get(field)
            before = old.supposing({str(was): was.default}) if was else old.flow
            yield from _of_default(versions, field, "changed default of" if was else "default of the new", before)
    for one in comparison.flags:
        if not one.mapping.moves:
            resource, argument = one.argument
            message = (
                f"With the default of the new `{one.flag}`, `{one.mapping.old}` no longer reaches "
                f"`{'.'.join(argument)}` of `{resource}`."
            )
            yield versions.found("value-lost", str(one.flag), message, versions.variable("new", str(one.flag)))


def _of_default(versions: Versions, field: Field, which: str, before: Flow) -> Iterator[Break]:
    comparison, at = versions.comparison, versions.variable("new", str(field))
    after, anyhow = comparison.new.supposing({str(field): field.default}), comparison.new.flow
    # Where an input is gone, what it used to switch on is for that break to tell.
    switched = {use.resource for one in comparison.mappings for use in one.old.uses if use.role in DECIDING}
    lost = [
        name
        for name, successor in comparison.resources.successors.items()
        if before.resources[name].address.mode == "managed" and name not in comparison.resources.guessed | switched
        if before.resources[name].may_exist and anyhow.resources[successor].may_exist
        if not after.resources[successor].may_exist
    ]
    dead = [
        str(one)
        for one in comparison.old.inputs.keys
        if one.path != field.path and reaches(before, one) and reaches(anyhow, one) and not reaches(after, one)
    ]
    if lost:
        message = f"The {which} `{field}` destroys {listed(lost, 3)}."
        yield versions.found("default-causes-loss", str(field), message, at)
    elif dead:
        message = f"With the {which} `{field}`, the module no longer reads {listed(dead, 3)}."
        yield versions.found("value-lost", str(field), message, at)

"""The rows of a forecast: what the plan will do to each resource instance, and which inputs cause it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from bot.forecast.arguments import ANY_KEY
from bot.forecast.differences import Difference, canonical, without_blanks
from bot.forecast.model import Action, AttributeChange, Cause, Row
from bot.forecast.modules import CallInstance, Expansion
from bot.forecast.requirements import unmet_requirements
from bot.forecast.resources import ResourceInstance
from bot.forecast.showing import as_written, shown
from bot.forecast.surroundings import doubts, hazards
from bot.terraform.address import Address, format_key
from bot.terraform.evaluator.values import Origin, Value, known
from bot.terraform.providers.resource_types import resource_type


class Planned(Struct, frozen=True):
    """A row, with the instances that it is about."""

    row: Row
    old: ResourceInstance | None
    new: ResourceInstance | None


def address_text(address: Address) -> str:
    return str(address).replace(format_key(ANY_KEY), "[*]")


class Comparison:
    def __init__(self, base: Expansion, head: Expansion) -> None:
        self.base = base
        self.head = head

    @cached_property
    def instances(self) -> list[ResourceInstance]:
        """The head's."""
        return list(self.head.resources())

    @cached_property
    def calls(self) -> dict[str, tuple[CallInstance | None, CallInstance]]:
        """Each call of a fetched module in the repository's own code, with what it was. By its name at the head."""
        olds = {Address(call.steps): call for call in self.base.calls() if call.is_marked and call.inside}
        found = {}
        for call in (call for call in self.head.calls() if call.is_marked and call.inside):
            earlier = self.head.earlier_addresses(Address(call.steps))
            found[call.name] = next(filter(None, map(olds.get, earlier)), None), call
        return found

    @cached_property
    def left(self) -> list[ResourceInstance]:
        """Those of the base that the head has no place for."""
        kept = {instance.previous for instance in self.instances}
        return [one for one in self.base.resources() if one not in kept]

    @cached_property
    def planned(self) -> list[Planned]:
        found = (
            *(self._kept(one, one.previous) if one.previous else self._created(one) for one in self.instances),
            *map(self._deleted, self.left),
        )
        return sorted(filter(None, found), key=lambda one: one.row.address)

    @cached_property
    def _repeated_otherwise(self) -> list[ResourceInstance]:
        return [one for one in self.instances if one.previous and one.previous.unknowns != one.unknowns]

    def left_open(self) -> Iterator[str]:
        for one in self._repeated_otherwise:
            block = address_text(replace(one.address, key=None))
            yield f"Which instances of `{block}` exist depends on values that only an apply knows, and may change."
        yield from doubts(self.instances)
        yield from unmet_requirements(self.base, self.head)

    def origins_of_doubts(self) -> set[Origin]:
        """Of the unknown values that keep a row from being sure."""
        pairs = [(one.old, one.new) for one in self.planned if not one.row.sure]
        values: list[Value] = []
        for old, new in (*pairs, *((one.previous, one) for one in self._repeated_otherwise)):
            values += (value for one in (old, new) if one for value in one.choosing)
            values += (value for one in (new.differences if new else ()) for value in (one.old, one.new))
        summaries = (value.summary for value in values if not value.is_known)
        return {origin for one in summaries for origin in one.origins | one.choices}

    def _created(self, new: ResourceInstance) -> Planned | None:
        earlier = {self.base.find(address) for address in self.head.earlier_addresses(new.address)}
        if "unread" in earlier:
            return None
        if any(blocks.may_import(new.address) for blocks in self.head.blocks_along(new.address)):
            return None  # What is imported is not created, and the code does not show what it is like.
        causes = self._causes("create", new.choosing, ())
        sure = not new.unknowns and "unknown" not in earlier
        return Planned(Row(address_text(new.address), "create", sure, causes=causes), None, new)

    def _deleted(self, old: ResourceInstance) -> Planned | None:
        address = self.head.destination(old.address)
        found = self.head.find(address)
        if found == "unread":
            return None
        address = old.address if isinstance(found, ResourceInstance) else address
        modules, missing = self.head.along(address)
        forgets = any(blocks.forgets(address) for blocks in self.head.blocks_along(address))
        last = modules[-1]
        block = (
            last.module.call(address.modules[len(last.steps)].label)
            if missing and address.modules[len(last.steps) :]
            else last.resources.by_address.get(f"{address.type}.{address.name}")
        )
        # Where the block still has instances, it is their keys that changed.
        is_off = block is not None and not last.repetition(block).names
        row = Row(
            address_text(address),
            "forget" if forgets else "delete",
            sure=not old.unknowns and found != "unknown",
            previous_address=address_text(old.address) if address != old.address else None,
            causes=self._causes("delete", [last.repetition(block).value] if block and is_off else [], ()),
        )
        return Planned(row, old, None)

    def _kept(self, new: ResourceInstance, old: ResourceInstance) -> Planned | None:
        changed = [one for one in (*new.differences, *hazards(old, new)) if one.is_planned]
        action: Action = "replace" if new.replacing else "update" if changed else "move"
        if action == "move" and new.address == old.address:
            return None
        deciding = new.replacing or changed
        sure = not deciding or any(one.sure for one in deciding)
        row = Row(
            address_text(new.address),
            action,
            sure=sure and not new.unknowns and (action == "replace" or all(one.forces == "no" for one in changed)),
            previous_address=address_text(old.address) if new.address != old.address else None,
            attributes=tuple(dict.fromkeys(_shown(new, one) for one in changed)),
            causes=self._causes(action, [one.new for one in deciding], [one.old for one in deciding]),
        )
        return Planned(row, old, new)

    @cached_property
    def _switches(self) -> list[set[Origin]]:
        """For each block that was there already, the defaults that turn it on, as `create = true` does."""
        kept = {id(one.repetition): one for one in self.instances if one.previous}
        return [{origin for origin in _inputs_of(one.choosing) if origin.is_default} for one in kept.values()]

    def _is_only_a_switch(self, origin: Origin, action: Action) -> bool:
        """A new switch is in all that it turns on, and explains none of it. One that turns on everything, no loss."""
        is_in = [origin in own for own in self._switches if any(one.call == origin.call for one in own)]
        return any(is_in) and (action != "delete" or (len(is_in) > 1 and all(is_in)))

    def _causes(self, action: Action, new_values: Sequence[Value], old_values: Sequence[Value]) -> tuple[Cause, ...]:
        """Of the inputs that the values come from, those that are not what they were, or else those that fell away."""
        origins, causes = _inputs_of(new_values), {}
        for origin in origins:
            cause = self._cause(origin)
            if cause and (cause.had_default or not self._is_only_a_switch(origin, action)):
                causes[cause.input] = cause
        lost = {str(one.path[0]) for one in _inputs_of(old_values, with_choices=False) if not one.is_default}
        if action != "replace":  # There, an input that is still read is the one to change to prevent it.
            lost -= {str(one.path[0]) for one in origins}
        return tuple(sorted(causes.values() or map(Cause, lost), key=lambda cause: cause.input))

    def _cause(self, origin: Origin) -> Cause | None:
        old, new = self.calls.get(origin.call, (None, None))
        name = str(origin.path[0])
        if not (old and old.inside and new and new.inside and name in new.inside.module.variables):
            return None
        now = new.inside.lookup("var", name)
        was = old.inside.lookup("var", name) if name in old.inside.module.variables else None
        if canonical(without_blanks(known({name: now}))) == canonical(without_blanks(known({name: was}))):
            return None
        if not origin.is_default or name in old.call.inputs:
            return Cause(name)
        return Cause(name, is_default=True, old_default=as_written(was, name) if was else None, had_default=bool(was))


def _inputs_of(values: Iterable[Value], *, with_choices: bool = True) -> set[Origin]:
    summaries = [value.summary for value in values]
    found = (origin for one in summaries for origin in one.origins | (one.choices if with_choices else frozenset()))
    return {origin for origin in found if origin.call}


def _changed_keys(difference: Difference) -> tuple[Value, Value]:
    """Of two maps, such as tags, only what differs."""
    old, new = difference.old, difference.new
    if not (isinstance(was := old.data, dict) and isinstance(now := new.data, dict)):
        return old, new
    same = {key for key in was.keys() & now.keys() if canonical(was[key]) == canonical(now[key])}
    before, after = (known({key: one for key, one in side.items() if key not in same}) for side in (was, now))
    return before.within(old), after.within(new)


def _shown(instance: ResourceInstance, difference: Difference) -> AttributeChange:
    table, path = resource_type(instance.resource.type), difference.path
    is_sensitive = bool(table and any(f"{one}.".startswith(f"{path}.") for one in table.sensitive))
    before, after = (shown(one, path.split("."), is_sensitive=is_sensitive) for one in _changed_keys(difference))
    return AttributeChange(path, before, after, difference.forces != "no")

"""The expected plan, from the plan that a person has reviewed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.drafting.flow import Flow
from bot.drafting.lines import Line, unsure
from bot.drafting.resources import Seen, keyless
from bot.terraform.address import Address, parse_address
from bot.terraform.plans.model import Change, Plan
from bot.verdict.wording import verbs


class ReviewedPlan:
    """The changes under the module's call, with addresses relative to it."""

    def __init__(self, plan: Plan, old: Flow, new: Flow, file: str) -> None:
        if not plan.complete or plan.unplanned:
            reason = plan.gaps[0].detail if plan.gaps else "it leaves resources out"
            raise InputError(f"is not a whole plan, so it cannot be the standard: {reason}", file=file)
        self._old, self._new = old, new
        self._call = self._find_call(plan, file)
        self._changes = [change for change in plan.changes if self._is_of_migration(change)]
        unchanged = [address for text in plan.unchanged if (address := self._relative(text))]
        staying = [self._place(each) for each in self._changes if each.actions not in (("delete",), ("forget",))]
        if any(self._is_only_old(address) for address in (*unchanged, *staying)):
            raise InputError("is a plan of the old module, not of the migration", file=file)
        if self._changes and not unchanged and {each.actions for each in self._changes} == {("create",)}:
            raise InputError("only creates the module, so it is not a plan of the migration", file=file)

    @property
    def is_empty(self) -> bool:
        return not self._changes

    @property
    def seen(self) -> Seen:
        return Seen(
            {str(keyless(was)): str(keyless(self._place(each))) for each in self._changes if (was := self._was(each))},
            frozenset(str(keyless(self._place(each))) for each in self._changes if each.actions == ("delete",)),
        )

    def losses(self, is_protected: Callable[[Address], bool]) -> list[str]:
        return [str(self._place(each)) for each in self._changes if each.destroys and is_protected(self._place(each))]

    def rows(self, is_protected: Callable[[Address], bool]) -> Iterator[Line]:
        groups: dict[tuple[Address, str], list[Change]] = defaultdict(list)
        for change in self._changes:
            place = self._place(change)
            # Destroying one key of a resource says nothing about its other keys.
            key = place.key if change.actions == ("delete",) and isinstance(place.key, str) else None
            for verb in verbs(change):
                groups[replace(keyless(place), key=key), verb].append(change)
        for (address, verb), changes in groups.items():
            row = {"address": str(address), "action": verb, **self._details(verb, changes)}
            if any(change.destroys for change in changes) and is_protected(address):
                yield unsure("the reviewed plan does this, but it is in the stop box. See `exceptions`.", row)
            elif verb != "move" or "was" in row:
                yield Line(row)

    def _details(self, verb: str, changes: Sequence[Change]) -> dict[str, Any]:
        details: dict[str, Any] = {}
        touched = [change.attributes if verb == "update" else change.forced_by for change in changes]
        if all(touched):
            details["attributes"] = sorted({name for names in touched for name in names})
        if verb == "replace" and all(each.order_known and each.actions[0] == "create" for each in changes):
            details["order"] = "create-first"
        if was := {str(keyless(each)) for each in map(self._was, changes) if each and self._is_only_old(each)}:
            details["was"] = sorted(was)
        return details

    def _find_call(self, plan: Plan, file: str) -> tuple[str, ...]:
        """The labels under which the plan has most of the module's resources."""
        votes: Counter[tuple[str, ...]] = Counter()
        for text in (*(change.address for change in plan.changes), *plan.unchanged):
            address = keyless(parse_address(text))
            for depth in range(len(address.modules) + 1):
                name = str(replace(address, modules=address.modules[depth:]))
                if name in self._old.resources or name in self._new.resources:
                    votes[address.labels[:depth]] += 1
        if not votes and (plan.changes or plan.unchanged):
            raise InputError("has none of this module's resources", file=file)
        return max(votes, key=lambda labels: (votes[labels], labels), default=())

    def _is_of_migration(self, change: Change) -> bool:
        """A tainted or deposed object is an accident of that one workspace."""
        is_accident = change.deposed or change.reason in ("tainted", "requested")
        return self._relative(change.address) is not None and change.parsed.mode == "managed" and not is_accident

    def _relative(self, text: str) -> Address | None:
        address = parse_address(text)
        return self._within(address) if address.labels[: len(self._call)] == self._call else None

    def _within(self, address: Address) -> Address:
        return replace(address, modules=address.modules[len(self._call) :])

    def _place(self, change: Change) -> Address:
        return self._within(change.parsed)

    def _was(self, change: Change) -> Address | None:
        return self._relative(change.previous_address) if change.previous_address else None

    def _is_only_old(self, address: Address) -> bool:
        name = str(keyless(address))
        return address.mode == "managed" and name in self._old.resources and name not in self._new.resources

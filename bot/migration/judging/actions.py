"""The findings and notes that the changes of a plan get."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from bot.migration.findings import Finding
from bot.migration.judging import expectations
from bot.migration.judging.causes import cause_in_call, cause_of_rename
from bot.migration.judging.costs import cost_of, costly_updates
from bot.migration.judging.layout import Entry, Instance, Layout
from bot.migration.judging.renames import Rename, is_recipe_target, renames_in, renames_outside
from bot.migration.judging.rulebook import Rulebook
from bot.migration.judging.wording import happens, listed, verbs

_IGNORED = "ignored, as the settings ask."
_OUTSIDE = "It is not part of the migration. Make that change on its own, or accept it."
_DRIFTED = "It was changed outside Terraform, and the plan puts it back."


class Actions:
    """Collects what is to be said as changes are handed to it."""

    def __init__(self, layout: Layout) -> None:
        self.findings: list[Finding] = []
        self._layout = layout
        self._noted: dict[str, list[str]] = defaultdict(list)

    @property
    def notes(self) -> list[str]:
        return [f"{listed(addresses)}: {text}" for text, addresses in self._noted.items()]

    def judge_by_recipe(self, instance: Instance, *, resumed: bool) -> None:
        """`resumed`: an apply may have failed half way, and left the second half of a replacement."""
        unexplained = [entry for entry in instance.entries if not self._explain(entry, resumed)]
        self._report(instance, unexplained, "")
        self._check_sequence(instance)

    def forbid_all(self, instance: Instance, cause: str) -> None:
        self._report(instance, instance.entries, cause)

    def forbid_destroys(self, instance: Instance, cause: str) -> None:
        destroys = (entry for entry in instance.entries if entry.change.destroys or expectations.stops(entry))
        self.findings += [self._finding(entry, None, cause) for entry in destroys if not expectations.is_noise(entry)]

    def judge_stop_box(self, instance: Instance) -> dict[str, Rename]:
        """Nothing but a stop is a finding. Gives the likely renames of what is no stop."""
        renames = renames_in(instance, instance.entries)
        for entry in instance.entries:
            rename = renames.get(entry.change.address)
            if expectations.stops(entry):
                self.findings.append(self._finding(entry, rename, ""))
                renames.pop(entry.change.address, None)
            elif entry.change.destroys or costly_updates(entry.change, _rulebook(entry).cost(entry.place.relative)):
                self._note_cost(entry)
        return renames

    def judge_outside(self, entries: Sequence[Entry], rulebook: Rulebook) -> None:
        """Changes that no recipe speaks of, in a plan that should hold nothing but the migration."""
        renames = renames_outside(entries)
        drifted = self._layout.drifted
        for entry in entries:
            change = entry.change
            if entry.is_ignored:
                self._noted[_IGNORED].append(change.address)
                continue
            rename = renames.get(change.address)
            cause = cause_of_rename(rename) if rename else _DRIFTED if change.address in drifted else _OUTSIDE
            cost = cost_of(change, rulebook.cost(entry.address))
            self.findings.append(_plain_finding(entry, change.address, cause, cost, rename))

    def _explain(self, entry: Entry, resumed: bool) -> bool:
        """Whether the recipe accounts for it. What it gets wrong about a row is reported here."""
        if expectations.stops(entry):
            return False
        if exception := expectations.exception_for(entry):
            self._noted[f"destroyed, as expected. {exception.why}"].append(self._layout.label(entry))
            return True
        if verbs(entry.change) == ("move",):
            return bool(entry.places) or entry.origin.relative in _rulebook(entry).old_only
        if resumed and expectations.finishes_replacement(entry):
            self._noted["left over from an apply that did not finish."].append(self._layout.label(entry))
            return True
        rows = expectations.matching_rows(entry)
        fits = any(not expectations.stray_attributes(entry, row) and expectations.in_order(entry, row) for row in rows)
        if fits:
            self._note_cost(entry)
        return fits

    def _report(self, instance: Instance, entries: Sequence[Entry], cause: str) -> None:
        renames = renames_in(instance, entries)
        lacks_moves = any(rename.by_recipe for rename in renames.values())
        for entry in entries:
            if expectations.is_noise(entry):
                self._noted[_IGNORED].append(self._layout.label(entry))
            elif lacks_moves and is_recipe_target(entry) and not cause:
                finding = self._finding(entry, None, "It is created anew because a `moved` block does not apply.")
                self.findings.append(replace(finding, fixable=instance.site.lacks_moved_blocks(instance.modules)))
            else:
                self.findings.append(self._finding(entry, renames.get(entry.change.address), cause))

    def _finding(self, entry: Entry, rename: Rename | None, cause: str) -> Finding:
        fixable = False
        if not cause:
            drifted = entry.change.address in self._layout.drifted
            cause, fixable = cause_in_call(entry, rename, _DRIFTED if drifted else "")
        cost = cost_of(entry.change, _rulebook(entry).cost(entry.place.relative))
        finding = _plain_finding(entry, self._layout.label(entry), cause, cost, rename)
        return replace(finding, kind="stop" if expectations.stops(entry) else "unexpected", fixable=fixable)

    def _note_cost(self, entry: Entry) -> None:
        if cost := cost_of(entry.change, _rulebook(entry).cost(entry.place.relative)):
            self._noted[f"{verbs(entry.change)[-1]}. {cost}"].append(self._layout.label(entry))

    def _check_sequence(self, instance: Instance) -> None:
        """Some updates must not share an apply with other changes."""
        acting = [entry for entry in instance.entries if entry.change.actions]
        sharing = defaultdict(list)
        for entry in acting:
            for update in costly_updates(entry.change, _rulebook(entry).cost(entry.place.relative)):
                sharing[update].append(entry)
        for update, entries in sharing.items():
            if (update.alone and len(acting) > 1) or (update.one_at_a_time and len(entries) > 1):
                self.findings += self._not_alone(entries, update.attribute, update.says)

    def _not_alone(self, entries: Iterable[Entry], attribute: str, cost: str) -> list[Finding]:
        return [
            Finding(
                "unexpected",
                f"`{attribute}` of `{self._layout.label(entry)}` changes in the same apply as other resources.",
                entry.change.address,
                "not-alone",
                (attribute,),
                cause="Make this change in an apply of its own.",
                cost=cost,
            )
            for entry in entries
        ]


def _plain_finding(entry: Entry, label: str, cause: str, cost: str, rename: Rename | None) -> Finding:
    change = entry.change
    action = "+".join(verbs(change)) + ("-deposed" if change.deposed else "")
    if "replace" in action and change.actions[0] == "create":
        # Accepting a replacement with no outage must not cover one with an outage.
        action += "-create-first"
    moved_out = f" It was `{change.previous_address}`." if change.previous_address and not entry.places else ""
    return Finding(
        "unexpected",
        f"`{label}` {happens(change)}.{moved_out}",
        change.address,
        action,
        change.forced_by or change.attributes,
        cause,
        cost,
        rename.block if rename else "",
    )


def _rulebook(entry: Entry) -> Rulebook:
    return entry.place.site.rulebook

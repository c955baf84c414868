"""The findings and notes that the changes of a plan get, each with its likely cause."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from bot.records.findings import Finding
from bot.verdict.changes import Entry, Instance, Layout, Place
from bot.verdict.expected import (
    doubtful_rows,
    exception_for,
    exceptions_naming,
    finishes_replacement,
    in_order,
    is_noise,
    matching_rows,
    rows_at,
    stops,
    stray_attributes,
)
from bot.verdict.renames import Rename, is_recipe_target, renames_in, renames_outside
from bot.verdict.rules import Rulebook, cost_of, costly_updates
from bot.verdict.wording import happens, listed, verbs

Diagnosis = tuple[str, bool]
"""The cause, and whether translating the old call again would mend it."""

_IGNORED = "ignored, as the settings ask."
_OUTSIDE = "It is not part of the migration. Make that change on its own, or accept it."
_DRIFTED = "It was changed outside Terraform, and the plan puts it back."


def cause_in_call(entry: Entry, rename: Rename | None, drift: str) -> Diagnosis:
    """The most certain explanation first. `drift` says that the resource was changed by hand, if it was."""
    change = entry.change
    if change.reason == "tainted":
        return "A failed apply or `terraform taint` marked it. If it is sound, run `terraform untaint` on it.", False
    if change.reason == "requested":
        return "Plan again without `-replace`.", False
    if change.deposed:
        return "An earlier replacement did not finish, and left its old object behind.", False
    return (
        _from_addresses(entry, rename)
        or _from_inputs(entry)
        or (cause_of_rename(rename) if rename else drift or _from_recipe(entry), False)
    )


def cause_of_rename(rename: Rename) -> str:
    return f"This looks like a rename to `{rename.target}`. If it is, a `moved` block keeps the resource."


def _from_addresses(entry: Entry, rename: Rename | None) -> Diagnosis | None:
    place = entry.place
    site = place.site
    if not entry.places:
        return "A `moved` block takes it out of the module.", False
    if rename and rename.by_recipe:
        return _missing_move(place), site.lacks_moved_blocks(place.modules)
    is_destroyed = entry.change.actions == ("delete",)
    if is_destroyed and site.has_lost_its_label(place.modules):
        return _renamed_label(place), True
    is_unmoved = is_recipe_target(entry) or (is_destroyed and place.relative in site.rulebook.old_only)
    if is_unmoved and site.hides_module_moves:
        return (
            "Terragrunt copies the unit's `moved.tf` over the module's own, so the module's moves are lost. "
            "Give the file another name."
        ), False
    return None


def _missing_move(place: Place) -> str:
    if not place.site.lacks_moved_blocks(place.modules):
        return "The code has its `moved` block, so this plan may be of other code."
    if place.modules and place.modules[-1].key is not None:
        return "Its `moved` block is missing. Each instance of the call needs a set of its own, with its key."
    if len(place.modules) > 1:
        return "Its `moved` block is missing. It belongs next to the call, not in the root module."
    return "Its `moved` block is missing."


def _renamed_label(place: Place) -> str:
    migration = place.site.migration
    if migration.old.label == migration.new.label:
        return "The call has another address now, and no `moved` block says so."
    return f"The label changes from `{migration.old.label}` to `{migration.new.label}` with no `moved` block."


def _from_inputs(entry: Entry) -> Diagnosis | None:
    site = entry.place.site
    deciding = _deciding_inputs(entry)
    differences = [finding for finding in site.call_findings if _overlap(finding.attributes, deciding)]
    if differences:
        return " ".join(finding.message for finding in differences[:2]), any(each.fixable for each in differences)
    return None


def _from_recipe(entry: Entry) -> str:
    place, origin = entry.place, entry.origin
    for exception in exceptions_naming(entry) if entry.change.actions == ("delete",) else ():
        if origin.site.holds(exception.when, origin.modules) is None:
            return _cannot_tell(path for _, path in exception.when.inputs())
    for row in doubtful_rows(entry):
        if row.when and row not in rows_at(entry):
            return _cannot_tell(path for _, path in row.when.inputs())
    for row in matching_rows(entry):
        if stray := stray_attributes(entry, row):
            return f"The recipe expects only {listed(row.attributes)} to change here, and not {listed(stray)}."
        if row.order:
            return f"The recipe requires the order `{row.order}`, which this plan does not show."
    hints = [cause.hint for cause in place.site.rulebook.causes.find(place.relative) if cause.hint]
    if deciding := _deciding_inputs(entry):
        hints.append(f"An input may not have translated: check {listed(deciding)}.")
    return " ".join(hints) or _nothing_expects(entry)


def _nothing_expects(entry: Entry) -> str:
    rulebook = entry.place.site.rulebook
    if not entry.place.site.has_recipe:
        return (
            "The new version drops or changes it. Look for an input or a `moved` block in the module's upgrade notes."
        )
    if not rulebook.expectations:
        return "The recipe does not know what this migration's plan should be, so a person must judge it."
    expected = [action for row in rows_at(entry) for action in row.actions]
    if expected and verbs(entry.change)[-1] not in expected:
        return f"The recipe expects {listed(expected, 'or')} here."
    return "The recipe does not expect this."


def _cannot_tell(paths: Iterable[str]) -> str:
    return (
        f"Whether this is safe depends on {listed(list(paths))}, whose value the code before this change does not show."
    )


def _deciding_inputs(entry: Entry) -> list[str]:
    causes = entry.place.site.rulebook.causes.find(entry.place.relative)
    return list(dict.fromkeys(path for cause in causes for path in cause.inputs))


def _overlap(paths: Iterable[str], others: list[str]) -> bool:
    """Whether one of the paths is, holds or lies in one of the others."""
    return any(
        all(
            mine == theirs or "*" in (mine, theirs)
            for mine, theirs in zip(path.split("."), other.split("."), strict=False)
        )
        for path in paths
        for other in others
    )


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
        destroys = (entry for entry in instance.entries if entry.change.destroys or stops(entry))
        self.findings += [self._finding(entry, None, cause) for entry in destroys if not is_noise(entry)]

    def judge_stop_box(self, instance: Instance) -> dict[str, Rename]:
        """Nothing but a stop is a finding. Gives the likely renames of what is no stop."""
        renames = renames_in(instance, instance.entries)
        for entry in instance.entries:
            rename = renames.get(entry.change.address)
            if stops(entry):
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
        if stops(entry):
            return False
        if exception := exception_for(entry):
            self._noted[f"destroyed, as expected. {exception.why}"].append(self._layout.label(entry))
            return True
        if verbs(entry.change) == ("move",):
            return bool(entry.places) or entry.origin.relative in _rulebook(entry).old_only
        if resumed and finishes_replacement(entry):
            self._noted["left over from an apply that did not finish."].append(self._layout.label(entry))
            return True
        rows = matching_rows(entry)
        fits = any(not stray_attributes(entry, row) and in_order(entry, row) for row in rows)
        if fits:
            self._note_cost(entry)
        return fits

    def _report(self, instance: Instance, entries: Sequence[Entry], cause: str) -> None:
        renames = renames_in(instance, entries)
        lacks_moves = any(rename.by_recipe for rename in renames.values())
        for entry in entries:
            if is_noise(entry):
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
        return replace(finding, kind="stop" if stops(entry) else "unexpected", fixable=fixable)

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

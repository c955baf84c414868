"""The findings and notes that the changes of a plan get, each with its likely cause."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from bot.basics.wording import listed
from bot.records.findings import Finding
from bot.verdict.changes import AddressInCall, ChangesByCall, LocatedChange, PlannedInstance
from bot.verdict.expected import (
    doubtful_rows,
    exception_for,
    exceptions_naming,
    finishes_replacement,
    in_order,
    is_noise,
    matching_rows,
    other_attributes,
    rows_at,
    stops,
)
from bot.verdict.renames import Rename, is_recipe_target, renames_in, renames_outside
from bot.verdict.rules import Rulebook, cost_of, costly_updates
from bot.verdict.wording import happens, verbs

_LikelyCause = tuple[str, bool]
"""The cause, and whether translating the old call again would fix it."""

_IGNORED = "ignored, as the settings ask."
_OUTSIDE = "It is not part of the migration. Make that change on its own, or accept it."
_DRIFTED = "It was changed outside Terraform, and the plan puts it back."


class Actions:
    """Collects what is to be said as changes are handed to it."""

    def __init__(self, by_call: ChangesByCall) -> None:
        self.findings: list[Finding] = []
        self._by_call = by_call
        self._noted: dict[str, list[str]] = defaultdict(list)

    @property
    def notes(self) -> list[str]:
        return [f"{listed(addresses)}: {text}" for text, addresses in self._noted.items()]

    def judge_by_recipe(self, instance: PlannedInstance, *, resumed: bool) -> None:
        """`resumed`: an apply may have failed half way, and left the second half of a replacement."""
        unexplained = [located for located in instance.changes if not self._explain(located, resumed)]
        self._report(instance, unexplained, "")
        self._check_sequence(instance)

    def forbid_all(self, instance: PlannedInstance, cause: str) -> None:
        self._report(instance, instance.changes, cause)

    def forbid_destroys(self, instance: PlannedInstance, cause: str) -> None:
        destroys = (located for located in instance.changes if located.change.destroys or stops(located))
        self.findings += [self._finding(located, None, cause) for located in destroys if not is_noise(located)]

    def judge_stop_box(self, instance: PlannedInstance) -> dict[str, Rename]:
        """Nothing but a stop is a finding. Gives the likely renames of what is no stop."""
        renames = renames_in(instance, instance.changes)
        for located in instance.changes:
            rename = renames.get(located.change.address)
            if stops(located):
                self.findings.append(self._finding(located, rename, ""))
                renames.pop(located.change.address, None)
            elif located.change.destroys or costly_updates(
                located.change, _rulebook(located).cost(located.location.relative)
            ):
                self._note_cost(located)
        return renames

    def judge_outside(self, changes: Sequence[LocatedChange], rulebook: Rulebook) -> None:
        """Changes that no recipe speaks of, in a plan that should hold nothing but the migration."""
        renames = renames_outside(changes)
        drifted = self._by_call.drifted
        for located in changes:
            change = located.change
            if located.is_ignored:
                self._noted[_IGNORED].append(change.address)
                continue
            rename = renames.get(change.address)
            cause = _cause_of_rename(rename) if rename else _DRIFTED if change.address in drifted else _OUTSIDE
            cost = cost_of(change, rulebook.cost(located.address))
            self.findings.append(_plain_finding(located, change.address, cause, cost, rename))

    def _explain(self, located: LocatedChange, resumed: bool) -> bool:
        """Whether the recipe accounts for it. What it gets wrong about a row is reported here."""
        if stops(located):
            return False
        if exception := exception_for(located):
            self._noted[f"destroyed, as expected. {exception.why}"].append(self._by_call.label(located))
            return True
        if verbs(located.change) == ("move",):
            return bool(located.locations) or located.origin.relative in _rulebook(located).old_only
        if resumed and finishes_replacement(located):
            self._noted["left over from an apply that did not finish."].append(self._by_call.label(located))
            return True
        rows = matching_rows(located)
        fits = any(not other_attributes(located, row) and in_order(located, row) for row in rows)
        if fits:
            self._note_cost(located)
        return fits

    def _report(self, instance: PlannedInstance, changes: Sequence[LocatedChange], cause: str) -> None:
        renames = renames_in(instance, changes)
        lacks_moves = any(rename.by_recipe for rename in renames.values())
        for located in changes:
            if is_noise(located):
                self._noted[_IGNORED].append(self._by_call.label(located))
            elif lacks_moves and is_recipe_target(located) and not cause:
                finding = self._finding(located, None, "It is created anew because a `moved` block does not apply.")
                self.findings.append(replace(finding, fixable=instance.call.lacks_moved_blocks(instance.modules)))
            else:
                self.findings.append(self._finding(located, renames.get(located.change.address), cause))

    def _finding(self, located: LocatedChange, rename: Rename | None, cause: str) -> Finding:
        fixable = False
        if not cause:
            drifted = located.change.address in self._by_call.drifted
            cause, fixable = _cause_in_call(located, rename, _DRIFTED if drifted else "")
        cost = cost_of(located.change, _rulebook(located).cost(located.location.relative))
        finding = _plain_finding(located, self._by_call.label(located), cause, cost, rename)
        return replace(finding, kind="stop" if stops(located) else "unexpected", fixable=fixable)

    def _note_cost(self, located: LocatedChange) -> None:
        if cost := cost_of(located.change, _rulebook(located).cost(located.location.relative)):
            self._noted[f"{verbs(located.change)[-1]}. {cost}"].append(self._by_call.label(located))

    def _check_sequence(self, instance: PlannedInstance) -> None:
        """Some updates must not share an apply with other changes."""
        acting = [located for located in instance.changes if located.change.actions]
        sharing = defaultdict(list)
        for located in acting:
            for update in costly_updates(located.change, _rulebook(located).cost(located.location.relative)):
                sharing[update].append(located)
        for update, changes in sharing.items():
            if (update.alone and len(acting) > 1) or (update.one_at_a_time and len(changes) > 1):
                self.findings += self._not_alone(changes, update.attribute, update.says)

    def _not_alone(self, changes: Iterable[LocatedChange], attribute: str, cost: str) -> list[Finding]:
        return [
            Finding(
                "unexpected",
                f"`{attribute}` of `{self._by_call.label(located)}` changes in the same apply as other resources.",
                located.change.address,
                "not-alone",
                (attribute,),
                cause="Make this change in an apply of its own.",
                cost=cost,
            )
            for located in changes
        ]


def _plain_finding(located: LocatedChange, label: str, cause: str, cost: str, rename: Rename | None) -> Finding:
    change = located.change
    action = "+".join(verbs(change)) + ("-deposed" if change.deposed else "")
    if "replace" in action and change.actions[0] == "create":
        # Accepting a replacement with no outage must not cover one with an outage.
        action += "-create-first"
    moved_out = f" It was `{change.previous_address}`." if change.previous_address and not located.locations else ""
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


def _rulebook(located: LocatedChange) -> Rulebook:
    return located.location.call.rulebook


def _cause_in_call(located: LocatedChange, rename: Rename | None, drift: str) -> _LikelyCause:
    """The most certain explanation first. `drift` says that the resource was changed by hand, if it was."""
    change = located.change
    if change.reason == "tainted":
        return "A failed apply or `terraform taint` marked it. If it is sound, run `terraform untaint` on it.", False
    if change.reason == "requested":
        return "Plan again without `-replace`.", False
    if change.deposed:
        return "An earlier replacement did not finish, and left its old object behind.", False
    return (
        _from_addresses(located, rename)
        or _from_inputs(located)
        or (_cause_of_rename(rename) if rename else drift or _from_recipe(located), False)
    )


def _cause_of_rename(rename: Rename) -> str:
    return f"This looks like a rename to `{rename.target}`. If it is, a `moved` block keeps the resource."


def _from_addresses(located: LocatedChange, rename: Rename | None) -> _LikelyCause | None:
    location = located.location
    call = location.call
    if not located.locations:
        return "A `moved` block takes it out of the module.", False
    if rename and rename.by_recipe:
        return _missing_move(location), call.lacks_moved_blocks(location.modules)
    is_destroyed = located.change.actions == ("delete",)
    if is_destroyed and call.has_lost_its_label(location.modules):
        return _renamed_label(location), True
    is_unmoved = is_recipe_target(located) or (is_destroyed and location.relative in call.rulebook.old_only)
    if is_unmoved and call.hides_module_moves:
        return (
            "Terragrunt copies the unit's `moved.tf` over the module's own, so the module's moves are lost. "
            "Give the file another name."
        ), False
    return None


def _missing_move(location: AddressInCall) -> str:
    if not location.call.lacks_moved_blocks(location.modules):
        return "The code has its `moved` block, so this plan may be of other code."
    if location.modules and location.modules[-1].key is not None:
        return "Its `moved` block is missing. Each instance of the call needs a set of its own, with its key."
    if len(location.modules) > 1:
        return "Its `moved` block is missing. It belongs next to the call, not in the root module."
    return "Its `moved` block is missing."


def _renamed_label(location: AddressInCall) -> str:
    migration = location.call.migration
    if migration.old.label == migration.new.label:
        return "The call has another address now, and no `moved` block says so."
    return f"The label changes from `{migration.old.label}` to `{migration.new.label}` with no `moved` block."


def _from_inputs(located: LocatedChange) -> _LikelyCause | None:
    call = located.location.call
    deciding = _deciding_inputs(located)
    differences = [finding for finding in call.call_findings if _overlap(finding.attributes, deciding)]
    if differences:
        return " ".join(finding.message for finding in differences[:2]), any(each.fixable for each in differences)
    return None


def _from_recipe(located: LocatedChange) -> str:
    location, origin = located.location, located.origin
    for exception in exceptions_naming(located) if located.change.actions == ("delete",) else ():
        if origin.call.holds(exception.when, origin.modules) is None:
            return _cannot_tell(path for _, path in exception.when.inputs())
    for row in doubtful_rows(located):
        if row.when and row not in rows_at(located):
            return _cannot_tell(path for _, path in row.when.inputs())
    for row in matching_rows(located):
        if others := other_attributes(located, row):
            return f"The recipe expects only {listed(row.attributes)} to change here, and not {listed(others)}."
        if row.order:
            return f"The recipe requires the order `{row.order}`, which this plan does not show."
    hints = [cause.hint for cause in location.call.rulebook.causes.find(location.relative) if cause.hint]
    if deciding := _deciding_inputs(located):
        hints.append(f"An input may not have translated: check {listed(deciding)}.")
    return " ".join(hints) or _nothing_expects(located)


def _nothing_expects(located: LocatedChange) -> str:
    rulebook = located.location.call.rulebook
    if not located.location.call.has_recipe:
        return (
            "The new version drops or changes it. Look for an input or a `moved` block in the module's upgrade notes."
        )
    if not rulebook.expectations:
        return "The recipe does not know what this migration's plan should be, so a person must judge it."
    expected = [action for row in rows_at(located) for action in row.actions]
    if expected and verbs(located.change)[-1] not in expected:
        return f"The recipe expects {listed(expected, conjunction='or')} here."
    return "The recipe does not expect this."


def _cannot_tell(paths: Iterable[str]) -> str:
    return (
        f"Whether this is safe depends on {listed(list(paths))}, whose value the code before this change does not show."
    )


def _deciding_inputs(located: LocatedChange) -> list[str]:
    causes = located.location.call.rulebook.causes.find(located.location.relative)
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

"""The findings and notes that the changes of a plan get, each with its likely cause."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from bot.basics.wording import listed
from bot.records.findings import Finding
from bot.verdict.call import PlanContext
from bot.verdict.causes import cause_in_call, cause_of_rename, stated_cause
from bot.verdict.changes import ChangesByCall, LocatedChange, PlannedInstance
from bot.verdict.expected import exception_for, finishes_replacement, is_expected, is_loss, is_noise, stops
from bot.verdict.forecast_rows import ForecastCauses
from bot.verdict.losses import Losses
from bot.verdict.refactors import PlannedRefactors
from bot.verdict.renames import Rename, is_recipe_target, renames_in, renames_outside
from bot.verdict.rules import cost_of, costly_updates
from bot.verdict.wording import happens, verbs

_IGNORED = "ignored, as the settings ask."
_OUTSIDE = "It is not part of the migration. Make that change on its own, or accept it."
_MAY_FOLLOW = "It is outside what this change edits. It may use an output that changes, or be left from earlier work."
_MOVED_WRONGLY = "Its `moved` block may pair the wrong two, or its arguments differ at the new address."
_GIVEN_UP = "This change deletes its `resource` block. If that is meant, accept it."
_PROTECTED = "The policy protects it."
_TWIN = "Another of its type is created, so the old one would run on unmanaged beside it. A `moved` block keeps it."
_DRIFTED = "It was changed outside Terraform, and the plan puts it back."


class Actions:
    """Collects what is to be said as changes are handed to it."""

    def __init__(
        self, context: PlanContext, by_call: ChangesByCall, refactors: PlannedRefactors, losses: Losses
    ) -> None:
        self.findings: list[Finding] = []
        self.moved_blocks: list[str] = []
        self._names_every_loss = context.policy.names_every_loss
        self._has_recipe = context.has_recipe
        self._by_call = by_call
        self._refactors = refactors
        self._losses = losses
        self._forecast_causes = ForecastCauses(context.forecast)
        self._noted: dict[str, list[str]] = defaultdict(list)

    @property
    def notes(self) -> list[str]:
        return [f"{listed(addresses)}: {text}" for text, addresses in self._noted.items()]

    def judge_by_recipe(self, instance: PlannedInstance, *, resumed: bool) -> None:
        """`resumed`: an apply may have failed half way, and left the second half of a replacement."""
        unexplained = [located for located in instance.changes if not self._explain(located, resumed)]
        if not instance.call.has_recipe:
            unexplained = [located for located in unexplained if not self._excuse(located)]
        self._report(instance, unexplained, "")
        self._check_sequence(instance)

    def forbid_all(self, instance: PlannedInstance, cause: str) -> None:
        self._report(instance, instance.changes, cause)

    def forbid_outside(self, changes: Iterable[LocatedChange], cause: str) -> None:
        self.findings += [self._finding(located, None, cause) for located in changes]

    def forbid_destroys(self, instance: PlannedInstance, cause: str) -> None:
        destroys = (located for located in instance.changes if located.change.destroys or stops(located))
        self.findings += [self._finding(located, None, cause) for located in destroys if not is_noise(located)]

    def judge_losses(self, instance: PlannedInstance, *, resumed: bool) -> None:
        """For a call whose creates and updates need no row."""
        renames = renames_in(instance, instance.changes)
        for located in instance.changes:
            rename = renames.get(located.change.address)
            if stops(located):
                self.findings.append(self._finding(located, rename, ""))
            elif not (self._names_every_loss and _leaves(located)):
                self._note_cost(located)
            elif not self._explain(located, resumed) and not self._excuse(located):
                twin = located.change.actions == ("forget",) and self._losses.has_twin_created(located)
                self.findings.append(self._finding(located, rename, _TWIN if twin else ""))
            if rename and (self._names_every_loss or not stops(located)):
                self.moved_blocks.append(rename.block)

    def judge_outside(self, changes: Sequence[LocatedChange], *, strict: bool) -> None:
        """Changes outside every call that changes. `strict`: the plan should hold nothing but the migration."""
        counted = [
            located for located in changes if strict or stops(located) or (self._names_every_loss and _leaves(located))
        ]
        renames = renames_outside(changes) if counted else {}
        for located in counted:
            if orphaned := self._refactors.orphaned_call(located.change):
                self.findings.append(orphaned)
                self.moved_blocks.append(orphaned.moved_block)
            elif not self._excuse(located):
                self._report_outside(located, renames.get(located.change.address))

    def _report_outside(self, located: LocatedChange, rename: Rename | None) -> None:
        change = located.change
        if explained := self._refactors.explain(change):
            cause, rename = explained
        elif self._by_call.protection.is_given_up(change) and change.destroys:
            cause, rename = _GIVEN_UP, None
        else:
            cause = stated_cause(change) or (cause_of_rename(rename) if rename else self._cause_outside(located))
        self.findings.append(self._finding(located, rename, cause))
        if rename and self._names_every_loss:
            self.moved_blocks.append(rename.block)

    def _cause_outside(self, located: LocatedChange) -> str:
        if located.change.address in self._by_call.drifted:
            return _DRIFTED
        if located.change.actions == ("forget",) and self._losses.has_twin_created(located):
            return _TWIN
        if located.change.previous_address and self._refactors.is_target(located.address):
            return _MOVED_WRONGLY
        if cause := self._forecast_causes.of(located.change):
            return cause
        return _OUTSIDE if self._has_recipe and not stops(located) else _MAY_FOLLOW

    def _excuse(self, located: LocatedChange) -> bool:
        """Notes it, if it is no finding although no written recipe expects it."""
        is_ignored = is_noise(located) and not self._refactors.should_move(located.change)
        note = _IGNORED if is_ignored else self._losses.note_for(located)
        if note:
            self._noted[note].append(self._by_call.label(located))
        return note is not None

    def _explain(self, located: LocatedChange, resumed: bool) -> bool:
        """Whether the recipe accounts for it. What it gets wrong about a row is reported here."""
        if stops(located):
            return False
        if exception := exception_for(located):
            self._noted[f"destroyed, as expected. {exception.why}"].append(self._by_call.label(located))
            return True
        if verbs(located.change) == ("move",):
            return bool(located.locations) or located.origin.relative in located.location.call.rulebook.old_only
        if resumed and finishes_replacement(located):
            self._noted["left over from an apply that did not finish."].append(self._by_call.label(located))
            return True
        fits = is_expected(located)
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
            forecast = self._forecast_causes.of(located.change)
            cause, fixable = cause_in_call(located, rename, _DRIFTED if drifted else "", forecast)
        cost = cost_of(located.change, located.cost)
        if stops(located) and self._by_call.protection.by_policy(located.change):
            cost = f"{_PROTECTED} {cost}".strip()
        finding = _plain_finding(located, self._by_call.label(located), cause, cost, rename)
        return replace(finding, kind="stop" if stops(located) else "unexpected", fixable=fixable)

    def _note_cost(self, located: LocatedChange) -> None:
        if cost := cost_of(located.change, located.cost):
            self._noted[f"{verbs(located.change)[-1]}. {cost}"].append(self._by_call.label(located))

    def _check_sequence(self, instance: PlannedInstance) -> None:
        """Some updates must not share an apply with other changes."""
        acting = [located for located in instance.changes if located.change.actions]
        sharing = defaultdict(list)
        for located in acting:
            for update in costly_updates(located.change, located.cost):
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


def _leaves(located: LocatedChange) -> bool:
    """Whether an object leaves the state."""
    return is_loss(located.change) or "forget" in located.change.actions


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

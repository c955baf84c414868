"""What a forecast means for one call."""

from collections.abc import Iterator, Mapping, Sequence

from bot.basics.wording import listed
from bot.fixing.left import addresses_of
from bot.forecast.addresses import is_in_call, without_keys
from bot.forecast.model import Forecast, Row
from bot.forecast.wording import not_read
from bot.recipes.recipe import DERIVED
from bot.report.fix import ProposedFix
from bot.report.wording import counted
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall
from bot.verdict.problems import is_harmless
from bot.workflows.campaign.model import Outcome
from bot.workspaces.workspace import Workspace


class Expected:
    """One call's share of the forecasts. What lies outside every bumped call counts for each in its workspace."""

    def __init__(
        self,
        config: Configuration,
        call: ModuleCall,
        bumped: Sequence[ModuleCall],
        forecasts: Mapping[Workspace, Forecast],
    ) -> None:
        self.rows: list[Row] = []
        self.problems: list[str] = []
        self.doubts: list[str] = []
        self.workspaces: list[Workspace] = []
        for workspace, found in forecasts.items():
            if own := addresses_of(config, workspace, call):
                others = {at for one in bumped for at in addresses_of(config, workspace, one)} - own
                self._add(found, others)
                self.workspaces.append(workspace)

    def _add(self, found: Forecast, others: set[str]) -> None:
        def is_own(address: str) -> bool:
            return not any(is_in_call(address, other) for other in others)

        # While Terraform refuses the call there is no plan, and what the missing inputs would replace says nothing.
        is_refused = any(one.kind in ("input-refused", "input-required") and is_own(one.call) for one in found.problems)
        self.rows += (row for row in found.rows if is_own(row.address) and (row.action == "delete" or not is_refused))
        self.problems += (one.message for one in found.problems if is_own(one.call))
        self.problems += (f"{not_read(one)}." for one in found.unread if is_own(one.call))
        (self.problems if found.has_failed else self.doubts).extend(found.not_evaluated)

    def outcome(self, left: Sequence[str] = (), edits: Sequence[str] = ()) -> tuple[Outcome, str]:
        """`left` is what else needs a person, and `edits` is what Stopbox writes beside the version."""
        problems = [*left, *self.problems]
        if losses := [row for row in self.rows if row.may_be_a_loss and not is_harmless(row)]:
            sure = [row for row in losses if row.sure and row.is_loss]
            names = list(dict.fromkeys(without_keys(row.address) for row in sure or losses))
            lost = f"The plan {'loses' if sure else 'may lose'} {listed(names, 3)}."
            return "would lose something", " ".join((lost, *problems[:1]))
        if problems:
            return "needs a person", _first_of(problems)
        changed = {row.address for row in self.rows if row.action != "move"}
        plan = f"The plan changes {counted(len(changed), 'resource')}, and loses nothing." if changed else ""
        rest = " ".join(filter(None, (plan, *self.doubts[:1]))) or "The plan changes nothing."
        return ("migrated by Stopbox", f"{_first_of(edits)} {rest}") if edits else ("unchanged", rest)


def outcome_of_edit(
    config: Configuration, call: ModuleCall, bumped: Sequence[ModuleCall], proposed: ProposedFix
) -> tuple[Outcome, str]:
    done = proposed.fix
    expected = Expected(config, call, bumped, done.left)
    own = [one for one in done.rewrite.calls if (one.directory, one.label) == (call.directory, call.label)]
    left = [text for one in own for text in (*one.problems, *one.upgrades)]
    if any(one.id in name for one in expected.workspaces for name in done.moves.commands):
        left.append("It needs `state mv` commands, since no `moved` block can serve.")
    if len(bumped) == 1 or any(row.is_loss for row in expected.rows):
        left += done.moves.problems
    if not (left or expected.workspaces) or (
        proposed.unproved and not (left or expected.problems) and len(bumped) == 1
    ):
        left.append(proposed.not_proved or "Stopbox read no module here, so it made no forecast.")
    return expected.outcome(left, list(_edits(call, proposed, expected)))


def _edits(call: ModuleCall, proposed: ProposedFix, expected: Expected) -> Iterator[str]:
    for one in proposed.fix.rewrite.calls:
        if (one.directory, one.label) == (call.directory, call.label) and (one.masked_call or one.reasons):
            yield from one.reasons if one.recipe.id == DERIVED else [f"The recipe `{one.recipe.id}` translates it."]
    blocks = "".join(proposed.fix.moves.blocks.values())
    moved = (without_keys(row.previous_address) for row in expected.rows if row.previous_address)
    if any(address.rpartition(f"module.{call.label}.")[2] in without_keys(blocks) for address in moved):
        yield "Stopbox adds `moved` blocks."


def _first_of(sentences: Sequence[str]) -> str:
    first, *rest = dict.fromkeys(sentences)
    return f"{first} ({len(rest)} more)" if rest else first

"""What `/stopbox fix` would commit, as the comment, the reply and the commit's message tell it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.editing.rewrite import CallRewrite, Rewrite
from bot.editing.shown_diff import BlockDiff
from bot.fixing.model import Fix
from bot.forecast.model import Forecast
from bot.recipes.recipe import DERIVED
from bot.records.findings import MISSING_MOVE, Finding
from bot.records.pull import Reply
from bot.report.forecast import ShownRow, shown_rows
from bot.report.wording import names
from bot.review.decision import Decision
from bot.review.outcome import Outcome
from bot.verdict.problems import NO_MOVED_BLOCK, PROBLEMS

LOCALLY = "Run `stopbox migrate . --write` on the branch, and push the result."
RAN_OUT = f"Stopbox worked out no fix, because that needs more time or memory than a review may use. {LOCALLY}"
_LEFT = re.compile(r" (?:Left|\d+ things are left) for a person.*", re.DOTALL)


class ProposedFix(Struct, frozen=True):
    fix: Fix
    diffs: Sequence[BlockDiff] = ()
    adds_blocks: bool = False
    unproved: Sequence[str] = ()
    """Why it was not forecast. Empty if it was, or if the settings say that no module is read."""
    failure: str = ""
    """Why none was worked out, for people."""
    passing_failure: str = ""
    """Why a module was not read that may be read another time."""

    @classmethod
    def none(cls, failure: str = "", calls: tuple[CallRewrite, ...] = ()) -> "ProposedFix":
        return cls(Fix(Rewrite({}, calls)), failure=failure)

    @property
    def not_proved(self) -> str:
        return f"No forecast has proved the whole edit. {self.unproved[0]}" if self.unproved else ""


class LikeDiffs(Struct, frozen=True):
    first: BlockDiff
    others: Sequence[str]
    """The file of each."""
    are_equal: bool


class ShownFix(Struct, frozen=True):
    diffs: Sequence[LikeDiffs]
    reasons: Sequence[str]
    left: Sequence[ShownRow]
    outlook: str
    """A sentence on the plan to expect after it."""


def shown_fix(proposed: ProposedFix) -> ShownFix:
    alike = defaultdict(list)
    for diff in proposed.diffs:
        alike[diff.shape].append(diff)
    diffs = [
        LikeDiffs(first, [one.file for one in others], all(one.text == first.text for one in others))
        for first, *others in alike.values()
    ]
    left = proposed.fix.left
    reasons = dict.fromkeys(reason for call in proposed.fix.rewrite.calls for reason in call.reasons)
    rows = shown_rows([(workspace.id, forecast, None) for workspace, forecast in left.items()])
    return ShownFix(diffs, list(reasons), rows, _outlook(proposed, list(left.values())))


def _outlook(proposed: ProposedFix, left: Sequence[Forecast]) -> str:
    after = "With the fix and the `state mv` commands" if proposed.fix.moves.commands else "With the fix"
    if proposed.unproved:
        return proposed.not_proved
    if not left or any(one.unread for one in left):
        return ""
    if any(one.rows for one in left):
        return f"{after}, this is left of the plan, by the forecast:"
    return f"{after}, the forecast is an empty plan." if all(one.is_empty for one in left) else ""


def mends(fix: Fix, outcomes: Iterable[Outcome]) -> bool:
    """Whether it takes away a finding, or a loss that is forecast. To pin a harmless default mends nothing."""
    left = defaultdict(list)
    for workspace, forecast in fix.left.items():
        left[workspace.directory].append(forecast)
    return any(_mends(fix, one, left[one.workspace.directory]) for one in outcomes)


def _mends(fix: Fix, outcome: Outcome, left: Sequence[Forecast]) -> bool:
    if any(one.fixable or (fix.moves.files and lacks_a_move(one)) for one in outcome.findings):
        return True
    if not (left and outcome.forecast):
        return False
    if not {each.call for one in left for each in one.unread} <= {each.call for each in outcome.forecast.unread}:
        return False  # What is no longer seen is not mended.
    problems = {(one.kind, one.call or None, one.input) for forecast in left for one in forecast.problems}
    found = (one for one in outcome.findings if one.action in PROBLEMS and one.action != NO_MOVED_BLOCK)
    if any((one.action, one.address, one.attributes[0]) not in problems for one in found):
        return True
    is_open = outcome.waiting or any(one.is_loss for one in outcome.findings)
    return is_open and bool(_at_risk([outcome.forecast]) - _at_risk(left))


def lacks_a_move(finding: Finding) -> bool:
    return bool(finding.moved_block) or finding.action in (MISSING_MOVE, NO_MOVED_BLOCK)


def _at_risk(forecasts: Iterable[Forecast]) -> set[str]:
    return {row.address for forecast in forecasts for row in forecast.rows if row.may_be_a_loss}


def commit_message(proposed: ProposedFix) -> str:
    """It has no text from the repository, which could close an issue or skip a pipeline from there."""
    fix = proposed.fix
    if not proposed.diffs:
        subject = "Add the moved blocks that keep the resources"
    else:
        subject = "Adapt the code to the new module" + ", and add its moved blocks" * proposed.adds_blocks
    body = ["Stopbox made this commit for the command `/stopbox fix`."]
    body += ["No forecast has proved all of it, because a module was not read."] * bool(proposed.unproved)
    body += ["Its comment says what is left for a person."] * fix.rewrite.needs_a_person
    return f"{subject}\n\n" + "\n".join(body)


def for_a_person(rewrite: Rewrite, decision: Decision) -> list[str]:
    """Less what a finding says. Once the check passes, a plan or an override has answered what no recipe lists."""
    is_open, outcomes = decision.state != "success", decision.outcomes
    own = (text for call in rewrite.calls if is_open or call.recipe.id != DERIVED for text in call.problems)
    findings = (each for one in outcomes for each in (*one.findings, *(finding for finding, _ in one.overridden)))
    said = tuple({finding.message for finding in findings})
    may_lose = any(not one.plan.counted or any(each.is_loss for each in one.findings) for one in outcomes)
    forecast = rewrite.problems if is_open and may_lose else ()  # Plans overrule it.
    return [text for text in dict.fromkeys((*own, *forecast)) if not text.endswith(said)]


def why_no_fix(proposed: ProposedFix, decision: Decision) -> str:
    """Empty where the comment says it anyway: a file or a module that cannot be read."""
    if "unreadable" in decision.roles:
        return ""
    is_unread = any(one.forecast and one.forecast.unread for one in decision.outcomes)
    if proposed.unproved and not proposed.fix.rewrite.files and not is_unread:
        return f"Stopbox worked out no fix. {proposed.unproved[0]}"
    return proposed.failure


def pushed_reply(proposed: ProposedFix, commit: str) -> str:
    rewrite = proposed.fix.rewrite
    left = [*(text for call in rewrite.calls for text in call.problems), *rewrite.problems]
    pushed = f"Pushed `{commit[:7]}`, with {what_it_holds(proposed)} in {names(sorted(rewrite.files), 3)}."
    return " ".join(filter(None, (pushed, proposed.not_proved, *_left(left))))


def nothing_pushed_reply(proposed: ProposedFix, decision: Decision, not_tried: str = "") -> str:
    """`not_tried` says why the settings let no edit be derived."""
    left = _left(for_a_person(proposed.fix.rewrite, decision))
    findings = [each for one in decision.outcomes for each in one.findings if each.kind != "incomplete"]
    has_blocks = any(one.moved_block for one in findings) or any(one.moved_blocks for one in decision.outcomes)
    if has_blocks and not proposed.fix.moves.commands:
        left.append("Stopbox cannot prove the `moved` blocks above. If they are right, add them yourself.")
    elif findings and not left:
        left.append("Stopbox has no edit for the findings above, so they are left for a person.")
    left += [not_tried] if not_tried else proposed.unproved[:1]
    return f"Nothing was pushed. {' '.join(left)}" if left else "There is nothing left that Stopbox can fix."


def without_old_advice(replies: Sequence[Reply]) -> list[Reply]:
    """What one fix left for a person is out of date once another has been answered."""
    earlier = [one for one in replies if one.command == "fix" and not one.refused][:-1]
    return [replace(one, text=_LEFT.sub("", one.text)) if one in earlier else one for one in replies]


def what_it_holds(proposed: ProposedFix) -> str:
    is_derived = all(call.recipe.id == DERIVED for call in proposed.fix.rewrite.calls)
    parts = ["the fix" if is_derived else "the translated inputs"] * bool(proposed.diffs)
    return " and ".join(parts + ["the `moved` blocks"] * proposed.adds_blocks) or "the fix"


def _left(sentences: Sequence[str]) -> list[str]:
    distinct = list(dict.fromkeys(sentences))
    lead = "Left for a person" if len(distinct) == 1 else f"{len(distinct)} things are left for a person. The first"
    return [f"{lead}: {first}" for first in distinct[:1]]

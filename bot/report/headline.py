"""The verdict and the next step: all that a reader on a phone may see."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.changes.detect import Detection
from bot.policy.model import Mode
from bot.records.findings import MISSING_MOVE, verdict_of
from bot.records.pull import Reply
from bot.report.fix import ProposedFix, lacks_a_move, mends, what_it_holds
from bot.report.forecast import changes_nothing, forecast_losses, unread_modules
from bot.report.wording import how_to_plan, names, stop_headline, ways_out_of_waiting, why_uncounted
from bot.review.decision import Decision
from bot.review.outcome import Outcome
from bot.review.promotion import OUT_OF_ORDER
from bot.rollout.applied import ApplyStatus
from bot.terraform.paths import is_terraform_path
from bot.verdict.problems import NO_MOVED_BLOCK, PROBLEMS


class Review(Struct, frozen=True, kw_only=True):
    """Everything that the comment on an unmerged pull request says."""

    decision: Decision
    head: str
    closed: bool = False
    mode: Mode = "enforce"
    detection: Detection | None = None
    proposed: ProposedFix | None = None
    can_push: bool = True
    apply_statuses: Mapping[str, ApplyStatus] = {}
    posters: frozenset[str] = frozenset()
    warnings: tuple[str, ...] = ()
    replies: tuple[Reply, ...] = ()

    @property
    def worth_a_comment(self) -> bool:
        asked = any(not reply.unauthorised for reply in self.replies)
        return bool(self.applied) if self.closed else self.decision.worth_a_comment or asked

    @property
    def applied(self) -> list[str]:
        return [id_ for id_, apply_status in self.apply_statuses.items() if apply_status.migrated]

    @property
    def can_fix(self) -> bool:
        return bool(self.proposed and self.proposed.fix.rewrite.files)


class Headline(Struct, frozen=True):
    icon: str
    title: str
    next_step: str = ""


def headline_of(review: Review) -> Headline:
    headline, decision = _headline(review), review.decision
    if review.closed or decision.state == "failure":
        return headline
    unread = unread_modules(decision.outcomes, with_advice=not review.worth_a_comment)
    return replace(headline, title=f"{headline.title}. {unread}") if unread else headline


def _headline(review: Review) -> Headline:
    decision = review.decision
    if review.closed:
        return _closed(review)
    if decision.stops:
        mend = _fix(review) if _is_fixable(review) else "Mend the cause"
        waive = "If the loss is intended, an approver can comment `/stopbox waive REASON`."
        return Headline("⛔", stop_headline(decision), f"{mend}, then plan again. {waive}")
    if refusal := _refusal(decision):
        return refusal
    if unmoved := _unmoved(decision):
        add = f"{_fix(review)} to add it" if _is_fixable(review) else "Add it"
        step = _ask_for_state_mv(review) or f"{add}, then plan. After `terraform state mv`, just plan. "
        step += "If the loss is intended, comment `/stopbox accept REASON`."
        return Headline("⚠️", f"A `moved` block is missing for {names(unmoved, 2)}", step)
    if problems := _problems(review):
        return problems
    if early := _out_of_order(decision):
        return early
    if decision.waiting:
        return _waiting(review)
    if decision.state == "pending":
        return Headline("⏳", "Waiting for a module", "Stopbox tries again for 15 minutes, and nobody needs to act.")
    if _having(decision, "incomplete"):
        return Headline("❓", f"No complete plan of {_having(decision, 'incomplete')}", _plan_again(review))
    if _having(decision, "unexpected"):
        mend = _fix(review) if _is_fixable(review) else "Mend them"
        step = f"{mend} and plan again, or comment `/stopbox accept REASON` if they are intended."
        return Headline("⚠️", f"Unexpected changes in {_having(decision, 'unexpected')}", step)
    return _passed(review)


def _unmoved(decision: Decision) -> list[str]:
    """What a refactor would destroy, by the code alone. A plan that fell short has more to say."""
    findings = [finding for outcome in decision.outcomes for finding in outcome.findings]
    if any(finding.kind == "incomplete" for finding in findings):
        return []
    return list(dict.fromkeys(one.address or "" for one in findings if one.action == MISSING_MOVE))


def _problems(review: Review) -> Headline | None:
    outcomes = review.decision.outcomes
    found = [(one.workspace.id, each) for one in outcomes for each in one.findings if each.action in PROBLEMS]
    if not found:
        return None
    number, ids = len({each.message for _, each in found}), list(dict.fromkeys(id_ for id_, _ in found))
    mend = _fix(review) if _is_fixable(review) else f"Mend {'it' if number == 1 else 'them'}"
    step = f"{mend}, or comment `/stopbox accept REASON` if this is intended."
    if state_mv := _ask_for_state_mv(review):
        step = f"{state_mv}If the loss is intended, comment `/stopbox accept REASON`."
    elif any(each.action == NO_MOVED_BLOCK for _, each in found):
        step += " After `terraform state mv`, a plan that shows nothing lost clears a missing `moved` block."
    title = f"{'A problem' if number == 1 else f'{number} problems'} in the code of {names(ids, 2)}"
    return Headline("⚠️", title, step)


def _out_of_order(decision: Decision) -> Headline | None:
    """What a plan shows is the weightier news."""
    found = [(one.workspace.id, each) for one in decision.outcomes for each in one.findings]
    early = {id_: finding for id_, finding in found if finding.action == OUT_OF_ORDER}
    if not early or (any(finding.action != OUT_OF_ORDER for _, finding in found) and not decision.waiting):
        return None
    step = f"{next(iter(early.values())).cause} To go ahead now, comment `/stopbox accept REASON`."
    return Headline("⚠️", f"Out of order: an earlier environment comes before {names(list(early), 2)}", step)


def _ask_for_state_mv(review: Review) -> str:
    findings = (finding for outcome in review.decision.outcomes for finding in outcome.findings)
    if not (review.proposed and review.proposed.fix.moves.commands and any(map(lacks_a_move, findings))):
        return ""
    run = f"{_fix(review)}, run" if _is_fixable(review) else "Run"
    return f"{run} each workspace's `state mv` commands below, then plan. "


def _waiting(review: Review) -> Headline:
    waiting = review.decision.waiting
    title = f"Waiting for a plan of {names([one.workspace.id for one in waiting], 2)}"
    if losses := forecast_losses(waiting):
        title += f": {losses}"
    elif nothing := changes_nothing(review.decision.outcomes):
        title += f". {nothing}, by the forecast"
    if review.proposed and _is_fixable(review):
        step = f"{_fix(review)} to commit {what_it_holds(review.proposed)}, then plan."
    elif review.proposed and review.proposed.adds_blocks:
        step = f"{_fix(review)} to commit the `moved` blocks, unless you have used `state mv`, then plan."
    elif review.decision.uncounted:
        workspaces = [one.workspace for one in waiting]
        step = f"A plan was seen, but not counted. {why_uncounted(review.decision.uncounted[-1], workspaces)}"
    else:
        is_listed = len(waiting) > 1 and review.worth_a_comment
        step = "Plan them, as listed under Missing plans." if is_listed else _ask_for_plans(review, waiting)
    if any(one.lapsed_loss for one in waiting):
        step += " An earlier plan showed a loss. Only a whole plan of that state clears it"
        step += ", or `/stopbox skip WORKSPACE REASON`."
    elif all(one.waits_briefly for one in waiting):
        step += " If none comes, this passes by itself once no tool is planning and 15 minutes have gone by."
    elif not review.decision.roles & {"migration", "cleanup"}:
        step += " An approver can go without the plan: `/stopbox skip WORKSPACE REASON`."
    elif all("cleanup" in one.roles for one in waiting):
        step += " It must leave the module alone. If your tool posts no empty plans, this passes after 30 minutes."
    ways = ways_out_of_waiting(review.decision, offers_skip="/stopbox skip" not in step)
    return Headline("⏳", title, " ".join([step, *ways]))


def _plan_again(review: Review) -> str:
    outcomes = [one for one in review.decision.outcomes if verdict_of(one.findings) == "incomplete"]
    findings = [finding for one in outcomes for finding in one.findings]
    mend = f"{_fix(review)}, then plan again." if _is_fixable(review) else _ask_for_plans(review, outcomes)
    if any(finding.action == "no-trace" for finding in findings):
        return f"{mend} If it has applied the migration already, comment `/stopbox applied WORKSPACE`."
    if not _is_fixable(review) and any(finding.action != "cut-short" for finding in findings):
        mend = f"Mend the cause below. Then {mend[0].lower()}{mend[1:]}"
    return f"{mend} An approver can go without the plan: `/stopbox skip WORKSPACE REASON`."


def _ask_for_plans(review: Review, outcomes: Sequence[Outcome]) -> str:
    ways = list(dict.fromkeys(how_to_plan(one.workspace, review.posters) for one in outcomes))
    return ways[0] if len(ways) == 1 else f"Plan each of them. For `{outcomes[0].workspace.id}`: {ways[0]}"


def _closed(review: Review) -> Headline:
    if not review.applied:
        return Headline("⚪", "Closed without merging")
    step = (
        "The base branch still has the old code, so its next apply would undo this. Reopen and merge. "
        "To let it be undone, an approver can comment `/stopbox skip WORKSPACE REASON`."
    )
    return Headline("🚨", f"Closed, but {names(review.applied, 2)} already applied it", step)


def _refusal(decision: Decision) -> Headline | None:
    """What fails the check whatever the plans say."""
    findings = {finding.action: finding for outcome in decision.outcomes for finding in outcome.findings}
    accept = "If it is intended, comment `/stopbox accept REASON`."
    if unreadable := findings.get("unreadable"):
        place = next(outcome.workspace.id for outcome in decision.outcomes if unreadable in outcome.findings)
        step = f"Mend it. An approver can pass it over: `/stopbox skip {place} REASON`."
        if is_terraform_path(place):
            step += " If it is a template, list it under `exclude` in `.stopbox.yml` on the base branch."
        return Headline("❓", unreadable.message, step)
    if "blocks-deleted" in findings:
        waiting = [
            one.workspace.id for one in decision.outcomes if any(f.action == "blocks-deleted" for f in one.findings)
        ]
        step = "Keep them until then. Stopbox opens the clean-up itself when every workspace has applied."
        return Headline("🛑", f"Too early to delete the `moved` blocks: still waiting for {names(waiting)}", step)
    if "revert" in findings:
        return Headline("🛑", "This reverts a module migration", f"Check what its plan destroys. {accept}")
    if "behind" in findings:
        return Headline("🛑", "This branch lacks a migration", f"{findings['behind'].cause} {accept}")
    if "newcomer" in findings:
        return Headline(
            "🛑", "The base branch has a workspace that this branch lacks", "Update the branch and plan again."
        )
    return None


def _passed(review: Review) -> Headline:
    decision = review.decision
    outcomes = decision.outcomes
    planned = [outcome for outcome in outcomes if outcome.plan.counted]
    overridden = any(outcome.overridden or outcome.skip for outcome in outcomes)
    if overridden:
        return Headline("✅", "Passes, with overrides", "Read the overrides below before you merge.")
    if "no workspace" in decision.roles:
        return Headline("✅", "The code is translated; no workspace here plans it, so no plan was verified")
    if "migration" in decision.roles:
        later = [outcome.workspace.id for outcome in outcomes if not outcome.plan.counted]
        gate = f" Gate the apply of {names(later)} with `stopbox upload plan`." if later else ""
        title = "The plan is as expected" if len(planned) == 1 else f"The {len(planned)} plans are as expected"
        step = f"Apply and merge. Stopbox opens the clean-up once every workspace has applied.{gate}"
        return Headline("✅", title if planned else "The code is translated; its plans come after the merge", step)
    if "cleanup" in decision.roles:
        return Headline("✅", "Every workspace has applied, so the `moved` blocks can go", "Merge it.")
    return _passed_with_no_recipe(review) if outcomes else _nothing_judged(review.detection)


def _passed_with_no_recipe(review: Review) -> Headline:
    """A title claims no more than was checked."""
    decision = review.decision
    unplanned = [outcome.workspace.id for outcome in decision.outcomes if not outcome.plan.counted]
    seen = ". A plan was seen, but not counted" if decision.uncounted else ""
    seen += f". {unseen}" if (unseen := _unseen(review.detection)) else ""
    if nothing := changes_nothing(decision.outcomes):
        return Headline("✅", f"{nothing}{'. No plan was verified' if unplanned else ''}{seen}")
    if losses := forecast_losses(decision.outcomes):
        seen += f". By the forecast, {losses}"
    if not unplanned:
        return Headline("✅", f"No plan so far puts a resource at risk{seen}")
    step = f"Read the plan before you apply. {_ask_for_plans(review, decision.outcomes)} Stopbox then checks it."
    if len(unplanned) == len(decision.outcomes):
        return Headline("✅", f"No plan was verified{seen}", step)
    return Headline("✅", f"The plans so far pass, but no plan was verified for {names(unplanned, 2)}{seen}", step)


def _nothing_judged(detection: Detection | None) -> Headline:
    if unseen := _unseen(detection):
        return Headline("✅", unseen)
    if detection and (detection.without_recipe or detection.refactors):
        return Headline("✅", "Nothing here needs a plan, so no plan was verified")
    return Headline("✅", "No module migration here")


def _unseen(detection: Detection | None) -> str:
    if detection and detection.unresolved:
        files = names(list(dict.fromkeys(call.file for call in detection.unresolved)), 2)
        return f"Stopbox cannot work out the module's source in {files}, so it would not see a bump"
    if detection and detection.unread:
        return f"Stopbox cannot read {names(detection.unread, 2)}, so it would not see a change there"
    return ""


def _having(decision: Decision, kind: str) -> str:
    ids = [one.workspace.id for one in decision.outcomes if any(finding.kind == kind for finding in one.findings)]
    return names(ids, 2)


def _is_fixable(review: Review) -> bool:
    return review.can_fix and review.proposed is not None and mends(review.proposed.fix, review.decision.outcomes)


def _fix(review: Review) -> str:
    return "Comment `/stopbox fix`" if review.can_push else "Run `stopbox migrate . --write`"

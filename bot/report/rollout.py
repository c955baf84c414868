"""The comment on a merged pull request, and the clean-up's own text."""

from collections.abc import Sequence

from bot.recipes.recipe import NO_RECIPE
from bot.records.pull import Reply
from bot.records.rollout import OwnedBlock
from bot.report.comment import override_lines
from bot.report.headline import Headline
from bot.report.rendering import render
from bot.report.wording import counted, grouped_findings, names, rollout_waits_for, stop_headline
from bot.review.decision import Decision
from bot.review.promotion import OUT_OF_ORDER
from bot.review.rollout_status import RolloutStatus, WorkspaceStatus

_STAGES = {
    "not started": "↩️ reverted",
    "blocked": "⛔ blocked",
    "merged": "⏳ waiting",
    "applied": "✅ applied",
    "cleaned up": "✅ cleaned up",
}


def worth_a_comment(reports: Sequence[RolloutStatus]) -> bool:
    """A rollout with no recipe stays quiet until something needs a person."""
    return any(
        (report.recipe.id != NO_RECIPE and not report.rollout.ended)
        or report.cleanup.holds
        or report.rollout.ended == "awaits command"
        or report.stalled
        or any(one.is_opened for one in report.upcoming)
        or any(status.blocked and (not report.rollout.ended or status.has_findings) for status in report.statuses)
        for report in reports
    )


def render_rollouts(reports: Sequence[RolloutStatus], replies: Sequence[Reply]) -> str:
    sections = []
    said: set[str] = set()
    for report in _worth_a_section(reports):
        # A workspace has one outcome, however many of the pull request's rollouts it is in.
        outcomes = [one.outcome for one in report.statuses if one.outcome and one.workspace.id not in said]
        said.update(outcome.workspace.id for outcome in outcomes)
        statuses = sorted(report.listed, key=lambda status: not status.waiting)
        if report.rollout.ended == "carried on":
            outcomes, statuses = [], []
        sections.append(
            {
                "headline": rollout_headline(report),
                "recipe": report.recipe,
                "rows": [(status, _STAGES[report.stage(status)], _detail(report, status)) for status in statuses],
                "alerts": _alerts(report),
                "holds": report.cleanup.holds,
                "cleanup": report.cleanup,
                "upcoming": report.upcoming,
                "groups": grouped_findings(outcomes),
                "overrides": override_lines(outcomes),
                "ended": report.rollout.ended,
            }
        )
    return render("rollout.md.j2", sections=sections, replies=replies)


def _worth_a_section(reports: Sequence[RolloutStatus]) -> list[RolloutStatus]:
    """What needs a person comes first. A change with nothing to follow is left out beside one that has."""
    shown = [one for one in reports if one.rollout.ended != "no blocks" or one.listed] or reports
    return sorted(shown, key=lambda report: not any(status.blocked for status in report.statuses))


def rollout_headline(report: RolloutStatus) -> Headline:
    waiting = [status.workspace.id for status in report.statuses if status.waiting]
    decision = Decision(tuple(status.outcome for status in report.statuses if status.outcome))
    if decision.stops:
        return Headline("⛔", stop_headline(decision), "Mend the cause, or have an approver `/stopbox waive REASON`.")
    if held := [one.workspace.id for one in decision.outcomes if one.findings]:
        step = "Mend the findings and plan again, or comment `/stopbox accept REASON` if they are intended."
        if all(each.action == OUT_OF_ORDER for one in decision.outcomes for each in one.findings):
            step = "Plan again once the earlier environments are ready, or comment `/stopbox accept REASON`."
        if decision.verdict == "incomplete":
            step = "Plan it in full. An approver can go without the plan: `/stopbox skip WORKSPACE REASON`."
        return Headline("⚠️", f"Merged, but the plan of {names(held, 2)} does not pass", step)
    if ended := _ended_headline(report):
        return ended
    if not report.statuses:
        step = (
            "Stopbox will not clean up. If a workspace does apply this, list it under `workspaces` in `.stopbox.yml`."
        )
        return Headline("❓", "Merged, but no workspace was found", step)
    if unprotected := [status.workspace.id for status in report.statuses if status.waiting and status.unprotected]:
        step = "Restore the blocks before the next apply. If it has applied them: `/stopbox applied WORKSPACE`."
        return Headline("🚨", f"The blocks were deleted before {names(unprotected, 2)} applied them", step)
    if waiting:
        step = "Apply, and keep the `moved` blocks. If Stopbox cannot see an apply: `/stopbox applied WORKSPACE`."
        return Headline("⏳", f"Merged, and waiting for {names(waiting, 2)} to apply", step)
    if report.cleanup.holds:
        step = "Clear what holds it, or comment `/stopbox cleanup REASON`."
        return Headline("⏸️", "Every workspace has applied, but the clean-up is held", step)
    return Headline("🧹", "Every workspace has applied", "Merge the clean-up.")


def _ended_headline(report: RolloutStatus) -> Headline | None:
    match report.rollout.ended:
        case "no blocks" if report.listed and all(one.reverted for one in report.listed):
            return Headline("↩️", "This bump was reverted")
        case "no blocks" if waiting := [one.workspace.id for one in report.statuses if one.waiting]:
            step = "If Stopbox cannot see an apply: `/stopbox applied WORKSPACE`."
            return Headline("⏳", f"Merged, and waiting for {names(waiting, 2)} to apply", step)
        case "no blocks" if report.all_applied:
            return Headline("✅", "Every workspace here has applied")
        case "no blocks":
            unplanned = [status.workspace.id for status in report.statuses if status.unplanned]
            step = (
                f"No plan of {names(unplanned, 2)} has shown this change, so Stopbox checks the next ones for a loss."
            )
            return Headline("✅", "Merged", step if unplanned else "")
        case "awaits command":
            step = "They are in a module that other repositories may call. If none does: `/stopbox cleanup REASON`."
            return Headline("✅", "Every workspace here has applied, and the blocks stay", step)
        case "cleaned up" if report.rollout.taken:
            return Headline("🎉", "These old blocks are cleaned up")
        case "cleaned up":
            return Headline("🎉", "The migration is finished: applied everywhere, and cleaned up")
        case "blocks kept":
            return Headline("✅", "The rollout is over, and its `moved` blocks stay")
        case "carried on":
            title = f"`{report.rollout.base_branch}` has been merged, and the rollout goes on in its pull request"
            return Headline("➡️", title)
        case "reverted":
            return Headline("↩️", "This migration was reverted")
    return None


def cleanup_title(report: RolloutStatus, blocks: Sequence[OwnedBlock]) -> str:
    return f"Remove the {_kinds(blocks).replace('`', '')} blocks of pull request {report.rollout.pull.number}"


def render_cleanup(
    report: RolloutStatus, migration_url: str, blocks: Sequence[OwnedBlock], files: Sequence[str]
) -> str:
    statuses = [status for status in report.followed if status.apply.proof]
    roots = {status.workspace.directory for status in report.statuses}
    return render(
        "cleanup.md.j2",
        number=report.rollout.pull.number,
        url=migration_url,
        statuses=statuses,
        workspaces=counted(len(statuses), "workspace"),
        files=files,
        modules=sorted({block.directory for block in blocks} - roots),
        kinds=_kinds(blocks),
        orders=[override for override in report.overrides if override.kind == "cleanup"],
        waiting=(),
    )


def _kinds(blocks: Sequence[OwnedBlock]) -> str:
    return names(sorted({block.kind for block in blocks}))


def _detail(report: RolloutStatus, status: WorkspaceStatus) -> str:
    if status.apply.proof and not status.blocked:
        return status.apply.proof.text
    waits_for = rollout_waits_for(report, status)
    return "see below" if status.outcome and status.outcome.findings else waits_for and f"needs {waits_for}"


def _alerts(report: RolloutStatus) -> list[str]:
    by_alert: dict[str, list[str]] = {}
    for status in report.statuses:
        for alert in report.alerts(status):
            by_alert.setdefault(alert, []).append(status.workspace.id)
    alerts = [f"{names(ids)}: {alert}." for alert, ids in by_alert.items()]
    if report.rollout.merged_past:
        alerts.append(f"This was merged past the check, which said: {report.rollout.merged_past}.")
    if report.stalled:
        alerts.append(f"This rollout has stalled: nothing has happened since `{report.applied_at:%Y-%m-%d}`.")
    return alerts

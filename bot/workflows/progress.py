"""Keeps the rows that the dashboard and `stopbox status` show."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from bot.changes.detect import Migration, reaching
from bot.forges.model import Pull
from bot.policy.model import Policy
from bot.recipes.recipe import NO_RECIPE
from bot.records.campaign import CAMPAIGN_BRANCHES
from bot.records.progress import MAINTAINER, HistoryEntry, Progress, actor
from bot.records.rollout import CLEANUP_BRANCHES
from bot.report.headline import Review
from bot.report.wording import (
    APPLIED_BUT_CLOSED,
    REOPENING,
    is_only_early,
    open_waits_for,
    rollout_waits_for,
    worst_finding,
)
from bot.review.facts import Facts, PullRequestCode
from bot.review.outcome import Outcome
from bot.review.rollout_status import RolloutStatus, WorkspaceStatus
from bot.rollout.applied import ApplyStatus
from bot.terraform.module import ModuleCall
from bot.workflows.campaign_bumps import campaigns_of
from bot.workflows.session import Session

LONGEST_HISTORY = 30


def save_review_progress(session: Session, pull: Pull, facts: Facts, review: Review) -> None:
    rows = _review_rows(session, pull, facts, facts.code, review) if facts.code else ()
    session.store.progress.replace(pull.ref.repo, pull.ref.number, rows)


def save_rollout_progress(session: Session, pull: Pull, policy: Policy, reports: Sequence[RolloutStatus]) -> None:
    campaign = _campaign_name(session, pull)
    rows = [
        _rollout_row(_row(session, pull, policy, status.workspace.id), pull, policy, report, status, name)
        for report in reports
        if report.rollout.ended != "carried on"
        for status in report.listed
        for name in status.campaigns or [campaign]
    ]
    session.store.progress.replace(pull.ref.repo, pull.ref.number, rows)


def _row(session: Session, pull: Pull, policy: Policy, workspace: str) -> Progress:
    """What every row of a pull request starts from."""
    return Progress(
        repo=pull.ref.repo,
        repo_path=session.repo.path,
        recipe=NO_RECIPE,
        workspace=workspace,
        stage="open",
        pull=pull.ref.number,
        url=pull.url,
        team=policy.team,
        since=pull.created_at,
        who=MAINTAINER if _is_a_campaigns(pull) else actor(pull.author.login),
        stalled_after_days=policy.stalled_after_days,
    )


def _review_rows(
    session: Session, pull: Pull, facts: Facts, code: PullRequestCode, review: Review
) -> Iterator[Progress]:
    campaign, policy = _campaign_name(session, pull), facts.policy
    for outcome in review.decision.outcomes:
        apply_status = review.apply_statuses.get(outcome.workspace.id, ApplyStatus())
        if review.closed and outcome.workspace.id in facts.let_go_back:
            apply_status = replace(apply_status, migrated=False, alerts=())
        if review.closed and not apply_status.migrated and not _is_a_campaigns(pull):
            continue
        migrations = (
            reaching(code.detection.migrations, code.after, outcome.workspace) if "migration" in outcome.roles else ()
        )
        bumps = reaching(code.detection.without_recipe, code.after, outcome.workspace)
        blocked = _is_blocked(outcome, is_bump=bool(bumps and not migrations))
        row = replace(
            _row(session, pull, policy, outcome.workspace.id),
            waiting_for=open_waits_for(outcome, blocked=blocked),
            alerts=apply_status.alerts,
            history=_history(pull, apply_status.history),
        )
        if blocked:
            row = replace(row, stage="blocked", worst=worst_finding(outcome), since=_found_at(outcome, pull.updated_at))
            row = replace(row, waiting_url=None if review.closed else _earlier_url(pull, outcome))
        if review.closed:
            alerts = (*row.alerts, APPLIED_BUT_CLOSED) if apply_status.migrated else ()
            row = replace(
                row, stage="blocked", abandoned=True, waiting_for=REOPENING, alerts=alerts, since=pull.updated_at
            )
        if campaign and (migrations or bumps):
            yield replace(row, recipe=campaign)
        elif joined := [one.name for one in campaigns_of(session, (*migrations, *bumps))]:
            others = (one.recipe.id for one in migrations if not campaigns_of(session, [one]))
            yield from (replace(row, recipe=name) for name in dict.fromkeys((*joined, *others)))
        elif migrations:
            yield from (replace(row, recipe=recipe) for recipe in dict.fromkeys(one.recipe.id for one in migrations))
        elif row.stage == "blocked" and pull.head_branch.startswith(CLEANUP_BRANCHES) and not pull.from_fork:
            yield replace(row, change="the clean-up")
        elif outcome.verdict == "stop" or (bumps and row.stage == "blocked"):
            # With no recipe, only what needs someone is listed: in `observe` mode, nothing else would show it.
            yield replace(row, change=_name_of(bumps))


def _is_blocked(outcome: Outcome, *, is_bump: bool) -> bool:
    """A migration's findings may be gone once it is planned. What the forecast holds against a bump stays."""
    if outcome.verdict == "stop" or (is_bump and any(one.kind == "unexpected" for one in outcome.findings)):
        return True
    return bool(outcome.findings) and not outcome.waiting


def _rollout_row(
    row: Progress, pull: Pull, policy: Policy, report: RolloutStatus, status: WorkspaceStatus, campaign: str | None
) -> Progress:
    rollout = report.rollout
    alerts = report.alerts(status)
    alerts += [f"merged past the check: {rollout.merged_past}"] if rollout.merged_past else []
    alerts += ["stalled"] if report.stalled else []
    decisions = [
        HistoryEntry(one.at, f"`{one.author}` commented `/stopbox {one.kind}`: {one.reason}")
        for one in report.overrides
        if one.kind != "applied" and one.workspace in ("", status.workspace.id)
    ]
    entries = [HistoryEntry(rollout.merged_at, "merged", pull.url), *status.apply.history, *decisions]
    row = replace(
        row,
        recipe=campaign or rollout.recipe_id,
        stage=report.stage(status),
        waiting_for=rollout_waits_for(report, status),
        alerts=tuple(alerts),
        history=_history(pull, entries),
        since=report.applied_at,
    )
    if row.stage == "blocked":
        since = _found_at(status.outcome, None)
        return replace(
            row, worst=worst_finding(status.outcome), since=since, waiting_url=_earlier_url(pull, status.outcome)
        )
    is_unhealthy = status.apply.healthy is False or (status.apply.healthy is None and policy.cleanup.require_health)
    if rollout.promoting and row.stage == "applied" and is_unhealthy:
        return replace(row, waiting_for="a health check that succeeds")  # The next environment waits for it.
    if (
        (rollout.ended and not (rollout.promoting and status.waiting))
        or status.reverted
        or not (status.waiting or report.all_applied)
    ):
        return replace(row, who="")
    if status.waiting:
        return row
    who = cleanup_actor(policy, row.who)
    since = report.applied_at + timedelta(hours=policy.cleanup.wait_hours)
    return replace(row, who=who, since=since, waiting_url=report.cleanup.url)


def cleanup_actor(policy: Policy, author: str = MAINTAINER) -> str:
    """Nobody, where Stopbox is told to open none."""
    if policy.mode == "observe" or policy.cleanup.mode == "never":
        return ""
    return {"author": author, "code-owners": "a code owner", "none": MAINTAINER}[policy.cleanup.reviewers]


def _earlier_url(pull: Pull, outcome: Outcome | None) -> str | None:
    """Of the earlier environment's pull request, if nothing is to be done on this one."""
    numbers = (one.waits_for_pull for one in outcome.findings) if outcome and is_only_early(outcome) else ()
    number = min(filter(None, numbers), default=None)
    return f"{pull.url.rpartition('/')[0]}/{number}" if number else None


def _found_at(outcome: Outcome | None, otherwise: datetime | None) -> datetime | None:
    return outcome.plan.counted.at if outcome and outcome.plan.counted else otherwise


def _is_a_campaigns(pull: Pull) -> bool:
    return pull.head_branch.startswith(CAMPAIGN_BRANCHES) and not pull.from_fork


def _campaign_name(session: Session, pull: Pull) -> str | None:
    """Only that of a campaign with no written recipe. The others are counted under their recipes."""
    campaigns = session.store.campaigns.in_repo(pull.ref.repo) if _is_a_campaigns(pull) else ()
    return next((one.name for one in campaigns if one.module and one.has_branch(pull.head_branch)), None)


def _name_of(bumps: Sequence[Migration]) -> str:
    def version(call: ModuleCall) -> str:
        return call.version or call.source.version or call.source.ref or ""

    def name(bump: Migration) -> str:
        old, new = (call.source.safe_name or call.label for call in (bump.old, bump.new))
        return " ".join(filter(None, (old, version(bump.old), "→", new if new != old else "", version(bump.new))))

    names = list(dict.fromkeys(map(name, bumps)))
    return f"{names[0]} and {len(names) - 1} more" if len(names) > 1 else "".join(names)


def _history(pull: Pull, entries: Sequence[HistoryEntry]) -> tuple[HistoryEntry, ...]:
    opened = HistoryEntry(pull.created_at, f"opened by `{pull.author.login}`", pull.url)
    return (opened, *sorted(entries, key=lambda entry: entry.at)[-LONGEST_HISTORY:])

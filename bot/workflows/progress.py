"""Keeps the rows that the dashboard and `stopbox status` show."""

from collections.abc import Sequence

from bot.changes.detect import reaching
from bot.forges.model import Pull
from bot.policy.model import Policy
from bot.recipes.recipe import NO_RECIPE
from bot.records.progress import HistoryEntry, Progress
from bot.report.headline import Review
from bot.report.wording import APPLIED_BUT_CLOSED, open_waits_for, rollout_waits_for
from bot.review.facts import Facts
from bot.review.rollout_status import RolloutStatus
from bot.rollout.applied import ApplyStatus
from bot.workflows.session import Session

_LONGEST_HISTORY = 30


def save_review_progress(session: Session, pull: Pull, facts: Facts, review: Review) -> None:
    code = facts.code
    rows = []
    for outcome in review.decision.outcomes:
        apply_status = review.apply_statuses.get(outcome.workspace.id, ApplyStatus())
        if code is None or (review.closed and not apply_status.migrated):
            continue
        migrations = (
            reaching(code.detection.migrations, code.after, outcome.workspace) if "migration" in outcome.roles else ()
        )
        # With no written recipe, only a `stop` is listed: in `observe` mode, nothing else would show it.
        recipes = [one.recipe.id for one in migrations] or ([NO_RECIPE] if outcome.verdict == "stop" else [])
        blocked = review.closed or outcome.verdict == "stop" or (bool(outcome.findings) and not outcome.waiting)
        rows += [
            Progress(
                repo=pull.ref.repo,
                repo_path=session.repo.path,
                recipe=recipe,
                workspace=outcome.workspace.id,
                stage="blocked" if blocked else "open",
                pull=pull.ref.number,
                url=pull.url,
                team=facts.policy.team,
                waiting_for="the pull request to be reopened and merged" if review.closed else open_waits_for(outcome),
                alerts=(*apply_status.alerts, APPLIED_BUT_CLOSED) if review.closed else apply_status.alerts,
                history=_history(pull, apply_status.history),
            )
            for recipe in dict.fromkeys(recipes)
        ]
    session.store.progress.replace(pull.ref.repo, pull.ref.number, rows)


def save_rollout_progress(session: Session, pull: Pull, policy: Policy, reports: Sequence[RolloutStatus]) -> None:
    rows = []
    for report in reports:
        rollout = report.rollout
        if rollout.ended == "carried on":
            continue
        shared_alerts = [f"merged past the check: {rollout.merged_past}"] if rollout.merged_past else []
        shared_alerts += ["stalled"] if report.stalled else []
        for status in report.listed:
            decisions = [
                HistoryEntry(one.at, f"`{one.author}` commented `/stopbox {one.kind}`: {one.reason}")
                for one in report.overrides
                if one.kind != "applied" and one.workspace in ("", status.workspace.id)
            ]
            entries = [HistoryEntry(rollout.merged_at, "merged", pull.url), *status.apply.history, *decisions]
            rows.append(
                Progress(
                    repo=pull.ref.repo,
                    repo_path=session.repo.path,
                    recipe=rollout.recipe_id,
                    workspace=status.workspace.id,
                    stage=report.stage(status),
                    pull=pull.ref.number,
                    url=pull.url,
                    team=policy.team,
                    waiting_for=rollout_waits_for(report, status),
                    alerts=(*report.alerts(status), *shared_alerts),
                    history=_history(pull, entries),
                )
            )
    session.store.progress.replace(pull.ref.repo, pull.ref.number, rows)


def _history(pull: Pull, entries: Sequence[HistoryEntry]) -> tuple[HistoryEntry, ...]:
    opened = HistoryEntry(pull.created_at, f"opened by `{pull.author.login}`", pull.url)
    return (opened, *sorted(entries, key=lambda entry: entry.at)[-_LONGEST_HISTORY:])

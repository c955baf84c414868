"""Sentences that the comment, the check, the dashboard and the notifications share. Code goes between backticks."""

import json
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.wording import listed
from bot.records.findings import WORST_FIRST, Finding
from bot.records.progress import WorstFinding
from bot.review.decision import Decision
from bot.review.outcome import Outcome
from bot.review.placing import Uncounted, unmatched_workspace
from bot.review.promotion import OUT_OF_ORDER
from bot.review.rollout_status import RolloutStatus, WorkspaceStatus
from bot.terraform.address import parse_address
from bot.verdict.problems import PROBLEMS
from bot.workspaces.posted import forgettable
from bot.workspaces.workspace import Workspace

REOPENING = "the pull request to be reopened and merged"
APPLIED_BUT_CLOSED = "applied, but its pull request was closed unmerged: the base branch would undo it"


class FindingGroup(Struct, frozen=True):
    """One finding, and every workspace that has it."""

    finding: Finding
    workspaces: tuple[str, ...]


def grouped_findings(outcomes: Iterable[Outcome]) -> list[FindingGroup]:
    groups: dict[tuple[str, str, str], list[tuple[Finding, str]]] = defaultdict(list)
    for outcome in outcomes:
        causes = {finding.cause for finding in outcome.findings}
        for finding in outcome.findings:
            if finding.message not in causes:  # It is said already, beside what it causes.
                cause = "" if finding.action in PROBLEMS else finding.cause
                groups[finding.kind, finding.message, cause].append((finding, outcome.workspace.id))
    found = map(_group, groups.values())
    return sorted(
        found, key=lambda group: (WORST_FIRST.index(group.finding.kind), group.finding.action not in PROBLEMS)
    )


def _group(pairs: Sequence[tuple[Finding, str]]) -> FindingGroup:
    """A problem's cause is its place, and each workspace may have a copy of the code."""
    first = pairs[0][0]
    if others := len({finding.cause for finding, _ in pairs}) - 1:
        first = replace(first, cause=f"{first.cause.removesuffix('.')} and {counted(others, 'other place')}.")
    return FindingGroup(first, tuple(dict.fromkeys(id_ for _, id_ in pairs)))


def actions_taken(workspaces_by_action: Mapping[str, Collection[str]]) -> str:
    """What the plans do at one address. Workspaces are named only where they differ."""
    if len(workspaces_by_action) <= 1:
        return "".join(workspaces_by_action)
    return "; ".join(f"{action} in {names(list(ids), 2)}" for action, ids in workspaces_by_action.items())


def names(ids: Sequence[str], most: int = 3) -> str:
    return listed(ids, most)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def age(since: datetime, now: datetime) -> str:
    minutes = max(0, int((now - since).total_seconds()) // 60)
    if minutes >= 24 * 60:
        return counted(minutes // (24 * 60), "day")
    return counted(minutes // 60, "hour") if minutes >= 60 else counted(minutes, "minute")


def stop_headline(decision: Decision) -> str:
    workspaces = list(dict.fromkeys(workspace.id for workspace, _ in decision.stops))
    resources = list(dict.fromkeys(_resource(finding) for _, finding in decision.stops))
    lost = f"`{resources[0]}`" if len(resources) == 1 and resources[0] else "resources that must survive"
    return f"Do not apply: {names(workspaces, 2)} would lose {lost}"


def _resource(finding: Finding) -> str:
    address = parse_address(finding.address or "")
    return f"{address.type}.{address.name}" if address.type else ""


def plan_command(workspace: Workspace, posters: Collection[str]) -> str | None:
    """The comment that makes the team's own tool plan this workspace, if the tool is known."""
    directory, project = shlex.quote(workspace.directory), shlex.quote(workspace.project or "")
    if workspace.found_by == "digger.yml":
        return f"digger plan -p {project}"
    if "terrateam" in posters:
        return f"terrateam plan dir:{directory} workspace:{shlex.quote(workspace.name)}"
    if workspace.project and (workspace.found_by == "atlantis.yaml" or "atlantis" in posters):
        return f"atlantis plan -p {project}"
    if workspace.found_by == "HCP Terraform" or (posters and "atlantis" not in posters):
        return None
    name = "" if workspace.name == "default" else f" -w {shlex.quote(workspace.name)}"
    return f"atlantis plan -d {directory}{name}"


def how_to_plan(workspace: Workspace, posters: Collection[str]) -> str:
    command = plan_command(workspace, posters)
    if workspace.found_by == "a variable file":
        return f"Run the job that plans it with `{workspace.var_files[0]}`."
    if workspace.found_by == "HCP Terraform":
        return "Start a speculative plan of this commit in HCP Terraform."
    if command and (workspace.found_by in ("atlantis.yaml", "digger.yml") or posters):
        return f"Comment `{command}`."
    if posters:
        return "Run the job that plans it."
    return (
        f"Comment `{command}`, run `stopbox upload plan` in CI, or paste it under a line `workspace: {workspace.id}`."
    )


def ways_out_of_waiting(decision: Decision, *, offers_skip: bool = True) -> list[str]:
    """For the workspaces that are waited for and may be no state, or a state that is gone."""
    unplanned = [one.workspace for one in decision.waiting if one.plan.newest is None and not one.waits_briefly]
    remembered = forgettable([one.workspace for one in decision.outcomes])
    ways = []
    if ids := [workspace.id for workspace in unplanned if workspace.id in remembered]:
        command = f"/stopbox forget {ids[0] if len(ids) == 1 else 'WORKSPACE'}"
        ways.append(f"Only earlier plans name {names(ids)}. For a state that is gone, comment `{command}`.")
    if files := [workspace.var_files[0] for workspace in unplanned if workspace.found_by == "a variable file"]:
        skip = "An approver can go without: `/stopbox skip WORKSPACE REASON`. " if offers_skip else ""
        ways.append(
            f"No plan has used {names(files)}. {skip}"
            f"For a file that is no state, add `exclude: [{json.dumps(files[0])}]` "
            "to `.stopbox.yml` on the base branch."
        )
    return ways


def why_uncounted(uncounted: Uncounted, workspaces: Sequence[Workspace]) -> str:
    evidence = uncounted.evidence
    if uncounted.why == "untrusted":
        return (
            f"`{evidence.author}` has no write access. To count its plans, add "
            f"`posters: [{json.dumps(evidence.author)}]` to `.stopbox.yml` on the base branch."
        )
    target = evidence.target
    is_placed = target.directory is None or any(one.directory == target.directory for one in workspaces)
    tag = (target.label or target.project or target.name or target.directory) if is_placed else target.directory
    directory = workspaces[0].directory if len(workspaces) == 1 else "DIRECTORY"
    if tag is None:
        return "It does not say which workspace it is of. Put a line `workspace: NAME` above it, or upload it."
    if uncounted.why == "ambiguous":
        name = unmatched_workspace(evidence.target).id
        return f"`{name}` fits more than one workspace. Have it name the workspace or project too."
    if uncounted.other_root:
        return (
            f"It may be of `{uncounted.other_root}`, another root module, whose calls this change leaves alone. "
            "If it is of a workspace here, have it name that one's directory from the top of the repository."
        )
    return (
        f"`{tag}` is no workspace that this change reaches. If it is one, add "
        f"`workspaces: [{{dir: {directory}, aliases: [{json.dumps(tag)}]}}]` to `.stopbox.yml` on the base branch. "
        f"If that directory has several states, give each an entry with its own `name` instead."
    )


def worst_finding(outcome: Outcome | None) -> WorstFinding | None:
    """Of one kind, a loss is worse than a fault in the code, and that is worse than an update."""
    if outcome is None or not outcome.findings:
        return None
    worst = min(
        outcome.findings,
        key=lambda one: (
            WORST_FIRST.index(one.kind),
            not one.is_loss,
            one.action not in PROBLEMS,
            one.action == OUT_OF_ORDER,
        ),
    )
    return WorstFinding(worst.kind, worst.message, len(outcome.findings) - 1)


def finding_waits_for(worst: WorstFinding) -> str:
    way_out = {
        "stop": "a fix or `/stopbox waive`",
        "incomplete": "a fix or a new plan",
        "unexpected": "a fix or `/stopbox accept`",
    }
    return f"{way_out[worst.kind]}: {worst.message}"


def is_only_early(outcome: Outcome | None) -> bool:
    """Whether the order of `promote` is all that holds it."""
    return outcome is not None and {one.action for one in outcome.findings} == {OUT_OF_ORDER}


def _blocked_waits_for(outcome: Outcome | None, worst: WorstFinding) -> str:
    return f"an earlier environment: {worst.message}" if is_only_early(outcome) else finding_waits_for(worst)


def open_waits_for(outcome: Outcome, *, blocked: bool) -> str:
    if blocked and (worst := worst_finding(outcome)):
        return _blocked_waits_for(outcome, worst)
    return "a plan" if outcome.waiting else "the merge"


def rollout_waits_for(report: RolloutStatus, status: WorkspaceStatus) -> str:
    if worst := worst_finding(status.outcome):
        return _blocked_waits_for(status.outcome, worst)
    if (report.rollout.ended and not (report.rollout.promoting and status.waiting)) or status.reverted:
        return "`/stopbox cleanup`" if report.rollout.ended == "awaits command" else ""
    if status.waiting:
        return f"an apply: {status.apply.why_not_applied}" if status.apply.why_not_applied else "an apply"
    if not report.all_applied:
        return f"{names([one.workspace.id for one in report.statuses if one.waiting])} to apply"
    if report.cleanup.holds:
        return f"the clean-up, which is held: {report.cleanup.holds[0]}"
    return f"the clean-up, pull request {report.cleanup.number}, to be merged"

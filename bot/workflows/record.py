"""The first step of a review: keeps a pull request's pushes, and the plans and applies in its comments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.basics.errors import InputError
from bot.forges.model import Comment, Diff, Pull
from bot.policy.model import POLICY_FILE, Policy
from bot.recipes.loading import is_recipe_path
from bot.records.evidence import Evidence
from bot.records.pull import PullState
from bot.records.rollout import Rollout
from bot.report.rendering import MARKER
from bot.review.timeline import Timeline
from bot.terraform.paths import is_terraform_path, may_hold_a_version
from bot.workflows.posted.binding import CommitMatcher
from bot.workflows.posted.evidence import record_evidence
from bot.workflows.session import Session
from bot.workspaces.workspace import Workspace


@dataclass(frozen=True)
class RecordedPull:
    """A pull request as the forge shows it now, with all that has been recorded of it."""

    pull: Pull
    diff: Diff
    paths: frozenset[str]
    policy: Policy
    timeline: Timeline
    rollouts: Sequence[Rollout]
    """The live ones on its base branch, while it is open."""
    touches_terraform: bool
    unreadable: InputError | None = None
    comments: Sequence[Comment] | None = None
    """Other people's. None when the pull request is so plainly unrelated that they were not read."""
    own_comment: Comment | None = None
    evidence: Sequence[Evidence] = ()


def record_pull(session: Session, pull: Pull, state: PullState, *, policy: Policy | None = None) -> RecordedPull:
    """The policy is the base branch's unless one is given."""
    matcher = CommitMatcher(session, pull, state)
    diff = session.repository.diff(pull)
    paths = session.changed_paths(pull, diff)
    live = session.store.rollouts.live(pull.ref.repo) if pull.state == "open" else ()
    rollouts = [one for one in live if one.base_branch == pull.base_branch]
    may_matter = any(map(is_terraform_path, paths)) or any(_lies_under(paths, one.workspaces) for one in rollouts)
    may_matter = may_matter or _code_reads(session, pull, paths)
    policy, unreadable = (policy, None) if policy else _policy(session, pull, diff, paths, needed=may_matter)
    session.obey(policy)
    recorded = RecordedPull(pull, diff, paths, policy, matcher.timeline, rollouts, may_matter, unreadable)
    is_new_head = state.head != pull.head and state.comment_id is None
    is_unrelated = is_new_head and not may_matter and not unreadable
    if policy.mode == "off" or (is_unrelated and not _any_plan_may_matter(session, paths)):
        return recorded

    comments = session.repository.comments(pull.ref.number)
    own = [one for one in comments if one.mine and (one.id == state.comment_id or one.body.startswith(MARKER))]
    others = [comment for comment in comments if comment not in own]
    # A plan that is new to this review was made after the last one. With none, it can be as old as the branch.
    base = state.base_tip if state.base_tip and state.base_branch == pull.base_branch else diff.merge_base
    evidence = record_evidence(session, pull, others, policy, matcher, base)
    own_comment = own[0] if own else None
    return replace(recorded, timeline=matcher.timeline, comments=others, own_comment=own_comment, evidence=evidence)


def _policy(
    session: Session, pull: Pull, diff: Diff, paths: frozenset[str], *, needed: bool
) -> tuple[Policy, InputError | None]:
    """A broken policy on the base branch holds only what it could bear on, or nothing could mend it."""
    # When the tree has to be listed anyway, it says for free whether there is a file to ask for.
    absent = needed and POLICY_FILE not in session.repository.tree(diff.base_tip).files
    try:
        policy = session.operator_policy() if absent else session.policy_at(diff.base_tip)
    except InputError as error:
        policy = session.operator_policy()
        if needed:
            return policy, error
    try:
        if POLICY_FILE in paths:
            session.policy_at(pull.head)
        if any(map(is_recipe_path, paths)):
            session.recipes_at(pull.head)
    except InputError as error:
        return policy, error
    return policy, None


def _any_plan_may_matter(session: Session, paths: frozenset[str]) -> bool:
    """It can show that a state no longer needs its old blocks, or has missed some that were cleaned up."""
    rollouts, repo = session.store.rollouts, session.repo.ref
    return bool(rollouts.of_old_blocks(repo)) or any(
        one.blocks and _lies_under(paths, one.workspaces) for one in rollouts.finished(repo)
    )


def _code_reads(session: Session, pull: Pull, paths: frozenset[str]) -> bool:
    """Whether one of the files may give a call its version, as `versions.yaml` does."""
    return any(map(may_hold_a_version, paths)) and bool(session.configuration(pull.head).directories_reading(paths))


def _lies_under(paths: frozenset[str], workspaces: Sequence[Workspace]) -> bool:
    """A template or a script beside the code changes a plan too. At the top, that would be every file there is."""
    prefixes = tuple(f"{workspace.directory}/" for workspace in workspaces)
    return any(path.startswith(prefixes) for path in paths)

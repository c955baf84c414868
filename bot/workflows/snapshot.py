"""Everything that the decision on one pull request rests on, read once from the forge and the store."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec

from bot.basics.errors import InputError
from bot.changes.detect import detect
from bot.forges.model import Comment, Diff, Pull
from bot.policy.model import POLICY_FILE, Policy
from bot.recipes.loading import is_recipe_path
from bot.records.evidence import Evidence
from bot.records.pull import PullState
from bot.records.rollout import Rollout
from bot.report.rendering import MARKER
from bot.review.timeline import Timeline
from bot.review.workspace import PullRequestCode
from bot.terraform.paths import is_terraform_path
from bot.workflows.posted.binding import CommitMatcher
from bot.workflows.posted.evidence import gather_evidence
from bot.workflows.rollout_context import RolloutContext
from bot.workflows.session import Session, shows_a_state
from bot.workspaces.instances import directories_reaching
from bot.workspaces.reads import reads_any
from bot.workspaces.workspace import Target, Workspace, match


@dataclass(frozen=True)
class Snapshot:
    pull: Pull
    diff: Diff
    policy: Policy
    timeline: Timeline
    touches_terraform: bool = False
    comments: Sequence[Comment] | None = None
    """Other people's. None when the pull request is so plainly unrelated that they were not read."""
    own_comment: Comment | None = None
    evidence: Sequence[Evidence] = ()
    code: PullRequestCode | None = None
    own_workspaces: Sequence[Workspace] = ()
    """Those whose calls the pull request changes."""
    in_rollout: Sequence[tuple[RolloutContext, Workspace]] = ()
    """Those in a live rollout that it changes in any way, or has planned."""
    unreadable: InputError | None = None
    overruled: tuple[str, ...] = ()
    """The keys of `.stopbox.yml` that the operator has locked."""

    def with_evidence(self, evidence: Evidence) -> "Snapshot":
        return replace(self, evidence=(*self.evidence, evidence))

    @property
    def workspaces(self) -> list[Workspace]:
        every = (*self.own_workspaces, *(workspace for _, workspace in self.in_rollout))
        return list({workspace.id: workspace for workspace in every}.values())


def take_snapshot(
    session: Session, pull: Pull, state: PullState, *, policy: Policy | None = None, also_seen: Sequence[Target] = ()
) -> Snapshot:
    """The policy is the base branch's unless one is given. `also_seen` are workspaces about to post a plan."""
    matcher = CommitMatcher(session, pull, state)
    diff = session.repository.diff(pull)
    paths = session.changed_paths(pull, diff)
    rollouts = [one for one in session.store.rollouts.live(pull.ref.repo) if _guards(one, pull)]
    may_matter = any(map(is_terraform_path, paths)) or any(_lies_under(paths, one.workspaces) for one in rollouts)
    policy, unreadable = (policy, None) if policy else _settings(session, pull, diff, paths, needed=may_matter)
    snapshot = Snapshot(pull, diff, policy, matcher.timeline, may_matter, unreadable=unreadable)
    first_look_at_head = state.head != pull.head and state.comment_id is None
    if policy.mode == "off" or (first_look_at_head and not may_matter and not unreadable and not also_seen):
        return snapshot

    snapshot = _with_comments(session, snapshot, state, matcher)
    planned = [*also_seen, *_planned(snapshot.evidence)]
    if unreadable or not (may_matter or (rollouts and planned)):
        return snapshot
    try:
        snapshot = _with_code(session, snapshot, paths, planned)
        followed = (RolloutContext(session, rollout, policy, diff.base_tip) for rollout in rollouts)
        return replace(snapshot, in_rollout=[pair for one in followed for pair in _in_rollout(one, snapshot, planned)])
    except InputError as error:
        return replace(snapshot, unreadable=error)


def _settings(
    session: Session, pull: Pull, diff: Diff, paths: frozenset[str], *, needed: bool
) -> tuple[Policy, InputError | None]:
    """Broken settings on the base branch hold only what they could bear on, or nothing could mend them."""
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


def _with_comments(session: Session, snapshot: Snapshot, state: PullState, matcher: CommitMatcher) -> Snapshot:
    pull = snapshot.pull
    comments = session.repository.comments(pull.ref.number)
    own = [one for one in comments if one.mine and (one.id == state.comment_id or one.body.startswith(MARKER))]
    others = [comment for comment in comments if comment not in own]
    # A plan that is new to this look was made after the last one. With no last look, it can be as old as the branch.
    base = state.base_tip if state.base_tip and state.base_branch == pull.base_branch else snapshot.diff.merge_base
    evidence = gather_evidence(session, pull, others, snapshot.policy, matcher, base)
    own_comment = own[0] if own else None
    return replace(snapshot, timeline=matcher.timeline, comments=others, own_comment=own_comment, evidence=evidence)


def _planned(evidence: Sequence[Evidence]) -> list[Target]:
    """A plan that failed names a workspace too, unless its comment is deleted, as after a typing mistake."""
    real = {item.target for item in evidence if shows_a_state(item) or (item.plan and item.plan.destroys)}
    kept = (item for item in evidence if item.trusted and (item.target in real or not item.withdrawn))
    targets = list(dict.fromkeys(item.target for item in kept))
    # When a plan fails, Atlantis leaves out the project's name.
    of_projects = {Target(target.directory, target.name) for target in targets if target.project}
    return [target for target in targets if target in real or target not in of_projects]


def _with_code(session: Session, snapshot: Snapshot, paths: frozenset[str], planned: Sequence[Target]) -> Snapshot:
    pull, diff, policy = snapshot.pull, snapshot.diff, snapshot.policy
    before, after, base = map(session.configuration, (diff.merge_base, pull.head, diff.base_tip))
    code = PullRequestCode(before, after, base, paths, detect(before, after, session.recipes_at(diff.base_tip)))
    own = session.workspaces(
        after, code.changed_directories(policy), policy, base=base, base_branch=pull.base_branch, also_seen=planned
    )
    code = msgspec.structs.replace(
        code,
        new_workspaces=_newly_declared(session, snapshot, code, own),
        added_on_base=_added_on_base(session, snapshot, code),
    )
    settings = session.repository.file(diff.base_tip, POLICY_FILE)
    overruled = session.services.policy.overruled(session.repo.path, settings) if pull.state == "open" else ()
    return replace(snapshot, code=code, own_workspaces=own, overruled=overruled)


def _in_rollout(
    followed: RolloutContext, snapshot: Snapshot, planned: Sequence[Target]
) -> Iterator[tuple[RolloutContext, Workspace]]:
    code = snapshot.code
    fitting = (match(target, followed.workspaces) for target in planned if target != Target())
    has_planned = {fits[0] for fits in fitting if len(fits) == 1}
    for workspace in followed.workspaces:
        touched = code and any(reads_any(config, workspace, code.paths) for config in (code.before, code.after))
        if (touched or workspace in has_planned) and not followed.is_reverted(workspace):
            yield followed, workspace


def _added_on_base(session: Session, snapshot: Snapshot, code: PullRequestCode) -> tuple[Workspace, ...]:
    directories = {migration.old.directory for migration in code.detection.migrations}
    on_base, before, after = (
        {each for directory in directories for each in directories_reaching(config, directory)}
        for config in (code.base, code.before, code.after)
    )
    new = on_base - before - after
    found = session.workspaces(code.base, new, snapshot.policy, base=code.base, base_branch=snapshot.pull.base_branch)
    return tuple(workspace for workspace in found if workspace.directory in new)


def _newly_declared(
    session: Session, snapshot: Snapshot, code: PullRequestCode, own: Sequence[Workspace]
) -> frozenset[str]:
    declared = [workspace for workspace in own if workspace.found_by in code.paths]
    if not declared:
        return frozenset()
    directories = {workspace.directory for workspace in declared}
    earlier = session.workspaces(
        code.before, directories, snapshot.policy, base=code.base, base_branch=snapshot.pull.base_branch
    )
    # Only beside others that were declared: a directory's first declaration names a state that exists already.
    listed = {one.directory for one in earlier if one.found_by != "the code"}
    states = {(one.directory, one.name) for one in earlier}
    return frozenset(one.id for one in declared if one.directory in listed and (one.directory, one.name) not in states)


def _guards(rollout: Rollout, pull: Pull) -> bool:
    return pull.state == "open" and rollout.base_branch == pull.base_branch


def _lies_under(paths: frozenset[str], workspaces: Sequence[Workspace]) -> bool:
    """A template or a script beside the code changes a plan too. At the top, that would be every file there is."""
    prefixes = tuple(f"{workspace.directory}/" for workspace in workspaces)
    return any(path.startswith(prefixes) for path in paths)

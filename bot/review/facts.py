"""All that a decision rests on. Facts are data: reading a file of a tree is the one thing that is left for later."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from functools import cached_property

from msgspec import Struct

from bot.basics.errors import InputError
from bot.basics.refs import PullRef
from bot.changes.detect import Detection, Migration, Refactor
from bot.changes.sharing import Sharing
from bot.forecast.model import Forecast
from bot.policy.model import Policy
from bot.recipes.book import RecipeBook
from bot.records.evidence import Evidence
from bot.records.overrides import Override
from bot.records.pull import Foreseen
from bot.records.rollout import CodeState
from bot.review.promotion import Promotion
from bot.review.timeline import Timeline
from bot.rollout.applied import ApplyStatus
from bot.terraform.configuration import Configuration
from bot.terraform.module import StateBlock
from bot.terraform.paths import is_terraform_path
from bot.terraform.plans.model import Change
from bot.verdict.call import PlanContext
from bot.workspaces.reads import reads_any
from bot.workspaces.workspace import Workspace, Workspaces, match


class PullRequestCode(Struct, frozen=True):
    """A pull request's files at the merge base, at its head and at the base branch's tip."""

    before: Configuration
    after: Configuration
    base: Configuration
    paths: frozenset[str]
    recipes: RecipeBook
    detection: Detection
    new_workspaces: frozenset[str] = frozenset()
    """The ids of those that the pull request declares in a directory that was there before."""
    added_on_base: tuple[Workspace, ...] = ()
    """Those that reach a migrating call on the base branch, but did not yet when this branch was made."""
    sharing: Mapping[str, Sharing] = {}
    """The root modules that are not bumped, but share an edited input with a bumped call. By directory."""

    def migrations(self, policy: Policy) -> tuple[Migration, ...]:
        """With a recipe, and with none unless the policy leaves those alone."""
        detection = self.detection
        return (*detection.migrations, *(() if policy.no_recipe == "off" else detection.without_recipe))

    def refactors(self, policy: Policy) -> tuple[Refactor, ...]:
        return self.detection.refactors if policy.names_every_loss else ()

    def added_blocks(self, policy: Policy) -> tuple[StateBlock, ...]:
        return self.detection.added_blocks if policy.names_every_loss else ()

    def changed_directories(self, policy: Policy) -> set[str]:
        """Where the changes are that need judging."""
        calls = (one.new for one in (*self.migrations(policy), *self.detection.reverts))
        blocks = (*self.added_blocks(policy), *self.detection.removed_moves)
        return {
            *(one.directory for one in calls),
            *(one.directory for one in blocks),
            *(one.directory for one in self.refactors(policy)),
        }

    def changes_only(self, workspace: Workspace) -> bool:
        """If it changes other Terraform code too, a plan that names no workspace may be that code's."""
        return all(
            any(reads_any(config, workspace, {path}) for config in (self.before, self.after))
            for path in self.paths
            if is_terraform_path(path)
        )


class LiveRollout(Struct, frozen=True):
    """One workspace of another pull request's change, as other code meets it."""

    pull: PullRef
    """The pull request that began the rollout."""
    workspace: Workspace
    """As that code has it. In `context` it has the directory that it had at the merge."""
    context: PlanContext
    at_merge_base: CodeState
    at_head: CodeState
    applied: bool = False
    begun: bool = False
    planned: bool = False
    is_newcomer: bool = False
    is_merged: bool = True
    is_let_go: bool = False
    """The pull request is the clean-up of old blocks, and deletes one that Stopbox follows no more."""


class Facts(Struct, frozen=True, kw_only=True, dict=True):
    policy: Policy
    code: PullRequestCode | None = None
    unreadable: InputError | None = None
    """What kept the code or the policy from being read."""

    changed_workspaces: Sequence[Workspace] = ()
    """Those whose calls or `moved` blocks the code changes."""
    other_workspaces: Sequence[Workspace] = ()
    """Those that are neither changed nor in a rollout, but may have a plan among the evidence."""
    rollouts: Sequence[LiveRollout] = ()
    apply_statuses: Mapping[str, ApplyStatus] = {}
    """Of the changed workspaces, which may apply before the merge. By id."""
    promotions: Sequence[Promotion] = ()
    """The bumps that `promote` puts after an earlier environment's."""

    forecasts: Mapping[str, Forecast] = {}
    """Of the changed workspaces, by id. Empty where no module may be fetched."""
    foreseen: Mapping[str, Foreseen] = {}
    """What the last review's forecasts showed."""

    evidence: Sequence[Evidence] = ()
    overrides: Sequence[Override] = ()

    head: str = ""
    timeline: Timeline | None = None
    """None where nothing is pushed, so that no plan can be older than the code."""
    since_push: timedelta = timedelta()
    changed_on_base: Mapping[str, frozenset[str]] = {}
    """The paths that the base branch has changed since each commit that a plan was made against."""
    changed_since: Mapping[str, frozenset[str]] = {}
    """The paths that differ between the head and each earlier head whose plan showed a loss."""
    earlier_losses: Mapping[str, frozenset[Change]] = {}
    """Those that each changed workspace's plan showed before this change, by its id."""
    shows_plans: bool = False
    """The repository has shown a plan lately, so one may be on its way."""
    poster_is_planning: bool = False

    # These three are all that sets the check, the gate and `stopbox verify` apart.
    gates_an_apply: bool = False
    """The evidence is one plan that is about to be applied, so `plan: after-merge` excuses nothing."""
    merged: bool = False
    """The code has merged, so a plan may hold later changes too."""
    code_is_assumed: bool = False
    """Only the caller's word ties the plan to the code, so the plan itself must be whole and fit that code."""

    @property
    def let_go_back(self) -> set[str]:
        """To close it undoes nothing. An approver lets a workspace go back with a `skip` after the apply."""
        skips = (one for one in self.overrides if one.kind == "skip")
        return {one.workspace for one in skips if all(one.at >= item.at for item in self.evidence)}

    @cached_property
    def workspaces(self) -> Workspaces:
        """Those that are changed or in a rollout."""
        every = (*self.changed_workspaces, *(rollout.workspace for rollout in self.rollouts))
        return Workspaces({workspace.id: workspace for workspace in every}.values())

    def overrides_of(self, workspace: Workspace) -> Sequence[Override]:
        return self._overrides_by_id.get(workspace.id, ())

    @cached_property
    def _overrides_by_id(self) -> dict[str, list[Override]]:
        found = defaultdict(list)
        for override in self.overrides:
            found[override.workspace].append(override)
        return found


def by_workspace(evidence: Iterable[Evidence], workspaces: Sequence[Workspace]) -> defaultdict[str, list[Evidence]]:
    """The trusted evidence that fits exactly one of the workspaces, by that one's id."""
    found, workspaces = defaultdict(list), Workspaces(workspaces)
    for item in evidence:
        if item.trusted and len(fits := match(item.target, workspaces)) == 1:
            found[fits[0].id].append(item)
    return found

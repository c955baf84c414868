"""A stored rollout, joined again with its code and its evidence."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.refs import PullRef
from bot.changes.detect import Detection, Migration, detect, reaching
from bot.forges.errors import NotFoundError
from bot.policy.model import Policy
from bot.recipes.loading import parse_recipe
from bot.recipes.recipe import Recipe
from bot.records.evidence import Evidence
from bot.records.findings import Judgement
from bot.records.overrides import Override
from bot.records.rollout import CallRef, CodeState, OwnedBlock, Rollout
from bot.review.facts import Facts, LiveRollout, PullRequestCode
from bot.rollout.applied import ApplyStatus, apply_status
from bot.rollout.blocks import code_state_of
from bot.terraform.configuration import Configuration
from bot.verdict.call import PlanContext
from bot.verdict.judge import judge
from bot.workflows.session import Session
from bot.workspaces.instances import directories_reached
from bot.workspaces.workspace import Target, Workspace, match


class RolloutContext:
    """Gathers the facts of a rollout, each once. Make it after the evidence and the overrides have been recorded."""

    def __init__(self, session: Session, rollout: Rollout, policy: Policy, tip: str) -> None:
        self._session = session
        self.rollout = rollout
        self.policy = policy
        self.tip = tip
        self._code_states = {commit: dict(by_directory) for commit, by_directory in rollout.code_states.items()}
        self._migrations: dict[str, tuple[Migration, ...]] = {}
        self._apply_statuses: dict[str, ApplyStatus] = {}

    @property
    def recipe(self) -> Recipe:
        return _kept_recipe(self.rollout.recipe_text)

    @property
    def before(self) -> Configuration:
        return self._session.configuration(self.rollout.before)

    @property
    def after(self) -> Configuration:
        return self._session.configuration(self.rollout.head)

    @property
    def merged(self) -> Configuration:
        """It also has the workspaces that began to use the module while the pull request was open."""
        return self._session.configuration(self.rollout.merge_commit)

    @cached_property
    def workspaces(self) -> tuple[Workspace, ...]:
        """Found anew each time: one may have posted its first plan since the merge, or been marked `plan: never`."""
        directories = {call.directory for call in self.rollout.calls}
        base = self._session.configuration(self.tip)
        return self._session.workspaces(
            self.merged, directories, self.policy, base=base, base_branch=self.rollout.base_branch
        )

    @cached_property
    def overrides(self) -> list[Override]:
        return self._session.store.overrides.for_pull(self.rollout.pull)

    def migrations_at(self, commit: str) -> tuple[Migration, ...]:
        """The rollout's calls as that commit has them, since a later one may have mended an input."""
        if commit not in self._migrations:
            book = self._session.services.recipes.with_recipes(self.recipe.links)
            found = detect(self.before, self._session.configuration(commit), book)
            self._migrations[commit] = tuple(
                Migration(self.recipe, one.old, one.new)
                for one in (*found.migrations, *found.without_recipe)
                if CallRef(one.new.directory, one.new.label) in self.rollout.calls
            )
        return self._migrations[commit]

    def as_met(self, workspace: Workspace, merge_base: str, head: str) -> LiveRollout:
        """As a change from one commit to another meets it in that workspace."""
        context = self._other_pull_context(workspace, migrated=self.apply_status(workspace).applied)
        states = (self.code_state(commit, workspace) for commit in (merge_base, head))
        return LiveRollout(self.rollout.pull, context, *states)

    def gate_facts(self, plan: Evidence) -> Facts | None:
        """For a plan that is about to be applied. None if this rollout has no say in it."""
        facts = Facts(
            policy=self.policy,
            evidence=[plan],
            overrides=self.overrides,
            head=plan.commit or self.tip,
            gates_an_apply=True,
            merged=True,
        )
        fits = match(plan.target, self.workspaces)
        if len(fits) != 1 or plan.target == Target():
            return replace(facts, code=self._code_at(self.rollout.head), changed_workspaces=self.workspaces)
        (workspace,) = fits
        is_old = self.code_state(facts.head, workspace) == "old"
        if self.is_of_another_branch(plan, workspace) or (is_old and self.is_reverted(workspace)):
            return None
        status = self.apply_status(workspace)
        if is_old or status.applied:
            return replace(facts, rollouts=[self.as_met(workspace, facts.head, facts.head)])
        code = self._code_at(facts.head)
        return replace(facts, code=code, changed_workspaces=fits, apply_statuses={workspace.id: status})

    def code_state(self, commit: str, workspace: Workspace) -> CodeState:
        known = self._code_states.setdefault(commit, {})
        if workspace.directory not in known:
            migrations = reaching(self.migrations_at(self.rollout.head), self.merged, workspace)
            try:
                code_state = code_state_of(
                    self._session.configuration(commit), migrations, self.blocks_of(workspace), self.after
                )
            except (NotFoundError, InputError):
                return "unknown"
            known[workspace.directory] = code_state
        return known[workspace.directory]

    def code_states_worth_keeping(self) -> dict[str, dict[str, CodeState]]:
        named = {item.commit for items in self._evidence.values() for item in items}
        return {commit: code_states for commit, code_states in self._code_states.items() if commit in named}

    def blocks_of(self, workspace: Workspace) -> list[OwnedBlock]:
        reached = directories_reached(self.merged, workspace.directory)
        return [block for block in self.rollout.blocks if block.directory in reached]

    def is_reverted(self, workspace: Workspace) -> bool:
        return self.code_state(self.tip, workspace) == "old"

    def apply_status(self, workspace: Workspace) -> ApplyStatus:
        if workspace.id not in self._apply_statuses:
            self._apply_statuses[workspace.id] = apply_status(
                workspace,
                self.evidence_of(workspace),
                self.overrides,
                lambda evidence: self._code_state_of_evidence(evidence, workspace),
                lambda plan, migrated: self._judge(plan, workspace, migrated),
            )
        return self._apply_statuses[workspace.id]

    def is_of_another_branch(self, evidence: Evidence, workspace: Workspace) -> bool:
        """Environment branches give their states the same names, so a promotion must not live off the stage before."""
        rollout = self.rollout
        if not rollout.promoted_since or workspace.plan == "after-merge" or evidence.pull == rollout.pull.number:
            return False
        if evidence.commit is None or self.code_state(evidence.commit, workspace) == "old":
            return False
        return not self._session.repository.contains(evidence.commit, rollout.merge_commit)

    def evidence_of(self, workspace: Workspace) -> Sequence[Evidence]:
        return self._evidence.get(workspace.id, ())

    @cached_property
    def _evidence(self) -> dict[str, list[Evidence]]:
        store, pull = self._session.store, self.rollout.pull
        own = store.evidence.for_pull(pull)
        since = min([self.rollout.promoted_since or self.rollout.merged_at, *(item.at for item in own)])
        others = [item for item in store.evidence.since(pull.repo, since) if item.pull != pull.number]
        others = [item for item in others if _speaks_beyond_its_pull(item)]
        latest = {item.origin or item.key: item for item in (*own, *others) if item.counted}
        fits = lru_cache(maxsize=None)(lambda target: match(target, self.workspaces))
        by_workspace = defaultdict(list)
        for item in latest.values():
            found = fits(item.target)
            if len(found) == 1 and not self.is_of_another_branch(item, found[0]):
                by_workspace[found[0].id].append(item)
        return by_workspace

    def _code_state_of_evidence(self, evidence: Evidence, workspace: Workspace) -> CodeState:
        if evidence.commit is None:
            return "unknown"
        code_state = self.code_state(evidence.commit, workspace)
        if code_state != "migrated":
            return code_state
        if evidence.pull == self.rollout.pull.number and evidence.at <= self.rollout.merged_at:
            return code_state if evidence.commit in (self.rollout.head, self.rollout.merge_commit) else "unknown"
        return "unknown" if self._may_be_of_old_code(evidence, workspace) else code_state

    def _may_be_of_old_code(self, evidence: Evidence, workspace: Workspace) -> bool:
        """An empty plan of the old code, posted just after a rebase, would pass for proof of an apply."""
        if evidence.kind != "plan" or evidence.binding != "time" or evidence.pull in (None, self.rollout.pull.number):
            return False
        pushes = self._session.store.pushes.for_pull(PullRef(self.rollout.pull.repo, evidence.pull or 0))
        replaced = [push.commit for push in pushes if push.at <= evidence.at and push.commit != evidence.commit]
        return bool(replaced) and self.code_state(replaced[-1], workspace) == "old"

    def _judge(self, plan: Evidence, workspace: Workspace, migrated: bool) -> Judgement:
        context = self._other_pull_context(workspace, migrated=migrated)
        is_own = plan.pull == self.rollout.pull.number
        return judge(plan.plan, replace(context, purpose="migration") if is_own else context)

    def _other_pull_context(self, workspace: Workspace, *, migrated: bool) -> PlanContext:
        migrations = self.migrations_at(self.rollout.head)
        return PlanContext(migrations, self.before, self.after, workspace, "other pull request", migrated, self.policy)

    def _code_at(self, commit: str) -> PullRequestCode:
        """The rollout's own change, up to that commit if it still has all the calls."""
        if len(self.migrations_at(commit)) != len(self.rollout.calls):
            commit = self.rollout.head
        found, (after, base) = self.migrations_at(commit), map(self._session.configuration, (commit, self.tip))
        return PullRequestCode(self.before, after, base, frozenset(), self._session.services.recipes, Detection(found))


def _speaks_beyond_its_pull(evidence: Evidence) -> bool:
    """What names no workspace can be placed only where it was posted, and a fork's code can plan any state."""
    return evidence.target != Target() and not (evidence.from_fork and evidence.kind == "plan")


@lru_cache(maxsize=32)
def _kept_recipe(text: str) -> Recipe:
    return parse_recipe(text, "the rollout's recipe")

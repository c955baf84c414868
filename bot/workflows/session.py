"""What the workflows are given to work with, and one job's view of one repository. It reads each thing once."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import NamedTuple
from urllib.parse import urlsplit

from bot.basics.cache import BoundedCache
from bot.basics.errors import InputError, StopboxError
from bot.basics.refs import Account, Job, PullRef, Repo, RepoRef
from bot.changes.excluding import excluding
from bot.forges.errors import NotFoundError
from bot.forges.model import Diff, Permission, Pull
from bot.forges.protocol import Forge
from bot.hcp.settings import Hcp
from bot.modules.server import ForgeReader, Modules, ServerFetch
from bot.policy.loading import OperatorPolicy
from bot.policy.model import POLICY_FILE, Policy
from bot.recipes.book import RecipeBook
from bot.recipes.loading import REPOSITORY_FOLDER, from_tree, is_recipe_path
from bot.recipes.recipe import NO_RECIPE
from bot.records.evidence import Evidence
from bot.report.fix import ProposedFix
from bot.store.database import Store
from bot.terraform.configuration import Configuration
from bot.terraform.packages import Fetch, Unread
from bot.terraform.tree import changed_paths
from bot.workflows.own_modules import OwnModules
from bot.workflows.posted.runs import digest
from bot.workflows.remembered import remembered_targets
from bot.workspaces.declared import ATLANTIS_FILES, DIGGER_FILES
from bot.workspaces.find import find_workspaces
from bot.workspaces.workspace import Target, Workspace, directory_of_target, match

_NOTICES_REMEMBERED = 10_000
_BYTES_OF_FIXES = 16 * 1024 * 1024


class InForce(NamedTuple):
    policy: OperatorPolicy
    recipes: RecipeBook
    recipes_digest: str


@dataclass(frozen=True)
class Services:
    store: Store
    forges: Sequence[Forge]
    policy: OperatorPolicy
    recipes: RecipeBook
    notify: Callable[[str], None] | None = None
    hcp_workspaces: Callable[[Repo, str | None], Sequence[Workspace]] | None = None
    public_url: str | None = None
    hcp: Hcp | None = None
    modules: Modules | None = None
    """None when no module is fetched."""
    notices_sent: BoundedCache[bool] = field(default_factory=lambda: BoundedCache(_NOTICES_REMEMBERED))
    fixes: BoundedCache[ProposedFix] = field(default_factory=lambda: BoundedCache(_BYTES_OF_FIXES))
    recipes_digest: str = ""
    """Of the operator's recipes and trusted modules. Empty with none."""
    in_force: Callable[[], InForce] | None = None
    """Set where the operator's files are reloaded."""

    def current(self) -> "Services":
        """With the operator's files as they are now, and will stay for whoever keeps the result."""
        return replace(self, **self.in_force()._asdict(), in_force=None) if self.in_force else self

    def forge_of(self, repo: RepoRef) -> Forge:
        for forge in self.forges:
            if (forge.name, forge.host) == (repo.forge, repo.host):
                return forge
        raise StopboxError(f"no credentials are configured for {repo.forge} at {repo.host}")


class Session:
    def __init__(self, services: Services, repo: Repo, check_lease: Callable[[], None] = lambda: None) -> None:
        self.services = services.current()
        self.store = services.store
        self.repo = repo
        self.repository = services.forge_of(repo.ref).open(repo)
        self.check_lease = check_lease
        """Call before each write to the forge: it raises if another worker may have taken the job over."""
        self.now = self.store.now()
        self.is_partial = False
        """Set on going without something that a service refused, so that the review is soon done again."""
        self._configurations: dict[str, Configuration] = {}
        self._fetches: dict[tuple[Configuration, bool], Fetch] = {}
        self._in_force = Policy()
        self._permissions: dict[int, Permission] = {}
        self._tips: dict[str, str | None] = {}
        self._merges: dict[timedelta, list[Pull]] = {}

    @classmethod
    def of(cls, services: Services, ref: RepoRef, check_lease: Callable[[], None] = lambda: None) -> "Session":
        repo = services.store.repos.get(ref)
        if repo is None:
            raise StopboxError(f"Stopbox is not installed on the repository {ref}")
        return cls(services, repo, check_lease)

    def configuration(self, commit: str) -> Configuration:
        if commit not in self._configurations:
            self._configurations[commit] = Configuration(self.repository.tree(commit))
        return excluding(self._configurations[commit], self._in_force)

    def module_fetch(self, base: Configuration, *, from_fork: bool) -> Fetch:
        """For one pull request. `base` is its base branch's code, which decides what private modules it may read."""
        modules = self.services.modules
        if modules is None:
            return lambda _: Unread("the server fetches no modules, because STOPBOX_MODULE_HOSTS is empty")
        if (base, from_fork) not in self._fetches:
            own = self.own_modules(modules)
            self._fetches[base, from_fork] = ServerFetch(modules, self.repo.path, base, own, from_fork=from_fork)
        return self._fetches[base, from_fork]

    def own_modules(self, modules: Modules) -> ForgeReader:
        web_root = urlsplit(self.repo.url).path.removesuffix(f"/{self.repo.path}")
        return OwnModules(self.services.forges, modules.hosts, web_root)

    def obey(self, policy: Policy) -> Policy:
        """From now on, code is read without the paths that the policy excludes. It must be a base branch's."""
        self._in_force = policy
        return policy

    def policy_at(self, commit: str) -> Policy:
        return self.services.policy.for_repo(self.repo.path, self.repository.file(commit, POLICY_FILE))

    def operator_policy(self) -> Policy:
        """What holds while the repository's own settings cannot be read."""
        return self.services.policy.for_repo(self.repo.path, None)

    def best_policy(self, commit: str) -> Policy:
        try:
            return self.obey(self.policy_at(commit))
        except InputError:
            return self.obey(self.operator_policy())

    def recipes_at(self, commit: str) -> RecipeBook:
        return self.services.recipes.with_recipes(from_tree(self.repository.tree(commit)))

    def base_files_digest(self, commit: str) -> str:
        """Of the files that bear on a pull request's check from the base branch, whatever code it changes."""
        files = self.repository.tree(commit).files
        recipes = (path for path in files if path.startswith(REPOSITORY_FOLDER) and is_recipe_path(path))
        return digest(
            [(path, files.get(path)) for path in (POLICY_FILE, *ATLANTIS_FILES, *DIGGER_FILES, *sorted(recipes))]
        )

    def tip(self, branch: str) -> str | None:
        if branch not in self._tips:
            self._tips[branch] = self.repository.tip(branch)
        return self._tips[branch]

    def merged_within(self, period: timedelta) -> list[Pull]:
        if period not in self._merges:
            self._merges[period] = self.repository.merged_pulls(self.now - period)
        return self._merges[period]

    def changed_paths(self, pull: Pull, diff: Diff) -> frozenset[str]:
        if diff.paths is not None:
            return diff.paths
        return changed_paths(self.repository.tree(diff.merge_base), self.repository.tree(pull.head))

    def permission(self, account: Account) -> Permission:
        if account.id not in self._permissions:
            self._permissions[account.id] = self.repository.permission(account)
        return self._permissions[account.id]

    def head_behind(self, commit: str, heads: Collection[str]) -> str | None:
        """Which of `heads` this commit merges into a base, if it is such a merge."""
        try:
            parents = self.repository.parents(commit)
        except NotFoundError:
            self.is_partial = True
            return None
        return parents[1] if len(parents) == 2 and parents[1] in heads else None

    def workspaces(
        self,
        config: Configuration,
        directories: Collection[str],
        policy: Policy,
        *,
        base: Configuration,
        base_branch: str,
        also_seen: Sequence[Target] = (),
    ) -> tuple[Workspace, ...]:
        if not directories:
            return ()
        known = self.services.hcp_workspaces(self.repo, base_branch) if self.services.hcp_workspaces else ()
        remembered = remembered_targets(self.store, self.repo.ref)
        return find_workspaces(
            config,
            directories,
            policy,
            base=base,
            base_branch=base_branch,
            seen=also_seen,
            remembered=remembered,
            known=known,
        )

    def record(self, evidence: Sequence[Evidence], pull: PullRef | None = None) -> None:
        """Keep the evidence, and enqueue that pull request and the rollouts that it may bear on."""
        if not evidence:
            return
        with self.store.together():
            new = [item for item in self.store.evidence.add(self.repo.ref, evidence) if item.counted]
            if new:
                self.store.targets.remember(self.repo.ref, {item.target for item in new if shows_a_state(item)})
                self._enqueue_rollouts_of({item.target for item in new})
            if pull:
                self.store.jobs.enqueue(Job.for_pull(pull))

    def _enqueue_rollouts_of(self, targets: Collection[Target]) -> None:
        directories = set(map(directory_of_target, targets))
        rollouts, repo = self.store.rollouts, self.repo.ref
        self.store.jobs.enqueue_all(
            Job.for_pull(one.pull)
            for one in (*rollouts.waiting(repo), *rollouts.unplanned(repo), *rollouts.promoting(repo))
            if any(each.directory in directories for each in one.workspaces)
            or any(match(target, one.workspaces) for target in targets)
            or (not one.ended and one.recipe_id != NO_RECIPE)
        )

    def enqueue_rollouts(self) -> None:
        rollouts, repo = self.store.rollouts, self.repo.ref
        self.store.jobs.enqueue_all(
            Job.for_pull(one.pull) for one in (*rollouts.waiting(repo), *rollouts.promoting(repo))
        )


def shows_a_state(evidence: Evidence) -> bool:
    """A mistyped workspace gives an error, or a plan that only creates. Nothing should ever wait for that one."""
    if evidence.target.directory is None or (evidence.from_fork and evidence.kind == "plan"):
        return False
    if evidence.plan is None:
        return evidence.kind == "apply" and evidence.ok
    plan = evidence.plan
    if plan.unchanged or any(change.actions not in (("create",), ("read",)) for change in plan.changes):
        return True
    return plan.complete and not plan.changes

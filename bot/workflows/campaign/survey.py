"""What a campaign would do in one repository. It is all derived from the forge, so a campaign can be repeated."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.refs import PullRef
from bot.changes.detect import Migration, detect
from bot.editing.rewrite import Rewrite
from bot.forges.model import Pull
from bot.policy.model import POLICY_FILE, Policy
from bot.policy.promotion import environment_of
from bot.records.campaign import CAMPAIGN_BRANCHES, Campaign
from bot.report.campaign import left_for_a_person
from bot.report.fix import ProposedFix
from bot.review.promotion import waited_for, what_they_lack
from bot.terraform.module import ModuleCall
from bot.terraform.tree import blob_hash, changed_paths
from bot.workflows.campaign.aims import Aim, RecipeAim, aim_of
from bot.workflows.campaign.branches import branch_of
from bot.workflows.campaign.model import Result, State
from bot.workflows.campaign.target import is_unreleased
from bot.workflows.module_callers import ModuleCallers
from bot.workflows.posted.runs import digest
from bot.workflows.publishing import writes
from bot.workflows.session import Session
from bot.workspaces.instances import directories_reaching
from bot.workspaces.workspace import Workspace

_OWN_PULL: dict[str, State] = {"open": "open", "closed": "closed", "merged": "merged before"}


def survey_of(session: Session, campaign: Campaign, teams: Collection[str] = ()) -> "Survey | Result":
    """A result if the repository's code is not to be read."""
    repo = session.repo
    tip = session.tip(repo.default_branch) if repo.default_branch else None
    if tip is None:
        return Result(repo, "no caller")
    policy = session.policy_at(tip) if POLICY_FILE in session.repository.tree(tip).files else session.operator_policy()
    if teams and policy.team not in teams:
        return Result(repo, "other team")
    if policy.mode == "off":
        return Result(repo, "switched off", notes=("`mode` is `off`",))
    return Survey(session, campaign, session.obey(policy), tip)


def hashes_of(changes: Rewrite) -> dict[str, str | None]:
    return {path: blob_hash(data) for path, data in changes.files.items()}


def digest_of_changes(hashes: Mapping[str, str | None]) -> str:
    return digest(sorted(hashes.items()))


class Survey:
    """Of one commit of the default branch. It writes nothing."""

    def __init__(self, session: Session, campaign: Campaign, policy: Policy, commit: str) -> None:
        self.session = session
        self.campaign = campaign
        self.policy = policy
        self.commit = commit
        self.aim: Aim = aim_of(session, campaign, policy, commit)
        self.pull: Pull | None = None
        """The campaign's own, once `result` has found one."""
        self.edits: dict[int, ProposedFix] = {}
        """Those that have been worked out, by environment."""

    @cached_property
    def workspaces(self) -> tuple[Workspace, ...]:
        """All that are still on the old version."""
        config, directories = self.aim.config, {call.directory for call in self.aim.old_calls}
        branch = self.session.repo.default_branch
        return self.session.workspaces(config, directories, self.policy, base=config, base_branch=branch)

    @cached_property
    def environments(self) -> dict[int, list[ModuleCall]]:
        """The old calls, in the order of their turns. One that several environments share goes with the first."""
        found = defaultdict(list)
        for call in self.aim.old_calls:
            reached = self.reaching([call]) if self.policy.promote else ()
            found[min(map(self.environment_of, reached), default=0)].append(call)
        return dict(sorted(found.items()))

    def environment_of(self, workspace: Workspace) -> int:
        return environment_of(self.policy, workspace.id, workspace.directory)

    def branch(self, environment: int) -> str:
        return branch_of(self.session, self.campaign, self.policy, environment)

    def reaching(self, calls: Sequence[ModuleCall]) -> list[Workspace]:
        if len(calls) == len(self.aim.old_calls):
            return list(self.workspaces)
        directories = {each for call in calls for each in directories_reaching(self.aim.config, call.directory)}
        return [one for one in self.workspaces if one.directory in directories]

    def edit(self, environment: int) -> ProposedFix:
        if environment not in self.edits:
            self.edits[environment] = self.aim.edit(self.environments.get(environment, []))
        return self.edits[environment]

    def result(self, environment: int) -> Result:
        repo, calls = self.session.repo, self.environments.get(environment)
        if not calls:
            return Result(repo, "no caller", team=self.policy.team)
        ids = tuple(one.id for one in self.reaching(calls))
        found = Result(repo, "ready", len(calls), ids, self.policy.team, environment=environment)
        if is_unreleased(self.campaign):
            return self.obstacle(found) or found
        return self._begun(found, calls) or self._proposed(found)

    def next_result(self) -> Result:
        """Of the first environment that still has the old version."""
        result = self.result(min(self.environments, default=0))
        if result.state == "ready" and not is_unreleased(self.campaign) and (waits := self._waits(result.environment)):
            return replace(result, state="waiting", notes=(f"It waits for {waits}.",))
        return result

    def _waits(self, environment: int) -> str:
        """What the earlier environments, which have the new version, still lack."""
        if not environment:
            return ""
        session, aim, old = self.session, self.aim, self.environments[environment][0]
        no_pull = PullRef(session.repo.ref, 0)
        callers = ModuleCallers(session, self.policy, no_pull, session.repo.default_branch, self.commit)
        earlier = (one for one in callers.where(aim.has_arrived) if one.environment < environment)
        standings = (callers.standing(one, Migration(aim.book.no_recipe, old, one.call)) for one in earlier)
        return what_they_lack(waited_for(self.policy, standings, environment))

    def at(self, commit: str) -> "Survey":
        return self if commit == self.commit else Survey(self.session, self.campaign, self.policy, commit)

    def holds_the_edit(self, head: str, environment: int) -> bool:
        """Whether `head` differs from the surveyed commit by the edit alone, so that to replace it loses nothing.

        The run that pushed it may have been unable to read the modules, and have taken the recipe on trust.
        """
        calls = self.environments.get(environment, [])
        if isinstance(self.aim, RecipeAim) and self.holds(head, self.aim.on_trust(calls)):
            return True
        return self.holds(head, self.edit(environment).fix.rewrite)

    def holds(self, head: str, changes: Rewrite) -> bool:
        return self.changes_in(head) == hashes_of(changes)

    def changes_in(self, head: str) -> dict[str, str | None]:
        before, after = map(self.session.repository.tree, (self.commit, head))
        return {path: after.files.get(path) for path in changed_paths(before, after)}

    def _begun(self, found: Result, calls: Sequence[ModuleCall]) -> Result | None:
        own = self.session.repository.pulls_from(self.branch(found.environment))
        pull = next((one for one in own if one.state == "open"), None) or self._persons_pull(calls)
        pull = pull or next(iter(own), None)
        if pull is None:
            return None
        found = replace(found, pull=pull.ref.number, url=pull.url)
        if pull not in own:
            why = f"Pull request {pull.ref.number} is another campaign's. Merge or close it first."
            return replace(found, state="person's pull request", notes=(why,) if self._is_anothers(pull) else ())
        self.pull = pull
        return replace(found, state=_OWN_PULL[pull.state], opened_at=pull.created_at)

    def _is_anothers(self, pull: Pull) -> bool:
        return pull.head_branch.startswith(CAMPAIGN_BRANCHES) and not self.campaign.has_branch(pull.head_branch)

    def _persons_pull(self, calls: Sequence[ModuleCall]) -> Pull | None:
        session = self.session
        unrelated = {
            (state.ref, state.head)
            for state in session.store.pulls.open_in(session.repo.ref)
            if not state.touches_terraform
        }
        files = {file for call in calls for file in (call.file, *call.meta_written_in.values())}
        for pull in session.repository.open_pulls():
            may_be = pull.base_branch == session.repo.default_branch and (pull.ref, pull.head) not in unrelated
            if may_be and self._migrates(pull, files):
                return pull
        return None

    def _migrates(self, pull: Pull, files: set[str]) -> bool:
        diff = self.session.repository.diff(pull)
        if diff.paths is not None and files.isdisjoint(diff.paths):
            return False
        before, after = map(self.session.configuration, (diff.merge_base, pull.head))
        try:
            detection = detect(before, after, self.session.recipes_at(self.commit))
        except InputError:
            return True  # It edits a caller, and may well be a migration that is half written.
        return self.aim.is_begun_by(detection, by_a_campaign=pull.head_branch.startswith(CAMPAIGN_BRANCHES))

    def _proposed(self, found: Result) -> Result:
        if refused := self.obstacle(found):
            return refused
        branch, proved = self.branch(found.environment), self.edit(found.environment)
        head = self.session.tip(branch)
        if head and not self._is_left_over(head, found.environment):
            return replace(found, state="branch taken", notes=(f"`{branch}` has a person's commits",))
        return replace(found, notes=(*left_for_a_person(proved.fix.rewrite), *filter(None, [proved.not_proved])))

    def obstacle(self, found: Result) -> Result | None:
        """Why the edit is not to be written, if so."""
        changes = self.edit(found.environment).fix.rewrite
        if upgrades := tuple(dict.fromkeys(text for call in changes.calls for text in call.upgrades)):
            return replace(found, state="needs upgrade", notes=upgrades)
        if not changes.files:
            return replace(found, state="by hand", notes=tuple(left_for_a_person(changes)))
        if not writes(self.policy):
            return replace(found, state="switched off", notes=(f"`mode` is `{self.policy.mode}`",))
        return None

    def _is_left_over(self, head: str, environment: int) -> bool:
        """Whether a run that was interrupted has left the branch so."""
        repository = self.session.repository
        parents = repository.parents(head)
        if len(parents) != 1 or not repository.contains(self.commit, parents[0]):
            return False
        return self.at(parents[0]).holds_the_edit(head, environment)

"""What a campaign would do in one repository. It is all derived from the forge, so a campaign can be repeated."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.changes.detect import detect
from bot.editing.choose import calls_to_migrate, calls_under
from bot.editing.rewrite import Rewrite, rewrite
from bot.fixing.model import Code
from bot.forges.model import Pull
from bot.policy.model import POLICY_FILE, Policy
from bot.recipes.book import RecipeBook
from bot.records.progress import Progress
from bot.report.campaign import left_for_a_person, unstarted_waits_for
from bot.report.fix import ProposedFix
from bot.terraform.module import ModuleCall
from bot.terraform.tree import blob_hash, changed_paths
from bot.workflows.campaign.model import Campaign, Result, State
from bot.workflows.proposing import propose
from bot.workflows.publishing import writes
from bot.workflows.session import Session

_OWN_PULL: dict[str, State] = {"open": "open", "closed": "closed", "merged": "merged before"}


@dataclass(frozen=True)
class Proposal:
    """The pull request that a repository is ready for."""

    parent: str
    proposed: ProposedFix
    pushed: bool
    """Whether a run that was interrupted has left this very commit on the branch."""


class Survey:
    def __init__(self, session: Session, campaign: Campaign) -> None:
        self._session = session
        self._campaign = campaign
        self._repo = session.repo
        self._fixes: dict[str, ProposedFix] = {}
        self.proposal: Proposal | None = None
        """Set by `run` when the result is `ready`."""

    def run(self) -> Result:
        """Writes nothing to the forge. Records the workspaces that have not started."""
        result = self._look()
        if result.state != "other team":
            _record_unstarted(self._session, self._campaign, result)
        return result

    def _look(self) -> Result:
        session, branch = self._session, self._repo.default_branch
        tip = session.tip(branch) if branch else None
        if tip is None:
            return Result(self._repo, "no caller")
        config = session.configuration(tip)
        policy = session.policy_at(tip) if POLICY_FILE in config.tree.files else session.operator_policy()
        if self._campaign.teams and policy.team not in self._campaign.teams:
            return Result(self._repo, "other team")
        if policy.mode == "off":
            return Result(self._repo, "switched off", notes=("`mode` is `off`",))
        session.obey(policy)
        book, config = self._book(tip), session.configuration(tip)
        calls = [call for call in calls_under(config, ".") if book.for_call(call)]
        if not calls:
            return Result(self._repo, "no caller")
        directories = {call.directory for call in calls}
        workspaces = session.workspaces(config, directories, policy, base=config, base_branch=branch)
        found = Result(self._repo, "ready", len(calls), tuple(one.id for one in workspaces), policy.team)
        return self._begun(found, tip, calls) or self._propose(found, tip, policy)

    def _book(self, commit: str) -> RecipeBook:
        """The campaign's recipe alone, in the repository's own version if it has one, as the check will use it."""
        recipe = self._session.recipes_at(commit).get(self._campaign.recipe.id) or self._campaign.recipe
        return RecipeBook(recipe.links)

    def _begun(self, found: Result, tip: str, calls: Sequence[ModuleCall]) -> Result | None:
        own = self._session.repository.pulls_from(self._campaign.branch)
        pull = next((one for one in own if one.state == "open"), None) or self._persons_pull(tip, calls)
        pull = pull or next(iter(own), None)
        if pull is None:
            return None
        found = replace(found, pull=pull.ref.number, url=pull.url)
        if pull not in own:
            return replace(found, state="person's pull request")
        return replace(found, state=_OWN_PULL[pull.state], opened_at=pull.created_at)

    def _persons_pull(self, tip: str, calls: Sequence[ModuleCall]) -> Pull | None:
        session = self._session
        unrelated = {
            (state.ref, state.head)
            for state in session.store.pulls.open_in(self._repo.ref)
            if not state.touches_terraform
        }
        files = {file for call in calls for file in (call.file, *call.meta_written_in.values())}
        for pull in session.repository.open_pulls():
            may_be = pull.base_branch == self._repo.default_branch and (pull.ref, pull.head) not in unrelated
            if may_be and self._migrates(pull, files, session.recipes_at(tip)):
                return pull
        return None

    def _migrates(self, pull: Pull, files: set[str], book: RecipeBook) -> bool:
        diff = self._session.repository.diff(pull)
        if diff.paths is not None and files.isdisjoint(diff.paths):
            return False
        before, after = map(self._session.configuration, (diff.merge_base, pull.head))
        try:
            detection = detect(before, after, book)
        except InputError:
            return True  # It edits a caller, and may well be a migration that is half written.
        wanted = {_family(link.id) for link in self._campaign.recipe.links}
        return any(_family(link.id) in wanted for one in detection.migrations for link in one.recipe.links)

    def _propose(self, found: Result, tip: str, policy: Policy) -> Result:
        proved = self._proved(tip, policy)
        changes = proved.fix.rewrite
        problems = tuple(left_for_a_person(changes))
        if upgrades := tuple(dict.fromkeys(text for call in changes.calls for text in call.upgrades)):
            return replace(found, state="needs upgrade", notes=upgrades)
        if not changes.files:
            return replace(found, state="by hand", notes=problems)
        if not writes(policy):
            return replace(found, state="switched off", notes=(f"`mode` is `{policy.mode}`",))
        head = self._session.tip(self._campaign.branch)
        if head and not self._is_left_over(head, tip, policy):
            return replace(found, state="branch taken", notes=(f"`{self._campaign.branch}` has a person's commits",))
        is_pushed = head and self._session.repository.parents(head) == (tip,) and self._holds(head, tip, changes)
        self.proposal = Proposal(tip, proved, bool(is_pushed))
        return replace(found, notes=(*problems, *filter(None, [proved.not_proved])))

    def _proved(self, commit: str, policy: Policy) -> ProposedFix:
        if commit not in self._fixes:
            session, branch = self._session, self._repo.default_branch
            config, book = session.configuration(commit), self._book(commit)
            find = partial(session.workspaces, config, policy=policy, base=config, base_branch=branch)
            code = Code(config, config, book, session.module_fetch(config, from_fork=False), find)
            self._fixes[commit] = propose(session, policy, code, list(calls_to_migrate(config, book)))
        return self._fixes[commit]

    def _is_left_over(self, head: str, tip: str, policy: Policy) -> bool:
        """Whether the branch holds only the translation of an earlier tip, so that replacing it loses nothing.

        The run that pushed it may have been unable to read the modules, and have taken the recipe on trust.
        """
        repository = self._session.repository
        parents = repository.parents(head)
        if len(parents) != 1 or not repository.contains(tip, parent := parents[0]):
            return False
        config = self._session.configuration(parent)
        on_trust = rewrite(config, calls_to_migrate(config, self._book(parent)))
        if self._holds(head, parent, on_trust):
            return True
        return self._holds(head, parent, self._proved(parent, policy).fix.rewrite)

    def _holds(self, head: str, parent: str, changes: Rewrite) -> bool:
        before, after = map(self._session.repository.tree, (parent, head))
        expected = {path: blob_hash(data) for path, data in changes.files.items()}
        return {path: after.files.get(path) for path in changed_paths(before, after)} == expected


def _record_unstarted(session: Session, campaign: Campaign, result: Result) -> None:
    repo, recipe = result.repo, campaign.recipe.id
    waits_for = unstarted_waits_for(result.state, result.pull, result.notes)
    rows = [
        Progress(repo.ref, repo.path, recipe, workspace, "not started", team=result.team, waiting_for=waits_for)
        for workspace in result.workspaces
    ]
    session.store.progress.replace_unstarted(repo.ref, recipe, rows)


def _family(recipe_id: str) -> str:
    """A sub-module's recipe belongs with its module's."""
    return recipe_id.partition("//")[0]

"""A stored rollout, joined again with its code: which workspaces it reaches now, and what a commit holds for each."""

from collections.abc import Collection
from functools import cached_property

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.changes.detect import reaching_either_side, renamed_since
from bot.forges.errors import NotFoundError
from bot.policy.model import Policy
from bot.recipes.recipe import NO_RECIPE, Recipe
from bot.records.rollout import BLOCKS_REMOVED, CallRef, CodeState, OwnedBlock, Rollout
from bot.review.facts import Facts, PullRequestCode
from bot.review.workspace import own_context
from bot.rollout.blocks import as_owned, code_state_of, corrections, has_old_addresses, present, relocated
from bot.terraform.configuration import Configuration
from bot.verdict.call import PlanContext
from bot.workflows.merged_change import MergedChange, call_of, every_call, kept_recipe
from bot.workflows.session import Session
from bot.workspaces.instances import directories_reached
from bot.workspaces.workspace import Workspace


class RolloutCode:
    def __init__(self, session: Session, rollout: Rollout, policy: Policy, tip: str) -> None:
        self._session = session
        self.rollout = rollout
        self.policy = policy
        self.tip = tip
        self.code_states = {commit: dict(by_directory) for commit, by_directory in rollout.code_states.items()}
        self._contexts: dict[Workspace, PlanContext] = {}

    @property
    def recipe(self) -> Recipe:
        return kept_recipe(self.rollout.recipe_text)

    @property
    def change(self) -> MergedChange:
        return MergedChange.of(self._session, self.rollout)

    @property
    def after(self) -> Configuration:
        return self._session.configuration(self.rollout.head)

    @cached_property
    def workspaces(self) -> tuple[Workspace, ...]:
        """Those of the base branch as it is now. A renamed root module answers to its old directory too."""
        try:
            now = self._found_in(self._at_tip, {self._renamed.get(each, each) for each in self.rollout.directories})
        except InputError:
            return self._found_in(self._merged, self.rollout.directories)
        # One that has given up the call since still has it in its state.
        left = {one.directory for one in self.rollout.workspaces} - {one.directory for one in now}
        left &= set(self._at_tip.directories)
        stayed = [one for one in self._found_in(self._merged, left) if one.directory in left]
        return tuple(sorted((*map(self._with_old_directory, now), *stayed), key=lambda one: one.id))

    def as_merged(self, workspace: Workspace) -> Workspace:
        """Under the directory that it had at the merge."""
        return replace(workspace, directory=self._was_at.get(workspace.directory, workspace.directory))

    def is_followed(self, workspace: Workspace) -> bool:
        """Whether the rollout waits for its apply. With no written recipe, only blocks make that worth while."""
        if self.rollout.taken:
            return not self.rollout.ended
        return self.rollout.recipe_id != NO_RECIPE or bool(self.blocks_of(workspace))

    def whole_context(self, workspace: Workspace) -> PlanContext:
        """For all that the pull request changed there."""
        code = self._code_having(workspace)
        return own_context(Facts(policy=self.policy), code, self._as_in(code.after, workspace))

    def context(self, workspace: Workspace) -> PlanContext:
        """For this rollout's part of it, in the plan of another pull request."""
        if self.rollout.taken:
            return self._context_of_old_blocks(workspace)
        if workspace not in self._contexts:
            code, whole = self._code_having(workspace), self.whole_context(workspace)
            calls = self.change.moved_to(self.rollout.calls, code.after)
            own = [replace(one, recipe=self.recipe) for one in every_call(code.detection) if call_of(one) in calls]
            blocks = set(relocated(self.rollout.blocks, self.after, code.after))
            reached = directories_reached(code.after, whole.workspace.directory)
            added = (one for one in code.detection.added_blocks if as_owned(one) in blocks)
            self._contexts[workspace] = replace(
                whole,
                purpose="other pull request",
                migrations=reaching_either_side(own, code.before, code.after, whole.workspace),
                added_blocks=tuple(one for one in added if one.directory in reached),
                refactors=whole.refactors if self.rollout.recipe_id == NO_RECIPE else (),
                removed_moves=whole.removed_moves if self.rollout.recipe_id == NO_RECIPE else (),
            )
        return self._contexts[workspace]

    def calls_in(self, workspace: Workspace) -> set[CallRef]:
        code = self.change.verified
        reaching = reaching_either_side(every_call(code.detection), code.before, code.after, self.as_merged(workspace))
        return set(map(call_of, reaching)) & set(self.rollout.calls)

    def blocks_of(self, workspace: Workspace) -> list[OwnedBlock]:
        return list(map(as_owned, self.context(workspace).added_blocks)) if self.rollout.blocks else []

    def code_state(self, commit: str, workspace: Workspace) -> CodeState:
        known = self.code_states.setdefault(commit, {})
        if workspace.directory not in known:
            try:
                known[workspace.directory] = self._read_code_state(commit, workspace)
            except (NotFoundError, InputError):
                return "unknown"
        return known[workspace.directory]

    def is_reverted(self, workspace: Workspace) -> bool:
        return self.code_state(self.tip, workspace) == "old"

    def lacks_a_correction(self, commit: str, workspace: Workspace) -> bool:
        """An apply of a block that has been corrected since did not do what the block says now."""
        try:
            corrected = list(corrections(self.blocks_of(workspace), self.after, self._at_tip).values())
            return bool(corrected) and len(present(self._session.configuration(commit), corrected)) < len(corrected)
        except (NotFoundError, InputError):
            return False

    def _read_code_state(self, commit: str, workspace: Workspace) -> CodeState:
        context, blocks, config = (
            self.context(workspace),
            self.blocks_of(workspace),
            self._session.configuration(commit),
        )
        state = code_state_of(config, context.migrations, blocks, context.after)
        if context.migrations or state == "migrated":
            return state
        if self.rollout.taken:
            return BLOCKS_REMOVED  # Nobody knows what the code was before these blocks.
        # With no call to go by, code from before the blocks looks much like code from after their clean-up.
        has_merge = commit == self.rollout.head or self._session.repository.contains(commit, self.rollout.merge_commit)
        if not has_merge or has_old_addresses(config, blocks, context.before, context.after):
            return "old"
        return BLOCKS_REMOVED if blocks else "migrated"

    def _context_of_old_blocks(self, workspace: Workspace) -> PlanContext:
        """A person asked for these to be followed, so `no_recipe` has no say."""
        workspace, owned = self.as_merged(workspace), set(self.rollout.blocks)
        root = self.rollout.taken.get(workspace.directory)
        config = self._session.configuration(root.commit) if root else self.after
        blocks = tuple(one for one in config.module(workspace.directory).state_blocks if as_owned(one) in owned)
        policy = replace(self.policy, no_recipe="auto")
        return PlanContext((), config, config, workspace, "other pull request", policy=policy, added_blocks=blocks)

    def _code_having(self, workspace: Workspace) -> PullRequestCode:
        """A root module that came later is not in the verified code."""
        for commit in (self.rollout.head, self.rollout.merge_commit, self.tip):
            config = self._session.configuration(commit)
            directory = self._as_in(config, workspace).directory
            wanted = {*self.rollout.directories, *self._renamed.values()}
            if directory in config.directories and not wanted.isdisjoint(directories_reached(config, directory)):
                return self.change.code_at(commit)
        return self.change.verified

    def _as_in(self, config: Configuration, workspace: Workspace) -> Workspace:
        return workspace if config is self._at_tip else self.as_merged(workspace)

    def _with_old_directory(self, workspace: Workspace) -> Workspace:
        old = self._was_at.get(workspace.directory)
        return replace(workspace, aliases=(*workspace.aliases, old)) if old else workspace

    def _found_in(self, config: Configuration, directories: Collection[str]) -> tuple[Workspace, ...]:
        branch = self.rollout.base_branch
        return self._session.workspaces(config, directories, self.policy, base=self._at_tip, base_branch=branch)

    @property
    def _merged(self) -> Configuration:
        return self._session.configuration(self.rollout.merge_commit)

    @property
    def _at_tip(self) -> Configuration:
        return self._session.configuration(self.tip)

    @cached_property
    def _renamed(self) -> dict[str, str]:
        try:
            return renamed_since(self._merged, self._at_tip, self._merged.directories)
        except InputError:
            return {}

    @cached_property
    def _was_at(self) -> dict[str, str]:
        return {new: old for old, new in self._renamed.items()}

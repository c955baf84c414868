"""The rollout of a repository's old blocks, joined with its code and evidence. No pull request stands behind it."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.refs import PullRef
from bot.forges.errors import NotFoundError
from bot.forges.model import Branch
from bot.records.evidence import Evidence
from bot.records.findings import Judgement
from bot.records.overrides import Override
from bot.records.rollout import BLOCKS_REMOVED, CodeState
from bot.rollout.applied import ApplyStatus
from bot.rollout.blocks import present
from bot.rollout.old_blocks import imports_the_same, judge_need, unedited
from bot.rollout.unseen_states import has_states_of_its_own
from bot.workflows.holds import is_long_lived
from bot.workflows.rollout_context import RolloutContext
from bot.workspaces.workspace import Workspace, Workspaces, match

WAIT_FOR_OTHER_ROOTS = timedelta(days=30)
"""From the adoption, or from the last clean-up. So no root holds the others for ever, and none causes a stream."""
_EVIDENCE_BEFORE_ADOPTION = timedelta(days=90)


class OldBlocksContext(RolloutContext):
    @cached_property
    def workspaces(self) -> Workspaces:
        """A root module that cannot be read has none, and so waits."""
        found: list[Workspace] = []
        try:
            found += self._found_in(self._at_tip, self.rollout.taken)
        except InputError:
            for root in self.rollout.taken:
                with suppress(InputError):
                    found += self._found_in(self._at_tip, [root])
        return Workspaces(one for one in dict.fromkeys(found) if one.directory in self.rollout.taken)

    def overrides_in(self, workspace: Workspace) -> list[Override]:
        """A person's word is about the blocks that had been taken by then."""
        return [one for one in self.overrides if one.at >= self.rollout.taken[workspace.directory].at]

    def apply_status(self, workspace: Workspace) -> ApplyStatus:
        """Its applies are ordinary work, which Stopbox was never to verify."""
        return replace(super().apply_status(workspace), alerts=())

    def lacks_a_correction(self, commit: str, workspace: Workspace) -> bool:
        blocks, config = self.blocks_of(workspace), self._session.configuration(commit)
        if all(block.kind == "moved" for block in blocks):
            return False  # Its two ends are all that it says.
        with suppress(NotFoundError, InputError):
            is_same = len(unedited(blocks, config, self._at_tip)) == len(blocks)
            return not (is_same and imports_the_same(blocks, workspace, config, self._at_tip))
        return True

    def is_of_another_branch(self, evidence: Evidence, workspace: Workspace) -> bool:
        """A pull request to an environment branch plans that branch's state, under the same name."""
        pull = PullRef(self.rollout.pull.repo, evidence.pull or 0)
        bases = {push.base_branch for push in self._session.store.pushes.for_pull(pull)} if evidence.pull else set()
        others = bases - {self.rollout.base_branch}
        return bool(others) and any(branch.name in others for branch in self._environment_branches)

    @cached_property
    def _environment_branches(self) -> list[Branch]:
        others = (one for one in self.branches if one.name != self.rollout.base_branch)
        long_lived = (one for one in others if is_long_lived(self._session, self.policy, one))
        return [one for one in long_lived if has_states_of_its_own(one.name, self.workspaces)]

    def _code_state_of_evidence(self, evidence: Evidence, workspace: Workspace) -> CodeState:
        code_state = super()._code_state_of_evidence(evidence, workspace)
        if code_state == "migrated":
            return "unknown" if self._ran_on_an_environment_branch(evidence) else code_state
        # Whatever code was planned, a state that has the old addresses still needs the blocks.
        return BLOCKS_REMOVED if self._judge(evidence, workspace, migrated=False).effect == "migrates" else code_state

    def _ran_on_an_environment_branch(self, evidence: Evidence) -> bool:
        """An upload names no branch, but its commit may be on that one alone."""
        commit, contains = evidence.commit, self._session.repository.contains
        if evidence.pull or not commit or commit == self.tip:
            return False
        with suppress(NotFoundError):
            is_there = any(contains(branch.commit, commit) for branch in self._environment_branches)
            return is_there and not contains(self.tip, commit)
        return True

    def _read_code_state(self, commit: str, workspace: Workspace) -> CodeState:
        config, blocks = self._session.configuration(commit), self.blocks_of(workspace)
        if workspace.directory not in config.directories:
            return "unknown"
        if len(present(config, blocks)) == len(blocks):
            return "migrated"
        is_later = self._session.repository.contains(commit, self.rollout.taken[workspace.directory].commit)
        return BLOCKS_REMOVED if is_later else "old"

    def _began(self, own: Sequence[Evidence]) -> datetime:
        return self.rollout.merged_at - _EVIDENCE_BEFORE_ADOPTION

    def _may_count(self, evidence: Evidence) -> bool:
        """Without a directory, it must fit no other workspace of the whole repository."""
        if evidence.from_fork and evidence.kind == "plan":
            return False
        if evidence.target.directory is not None:
            return True
        fits = match(evidence.target, self._every_workspace)
        return len(fits) == 1 and fits[0].directory in self.rollout.taken

    @cached_property
    def _every_workspace(self) -> tuple[Workspace, ...]:
        try:
            return self._found_in(self._at_tip, self._at_tip.directories)
        except InputError:
            return ()

    def _judge(self, evidence: Evidence, workspace: Workspace, migrated: bool) -> Judgement:
        if evidence.plan and evidence.commit:
            with suppress(NotFoundError, InputError):
                planned = self._session.configuration(evidence.commit)
                return judge_need(evidence.plan, replace(self.context(workspace), after=planned))
        return Judgement()

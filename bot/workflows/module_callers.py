"""The callers of a bumped module on the base branch, and how far each has come with the bump."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec import Struct

from bot.basics.errors import InputError
from bot.basics.refs import PullRef
from bot.changes.bumps import is_behind, is_major, is_older, module_and_version
from bot.changes.detect import Migration
from bot.forges.errors import NotFoundError
from bot.policy.model import Policy
from bot.policy.promotion import environment_of
from bot.recipes.recipe import NO_RECIPE
from bot.records.rollout import CallRef, Rollout
from bot.review.promotion import Standing
from bot.rollout.applied import ApplyStatus
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall
from bot.workflows.campaign_bumps import campaigns_of, started_campaign
from bot.workflows.merged_change import MergedChange, call_of, every_call
from bot.workflows.rollout_context import RolloutContext
from bot.workflows.session import Session
from bot.workflows.sweep import MERGES_ARE_NOTICED_FOR, enqueue_unseen_merges
from bot.workspaces.instances import directories_reaching, instances
from bot.workspaces.workspace import Workspace


class Caller(Struct, frozen=True):
    workspace: Workspace
    call: ModuleCall
    environment: int

    @property
    def ref(self) -> CallRef:
        return CallRef(self.call.directory, self.call.label)


class ModuleCallers:
    """For the pull request `own`. It reads nothing until it is asked."""

    def __init__(self, session: Session, policy: Policy, own: PullRef, branch: str, tip: str) -> None:
        self._session = session
        self._policy = policy
        self._own = own
        self._branch = branch
        self._tip = tip
        self._callers: dict[Hashable, list[Caller]] = {}
        self._contexts: dict[tuple[PullRef, str], RolloutContext] = {}

    def is_ordered(self, bump: Migration) -> bool:
        """Small bumps must stay quiet, and the way back must stay open."""
        is_large = bump.recipe.id != NO_RECIPE or bump.is_major or bool(started_campaign(self._session, bump))
        return is_large and self._can_be_followed(bump) and self._goes_forward(bump)

    def is_awaited(self, bump: Migration) -> bool:
        """By a campaign or another environment. A small bump is, while its version is a large step for a caller."""
        if campaigns_of(self._session, [bump]):
            return self._can_be_followed(bump)
        if not (self._policy.promote and self._can_be_followed(bump) and self._goes_forward(bump)):
            return False
        if len({one.environment for one in self.of(bump)}) < 2:
            return False
        behind = (one.call for one in self.of(bump) if is_behind(one.call, bump.old, bump.new))
        return self.is_ordered(bump) or any(is_major(call, bump.new) for call in behind)

    def of(self, bump: Migration) -> list[Caller]:
        """Of the module that it leaves or goes to, at any version."""
        modules = frozenset(call.source.identity for call in (bump.old, bump.new) if _is_fetched(call))
        if modules not in self._callers:
            self._callers[modules] = self.where(lambda call: call.source.identity in modules)
        return self._callers[modules]

    def where(self, is_wanted: Callable[[ModuleCall], bool]) -> list[Caller]:
        return list(self._reaching(list(filter(is_wanted, self._calls))))

    def standing(self, caller: Caller, bump: Migration) -> Standing:
        workspace = caller.workspace
        if is_behind(caller.call, bump.old, bump.new):
            return Standing(workspace, is_behind=True)
        rollouts = self.rollouts_of(caller.ref) or self._before_a_rename(caller)
        if rollout := next((one for one in rollouts if one.promoting or not one.ended), None):
            context = self._context(rollout)
            own = next((one for one in context.workspaces if one.id == workspace.id), None)
            # One that came later may have been created on the new version.
            if own and not context.is_newcomer(own) and (rollout.promoting or context.is_followed(own)):
                return Standing(workspace, status=context.apply_status(own), pull=rollout.pull.number)
        elif self._unseen_merge:
            return Standing(workspace, status=ApplyStatus(), pull=self._unseen_merge.number)
        return Standing(workspace)

    def rollouts_of(self, call: CallRef) -> list[Rollout]:
        """Those that bumped it, newest first."""
        return [one for one in self._rollouts if call in one.calls]

    def _before_a_rename(self, caller: Caller) -> Iterator[Rollout]:
        """Those that bumped its module in its workspace, when the call had another directory or label."""
        present = {CallRef(one.directory, one.label) for one in self._calls}
        for rollout in (one for one in self._rollouts if one.promoting and set(one.calls) - present):
            context = self._context(rollout)
            own = (one for one in context.workspaces if one.id == caller.workspace.id)
            gone = {call for one in own for call in context.calls_in(one)} - present
            bumps = every_call(context.change.verified.detection)
            if any(call_of(one) in gone and one.new.source.identity == caller.call.source.identity for one in bumps):
                yield rollout

    def _can_be_followed(self, bump: Migration) -> bool:
        """Where each state passes its own version, a commit does not tell which of them have the bump."""
        with suppress(InputError):
            call = self._code.module(bump.new.directory).call(bump.new.label) if bump.new.has_computed_source else None
            if call and not call.is_unit:
                return not (call.computed or self._code.loose_variable_files.get(call.directory))
        return True

    def _goes_forward(self, bump: Migration) -> bool:
        old, new = bump.old, bump.new
        if is_older(old, new) or is_older(new, old):
            return is_older(old, new)
        # Commits, branches and sources have no order. To go back to what the last bump left is a revert.
        last = next((one for one in self.rollouts_of(call_of(bump)) if one.pull != self._own), None)
        with suppress(NotFoundError, InputError):
            earlier = every_call(MergedChange.of(self._session, last).verified.detection) if last else ()
            left = (one.old for one in earlier if call_of(one) == call_of(bump))
            return module_and_version(new) not in map(module_and_version, left)
        return True

    def _reaching(self, calls: Sequence[ModuleCall]) -> Iterator[Caller]:
        config, policy = self._code, self._policy
        directories = {call.directory for call in calls}
        by_root: dict[str, list[Workspace]] = {}
        for one in self._session.workspaces(config, directories, policy, base=config, base_branch=self._branch):
            by_root.setdefault(one.directory, []).append(one)
        for call in calls:
            for root in sorted(directories_reaching(config, call.directory)):
                for one in by_root.get(root, ()):
                    if instances(config, one, call):
                        yield Caller(one, call, environment_of(policy, one.id, one.directory))

    @cached_property
    def _code(self) -> Configuration:
        return self._session.configuration(self._tip).leniently

    @cached_property
    def _calls(self) -> list[ModuleCall]:
        """Code that a pull request leaves alone cannot fail it, so what is unreadable is passed over."""
        config = self._code
        calls: list[ModuleCall] = []
        for directory in config.directories:
            with suppress(InputError):
                calls += filter(_is_fetched, config.module(directory).calls)
        return calls

    @cached_property
    def _rollouts(self) -> list[Rollout]:
        store, repo = self._session.store.rollouts, self._session.repo.ref
        own = (one for one in (*store.live(repo), *store.finished(repo)) if one.base_branch == self._branch)
        return sorted(own, key=lambda one: (one.merged_at, one.pull), reverse=True)

    @cached_property
    def _unseen_merge(self) -> PullRef | None:
        """The base branch can show a bump before its merge's webhook has come."""
        session = self._session
        unseen = set(enqueue_unseen_merges(session, MERGES_ARE_NOTICED_FOR, but=self._own))
        unseen -= set(session.store.pulls.unread_merges(session.repo.ref))
        session.is_partial |= bool(unseen)
        return max(unseen, default=None)

    def _context(self, rollout: Rollout) -> RolloutContext:
        key = (rollout.pull, rollout.recipe_id)
        if key not in self._contexts:
            self._contexts[key] = RolloutContext(self._session, rollout, self._policy, self._tip)
        return self._contexts[key]


def _is_fetched(call: ModuleCall) -> bool:
    return call.source.kind not in ("local", "unknown")

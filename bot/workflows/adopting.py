"""Takes over the old blocks of a repository's root modules, lets them go again, and keeps what people say of them."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.refs import Job, PullRef
from bot.basics.wording import listed
from bot.forges.errors import NotFoundError
from bot.forges.model import Pull
from bot.policy.globs import matches
from bot.policy.model import Policy
from bot.recipes.recipe import NO_RECIPE
from bot.records.overrides import Override
from bot.records.pull import PullState
from bot.records.rollout import OwnedBlock, Rollout, TakenRoot
from bot.rollout.blocks import as_owned, relocated
from bot.rollout.old_blocks import unedited, why_left_alone
from bot.terraform.configuration import Configuration
from bot.terraform.paths import directory_of, is_configuration_file
from bot.workflows.old_blocks_context import OldBlocksContext
from bot.workflows.record import record_pull
from bot.workflows.session import Session
from bot.workspaces.workspace import select

_KINDS = ("moved", "removed", "import")


class Adoption(Struct, frozen=True):
    new: frozenset[OwnedBlock] = frozenset()
    left: Sequence[tuple[str, str]] = ()
    """Each directory with blocks that were not taken, and why."""


def take_old_blocks(session: Session) -> Adoption:
    """Every block on the default branch that Stopbox could delete, and that no rollout has."""
    branch, store = session.repo.default_branch, session.store
    if (tip := session.tip(branch)) is None:
        return Adoption()
    policy = session.best_policy(tip)
    config, stored = session.configuration(tip), store.rollouts.of_old_blocks(session.repo.ref)
    rollout = still_taken(session, stored, policy, tip) if stored else _with_no_blocks(session, tip)
    known = {*rollout.blocks, *_owned_by_rollouts(session, config)}
    new: list[OwnedBlock] = []
    left: list[tuple[str, str]] = []
    for directory in _directories_that_may_have_blocks(config):
        try:
            found = [one for one in config.module(directory).state_blocks if as_owned(one) not in known]
            why_not = found and _why_not_here(session, config, policy, directory)
            if found and directory in rollout.taken and rollout.taken[directory].is_proposed:
                why_not = "its clean-up is open; run this again after that"
            reasons = [(as_owned(one), why_not or why_left_alone(config, one)) for one in found]
        except InputError as error:
            left.append((directory, f"`{error.file}` cannot be read: {error.reason}"))
            continue
        refused = {block: why for block, why in reasons if why}
        left += [(directory, why) for why in dict.fromkeys(refused.values())]
        new += dict.fromkeys(block for block, _ in reasons if block not in refused)
    if new:
        taken = rollout.taken | {block.directory: TakenRoot(tip, session.now) for block in new}
        blocks = (*rollout.blocks, *new)
        rollout = replace(rollout, head=tip, merge_commit=tip, blocks=blocks, taken=taken, code_states={}, ended=None)
        workspaces = tuple(OldBlocksContext(session, rollout, policy, tip).workspaces)
        if not save_unless_changed(session, replace(rollout, workspaces=workspaces), stored):
            return take_old_blocks(session)
    return Adoption(frozenset(new), left)


def still_taken(session: Session, rollout: Rollout, policy: Policy, tip: str) -> Rollout:
    """Without the blocks that have been edited or deleted, or that could not be taken now."""
    config = session.configuration(tip)
    owned, kept = _owned_by_rollouts(session, config), set()
    for directory, root in rollout.taken.items():
        blocks = [one for one in rollout.blocks if one.directory == directory and one not in owned]
        with suppress(InputError):  # Broken code is mended sooner or later, and gets no clean-up until then.
            blocks = unedited(blocks, session.configuration(root.commit), config)
            there = config.module(directory).state_blocks
            refused = {as_owned(one) for one in there if why_left_alone(config, one)}
            blocks = [] if _why_shared(session, config, policy, directory) else list(set(blocks) - refused)
        kept.update(blocks)
    return keeping(rollout, kept)


def keeping(rollout: Rollout, blocks: Collection[OwnedBlock]) -> Rollout:
    kept = tuple(one for one in rollout.blocks if one in blocks)
    if kept == rollout.blocks:
        return rollout
    taken = {one.directory: rollout.taken[one.directory] for one in kept}
    return replace(rollout, blocks=kept, taken=taken, code_states={}, ended=None if kept else "cleaned up")


def save_unless_changed(session: Session, rollout: Rollout, as_read: Rollout | None) -> bool:
    """`stopbox adopt` and a worker may both be at it."""
    with session.store.together():
        if session.store.rollouts.of_old_blocks(session.repo.ref) != as_read:
            return False
        session.store.rollouts.save(rollout)
    return True


def record_plans(session: Session, pull: Pull) -> None:
    """Those in the comments of a pull request that no review has read, because it changed nothing."""
    if not session.store.evidence.for_pull(pull.ref):
        record_pull(session, pull, session.store.pulls.get(pull.ref) or PullState(pull.ref))


def record_word(session: Session, kind: Literal["applied", "cleanup"], author: str, reason: str, glob: str) -> None:
    """What `/stopbox applied` and `/stopbox cleanup` are on a pull request. `glob` selects workspaces."""
    rollout = session.store.rollouts.of_old_blocks(session.repo.ref)
    if rollout is None:
        raise InputError("No old block waits there.")
    ids = [one.id for one in select(glob, rollout.workspaces)] if kind == "applied" else [""]
    if not ids:
        known = listed([one.id for one in rollout.workspaces], 8, conjunction=None)
        raise InputError(f"`{glob}` is no workspace with old blocks. Those are: {known}.")
    at = session.store.now()
    with session.store.together():
        for id_ in ids:
            word = Override(f"adopt:{kind}:{at.isoformat()}:{id_}", kind, author, at, reason, id_)
            session.store.overrides.add(rollout.pull, word)
        session.store.jobs.enqueue(Job.for_pull(rollout.pull))


def _with_no_blocks(session: Session, tip: str) -> Rollout:
    return Rollout(
        pull=PullRef.none_in(session.repo.ref),
        recipe_id=NO_RECIPE,
        recipe_text=session.services.recipes.no_recipe.text,
        before=tip,
        head=tip,
        merge_commit=tip,
        base_branch=session.repo.default_branch,
        merged_at=session.now,
        calls=(),
        blocks=(),
        workspaces=(),
    )


def _directories_that_may_have_blocks(config: Configuration) -> list[str]:
    paths = list(filter(is_configuration_file, config.files.paths))
    config.tree.prefetch(paths)
    return sorted({directory_of(path) for path in paths if any(kind in config.files.text(path) for kind in _KINDS)})


def _owned_by_rollouts(session: Session, config: Configuration) -> set[OwnedBlock]:
    owned: set[OwnedBlock] = set()
    for rollout in session.store.rollouts.live(session.repo.ref):
        if rollout.base_branch == session.repo.default_branch:
            owned.update(rollout.blocks)
            with suppress(InputError, NotFoundError):
                owned.update(relocated(rollout.blocks, session.configuration(rollout.head), config))
    return owned


def _why_not_here(session: Session, config: Configuration, policy: Policy, directory: str) -> str:
    if why := _why_shared(session, config, policy, directory):
        return why
    found = session.workspaces(config, [directory], policy, base=config, base_branch=session.repo.default_branch)
    return "" if found else "no workspace was found for it, so it may be a module that others call"


def _why_shared(session: Session, config: Configuration, policy: Policy, directory: str) -> str:
    if any(matches(glob.rstrip("/"), directory) for glob in policy.cleanup.shared_modules):
        return "it is under `cleanup.shared_modules`"
    is_called = any(call.directory != directory for call in config.callers(directory))
    return "it is a module that others call" if is_called else ""

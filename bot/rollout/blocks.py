"""The blocks that a rollout owns: whether a commit has them, and taking them out again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from bot.changes.bumps import module_and_version
from bot.changes.detect import Migration, renamed_since
from bot.editing.moved_blocks import is_kept
from bot.recipes.book import RecipeBook
from bot.recipes.recipe import NO_RECIPE
from bot.records.rollout import BLOCKS_REMOVED, CodeState, OwnedBlock
from bot.terraform.address import Address
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.removal import without_hcl_blocks, without_json_blocks
from bot.terraform.module import ModuleCall, StateBlock
from bot.terraform.paths import directory_of
from bot.terraform.plans.model import Plan
from bot.workspaces.instances import label_paths


def owned_blocks(migration: Migration, after: Configuration, added: Iterable[StateBlock]) -> tuple[OwnedBlock, ...]:
    """Those that move the call itself, or something into, within or out of it."""
    return tuple(dict.fromkeys(as_owned(block) for block in added if _concerns(block, migration, after)))


def relocated(blocks: Sequence[OwnedBlock], then: Configuration, now: Configuration) -> list[OwnedBlock]:
    """The blocks of `then`, followed into the directories that have been renamed since, and through corrections."""
    renamed = renamed_since(then, now, [block.directory for block in blocks])
    corrected = corrections(blocks, then, now)
    return [corrected.get(one) or replace(one, directory=renamed.get(one.directory, one.directory)) for one in blocks]


def corrections(blocks: Sequence[OwnedBlock], then: Configuration, now: Configuration) -> dict[OwnedBlock, OwnedBlock]:
    """For each block of `then` that has gone: the new one that keeps one of its ends, if there is one."""
    renamed = renamed_since(then, now, [block.directory for block in blocks])
    found = {}
    for directory in {block.directory for block in blocks}:
        old = {(one.source, one.target) for one in then.module(directory).state_blocks}
        new = {(one.source, one.target): one for one in now.module(renamed.get(directory, directory)).state_blocks}
        added = [as_owned(one) for ends, one in new.items() if ends not in old]
        by_source, by_target = {one.source: one for one in added}, {one.target: one for one in added}
        for block in blocks:
            if block.directory == directory and (block.source, block.target) not in new:
                same_end = (block.source and by_source.get(block.source)) or (
                    block.target and by_target.get(block.target)
                )
                if same_end and same_end.kind == block.kind:
                    found[block] = same_end
    return found


def present(config: Configuration, blocks: Iterable[OwnedBlock]) -> tuple[OwnedBlock, ...]:
    """Those that are still in their directory, in whichever file."""
    there = cache(lambda directory: set(map(as_owned, config.module(directory).state_blocks)))
    return tuple(block for block in blocks if block in there(block.directory))


def is_marked_to_keep(config: Configuration, block: OwnedBlock) -> bool:
    return any(as_owned(one) == block and is_kept(config, one) for one in config.module(block.directory).state_blocks)


def without_blocks(config: Configuration, blocks: Iterable[OwnedBlock]) -> dict[str, bytes | None]:
    """The files that change. None stands for one that had nothing else in it and is deleted."""
    owned = set(blocks)
    by_file: dict[str, dict[tuple[str, str, int], StateBlock]] = defaultdict(dict)
    for directory in sorted({block.directory for block in owned}):
        for block in config.module(directory).state_blocks:
            file = config.files.resolve(block.file)
            if all(OwnedBlock(reader, block.source, block.target) in owned for reader in _readers(config, file, block)):
                by_file[file][block.source, block.target, block.line] = block
    edits: dict[str, bytes | None] = {}
    for file, unwanted in by_file.items():
        edits[file] = _without(config, file, list(unwanted.values()))
        if edits[file] is None:
            edits.update(dict.fromkeys(config.files.links_to(file)))
    return edits


def code_state_of(
    config: Configuration,
    migrations: Sequence[Migration],
    blocks: Sequence[OwnedBlock],
    since: Configuration | None = None,
) -> CodeState:
    """`since` is the code that has the new calls. With it, they are followed into directories renamed afterwards."""
    renamed = renamed_since(since, config, [each.new.directory for each in migrations]) if since else {}
    if any(_still_old(config, migration, renamed) for migration in migrations):
        return "old"
    blocks = relocated(blocks, since, config) if since else blocks
    has_blocks = len(present(config, blocks)) == len(blocks)
    if blocks and has_blocks:
        return "migrated"
    if not (migrations or blocks) or not all(_same_call(config, one.new, renamed) for one in migrations):
        return "unknown"
    return "migrated" if has_blocks else BLOCKS_REMOVED


def has_old_addresses(
    config: Configuration, blocks: Iterable[OwnedBlock], before: Configuration, after: Configuration
) -> bool:
    """Whether the code declares again something that went when the blocks came, as after a revert."""
    for block in blocks:
        name = ".".join(block.source.partition("[")[0].split(".")[:2])
        now, was, stayed = (_declares(one, block.directory, name) for one in (config, before, after))
        if now and was and not stayed:
            return True
    return False


def stranded(blocks: Iterable[OwnedBlock], plan: Plan | None) -> set[str]:
    """What the plan destroys for want of these blocks. It reads no code, so a block may be another module's."""
    changes = plan.changes if plan else ()
    deleted = [one for one in changes if one.actions == ("delete",)]
    # By type, because a later block or the module's own may lead on from the target.
    created = {one.parsed.type for one in changes if one.actions == ("create",)}
    return {
        one.address
        for block in blocks
        for one in deleted
        if _is_left_at_the_source(one.address, block)
        if not block.target or one.parsed.type in created or any(_has_part(block.target, type_) for type_ in created)
    }


def _is_left_at_the_source(address: str, block: OwnedBlock) -> bool:
    """Where one end is part of the other, as when a resource gains a key, the longer one counts."""
    has_arrived = len(block.target) > len(block.source) and _has_part(address, block.target)
    return bool(block.source) and _has_part(address, block.source) and not has_arrived


def _has_part(address: str, part: str) -> bool:
    return f".{part}." in f".{address}." or f".{part}[" in f".{address}"


def _declares(config: Configuration, directory: str, name: str) -> bool:
    if name.startswith("module."):
        return config.module(directory).call(name.removeprefix("module.")) is not None
    return name in config.resources(directory).by_address


def as_owned(block: StateBlock) -> OwnedBlock:
    return OwnedBlock(block.directory, block.source, block.target)


def _concerns(block: StateBlock, migration: Migration, after: Configuration) -> bool:
    for labels in label_paths(after, block.directory, migration.new):
        old_labels = (*labels[:-1], migration.old.label) if labels else ()
        ends = (block.parsed_source, block.parsed_target)
        if any(_is_under(end, labels) for end in ends) or _is_under(block.parsed_source, old_labels):
            return True
    return False


def _is_under(address: Address | None, labels: tuple[str, ...]) -> bool:
    return address is not None and address.labels[: len(labels)] == labels


def _readers(config: Configuration, file: str, block: StateBlock) -> set[str]:
    """A file that several directories link to keeps a block for as long as one of them needs it."""
    directories = {directory_of(path) for path in (file, *config.files.links_to(file))}
    in_use = (one for one in directories if config.module(one).calls or config.resources(one).by_address)
    return {block.directory, *in_use}


def _without(config: Configuration, file: str, unwanted: list[StateBlock]) -> bytes | None:
    if file.endswith(".json"):
        return without_json_blocks(config.files.read(file), {(block.source, block.target) for block in unwanted})
    return without_hcl_blocks(config.document(file), [block.block for block in unwanted if block.block])


def _still_old(config: Configuration, migration: Migration, renamed: Mapping[str, str]) -> bool:
    for call in (_same_call(config, migration.old, renamed), _same_call(config, migration.new, renamed)):
        if call is None:
            continue
        if module_and_version(call) == module_and_version(migration.old):
            return True
        # A branch can be older still than the pull request's merge base.
        if migration.recipe.id != NO_RECIPE and RecipeBook(migration.recipe.links).for_change(call, migration.new):
            return True
    return False


def _same_call(config: Configuration, call: ModuleCall, renamed: Mapping[str, str]) -> ModuleCall | None:
    calls = config.module(renamed.get(call.directory, call.directory)).calls
    return next((one for one in calls if one.label == call.label), None)

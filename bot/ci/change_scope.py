"""What a pull request touches, told from the clone alone, so that the gate can pass unrelated work in an outage."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from bot.basics.errors import InputError
from bot.changes.detect import detect
from bot.changes.excluding import excluding
from bot.ci import checkout
from bot.policy.loading import OperatorPolicy
from bot.policy.model import POLICY_FILE, Policy
from bot.recipes.book import RecipeBook
from bot.terraform.configuration import Configuration
from bot.terraform.paths import is_terraform_path
from bot.terraform.tree import GitTree, changed_paths


class ChangeScope(Struct, frozen=True):
    touches: Literal["nothing", "terraform", "modules"]
    """`modules` is a bump, a refactor or a `moved` block, and is assumed when it cannot be told."""
    why: str


def find_change_scope(top: Path | None, head: str, merge_base: str | None, base_branch: str | None) -> ChangeScope:
    try:
        if top is None:
            raise InputError("this is not a git clone")
        return _compare(GitTree(top, _merge_base(top, head, merge_base, base_branch)), GitTree(top, head))
    except InputError as error:
        return ChangeScope("modules", f"Stopbox cannot tell here whether a module call changed: {error}.")


def _merge_base(top: Path, head: str, stated: str | None, base_branch: str | None) -> str:
    if not checkout.fetch_commit(top, head):
        raise InputError(f"git cannot read or fetch the head, {head[:7]}")
    if stated and checkout.fetch_commit(top, stated):
        return stated
    if base_branch and (found := checkout.fetch_merge_base(top, head, base_branch)):
        return found
    raise InputError("git cannot find or fetch the merge base")


def _compare(before: GitTree, after: GitTree) -> ChangeScope:
    paths = changed_paths(before, after)
    old, new = Configuration(before), Configuration(after)
    if not any(map(is_terraform_path, paths)) and not new.directories_reading(paths):
        return ChangeScope("nothing", "No Terraform file changed.")
    policy = _policy(before)
    # With no recipes every change of source or version is `without_recipe`, whichever recipes the server has.
    found = detect(excluding(old, policy), excluding(new, policy), RecipeBook(()))
    if found.without_recipe or found.added_moves or found.removed_moves:
        return ChangeScope("modules", "A module call or a moved block changed.")
    if policy.names_every_loss and (found.refactors or any(block.kind == "removed" for block in found.added_blocks)):
        return ChangeScope("modules", "A resource or a module call has a new address, or leaves the state.")
    return ChangeScope("terraform", "No module call or moved block changed.")


def _policy(tree: GitTree) -> Policy:
    """A broken one must not hold up its own repair."""
    with suppress(InputError):
        return OperatorPolicy().for_repo("", tree.read(POLICY_FILE) if POLICY_FILE in tree.files else None)
    return Policy()

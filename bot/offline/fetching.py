"""Which modules `migrate` and `verify` may download."""

from collections.abc import Iterable, Sequence

from bot.changes.detect import Migration
from bot.modules.local import local_fetch
from bot.offline.checkout import Checkout
from bot.recipes.patterns import names, new_pattern
from bot.recipes.recipe import Recipe
from bot.terraform.module import ModuleCall
from bot.terraform.packages import Fetch, ModuleRequest, Package, Unread


def sparing_fetch(
    checkout: Checkout,
    written: Iterable[tuple[ModuleCall, Recipe]],
    without_recipe: Sequence[Migration],
    *,
    has_refactors: bool,
    offline: bool,
) -> Fetch:
    """Downloads nothing for a call that has a `written` recipe, unless one is not trusted."""
    folder, written = checkout.top / checkout.here, list(written)
    anywhere, on_disk = local_fetch(folder, offline=offline), local_fetch(folder, offline=offline, download=False)
    if not all(recipe.is_trusted for _, recipe in written):
        return anywhere
    if written and not (without_recipe or has_refactors):
        return on_disk  # Nor for the modules that such a call leads to.
    spared = {call.source.identity for call, _ in written}
    successors = {new_pattern(recipe) for _, recipe in written}
    needed = {(call.source, call.version) for one in without_recipe for call in (one.old, one.new)}

    def fetch(request: ModuleRequest) -> Package | Unread:
        has_recipe = request.source.identity in spared or any(names(one, request.source) for one in successors)
        return (on_disk if has_recipe and (request.source, request.version) not in needed else anywhere)(request)

    return fetch

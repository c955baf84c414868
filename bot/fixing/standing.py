"""What is wrong with a call by itself, where there is no old code to hold it against."""

from collections.abc import Iterator, Sequence

from bot.fixing.left import addresses_of
from bot.forecast.forecast import forecast
from bot.forecast.wording import call_name
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall
from bot.terraform.packages import Fetch, ModuleRequest, Package, Unread
from bot.terraform.tree import MemoryTree
from bot.workspaces.workspace import Workspace


def standing_problems(
    config: Configuration, calls: Sequence[ModuleCall], workspaces: Sequence[Workspace], fetch: Fetch
) -> Iterator[str]:
    """They are forecast as if they were new, which shows an input that is refused, missing or dropped in silence."""
    nothing, sources = Configuration(MemoryTree({})), {call.source for call in calls}

    def only_theirs(request: ModuleRequest) -> Package | Unread:
        return fetch(request) if request.source in sources else Unread("it is not being migrated")

    for workspace in workspaces:
        own = {address for call in calls for address in addresses_of(config, workspace, call)}
        for one in forecast(nothing, config, workspace, only_theirs).problems:
            if one.call in own:
                yield f"In {call_name(one.call)}: {one.message}"

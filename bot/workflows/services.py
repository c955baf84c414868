"""What the workflows are given to work with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bot.basics.errors import StopboxError
from bot.basics.refs import Repo, RepoRef
from bot.forges.protocol import Forge
from bot.hcp.settings import Hcp
from bot.migration.recipe_book import RecipeBook
from bot.policy.loading import OperatorPolicy
from bot.store.database import Store
from bot.workspaces.model import Workspace


@dataclass(frozen=True)
class Services:
    store: Store
    forges: Sequence[Forge]
    policy: OperatorPolicy
    recipes: RecipeBook
    notify: Callable[[str], None] | None = None
    hcp_workspaces: Callable[[Repo, str | None], Sequence[Workspace]] | None = None
    public_url: str | None = None
    hcp: Hcp | None = None

    def forge_of(self, repo: RepoRef) -> Forge:
        for forge in self.forges:
            if (forge.name, forge.host) == (repo.forge, repo.host):
                return forge
        raise StopboxError(f"no credentials are configured for {repo.forge} at {repo.host}")

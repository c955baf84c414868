"""A campaign as the server knows it in one repository: enough to review its pull requests and to open the next."""

import re
from typing import Final

from msgspec import Struct

CAMPAIGN_BRANCHES: Final = "stopbox/migrate-"


class Campaign(Struct, frozen=True, omit_defaults=True):
    """It has either a written recipe, or a module and a version."""

    name: str
    """The recipe's id, or the module's name and version. Progress is counted under it."""
    recipe_text: str = ""
    """As the campaign had it, since the server may not."""
    module: str = ""
    """A source with no version and no credential."""
    version: str = ""
    draft: bool = False
    labels: tuple[str, ...] = ()
    recipes_used: tuple[str, ...] = ()
    """With a module and a version: the texts of the operator's recipes that fitted."""
    edits_pushed: tuple[str, ...] = ()
    """A digest of each edit that the campaign itself has pushed."""
    branches: tuple[tuple[str, str], ...] = ()
    """Each that it has pushed to, with the glob of `promote` that it was for."""
    is_started: bool = False
    """Whether it has been run with `--open` here. After a dry run alone, the server opens nothing."""

    def branch(self, environment: int = 0) -> str:
        """`environment` is a position in the policy's `promote`. The forge itself thus knows what has been opened."""
        own = CAMPAIGN_BRANCHES + re.sub(r"[^a-z0-9]+", "-", self.name.lower()).strip("-")
        return f"{own}--{environment + 1}" if environment else own

    def has_branch(self, branch: str) -> bool:
        return branch.partition("--")[0] == self.branch()

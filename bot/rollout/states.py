"""Whether a plan or an apply says which state it is of. Only the same state can clear a finding or prove an apply."""

from bot.policy.model import Policy
from bot.posts.model import BARE
from bot.records.evidence import Evidence
from bot.terraform.configuration import Configuration
from bot.workspaces.find import has_other_roots
from bot.workspaces.instances import variable_files_of_states
from bot.workspaces.workspace import Target, Workspace

_NAME_EVERY_STATE = frozenset({"atlantis", "atlantis-webhook", "digger", "terrateam", "hcp-terraform"})
"""These plan each project once, so one that has no name is the only one in its directory."""


def says_its_state(evidence: Evidence, workspace: Workspace, config: Configuration, policy: Policy) -> bool:
    """For evidence that fits the workspace: whether the repository shows no other state that it could be of."""
    target = evidence.target
    if evidence.quoted:
        return False
    if target == Target() and (is_paste(evidence, policy) or has_other_roots(config, workspace.directory)):
        return False
    if evidence.poster == "setup-terraform":
        return False  # A build matrix posts this script's comment once for each state, with nothing to tell them apart.
    if evidence.poster in _NAME_EVERY_STATE:
        return True
    return len(variable_files_of_states(config, workspace)) < 2


def is_paste(evidence: Evidence, policy: Policy) -> bool:
    """Terraform's own output in a person's comment, which may be a quotation of anything."""
    listed = evidence.author.lower() in (str(poster).lower() for poster in policy.posters)
    return evidence.poster == BARE and not listed and not evidence.author.endswith("[bot]")

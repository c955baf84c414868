"""A repository's settings, and whether a `stop` there really blocks the merge and the apply."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from bot.basics.errors import InputError, StopboxError, UnavailableError
from bot.forges.errors import ForgeError
from bot.forges.model import Diagnosis
from bot.policy.model import POLICY_FILE, Policy
from bot.recipes.loading import from_tree
from bot.report.wording import counted, names
from bot.terraform.configuration import Configuration
from bot.workflows.approvers import MAKE_TEAM_READABLE, teams_among
from bot.workflows.diagnosis import ci_files, pull_request_tools
from bot.workflows.diagnosis.gating import BLOCKS_THE_APPLY
from bot.workflows.session import Session

_ON_THE_MERGE = "blocks the merge"
"""In the subject of each forge's diagnosis of that."""


def diagnose_repository(session: Session) -> Iterator[Diagnosis]:
    branch = session.repo.default_branch
    tip = session.tip(branch)
    if tip is None:
        yield Diagnosis("Default branch", False, f"{branch or 'It'} has no commit.", "Push the code first.")
        return
    yield from attempt(POLICY_FILE, partial(_settings, session, tip))
    yield from attempt("Recipes", partial(_recipes, session, tip))
    policy = session.best_policy(tip)
    for team in teams_among(policy.approvers):
        yield from attempt("Approvers", partial(_team, session, team))
    merging = [_mode(policy), *attempt(f"A stop {_ON_THE_MERGE}", partial(_forge_rules, session, policy))]
    yield from merging
    yield from _applying(session, session.configuration(tip), _all_of(merging[0], *_on_the_merge(merging)))


def attempt(subject: str, diagnose: Callable[[], Iterable[Diagnosis]]) -> Iterator[Diagnosis]:
    """One diagnosis that fails must not hide the next."""
    try:
        yield from diagnose()
    except InputError as error:
        yield Diagnosis(subject, False, str(error), "Mend it, and run this again.")
    except UnavailableError as error:
        yield Diagnosis(subject, None, str(error), "Run this again once it answers.")
    except StopboxError as error:
        yield Diagnosis(subject, False, str(error), "Check Stopbox's credentials, and its access to this.")


def _settings(session: Session, tip: str) -> Iterator[Diagnosis]:
    session.policy_at(tip)
    file = session.repository.file(tip, POLICY_FILE)
    if locked := session.services.policy.overruled(session.repo.path, file):
        detail = f"The operator has locked {names(locked, len(locked))}, so what the file says is passed over."
        yield Diagnosis(POLICY_FILE, False, detail, "Take that out of the file, or ask the operator.")
    else:
        yield Diagnosis(POLICY_FILE, True, "There is none, and none is needed." if file is None else "It is valid.")


def _recipes(session: Session, tip: str) -> Iterator[Diagnosis]:
    session.recipes_at(tip)
    own = len(list(from_tree(session.repository.tree(tip))))
    yield Diagnosis(
        "Recipes", True, f"The repository has {counted(own, 'valid recipe') if own else 'none'} of its own."
    )


def _team(session: Session, team: str) -> Iterator[Diagnosis]:
    try:
        members = session.repository.team_members(team.removeprefix("@"))
    except ForgeError as error:
        yield Diagnosis("Approvers", False, f"Stopbox cannot read the members of `{team}`: {error}", MAKE_TEAM_READABLE)
        return
    mend = "" if members else "Add its members. On GitLab, only a group's direct members count."
    yield Diagnosis("Approvers", bool(members), f"`{team}` has {counted(len(members), 'member')}.", mend)


def _mode(policy: Policy) -> Diagnosis:
    if policy.mode == "enforce":
        return Diagnosis("Mode", True, "`enforce`: Stopbox sets the check.")
    mend = f"Set `mode: enforce` in {POLICY_FILE} or the operator's policy, when the team is ready."
    return Diagnosis("Mode", False, f"`{policy.mode}`: Stopbox sets no check, so a stop blocks nothing.", mend)


def _forge_rules(session: Session, policy: Policy) -> list[Diagnosis]:
    return session.repository.diagnose(policy.block_with)


def _on_the_merge(diagnoses: Sequence[Diagnosis]) -> list[Diagnosis]:
    return [one for one in diagnoses if _ON_THE_MERGE in one.subject] or [Diagnosis(_ON_THE_MERGE, None, "")]


def _all_of(*diagnoses: Diagnosis) -> bool | None:
    results = {one.ok for one in diagnoses}
    return False if False in results else None if None in results else True


def _applying(session: Session, config: Configuration, merge_is_blocked: bool | None) -> Iterator[Diagnosis]:
    sources = (
        partial(pull_request_tools.of_atlantis, config, merge_is_blocked),
        partial(pull_request_tools.of_digger, config, merge_is_blocked),
        *(partial(ci_files.of_file, config.tree, path) for path in ci_files.paths(config.tree)),
        partial(_of_hcp, session, config),
    )
    found = [diagnosis for source in sources for diagnosis in attempt(BLOCKS_THE_APPLY, source)]
    mend = "Wherever the apply runs, put `stopbox upload plan` before it. In Atlantis, require `mergeable`."
    yield from found or [Diagnosis(BLOCKS_THE_APPLY, None, "No file here shows what applies this code.", mend)]


def _of_hcp(session: Session, config: Configuration) -> Iterator[Diagnosis]:
    listing = session.services.hcp_workspaces
    used = [workspace.name for workspace in listing(session.repo, None)] if listing else []
    used = used or [directory for directory in sorted(config.directories) if _runs_on_hcp(config, directory)]
    if not used:
        return
    mend = "Add Stopbox as a post-plan run task, and make it mandatory in each workspace."
    if session.services.hcp is None:
        detail = f"HCP Terraform applies {names(used)}, and this server takes no run task."
        yield Diagnosis(BLOCKS_THE_APPLY, False, detail, f"Set STOPBOX_HCP_HMAC_KEY. {mend}")
    else:
        detail = f"HCP Terraform applies {names(used)}. Stopbox does not see whether its run task is mandatory there."
        yield Diagnosis(BLOCKS_THE_APPLY, None, detail, mend)


def _runs_on_hcp(config: Configuration, directory: str) -> bool:
    try:
        return config.module(directory).remote_workspace is not None
    except InputError:
        return False  # A broken fixture is no fault of the installation.

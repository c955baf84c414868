"""Every workspace that reaches some directories, and how each was found."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.policy.model import Policy
from bot.terraform.configuration import Configuration
from bot.terraform.paths import ancestors, normalise_directory
from bot.workspaces.declared import atlantis_workspaces, digger_workspaces
from bot.workspaces.instances import directories_reaching
from bot.workspaces.posted import still_there, with_posted
from bot.workspaces.roots import is_root, may_be_root
from bot.workspaces.settings import settings_by_directory
from bot.workspaces.variable_files import unplanned_siblings
from bot.workspaces.workspace import Target, Workspace, Workspaces, directory_of_target, match

_PUNCTUATION = re.compile("[-_:]")

MOST_WORKSPACES = 5_000
_TOO_MANY = (
    f"this change reaches more than {MOST_WORKSPACES:,} workspaces. "
    "Split it, or mark those that nobody applies `plan: never` in `.stopbox.yml`"
)


def find_workspaces(
    config: Configuration,
    directories: Iterable[str],
    policy: Policy,
    *,
    base: Configuration | None = None,
    base_branch: str | None = None,
    seen: Sequence[Target] = (),
    remembered: Sequence[Target] = (),
    known: Sequence[Workspace] = (),
) -> Workspaces:
    """Those whose root module reaches any of `directories`, in the order of their ids.

    What `base` declares counts too, so that a pull request cannot drop a workspace by editing a file.
    `seen` have posted a plan of this code, `remembered` did so before, and `known` come from HCP Terraform.
    """
    reaching = {each for directory in set(directories) for each in directories_reaching(config, directory)}
    reaching &= set(config.directories)
    if not reaching:
        return Workspaces()
    declared, declared_at_base = _by_directory(_declared(config, base_branch)), _declared_at_base(base, base_branch)
    remote = _by_directory(known)
    posted, posted_before = _targets_by_directory(seen), _targets_by_directory(remembered)
    configs = (config, base or config)
    settings = settings_by_directory(policy.workspaces, reaching)
    endings = Counter(ending for directory in config.directories for ending in _endings(directory))

    found: list[Workspace] = []
    for directory in reaching:
        own = settings[directory]
        here = _with_base(declared[directory], declared_at_base[directory])
        here = _with_remote(here, remote[directory], config.module(directory).remote_workspace)
        named = Workspaces(own.applied_to(own.with_declared(here), drop=False))
        targets = [*still_there(posted_before[directory], directory, named, configs), *posted[directory]]
        here = with_posted(named, directory, targets)
        labels = (target.label for target in targets if target.label)
        here += unplanned_siblings(config, directory, labels, own.applied_to(here, drop=False))
        if not here and is_root(config, directory, base):
            here = [Workspace(directory)]
        found += own.applied_to(_with_other_names(config, here, endings), drop=True)
        if len(found) > MOST_WORKSPACES:
            raise InputError(_TOO_MANY, file="(workspaces)")
    return Workspaces(sorted(found, key=lambda workspace: workspace.id))


def has_other_roots(config: Configuration, directory: str) -> bool:
    if has_other_roots not in config.memo:
        config.memo[has_other_roots] = set(islice(filter(partial(may_be_root, config), config.directories), 2))
    return bool(config.memo[has_other_roots] - {directory})


def names_a_root(target: Target, config: Configuration) -> bool:
    """Whether the target is some workspace of this repository, by its directory or by a name that is declared."""
    if target.directory is not None:
        return directory_of_target(target) in config.directories
    if target.label and normalise_directory(target.label) in config.directories:
        return True
    return bool((target.project or target.label) and match(target, _declared(config, None)))


def other_root_named(target: Target, config: Configuration, workspaces: Workspaces) -> str | None:
    """A root module, other than the workspaces', that a target's path or label may be taken from."""
    written = directory_of_target(target) or target.label or target.project
    if not written:
        return None
    fitting = _directories_by_part(config).get(_PUNCTUATION.sub("/", normalise_directory(written)), {})
    return next((each for each in fitting if not match(Target(each), workspaces) and may_be_root(config, each)), None)


def _directories_by_part(config: Configuration) -> dict[str, dict[str, None]]:
    """`live/prod/db` is under `prod`, `prod/db` and every other run of its names."""
    if _directories_by_part not in config.memo:
        parts: dict[str, dict[str, None]] = defaultdict(dict)
        for directory in config.directories:
            for ending in _endings(_PUNCTUATION.sub("/", directory)):
                for part in (ending, *ancestors(ending)[:-1]):
                    parts[part][directory] = None
        config.memo[_directories_by_part] = parts
    found: dict[str, dict[str, None]] = config.memo[_directories_by_part]
    return found


def _declared(config: Configuration, base_branch: str | None) -> Workspaces:
    key = (_declared, base_branch)
    if key not in config.memo:
        config.memo[key] = Workspaces(
            (*atlantis_workspaces(config, base_branch), *digger_workspaces(config, base_branch))
        )
    found: Workspaces = config.memo[key]
    return found


def _declared_at_base(base: Configuration | None, base_branch: str | None) -> dict[str, list[Workspace]]:
    try:
        return _by_directory(_declared(base, base_branch) if base else ())
    except InputError:
        # No tool could read it either, and the pull request that repairs it must be able to merge.
        return _by_directory(())


def _by_directory(workspaces: Iterable[Workspace]) -> dict[str, list[Workspace]]:
    """A workspace that is declared twice, say for two branches, holds the check if either does."""
    unique: dict[str, Workspace] = {}
    for workspace in sorted(workspaces, key=lambda each: each.plan != "pull-request"):
        unique.setdefault(workspace.id, workspace)
    found = defaultdict(list)
    for workspace in unique.values():
        found[workspace.directory].append(workspace)
    return found


def _targets_by_directory(targets: Iterable[Target]) -> dict[str | None, list[Target]]:
    found = defaultdict(list)
    for target in targets:
        found[directory_of_target(target)].append(target)
    return found


def _with_base(at_head: list[Workspace], at_base: list[Workspace]) -> list[Workspace]:
    found = {workspace.id: workspace for workspace in at_head}
    base_ids = {workspace.id for workspace in at_base}
    # A project that is renamed keeps its workspace's name and its variable files.
    newcomers = defaultdict(list)
    for workspace in reversed(at_head):
        if workspace.id not in base_ids:
            newcomers[workspace.name, workspace.var_files].append(workspace)
    for old in at_base:
        renamed = newcomers[old.name, old.var_files]
        now = found.get(old.id) or (renamed.pop().with_aliases(old.project) if renamed else old)
        found[now.id] = replace(now, plan="pull-request") if old.plan == "pull-request" else now
    return list(found.values())


def _with_remote(declared: list[Workspace], remote: list[Workspace], named_in_code: str | None) -> list[Workspace]:
    """A project whose state is in HCP Terraform is the same workspace as the one that HCP Terraform lists."""
    found = list(declared)
    places = defaultdict(list)
    for index, workspace in enumerate(declared):
        places[workspace.name].append(index)
    for workspace in remote:
        names = {workspace.name, "default"} if workspace.name == named_in_code else {workspace.name}
        same = [index for name in names for index in places[name]]
        for index in same:
            found[index] = found[index].with_aliases(*workspace.aliases)
        if not same:
            found.append(workspace.with_aliases(*sorted(names - {workspace.name})))
    return found


def _with_other_names(config: Configuration, workspaces: list[Workspace], endings: Counter[str]) -> list[Workspace]:
    """Terragrunt prints a unit's path from wherever it ran, and a `cloud` block names its workspace."""
    if len(workspaces) != 1:
        return workspaces
    (only,) = workspaces
    unique = (
        [each for each in _endings(only.directory)[1:] if endings[each] == 1] if config.unit(only.directory) else []
    )
    return [only.with_aliases(config.module(only.directory).remote_workspace, *unique)]


def _endings(directory: str) -> list[str]:
    parts = directory.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]

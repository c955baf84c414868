"""Every workspace that reaches some directories, and how each was found."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.policy.globs import is_glob, matches
from bot.policy.model import Policy, WorkspaceSetting
from bot.terraform.configuration import Configuration
from bot.terraform.evaluation.variables import automatic_files
from bot.terraform.paths import directory_of, is_within, join, name_of, normalise_directory
from bot.workspaces.declared import atlantis_workspaces, digger_workspaces
from bot.workspaces.instances import directories_reaching
from bot.workspaces.workspace import Target, Workspace, directory_of_target, match

_SAMPLE = re.compile(r"[_.]?(examples?|samples?|(test[-_]?)?fixtures?|test[-_]?data|tests)")
_LIBRARY = re.compile(r"[_.]?((terraform|tf)[-_])?modules?")
_ENVIRONMENTS = re.compile(r"envs?|environments?|live|stacks?|accounts?|stages?|deployments?|workspaces?")
_ENVIRONMENT = re.compile(r"(.*[-_])?(prod|production|prd|staging|stage|stg|dev|development|qa|uat|live)([-_].*)?")


def find_workspaces(
    config: Configuration,
    directories: Iterable[str],
    policy: Policy,
    *,
    base: Configuration | None = None,
    base_branch: str | None = None,
    seen: Sequence[Target] = (),
    known: Sequence[Workspace] = (),
) -> tuple[Workspace, ...]:
    """Those whose root module reaches any of `directories`, in the order of their ids.

    What `base` declares counts too, so that a pull request cannot drop a workspace by editing a file.
    `seen` have posted a plan, and `known` come from HCP Terraform.
    """
    reaching = {each for directory in set(directories) for each in directories_reaching(config, directory)}
    reaching &= set(config.directories)
    if not reaching:
        return ()
    declared, declared_at_base = _by_directory(_declared(config, base_branch)), _declared_at_base(base, base_branch)
    remote = _by_directory(known)
    posted = defaultdict(list)
    for target in seen:
        posted[directory_of_target(target)].append(target)
    settings = [(normalise_directory(setting.dir), setting) for setting in policy.workspaces]
    endings = Counter(ending for directory in config.directories for ending in _endings(directory))

    found: list[Workspace] = []
    for directory in reaching:
        own_settings = [setting for glob, setting in settings if matches(glob, directory)]
        here = _with_base(declared[directory], declared_at_base[directory])
        here = _with_remote(here, remote[directory], config.module(directory).remote_workspace)
        here = _with_settings(here, directory, own_settings)
        here = _with_posted(_configured(here, own_settings, drop=False), directory, posted[directory])
        if not here and _is_root(config, directory):
            here = [Workspace(directory)]
        found += _configured(_with_other_names(config, here, endings), own_settings, drop=True)
    return tuple(sorted(found, key=lambda workspace: workspace.id))


def has_other_roots(config: Configuration, directory: str) -> bool:
    """Code that cannot be read may be one."""
    try:
        return any(other != directory and _is_root(config, other) for other in config.directories)
    except InputError:
        return True


def names_a_root(target: Target, config: Configuration) -> bool:
    """Whether the target is some workspace of this repository, by its directory or by a name that is declared."""
    if target.directory is not None:
        return directory_of_target(target) in config.directories
    if target.label and normalise_directory(target.label) in config.directories:
        return True
    return bool((target.project or target.label) and match(target, _declared(config, None)))


def _declared(config: Configuration, base_branch: str | None) -> list[Workspace]:
    return [*atlantis_workspaces(config, base_branch), *digger_workspaces(config, base_branch)]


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


def _with_base(at_head: list[Workspace], at_base: list[Workspace]) -> list[Workspace]:
    found = {workspace.id: workspace for workspace in at_head}
    base_ids = {workspace.id for workspace in at_base}
    newcomers = [workspace for workspace in at_head if workspace.id not in base_ids]
    for old in at_base:
        now = found.get(old.id) or next((each for each in newcomers if _is_renamed(old, each)), old)
        if now in newcomers:
            newcomers.remove(now)
            now = _with_aliases(now, old.project)
        found[now.id] = replace(now, plan="pull-request") if old.plan == "pull-request" else now
    return list(found.values())


def _is_renamed(old: Workspace, new: Workspace) -> bool:
    return (old.name, old.var_files) == (new.name, new.var_files)


def _with_remote(declared: list[Workspace], remote: list[Workspace], named_in_code: str | None) -> list[Workspace]:
    """A project whose state is in HCP Terraform is the same workspace as the one that HCP Terraform lists."""
    found = list(declared)
    for workspace in remote:
        names = {workspace.name, "default"} if workspace.name == named_in_code else {workspace.name}
        same = [index for index, each in enumerate(declared) if each.name in names]
        for index in same:
            found[index] = _with_aliases(found[index], *workspace.aliases)
        if not same:
            found.append(_with_aliases(workspace, *sorted(names - {workspace.name})))
    return found


def _with_other_names(config: Configuration, workspaces: list[Workspace], endings: Counter[str]) -> list[Workspace]:
    """Terragrunt prints a unit's path from wherever it ran, and a `cloud` block names its workspace."""
    if len(workspaces) != 1:
        return workspaces
    (only,) = workspaces
    unique = (
        [each for each in _endings(only.directory)[1:] if endings[each] == 1] if config.unit(only.directory) else []
    )
    return [_with_aliases(only, config.module(only.directory).remote_workspace, *unique)]


def _endings(directory: str) -> list[str]:
    parts = directory.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _with_settings(declared: list[Workspace], directory: str, settings: list[WorkspaceSetting]) -> list[Workspace]:
    """An entry declares a workspace unless it is a glob, or fits one that is declared already."""
    found = list(declared)
    for setting in sorted(settings, key=lambda each: (each.name is None) + (each.project is None)):
        declares = not is_glob(setting.dir) or normalise_directory(setting.dir) == directory
        if declares and not any(_fits(setting, each) for each in found):
            found.append(Workspace(directory, setting.name or "default", setting.project, found_by=".stopbox.yml"))
    return found


def _with_posted(declared: list[Workspace], directory: str, targets: list[Target]) -> list[Workspace]:
    posted: dict[str, Workspace] = {}
    tags: dict[Workspace, set[str]] = defaultdict(set)
    for target in targets:
        tag = target.project or target.label
        same = match(target, declared)
        if not same:
            workspace = Workspace(directory, target.name or "default", tag, found_by="a posted plan")
            posted[workspace.id] = workspace
        elif tag and len(same) == 1 and not same[0].project and not match(Target(label=tag), same):
            tags[same[0]].add(tag)
    # A declaration with no project stands for every project that posts under it, and each needs its own plan.
    split = [
        [replace(each, project=tag) for tag in sorted(tags[each])] if len(tags[each]) > 1 else [each]
        for each in declared
    ]
    return [*(each for group in split for each in group), *posted.values()]


def _configured(workspaces: list[Workspace], settings: list[WorkspaceSetting], *, drop: bool) -> list[Workspace]:
    """Of the entries that fit a workspace, the last one that sets `plan` wins."""
    found = []
    for workspace in workspaces:
        plan: Literal["pull-request", "after-merge", "never"] = workspace.plan
        for setting in settings:
            if _fits(setting, workspace):
                files = tuple(join(workspace.directory, file) for file in setting.var_files)
                workspace = replace(_with_aliases(workspace, *setting.aliases), var_files=files or workspace.var_files)
                plan = setting.plan or plan
        if plan != "never":
            found.append(replace(workspace, plan=plan))
        elif not drop:
            found.append(workspace)
    return found


def _fits(setting: WorkspaceSetting, workspace: Workspace) -> bool:
    same_name = setting.name is None or matches(setting.name, workspace.name)
    return same_name and (setting.project is None or matches(setting.project, workspace.project or ""))


def _with_aliases(workspace: Workspace, *aliases: str | None) -> Workspace:
    return replace(workspace, aliases=tuple(dict.fromkeys((*workspace.aliases, *filter(None, aliases)))))


def _is_root(config: Configuration, directory: str) -> bool:
    module = config.module(directory)
    callers = config.callers(directory)
    if config.unit(directory):
        return not any(_SAMPLE.fullmatch(part) for part in directory.lower().split("/"))
    if not module.files:
        return False
    if module.has_backend:
        # A module that Terragrunt runs often has an empty `backend` block for it to fill in.
        return not any(call.is_unit for call in callers)
    if _is_sample(config, directory) or any(_is_applied_elsewhere(config, call.directory) for call in callers):
        return False
    looks_applied = module.configures_providers or bool(automatic_files(config.files, directory))
    is_library = bool(callers) or any(_LIBRARY.fullmatch(part) for part in directory.lower().split("/")[:-1])
    return looks_applied or not is_library


def _is_applied_elsewhere(config: Configuration, caller: str) -> bool:
    return not _is_sample(config, caller) or config.module(caller).has_backend


def _is_sample(config: Configuration, directory: str) -> bool:
    """An example or a test fixture. A folder called `test` may just as well be an environment."""
    path = "."
    for part in directory.split("/"):
        path = join(path, part)
        if _SAMPLE.fullmatch(part.lower()) or (part.lower() == "test" and not _is_environment(config, path)):
            return True
    return False


def _is_environment(config: Configuration, path: str) -> bool:
    parent = directory_of(path)
    if any(_ENVIRONMENTS.fullmatch(part) for part in parent.lower().split("/")):
        return True
    below = (each.removeprefix(f"{parent}/") for each in config.directories if is_within(each, parent))
    if any(_ENVIRONMENT.fullmatch(each.partition("/")[0].lower()) for each in below):
        return True
    # Tests lie beside the code that they test, or at the top of a repository of modules.
    beside_code = parent in config.directories or _LIBRARY.fullmatch(name_of(directory_of(parent)))
    return not beside_code and parent != "."

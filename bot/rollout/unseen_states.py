"""States that a repository shows although no plan has named them. Each holds a clean-up, by name."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from bot.basics.errors import InputError
from bot.policy.globs import matches
from bot.policy.model import Policy
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall
from bot.terraform.paths import directory_of, is_configuration_file, join, normalise_directory
from bot.workspaces.instances import directories_reached
from bot.workspaces.variable_files import files_named_by, may_be_a_state
from bot.workspaces.workspace import Workspace

_RELEASE_BRANCH = re.compile(r"(hotfix|releases?|stable|support)[/-].*|v?\d+([.-]\w+)*")
_BACKEND_FILE = re.compile(r"\.tfbackend$|backend[^/]*(/[^/]+)?\.(hcl|conf|config|tfvars)$")
_NAMES_A_STATE = re.compile(
    r"^ *(address|bucket|container_name|key|path|prefix|storage_account_name)\s*=", re.MULTILINE
)


def unused_variable_files(
    config: Configuration, directory: str, workspaces: Sequence[Workspace], policy: Policy
) -> list[str]:
    """Those of a root module that none of its workspaces is given, or is named after."""
    here = [one for one in workspaces if one.directory == directory]
    settings = [one for one in policy.workspaces if matches(normalise_directory(one.dir), directory)]
    given = {path for one in here for path in one.var_files}
    given.update(join(directory, path) for one in settings for path in one.var_files)
    names = [name for one in here for name in (one.name, one.project, *one.aliases) if name]
    names += [name for one in settings for name in (one.name, one.project) if name]
    files = [path for path in config.loose_variable_files.get(directory, ()) if may_be_a_state(config, path)]
    if len(files) == 1 and not all(one.var_files for one in here):
        return []
    given |= files_named_by(config, directory, names)
    return [path for path in files if path not in given]


def backend_files(config: Configuration, directory: str) -> list[str]:
    """A root module's files for `terraform init -backend-config`, of which each gives a state."""
    if backend_files not in config.memo:
        found = defaultdict(list)
        for path in filter(_BACKEND_FILE.search, config.tree.files):
            if _NAMES_A_STATE.search(config.files.text(path)):
                found[config.owner(path)].append(path)
        config.memo[backend_files] = found
    in_common = join(directory, "backend")
    return sorted(
        path for path in config.memo[backend_files].get(directory, ()) if path.rpartition(".")[0] != in_common
    )


def pinned_callers(config: Configuration, repository: str, directories: Collection[str]) -> Iterator[ModuleCall]:
    """The calls that fetch one of the directories from this very repository, at a tag or a commit."""
    name = repository.rpartition("/")[2].lower()
    paths = filter(is_configuration_file, config.files.paths)
    suspects = {directory_of(path) for path in paths if name in config.files.text(path).lower()}
    for directory in config.directories:
        try:
            calls = config.module(directory).calls if directory in suspects or config.unit(directory) else ()
        except InputError:
            continue  # No state can be planned from it.
        for call in calls:
            is_ours = call.source.kind == "git" and call.source.path.lower() == repository.lower()
            if is_ours and not directories_reached(config, call.source.subdirectory or ".").isdisjoint(directories):
                yield call


def has_states_of_its_own(branch: str, workspaces: Sequence[Workspace]) -> bool:
    """For a long-lived branch: whether it may be applied to states that go by the same names as the base branch's."""
    words = _words(branch)
    is_told_apart = any(words - {"env", "envs"} <= _words(one.id) or one.plan == "after-merge" for one in workspaces)
    return not is_told_apart and not _RELEASE_BRANCH.fullmatch(branch)


def _words(text: str) -> frozenset[str]:
    return frozenset(re.split(r"[\W_]+", text.lower()))

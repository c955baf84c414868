"""The files that a workspace's plan depends on."""

import hashlib
import re
from collections.abc import Iterable, Iterator

from bot.terraform.configuration import Configuration
from bot.terraform.paths import VARIABLE_SUFFIXES, directory_of, is_terraform_path, join
from bot.workspaces.instances import directories_reached
from bot.workspaces.root_values import may_be_passed, perhaps_passed
from bot.workspaces.workspace import Workspace

# A path that starts at a module's own directory, or that is given to a function that reads files.
_PATH = re.compile(
    r'"\$\{(?:path\.(?:module|root|cwd)|get_terragrunt_dir\(\))\}/([^"$\n]*)'
    r'|\b(?:file\w*|templatefile)\(\s*(?:path\.\w+\s*,\s*)?"([^"$\n]+)'
)


def fingerprint(config: Configuration, workspace: Workspace) -> str:
    """A digest of the name and content of every file that the workspace reads."""
    reads = _Reads(config, workspace)
    paths = {path for path in reads.files if path in config.tree.files}
    if reads.prefixes:
        paths.update(path for path in config.tree.files if path.startswith(reads.prefixes))
    listing = "".join(f"{path}\0{config.tree.files[path]}\0" for path in sorted(paths))
    return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()


def reads_any(config: Configuration, workspace: Workspace, paths: Iterable[str]) -> bool:
    """Whether adding, changing or deleting any of these files can change the workspace's plan."""
    return next(read_among(config, workspace, paths), None) is not None


def read_among(config: Configuration, workspace: Workspace, paths: Iterable[str]) -> Iterator[str]:
    reads = _Reads(config, workspace)
    return (
        path
        for path in paths
        if path in reads.files
        or path.startswith(reads.prefixes)
        or (
            is_terraform_path(path) and directory_of(path) in reads.directories and not path.endswith(VARIABLE_SUFFIXES)
        )
        or may_be_passed(config, workspace, path)
    )


def directories_with_edited_data(before: Configuration, after: Configuration) -> set[str]:
    """Those whose code names a template, a script or a data file that differs between the two."""
    named = {
        (prefix, directory_of(file))
        for file in after.files.paths
        for prefix in _named_paths(after, directory_of(file), file)
    }
    prefixes, old, new = tuple({prefix for prefix, _ in named}), before.tree.files, after.tree.files
    data = (path for path in {*old, *new} if path.startswith(prefixes) and not is_terraform_path(path))
    edited = [path for path in data if old.get(path) != new.get(path)]
    return {directory for prefix, directory in named if any(path.startswith(prefix) for path in edited)}


class _Reads:
    def __init__(self, config: Configuration, workspace: Workspace) -> None:
        self.directories = directories_reached(config, workspace.directory)
        beside = [path for each in self.directories for path in config.files.by_directory.get(each, ())]
        code = {path for path in beside if not path.endswith(VARIABLE_SUFFIXES)}
        if unit := config.unit(workspace.directory):
            code |= unit.all_read_paths()
        variables = {path for path in beside if may_be_passed(config, workspace, path)}
        variables |= {*workspace.var_files, *perhaps_passed(config, workspace)}
        existing = [path for path in code | variables if is_terraform_path(path) and path in config.tree.files]
        self.files = code | variables | set(map(config.files.resolve, existing))
        self.prefixes = tuple({prefix for path in code for prefix in _named_paths(config, workspace.directory, path)})
        """Templates, scripts and data. A name with a variable in it stands for all that start the same way."""


def _named_paths(config: Configuration, root: str, file: str) -> Iterator[str]:
    for from_module, from_function in _PATH.findall(config.files.text(file)):
        written = re.split(r"[*{]", from_module or from_function)[0]
        for directory in {directory_of(file), root}:
            path = join(directory, written)
            names_a_folder = written.endswith("/") or not written
            yield "" if path == "." else f"{path}/" if names_a_folder else path

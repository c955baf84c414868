"""The code before and after a change, from two folders or from git."""

from dataclasses import dataclass
from pathlib import Path

from bot.basics.errors import InputError
from bot.changes.excluding import excluding
from bot.policy.loading import OperatorPolicy
from bot.policy.model import POLICY_FILE, Policy
from bot.terraform.configuration import Configuration
from bot.terraform.paths import VARIABLE_SUFFIXES, is_within, join
from bot.terraform.tree import DiskTree, GitTree, OverlaidTree, ignored_by_git, merge_base, repository_top

_NO_BASE = (
    "Stopbox compares the code with what it was before the change, and {reason}. {remedy}give the old code with "
    "--before DIR."
)


@dataclass(frozen=True)
class Checkout:
    """Both sides start as high up as they can, since wrappers and settings may lie above the folder that was named."""

    before: Configuration
    after: Configuration
    top: Path
    """Where `after` starts on disk."""
    here: str
    """The folder that was named, from the top."""

    def with_policy(self) -> tuple[Policy, Configuration, Configuration]:
        """The old code's policy, and both sides without what it excludes."""
        tree = self.before.tree
        policy = OperatorPolicy().for_repo("", tree.read(POLICY_FILE) if POLICY_FILE in tree.files else None)
        return policy, excluding(self.before, policy).leniently, excluding(self.after, policy)

    def directory_of(self, file: Path) -> str | None:
        """The folder of a file on disk, from the top. None if it is outside."""
        folder = file.resolve().parent
        return folder.relative_to(self.top).as_posix() if folder.is_relative_to(self.top) else None

    def path_of(self, file: Path) -> str:
        directory = self.directory_of(file)
        if directory is None:
            raise InputError(f"lies outside {self.top}, so what it held before the change is not known", file=str(file))
        return join(directory, file.resolve().name)


def open_checkout(after: Path, before: Path | None, base: str | None) -> Checkout:
    """With no `before`, that side is the merge base with the branch `base`, or with the branch that git or CI names."""
    for folder in (after, before):
        if folder is not None and not folder.is_dir():
            raise InputError("is not a folder", file=str(folder))
    here = after.resolve()
    if before is None:
        top = _repository_of(here)
        new = Configuration(DiskTree(top))
        old = _committed(top, _merge_base(top, base), new)
    else:
        old_top, top = _tops(before.resolve(), here)
        old, new = Configuration(DiskTree(old_top)), Configuration(DiskTree(top))
    if not new.directories:
        raise InputError("holds no Terraform or Terragrunt files; give the planned code with --after", file=str(here))
    return Checkout(old, new, top, here.relative_to(top).as_posix())


def open_history(folder: Path, before: Path | None, base: str | None) -> tuple[Checkout, list[Configuration]]:
    """With the earlier forms of the code, oldest first: the merge base, the last commit, and the files as they are.

    Unless `before` or `base` asks for one, those that git cannot give are left out.
    """
    if not folder.is_dir():
        raise InputError("is not a folder", file=str(folder))
    here = folder.resolve()
    repository = repository_top(here)
    if before or base:
        checkout = open_checkout(here, before, base)
        history = [checkout.before, checkout.after]
    else:
        top = repository.resolve() if repository else here
        new = Configuration(DiskTree(top))
        commits = dict.fromkeys(filter(None, (merge_base(top), merge_base(top, "HEAD")) if repository else ()))
        history = [*(_committed(top, commit, new) for commit in commits), new]
        checkout = Checkout(history[0], new, top, here.relative_to(top).as_posix())
    if not any(is_within(directory, checkout.here) for directory in checkout.after.directories):
        raise InputError("holds no Terraform or Terragrunt files", file=str(folder))
    return checkout, history


def _committed(top: Path, commit: str, after: Configuration) -> Configuration:
    committed = GitTree(top, commit)
    ignored = {path: text for path, text in _ignored_variables(top, after).items() if path not in committed.files}
    return Configuration(OverlaidTree(committed, ignored))


def _ignored_variables(top: Path, after: Configuration) -> dict[str, str]:
    """A variable file that git ignores was most likely there before the change too, with values that nobody knows."""
    variable_files = [path for path in after.files.paths if path.endswith(VARIABLE_SUFFIXES)]
    return {path: _without_values(after, path) for path in ignored_by_git(top, variable_files)}


def _without_values(config: Configuration, path: str) -> str:
    """This is no JSON, and a variable file that cannot be read may say anything."""
    try:
        return "".join(f"{each.name} = unknown\n" for each in config.document(path).body.attributes)
    except InputError:
        return "unknown"


def _repository_of(folder: Path) -> Path:
    top = repository_top(folder)
    if top is not None:
        return top.resolve()
    if any((above / ".git").exists() for above in (folder, *folder.parents)):
        remedy = "Install git or, if `git status` speaks of dubious ownership, set `safe.directory`; or "
        raise InputError(_NO_BASE.format(reason="git cannot open the repository here", remedy=remedy))
    raise InputError(_NO_BASE.format(reason="this folder is in no git repository", remedy="Run it in one, or "))


def _merge_base(top: Path, base: str | None) -> str:
    commit = merge_base(top, base)
    if commit is None:
        raise InputError(
            _NO_BASE.format(
                reason=f"git finds no merge base with {base or 'the base branch'}",
                remedy="Fetch the history (`fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab), name the branch with "
                "--base, or ",
            )
        )
    return commit


def _tops(before: Path, after: Path) -> tuple[Path, Path]:
    """`old/envs/prod` and `new/envs/prod` are one folder of two checkouts, which start at `old` and `new`."""
    if before == after:
        top = repository_top(after)
        return (top.resolve(), top.resolve()) if top else (before, after)
    # `before` may be a copy of the whole repository, and `after` only one root module in it.
    top = next((above for above in (after, *after.parents) if (above / ".git").exists()), after)
    if top != after and (before / after.relative_to(top)).is_dir():
        return before, top
    while before.name and before.name == after.name and not any((side / ".git").exists() for side in (before, after)):
        before, after = before.parent, after.parent
    return before, after

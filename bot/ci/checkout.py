"""The working copy that a CI step runs in."""

from pathlib import Path

from bot.basics.errors import InputError
from bot.basics.git import GitTimeoutError, run_git
from bot.ci.environment import Environment
from bot.terraform.paths import UNIT_FILES, is_configuration_file


def top_of(start: Path, stated: str | None = None) -> Path | None:
    """Found without git, which an image may lack. `stated` serves a checkout that is only an archive."""
    start = start.resolve()
    top = next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), None)
    if top is None and stated and start.is_relative_to(Path(stated).resolve()):
        return Path(stated).resolve()
    return top


def holds_configuration(folder: Path) -> bool:
    return any(is_configuration_file(path.name) or path.name in UNIT_FILES for path in folder.glob("*"))


def selected_workspace(folder: Path, env: Environment) -> str | None:
    """What `terraform workspace show` would print there, if one was ever selected."""
    if name := env.get("TF_WORKSPACE"):
        return name
    try:
        return (folder / env.get("TF_DATA_DIR", ".terraform") / "environment").read_text().strip() or None
    except (OSError, UnicodeDecodeError):
        return None


def git(top: Path, *arguments: str) -> str | None:
    """What git prints, as text. None when it fails or hangs, as a fetch may."""
    try:
        output = run_git(top, *arguments)
    except GitTimeoutError:
        return None
    return None if output is None else output.decode(errors="replace").strip()


def checked_out_commit(start: Path) -> str:
    if commit := git(start, "rev-parse", "--verify", "HEAD"):
        return commit
    raise InputError("the commit cannot be told from this CI system or from git; pass --commit")


def fetch_commit(top: Path, commit: str) -> bool:
    """Whether the clone has the commit, after fetching it if need be."""
    if git(top, "cat-file", "-e", f"{commit}^{{commit}}") is not None:
        return True
    depth = ["--depth=1"] if _is_shallow(top) else []
    return git(top, "fetch", "--no-tags", *depth, "--end-of-options", "origin", commit) is not None


def fetch_merge_base(top: Path, head: str, branch: str) -> str | None:
    """The merge base with origin's `branch` as it is now. A shallow clone gets the history that this needs."""
    tip = f"refs/stopbox/{branch}"
    whole = ["--unshallow"] if _is_shallow(top) else []
    # The ref is Stopbox's own, because Atlantis compares origin's to see whether a plan has diverged.
    wanted = (f"+refs/heads/{branch}:{tip}", head)
    if git(top, "fetch", "--no-tags", "--refmap=", *whole, "origin", *wanted) is None:
        return None
    return git(top, "merge-base", tip, head)


def _is_shallow(top: Path) -> bool:
    return git(top, "rev-parse", "--is-shallow-repository") == "true"

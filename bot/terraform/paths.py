"""Paths inside a repository, and which files Terraform and its neighbours read."""

import posixpath
import re

CONFIGURATION_SUFFIXES = (".tf", ".tf.json", ".tofu", ".tofu.json")
VARIABLE_SUFFIXES = (".tfvars", ".tfvars.json")
TERRAGRUNT_SUFFIXES = (".hcl", ".hcl.json")
UNIT_FILES = ("terragrunt.hcl", "terragrunt.hcl.json")
STACK_FILE = "terragrunt.stack.hcl"
LOCK_FILE = ".terraform.lock.hcl"
TOP = "/\0top"
"""Stands for the top of the repository in an absolute path."""

DOWNLOAD_FOLDERS = frozenset({".terraform", ".terragrunt-cache", ".terragrunt-stack", ".git"})

_DATA_FILE = re.compile(r"(?:.*\.(?:ya?ml|json|txt|env|ini|cfg|conf|properties|ver|version|ref|tag)|\.?[^.]+)")
_OF_OTHER_TOOLS = re.compile(
    r"\.git.*|\..*ignore|\.editorconfig|\.pre-commit.*|\.?renovate.*|package(-lock)?\.json|requirements.*\.txt"
    r"|(\.stopbox|atlantis|digger)\.ya?ml|\w*[a-z]file|CODEOWNERS|LICEN[CS]E.*|README.*|CHANGELOG.*"
)
_TOOLS_FOLDERS = DOWNLOAD_FOLDERS | {".github", ".gitlab", ".circleci", ".stopbox", ".vscode", "node_modules"}


def directory_of(path: str) -> str:
    return path.rpartition("/")[0] or "."


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def join(directory: str, relative: str) -> str:
    """A normal path from the top of the repository. It starts with `..` if it leads outside."""
    return posixpath.normpath(posixpath.join(directory, relative.replace("\\", "/")))


def normalise_directory(written: str) -> str:
    """`./envs/prod/`, `/envs/prod` and `envs\\prod` are all `envs/prod`."""
    return join(".", written.strip().replace("\\", "/").lstrip("/"))


def ancestors(directory: str) -> list[str]:
    """The directories above, nearest first."""
    found = []
    while directory != ".":
        directory = directory_of(directory)
        found.append(directory)
    return found


def is_within(path: str, directory: str) -> bool:
    return directory in (".", path) or path.startswith(f"{directory}/")


def is_terraform_path(path: str) -> bool:
    """Whether a change to this file can change a module call or its inputs."""
    suffixes = CONFIGURATION_SUFFIXES + VARIABLE_SUFFIXES + TERRAGRUNT_SUFFIXES
    # A path with `{{` in it is a template's, such as cookiecutter's, and what it holds is not Terraform yet.
    return path.endswith(suffixes) and DOWNLOAD_FOLDERS.isdisjoint(path.split("/")) and "{{" not in path


def may_hold_a_version(path: str) -> bool:
    """Whether code might read a version from this file. To find out costs requests, which most changes are spared."""
    *folders, name = path.split("/")
    is_data = _DATA_FILE.fullmatch(name) and not _OF_OTHER_TOOLS.fullmatch(name)
    return bool(is_data) and _TOOLS_FOLDERS.isdisjoint(folders) and not is_terraform_path(path)


def is_configuration_file(path: str) -> bool:
    """Terraform passes over hidden files."""
    return path.endswith(CONFIGURATION_SUFFIXES) and not name_of(path).startswith(".")


def is_override_file(path: str) -> bool:
    stem = name_of(stem_of(path))
    return stem == "override" or stem.endswith("_override")


def is_automatic_variable_file(path: str) -> bool:
    name = name_of(path).removesuffix(".json")
    return name == "terraform.tfvars" or name.endswith(".auto.tfvars")


def stem_of(path: str) -> str:
    """`main.tf`, `main.tofu` and their JSON forms have one stem."""
    return path.removesuffix(".json").rpartition(".")[0]

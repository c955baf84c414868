"""Which directories are root modules, with only the code to go by."""

import re
from collections.abc import Iterable

from bot.basics.errors import InputError
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.variable_files import automatic_files
from bot.terraform.paths import LOCK_FILE, ancestors, directory_of, is_configuration_file, is_within, join, name_of

SAMPLE = re.compile(r"[_.]?(examples?|samples?|(test[-_]?)?fixtures?|test[-_]?data|tests)")
_LIBRARY = re.compile(r"[_.]?((terraform|tf)[-_])?modules?")
_ENVIRONMENTS = re.compile(r"envs?|environments?|live|stacks?|accounts?|stages?|deployments?|workspaces?")
ENVIRONMENT = re.compile(r"(.*[-_])?(prod|production|prd|staging|stage|stg|dev|development|qa|uat|live)([-_].*)?")
_TEMPLATE = re.compile(r"[_.]?(templates?|skeleton|scaffold|boilerplate|cookiecutter)|.*(\{\{|\{%|<%).*")
_TEMPLATE_MANIFESTS = ("cookiecutter.json", "copier.yml", "copier.yaml", "boilerplate.yml")
_SHARED = re.compile(r"_.*|(.*[-_])?(shared|common|includes?|links|partials)([-_].*)?")


def is_root(config: Configuration, directory: str, base: Configuration | None = None) -> bool:
    """A module that `base` calls does not become a root module by losing its last caller."""
    if _is_template(config, directory):
        return False
    module = config.module(directory)
    callers = config.callers(directory)
    if config.unit(directory):
        return not any(SAMPLE.fullmatch(part) for part in directory.lower().split("/"))
    if not module.files or _is_only_linked_to(config, directory):
        return False
    if module.has_backend:
        # A module that Terragrunt runs often has an empty `backend` block for it to fill in.
        return not any(call.is_unit for call in callers)
    if _is_sample(config, directory) or any(_is_applied_elsewhere(config, call.directory) for call in callers):
        return False
    looks_applied = module.configures_providers or bool(automatic_files(config.files, directory))
    is_library = bool(callers) or any(_LIBRARY.fullmatch(part) for part in directory.lower().split("/")[:-1])
    return looks_applied or not (is_library or _is_published(config, directory) or _was_only_called(base, directory))


def may_be_root(config: Configuration, directory: str) -> bool:
    """Code that cannot be read may be one."""
    try:
        return is_root(config, directory)
    except InputError:
        return True


def _was_only_called(base: Configuration | None, directory: str) -> bool:
    try:
        return base is not None and bool(base.callers(directory)) and not is_root(base, directory)
    except InputError:
        return False


def _is_template(config: Configuration, directory: str) -> bool:
    """Code to copy from, which often has a `backend` block. A lock file shows that somebody runs it where it is."""
    files = config.tree.files
    if join(directory, LOCK_FILE) in files:
        return False
    # A manifest at the top may be for one folder of a repository that has real root modules too.
    folders = (folder for folder in (directory, *ancestors(directory)) if folder != ".")
    return any(
        _TEMPLATE.fullmatch(name_of(folder).lower()) or any(join(folder, name) in files for name in _TEMPLATE_MANIFESTS)
        for folder in folders
    )


def _is_only_linked_to(config: Configuration, directory: str) -> bool:
    """Whether its files are there for root modules to link to. One root module may link to another's files too."""
    files = config.files
    own = set(files.by_directory[directory])
    linked = {path for path in own if any(directory_of(link) != directory for link in files.links_to(path))}
    name = name_of(directory).lower()
    if not linked or ENVIRONMENT.fullmatch(name):
        return False
    if not all(map(is_configuration_file, own - linked)):
        return False  # It has variable files or a lock file of its own.
    return own == linked or bool(_SHARED.fullmatch(name) and not _has_own_backend(config, own - linked))


def _has_own_backend(config: Configuration, paths: Iterable[str]) -> bool:
    settings = (block for path in paths for block in config.files.blocks(path) if block.type == "terraform")
    return any(inner.type in ("backend", "cloud") for block in settings for inner in block.body.blocks)


def _is_published(config: Configuration, directory: str) -> bool:
    """Whether it is laid out as a module for others to call, or is one of such a module's `wrappers`."""
    if directory.split("/")[0] == "wrappers":
        return "." in config.directories and _is_published(config, ".")
    has_values = any(
        not any(map(SAMPLE.fullmatch, re.split("[/.]", path.lower())))
        for path in config.loose_variable_files.get(directory, ())
    )
    if has_values or ENVIRONMENT.fullmatch(name_of(directory).lower()):
        return False
    is_standard = all(name in config.tree.files for name in ("variables.tf", "outputs.tf"))
    return directory in _with_examples_or_tests(config) or (directory == "." and is_standard)


def _with_examples_or_tests(config: Configuration) -> set[str | None]:
    if _with_examples_or_tests not in config.memo:
        tests = (path for path in config.files.paths if path.endswith((".tftest.hcl", ".tofutest.hcl")))
        folders = {folder for directory in config.directories for folder in (directory, *ancestors(directory))}
        samples = (folder for folder in folders if SAMPLE.fullmatch(name_of(folder).lower()))
        config.memo[_with_examples_or_tests] = {*map(config.owner, tests), *map(directory_of, samples)}
    found: set[str | None] = config.memo[_with_examples_or_tests]
    return found


def _is_applied_elsewhere(config: Configuration, caller: str) -> bool:
    return not _is_sample(config, caller) or config.module(caller).has_backend


def _is_sample(config: Configuration, directory: str) -> bool:
    """An example or a test fixture. A folder called `test` may just as well be an environment."""
    path = "."
    for part in directory.split("/"):
        path = join(path, part)
        if SAMPLE.fullmatch(part.lower()) or (part.lower() == "test" and not _is_environment(config, path)):
            return True
    return False


def _is_environment(config: Configuration, path: str) -> bool:
    parent = directory_of(path)
    if any(_ENVIRONMENTS.fullmatch(part) for part in parent.lower().split("/")):
        return True
    below = (each.removeprefix(f"{parent}/") for each in config.directories if is_within(each, parent))
    if any(ENVIRONMENT.fullmatch(each.partition("/")[0].lower()) for each in below):
        return True
    # Tests lie beside the code that they test, or at the top of a repository of modules.
    beside_code = parent in config.directories or _LIBRARY.fullmatch(name_of(directory_of(parent)))
    return not beside_code and parent != "."

"""Which directories are root modules, with only the code to go by."""

import re

from bot.basics.errors import InputError
from bot.terraform.configuration import Configuration
from bot.terraform.evaluation.variables import automatic_files
from bot.terraform.paths import directory_of, is_within, join, name_of

_SAMPLE = re.compile(r"[_.]?(examples?|samples?|(test[-_]?)?fixtures?|test[-_]?data|tests)")
_LIBRARY = re.compile(r"[_.]?((terraform|tf)[-_])?modules?")
_ENVIRONMENTS = re.compile(r"envs?|environments?|live|stacks?|accounts?|stages?|deployments?|workspaces?")
_ENVIRONMENT = re.compile(r"(.*[-_])?(prod|production|prd|staging|stage|stg|dev|development|qa|uat|live)([-_].*)?")


def is_root(config: Configuration, directory: str) -> bool:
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


def may_be_root(config: Configuration, directory: str) -> bool:
    """Code that cannot be read may be one."""
    try:
        return is_root(config, directory)
    except InputError:
        return True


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

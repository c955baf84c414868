"""The module and the version that a campaign without a recipe is for."""

import re

from bot.basics.errors import InputError
from bot.records.campaign import Campaign
from bot.terraform.paths import is_within
from bot.terraform.sources import Source, parse_source
from bot.terraform.versions import Version, parse_version

_REF = re.compile(r"\w[\w./+-]*")


def campaign_for(argument: str) -> Campaign:
    """From `MODULE@VERSION`. Every spelling of them gives the same name."""
    module, _, version = argument.rpartition("@")
    source = parse_source(module.partition("?")[0])
    if source.kind == "other" and "." in source.host + source.path.partition("/")[0] and "::" not in module:
        source = parse_source(f"git::{'' if '://' in module else 'https://'}{source.text}")
    if source.kind not in ("git", "registry", "archive") or not source.path or not _REF.fullmatch(version):
        raise InputError(
            "Write MODULE@VERSION, with a source as callers write it: "
            "acme/queue/aws@2.0.0, or github.com/acme/queue@v2.0.0."
        )
    if release_of(version):
        version = version.removeprefix("v")
    elif source.kind != "git":
        raise InputError(f"`{version}` is no version, such as 2.0.0. For a branch or a commit, give the git source.")
    safe = parse_source(source.safe)
    name = "//".join(filter(None, (safe.path.lower(), safe.subdirectory)))
    return Campaign(f"{name}@{version}", module=source.safe, version=version)


def release_of(version: str) -> Version | None:
    """None for a branch or a commit. `v2` is usually a branch, and a commit can be all digits."""
    return parse_version(version) if "." in version else None


def is_unreleased(campaign: Campaign) -> bool:
    return bool(campaign.module) and release_of(campaign.version) is None


def is_of(module: Source, source: Source) -> bool:
    """Whether the source is the module or one of its sub-modules, however it is spelt."""
    return _package(module) == _package(source) and is_within(source.subdirectory or ".", module.subdirectory or ".")


def is_namesake(module: Source, source: Source) -> bool:
    """A mirror, a fork or a private registry's copy would look like this, and so would an unrelated module."""
    is_elsewhere = _package(module) != _package(source)
    return is_elsewhere and _repository(module).rpartition("/")[2] == _repository(source).rpartition("/")[2]


def _package(source: Source) -> tuple[str, str]:
    """SSH and HTTPS differ in their ports. The public registry's modules are GitHub repositories of a fixed name."""
    if source.kind == "registry":
        return f"registry {source.host}" if source.host else "github.com", _repository(source)
    return source.host.partition(":")[0], _repository(source)


def _repository(source: Source) -> str:
    if source.kind != "registry":
        return source.path.lower()
    namespace, name, provider = source.path.split("/")
    return f"{namespace}/terraform-{provider}-{name}"

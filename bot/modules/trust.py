"""Which packages the operator trusts, so that the recipes in them count as fully as the operator's own."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.modules.registry import registry_of
from bot.policy.globs import matches
from bot.terraform.packages import Package, Unread
from bot.terraform.sources import Source

SETTING = "STOPBOX_TRUSTED_MODULES"


def with_trust(answer: Package | Unread, source: Source, globs: Sequence[str]) -> Package | Unread:
    """`globs` are of `HOST/PATH`."""
    if isinstance(answer, Unread) or not _is_a_release(answer, source) or not _is_plain(source.path):
        return answer
    name = f"{registry_of(source) if source.kind == 'registry' else source.host}/{source.path}".lower()
    return replace(answer, is_trusted=True) if any(matches(glob.lower(), name) for glob in globs) else answer


def _is_a_release(package: Package, source: Source) -> bool:
    """Nobody has reviewed a branch, and a forge serves a fork's commit under its parent's name too."""
    return source.kind != "git" or not (package.is_assumed or source.is_commit or source.version is None)


def _is_plain(path: str) -> bool:
    """`acme/../other` starts with `acme/` too."""
    return ".." not in path.split("/") and "%" not in path.replace("%20", "") and "\\" not in path

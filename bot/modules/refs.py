"""Which commit a git source means."""

import re
from collections.abc import Mapping
from typing import Protocol

from msgspec import Struct

from bot.modules.errors import UnreadError
from bot.modules.unpacking import Contents
from bot.terraform.versions import parse_version

COMMIT = re.compile(r"[0-9a-f]{7,64}", re.IGNORECASE)


class Revision(Struct, frozen=True):
    commit: str
    """It may be abbreviated."""
    name: str | None = None
    """A ref that leads to it, in full."""

    @property
    def is_branch(self) -> bool:
        return self.name is not None and not self.name.startswith("refs/tags/")


class Git(Protocol):
    """One repository."""

    def refs(self) -> Mapping[str, str]:
        """As `git ls-remote` lists them."""

    def contents(self, revision: Revision) -> Contents: ...


def resolve(ref: str | None, refs: Mapping[str, str]) -> Revision:
    """A tag comes before a branch of the same name, as in git."""
    for name in (f"refs/tags/{ref}", f"refs/heads/{ref}", f"refs/{ref}", ref) if ref else ("HEAD",):
        if commit := refs.get(f"{name}^{{}}") or refs.get(name):
            return Revision(commit, name)
    if not ref or not COMMIT.fullmatch(ref):
        raise no_such_ref()
    tags = {name.removesuffix("^{}"): commit for name, commit in sorted(refs.items()) if name.startswith("refs/tags/")}
    named = [name for name, commit in tags.items() if commit.startswith(ref.lower())]
    best = max(named, key=lambda name: (parse_version(name.rpartition("/")[2]) is not None, len(name)), default=None)
    return Revision(tags[best], best) if best else Revision(ref.lower())


def no_such_ref() -> UnreadError:
    return UnreadError("its repository has no such tag, branch or commit")

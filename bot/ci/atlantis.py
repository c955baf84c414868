"""Atlantis's apply webhook. Its body holds the forge's token, so only the fields named here are ever read."""

import msgspec
from msgspec import Struct, field

from bot.basics.errors import InputError
from bot.ci.validation import MAX_NAME, check_upload
from bot.records.evidence import Upload
from bot.terraform.paths import normalise_directory
from bot.workspaces.workspace import Target

POSTER = "atlantis-webhook"


class AtlantisApply(Struct, frozen=True):
    repository: str
    host: str
    """Empty when Atlantis did not say."""
    author: str
    upload: Upload


class _Host(Struct, rename="pascal"):
    hostname: str = ""


class _Repo(Struct, rename="pascal"):
    full_name: str
    host: _Host = field(default_factory=_Host, name="VCSHost")


class _Pull(Struct, rename="pascal"):
    num: int
    head_commit: str


class _User(Struct, rename="pascal"):
    username: str = ""


class _Body(Struct, rename="pascal"):
    workspace: str
    directory: str
    success: bool
    repo: _Repo
    pull: _Pull
    project_name: str = ""
    user: _User = field(default_factory=_User)


def read_apply(body: bytes) -> AtlantisApply:
    try:
        sent = msgspec.json.decode(body, type=_Body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise InputError("the body is not that of Atlantis's apply webhook") from None
    if not all(name.isprintable() and len(name) <= MAX_NAME for name in (sent.repo.full_name, sent.user.username)):
        raise InputError(f"the repository and the user must each be one line of at most {MAX_NAME} characters")
    upload = Upload(
        kind="apply",
        commit=sent.pull.head_commit,
        # Atlantis's own API can apply with no pull request, and then numbers the run zero or below.
        pull=sent.pull.num if sent.pull.num > 0 else None,
        target=Target(normalise_directory(sent.directory), sent.workspace or None, sent.project_name or None),
        ok=sent.success,
    )
    check_upload(upload)
    return AtlantisApply(sent.repo.full_name, sent.repo.host.hostname, f"atlantis:{sent.user.username}", upload)

"""HCP Terraform's names for repositories and workspaces, in Stopbox's terms."""

from urllib.parse import urlsplit

from msgspec import Struct

from bot.terraform.paths import normalise_directory
from bot.workspaces.workspace import Target

POSTER = "hcp-terraform"


class ConnectedRepo(Struct, frozen=True):
    """The repository that a workspace is connected to."""

    host: str
    path: str


def connected_repo(repository_url: str) -> ConnectedRepo:
    parts = urlsplit(repository_url)
    return ConnectedRepo(parts.netloc.rpartition("@")[2].lower(), parts.path.strip("/").removesuffix(".git"))


def target_of(name: str, working_directory: str | None) -> Target:
    return Target(directory=normalise_directory(working_directory or ""), name=name, label=name)

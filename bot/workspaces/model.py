"""A workspace is one state: what one `terraform plan` runs against."""

from typing import Literal

from msgspec import Struct

FoundBy = Literal[".stopbox.yml", "atlantis.yaml", "digger.yml", "HCP Terraform", "a posted plan", "the code"]


class Target(Struct, frozen=True, omit_defaults=True):
    """A workspace as a poster or an upload names it. `None` means that it did not say."""

    directory: str | None = None
    name: str | None = None
    project: str | None = None
    label: str | None = None
    """A free name: a tfcmt target, a dflook label, a Digger alias, an HCP Terraform workspace."""


class Workspace(Struct, frozen=True, omit_defaults=True):
    directory: str
    name: str = "default"
    project: str | None = None
    aliases: tuple[str, ...] = ()
    found_by: FoundBy = "the code"
    plan: Literal["pull-request", "after-merge"] = "pull-request"
    var_files: tuple[str, ...] = ()
    """Files given to `-var-file`, from the top of the repository."""

    @property
    def id(self) -> str:
        """What people read and type: `envs/prod`, `envs:staging`, or `envs:staging@project`."""
        name = "" if self.name == "default" else f":{self.name}"
        project = f"@{self.project}" if self.project else ""
        return f"{self.directory}{name}{project}"

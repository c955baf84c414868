"""What `upload`, `gate` and `health` share: their options, and finding the run and the workspace."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click
from msgspec import Struct

from bot.basics.errors import InputError, UnavailableError
from bot.ci import checkout
from bot.ci.client import UploadClient, server_url
from bot.ci.credentials import find_token
from bot.ci.deadline import Deadline
from bot.ci.environment import CiEnvironment, find_ci_environment
from bot.ci.validation import check_commit, check_upload
from bot.cli.output import say
from bot.records.evidence import Answer, Upload
from bot.terraform.paths import join
from bot.workspaces.workspace import Target

_Command = TypeVar("_Command", bound=Callable[..., Any])

_RUN_OPTIONS = (
    click.option("--url", envvar="STOPBOX_URL", show_envvar=True, help="The Stopbox server."),
    click.option("--commit", metavar="HASH", help="The commit, if the CI system does not say."),
    click.option("--pull", type=click.IntRange(min=1), metavar="NUMBER", help="The pull request, likewise."),
)
_WORKSPACE_OPTIONS = (
    click.option("--dir", "directory", metavar="PATH", help="The root module, from the top of the repository."),
    click.option("--workspace", metavar="NAME", help="The workspace's name, if the directory has several."),
    click.option("--project", metavar="NAME", help="Its Atlantis or Digger project."),
    click.option("--label", metavar="NAME", help="One of its aliases in .stopbox.yml."),
)


def run_options(command: _Command) -> _Command:
    for option in reversed(_RUN_OPTIONS):
        command = option(command)
    return command


def workspace_options(command: _Command) -> _Command:
    for option in reversed(_WORKSPACE_OPTIONS):
        command = option(command)
    return run_options(command)


def timeout_option(what: str, default: int = 600) -> Callable[[_Command], _Command]:
    return click.option(
        "--timeout",
        type=click.FloatRange(min=0),
        default=default,
        show_default=True,
        metavar="SECONDS",
        help=f"How long to wait for {what}.",
    )


class CiStep(Struct, frozen=True):
    """A command's options, with what they leave out taken from the CI system and the working copy."""

    here: CiEnvironment
    url: str | None = None
    commit: str | None = None
    pull: int | None = None
    directory: str | None = None
    workspace: str | None = None
    project: str | None = None
    label: str | None = None

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> "CiStep":
        return cls(find_ci_environment(os.environ), **options)

    @property
    def top(self) -> Path | None:
        return checkout.top_of(Path.cwd(), self.here.checkout)

    def client(self) -> UploadClient:
        url = server_url(self.url)
        return UploadClient(url, find_token(os.environ, url), self.here)

    def head(self) -> str:
        commit = (self.commit or self.here.commit or checkout.checked_out_commit(Path.cwd())).lower()
        check_commit(commit)
        return commit

    def pull_number(self) -> int | None:
        return self.pull or self.here.pull

    def root_module(self, file: Path | None) -> Path:
        """Where Terraform ran: beside the file that it wrote, if that is in a module, or else here."""
        if self.directory is not None:
            return (self.top or Path.cwd()) / self.directory
        if self.here.target.directory is None and file and checkout.holds_configuration(file.parent):
            return file.parent.resolve()
        return Path.cwd().resolve()

    def target(self, file: Path | None, unit: str | None = None) -> Target:
        """`unit` is one of the Terragrunt units below the directory."""
        folder, stated = self.root_module(file), self.here.target
        directory = self.directory or stated.directory
        if directory is None and self.top and folder.is_relative_to(self.top):
            directory = (
                folder.relative_to(self.top).as_posix() if unit or checkout.holds_configuration(folder) else None
            )
        target = Target(
            directory=join(directory, unit or ".") if directory else None,
            name=self.workspace or stated.name or checkout.selected_workspace(folder, os.environ),
            project=self.project or stated.project,
            label=self.label,
        )
        if not (target.directory or target.project or target.label):
            raise InputError("the workspace cannot be told: run this in the root module's directory, or pass --dir")
        return target

    def upload(self, **fields: Any) -> Upload:
        upload = Upload(commit=self.head(), pull=self.pull_number(), url=self.here.url, **fields)
        check_upload(upload)
        return upload


def deliver(client: UploadClient, uploads: Sequence[Upload], timeout: float) -> bool:
    """Send each upload and print its answer. True only if every one passed."""
    deadline = Deadline(timeout)
    passed = True
    try:
        receipts = [client.send(upload, deadline) for upload in uploads]
        for upload, receipt in zip(uploads, receipts, strict=True):
            answer = client.answer(receipt, deadline)
            _print_answer(upload, answer)
            passed = passed and answer.verdict == "pass"
    except UnavailableError as error:
        say(str(error), err=True)
        return False
    return passed


def _print_answer(upload: Upload, answer: Answer) -> None:
    target = upload.target
    name = " ".join(filter(None, (target.directory, target.name, target.project, target.label)))
    say(f"{answer.verdict}: the {upload.kind} of {name} at {upload.commit[:7]}. {answer.message}")
    for finding in answer.findings:
        say(f"  - {finding.kind}: {finding.message} {finding.cause}".rstrip())

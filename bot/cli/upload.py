"""`stopbox upload`: send a plan or the result of an apply from CI, with no values in it."""

import os
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.ci.environment import argument_gaps, is_full_apply
from bot.cli.ci_step import CiStep, deliver, timeout_option, workspace_options
from bot.cli.output import say_json
from bot.offline.plan_files import load_argument
from bot.posts.merging import one_for_each_name
from bot.posts.model import BARE, Post, PostedApply, PostedPlan
from bot.posts.reading import read_file
from bot.records.evidence import Upload
from bot.workspaces.workspace import Target

# The words of Actions' `steps.ID.outcome` and of GitLab's CI_JOB_STATUS.
_OUTCOMES = ("success", "failure", "failed", "cancelled", "canceled")
_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)


@click.group("upload")
def command() -> None:
    """Send a plan or an apply result from CI to the server.

    The token is STOPBOX_TOKEN, STOPBOX_TOKEN_FILE, STOPBOX_ID_TOKEN, or the identity of a GitHub Actions job.
    """


@command.command("plan")
@click.argument("file", type=_FILE)
@workspace_options
@timeout_option("the verdict")
@click.option("--dry-run", is_flag=True, help="Print what would be sent, and send nothing.")
def upload_plan(file: str, timeout: float, dry_run: bool, **options: Any) -> None:
    """Send the addresses and actions of a plan, and exit 1 unless it passes.

    FILE is the output of `terraform show -json PLANFILE`, or of `terraform plan`. No value leaves this machine.
    """
    send_plan(CiStep.from_options(options), file, timeout, dry_run=dry_run)


def send_plan(step: CiStep, file: str, timeout: float, *, dry_run: bool = False) -> None:
    post = _read(file)
    if not post.plans:
        raise InputError("this is the output of an apply; send it with `stopbox upload apply`", file=file)
    uploads = []
    for posted in post.plans if post.poster == BARE else one_for_each_name(post):
        shown = {gap.kind for gap in posted.plan.gaps}
        gaps = (*posted.plan.gaps, *(gap for gap in argument_gaps(os.environ, "plan") if gap.kind not in shown))
        target = _target(step, file, post, posted)
        uploads.append(step.upload(kind="plan", target=target, plan=replace(posted.plan, gaps=gaps)))
    _send(step, uploads, timeout, dry_run)


@command.command("apply")
@click.argument("file", type=_FILE, required=False)
@click.option("--outcome", type=click.Choice(_OUTCOMES), help="How the apply ended, in place of FILE or beside it.")
@click.option("--partial", is_flag=True, help="The apply was targeted, refresh-only or a destroy.")
@workspace_options
@timeout_option("the server to record it")
@click.option("--dry-run", is_flag=True, help="Print what would be sent, and send nothing.")
def upload_apply(
    file: str | None, outcome: str | None, partial: bool, timeout: float, dry_run: bool, **options: Any
) -> None:
    """Send whether an apply succeeded, and exit 1 unless the server recorded it.

    FILE is the output of `terraform apply`, which also shows whether it was targeted.
    """
    step = CiStep.from_options(options)
    post = _read_applies(file, outcome)
    uploads = [
        step.upload(
            kind="apply",
            target=_target(step, file, post, posted),
            # One unit's failure fails the whole step, and says nothing against the units that finished.
            ok=posted.ok and (outcome in (None, "success") or len(post.applies) > 1),
            full=posted.full and not partial and is_full_apply(os.environ),
        )
        for posted in post.applies
    ]
    _send(step, uploads, timeout, dry_run)


def _read_applies(file: str | None, outcome: str | None) -> Post:
    stated = Post(BARE, applies=(PostedApply(ok=outcome == "success"),))
    if file is None:
        if outcome is None:
            raise click.UsageError("Give the apply's output as FILE, or say how it ended with --outcome.")
        return stated
    try:
        post = _read(file)
        if not post.applies:
            raise InputError("this shows a plan, but no end of an apply; pass --outcome if it failed", file=file)
    except InputError:
        # An apply that was killed leaves output that says nothing.
        if outcome in (None, "success"):
            raise
        return stated
    return post


def _read(file: str) -> Post:
    return read_file(load_argument(file).data, "standard input" if file == "-" else file)


def _target(step: CiStep, file: str | None, post: Post, posted: PostedPlan | PostedApply) -> Target:
    if posted.commit and not step.head().startswith(posted.commit):
        raise InputError(f"this is of commit {posted.commit[:7]}, and not of {step.head()[:7]}", file=file)
    path = Path(file) if file and file != "-" else None
    if post.poster == BARE:
        return step.target(path, unit=posted.target.directory)
    return posted.target if posted.target != Target() else step.target(path)


def _send(step: CiStep, uploads: list[Upload], timeout: float, dry_run: bool) -> None:
    if len({upload.target for upload in uploads}) < len(uploads):
        raise InputError("the file shows several runs and does not say whose each is; upload one file for each")
    if dry_run:
        for upload in uploads:
            say_json(upload)
    elif not deliver(step.client(), uploads, timeout):
        raise SystemExit(1)

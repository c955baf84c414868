"""`stopbox read`: shows what Stopbox finds in a plan or a posted comment."""

from typing import Any

import click
import msgspec

from bot.basics.errors import InputError
from bot.cli.output import say, say_json
from bot.offline.plan_files import load_argument, whole_posts
from bot.posts.model import Post, PostedApply, PostedPlan, RefusedApply
from bot.posts.reading import read_file, shows_nothing
from bot.terraform.plans.model import Change, Diagnostic, Plan
from bot.terraform.plans.refusals import DamagedPlanError, damaged
from bot.workspaces.workspace import Target

_WORDS = {"delete": "destroy"}


@click.command("read")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON for another program.")
def command(files: tuple[str, ...], as_json: bool) -> None:
    """Show what Stopbox finds in FILE: a plan, an apply's output, a CI log or a posted comment.

    Use - for standard input. Give the parts of a split comment in order. No value from the plan is printed.
    """
    try:
        post = _read(files)
    except InputError as error:
        if as_json:
            kind = "error" if isinstance(error, DamagedPlanError) else "none"
            say_json({"kind": kind, "plans": [], "applies": []}, indent=2)
        raise
    if as_json:
        say_json(_post_entry(post), indent=2)
    else:
        say(f"Output of {post.poster}{', marked as outdated' if post.superseded else ''}")
        for plan in post.plans:
            say("", *_describe_plan(plan))
        for result in post.applies:
            say("", _describe_apply(result))


def _read(names: tuple[str, ...]) -> Post:
    file, *others = whole_posts(map(load_argument, names))
    if others:
        raise InputError("these comments are not the parts of one, in order; read each on its own")
    post = read_file(file.data, file.name)
    if shows_nothing(post):
        raise damaged(file.name)
    return post


def _post_entry(post: Post) -> dict[str, Any]:
    failed = not post.applies and all(_never_started(posted.plan) for posted in post.plans)
    return {
        "kind": "apply" if post.applies else "error" if failed else "plan",
        "plans": [_plan_entry(posted) for posted in post.plans if not failed or posted.target != Target()],
        "applies": [{**_place(posted.target), "ok": posted.ok} for posted in post.applies],
    }


def _never_started(plan: Plan) -> bool:
    return plan.counts is None and not plan.changes and any(gap.kind == "errored" for gap in plan.gaps)


def _plan_entry(posted: PostedPlan) -> dict[str, Any]:
    plan = posted.plan
    counts = msgspec.structs.asdict(plan.counts) if plan.counts else dict.fromkeys(("add", "change", "destroy"))
    return {
        **_place(posted.target),
        # A refresh-only plan is all there, although it can never pass.
        "complete": all(gap.kind == "refresh-only" for gap in plan.gaps),
        **counts,
        "destroyed": sorted({change.address for change in plan.changes if "delete" in change.actions}),
    }


def _place(target: Target) -> dict[str, str | None]:
    return {"dir": target.directory, "workspace": target.name}


def _describe_plan(posted: PostedPlan) -> list[str]:
    plan, counts = posted.plan, posted.plan.counts
    summary = f"{counts.add} to add, {counts.change} to change, {counts.destroy} to destroy" if counts else "no summary"
    lines = [f"Plan{_describe_place(posted.target, posted.commit)}: {summary}"]
    lines += (f"  incomplete: {gap.detail}" for gap in plan.gaps)
    lines += (f"  error: {_describe_error(error)}" for error in plan.errors)
    lines += (f"  {_describe_change(change)}" for change in plan.changes)
    lines += (f"  {'drifted':8} {address}" for address in plan.drift)
    return lines


def _describe_apply(posted: PostedApply) -> str:
    failure = "was refused before Terraform ran" if isinstance(posted, RefusedApply) else "failed or did not finish"
    outcome = "succeeded" if posted.ok else failure
    scope = "" if posted.full else ", but was targeted, refresh-only or a destroy"
    return f"Apply{_describe_place(posted.target, posted.commit)}: {outcome}{scope}"


def _describe_place(target: Target, commit: str | None) -> str:
    facts = {"dir": target.directory, "workspace": target.name, "project": target.project, "label": target.label}
    named = ", ".join(f"{key} {value}" for key, value in {**facts, "commit": commit}.items() if value)
    return f" ({named})" if named else ""


def _describe_error(error: Diagnostic) -> str:
    place = f" at {error.file}:{error.line}" if error.file else ""
    return error.title + place + (f" ({error.subject})" if error.subject else "")


def _describe_change(change: Change) -> str:
    if len(change.actions) > 1:
        verb = "replace"
    elif change.actions:
        verb = _WORDS.get(change.actions[0], change.actions[0])
    else:
        verb = "import" if change.importing else "move"
    remarks = (
        change.previous_address and f"moved from {change.previous_address}",
        change.deposed and "deposed",
        change.reason,
        change.actions == ("create", "delete") and "creates first",
        len(change.actions) > 1 and "forget" in change.actions and "keeps the old object",
        change.forced_by and f"forced by {', '.join(change.forced_by)}",
        change.actions == ("update",) and ", ".join(change.attributes),
    )
    said = "; ".join(remark for remark in remarks if remark)
    return f"{verb:8} {change.address}" + (f" ({said})" if said else "")

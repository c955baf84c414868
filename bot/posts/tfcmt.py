"""tfcmt, and its GitLab fork: one comment for each target, with a hidden marker that names the commit."""

import re

import msgspec

from bot.posts.model import Post, PostedPlan
from bot.posts.sections import COMMIT, TRUNCATED, applies_in, plans_before_apply, plans_in, stated_counts, with_outline
from bot.terraform.plans.model import Change, Counts, Gap
from bot.terraform.plans.run import ADDRESS, ERRORED
from bot.workspaces.workspace import Target

_MARKER = re.compile(r"\n<!-- github-comment: (\{[^\n]*\}) -->")
_TITLE = re.compile(
    r"\n## (?::\w+: )?(?P<command>Plan|Apply) (?P<outcome>Result|Failed|Succeeded)"
    r"(?: \((?P<target>[^\n]*)\))? *(?=\n|\Z)"
)
_DRIFT = re.compile(r"\n<details><summary>[^\n]{0,40}Objects have changed outside(?:(?!\n</details>).)*+", re.DOTALL)
_CHANGES = re.compile(r"(\n<details><summary>Change Result[^\n]*+\s*+(?:```|~~~)\w*+ *+\n)")
_DESTROY_LIST = re.compile(r"\n\* (Delete|Replace) *((?:\n +\* [^\n]*+)++)")
_LISTED = re.compile(rf"\* ({ADDRESS})")
_OMITTED = re.compile(r"\n(?::warning: )?\*\*The content is omitted as it is too long")
_OUTPUTS_ONLY = "\nOnly Outputs will be changed."

_UNPARSED = Gap("unreadable", "tfcmt could not parse it")


class _Marker(msgspec.Struct, rename="pascal"):
    program: str = ""
    command: str = ""
    target: str | None = None
    sha: str | None = msgspec.field(name="SHA1", default=None)


def read(text: str) -> Post | None:
    marker, title = _marker(text), _TITLE.search(text)
    if marker is None and title is None:
        return None
    marker = marker or _Marker()
    outcome = title["outcome"] if title else None
    target = Target(label=marker.target or (title["target"] if title else None))
    commit = marker.sha if marker.sha and re.fullmatch(COMMIT, marker.sha) else None
    if (marker.command or (title["command"].lower() if title else "")) == "apply":
        ok = {"Succeeded": True, "Failed": False}.get(outcome or "")
        applies = applies_in(text, target, ok=ok, commit=commit)
        return Post("tfcmt", tuple(plans_before_apply(text, target, commit)), tuple(applies))
    plans = _plans(text, target, commit, failed=outcome == "Failed")
    if not marker.program and "```" not in text:
        return None  # Someone's own heading.
    return Post("tfcmt", tuple(plans), edits="replace")


def _marker(text: str) -> _Marker | None:
    found = _MARKER.findall(text)
    try:
        marker = msgspec.json.decode(found[-1], type=_Marker) if found else None
    except (msgspec.DecodeError, RecursionError):
        return None
    return marker if marker and marker.program == "tfcmt" else None


def _plans(text: str, target: Target, commit: str | None, *, failed: bool) -> list[PostedPlan]:
    gaps = [ERRORED] if failed else []
    if _OMITTED.search(text):
        gaps.append(TRUNCATED)
    if "\nIt failed to parse the result." in text:
        gaps.append(_UNPARSED)
    # The lists come from patterns that a value can fool, so they count only for a plan that is cut anyway.
    listed = [
        Change(address, ("delete",)) if kind == "Delete" else Change(address, ("delete", "create"), order_known=False)
        for kind, items in _DESTROY_LIST.findall(text)
        for address in _LISTED.findall(items)
    ]
    plans = plans_in(_as_terraform_printed(text), target, gaps, commit)
    return with_outline(plans, _result(text), listed)


def _result(text: str) -> Counts | None:
    """The summary line that tfcmt repeats above the fold."""
    return stated_counts(text.partition("\n<details>")[0])


def _as_terraform_printed(text: str) -> str:
    """Puts back the sentences that tfcmt takes out, and leaves out the drift, which it moves below the plan."""
    text = _CHANGES.sub(r"\1Terraform will perform the following actions:\n", _DRIFT.sub("", text))
    if _OUTPUTS_ONLY in text and _result(text) is None:
        text = text.replace("\nTerraform will perform the following actions:", "")
        return text.replace(_OUTPUTS_ONLY, "\nYou can apply this plan to save these new output values")
    return text

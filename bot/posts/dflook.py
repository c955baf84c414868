"""dflook's GitHub Actions: one comment for each plan, whose last line is edited to tell how its apply went."""

import re

import msgspec

from bot.posts.model import Post, PostedApply
from bot.posts.sections import TRUNCATED, directory, plans_in, state_label, stated_counts, unfenced, with_outline
from bot.terraform.plans.model import Gap
from bot.terraform.plans.run import ERRORED, TARGETED
from bot.workspaces.workspace import Target

_MARKER = re.compile(r"\n<!-- dflook/terraform-github-actions (\{[^\n]*\}) -->")
_TITLE = re.compile(
    r"\n(?:Terraform|OpenTofu) plan (?:for __(?P<label>[^\n]{1,500})__"
    r"|in __(?P<directory>[^\n]{1,500}?)__(?: in the __(?P<workspace>[^\n]{1,200})__ workspace)?) *(?=\n|\Z)"
)
_BACKEND = re.compile(r"\nWith backend config(?: files)?: `([^`]{1,2000})`")
_VAR_FILES = re.compile(r"\nWith var files: `([^`]{1,2000})`")
_STATUS = re.compile(r"\n:\w+: ([A-Z][a-z ]{1,40}?)(?: in \[| *(?=\n|\Z))")
_APPLY_OUTCOMES = {
    "Plan applied": True,
    "No changes to apply": True,
    "Error applying plan": False,
    "Plan not applied": False,
}


class _Marker(msgspec.Struct):
    workspace: str | None = None
    label: str | None = None
    plan_text_format: str = ""


def read(text: str) -> Post | None:
    marker, title = _marker(text), _TITLE.search(text)
    if marker is None and title is None:
        return None
    marker = marker or _Marker()
    named = title.groupdict() if title else {}
    place = named.get("directory")
    frame = unfenced(text)
    workspace = named.get("workspace") or marker.workspace
    state = state_label(workspace, _settings(_BACKEND, frame), _settings(_VAR_FILES, frame))
    target = Target(place and directory(place), workspace, label=named.get("label") or marker.label or state)
    status = next(reversed(_STATUS.findall(frame)), "")
    plans = with_outline(plans_in(text, target, _gaps(text, marker, status)), stated_counts(frame))
    full = "\nPlanning to destroy" not in frame and not any(
        gap.kind in ("targeted", "refresh-only", "deferred") for posted in plans for gap in posted.plan.gaps
    )
    applies = (PostedApply(_APPLY_OUTCOMES[status], target, full=full),) if status in _APPLY_OUTCOMES else ()
    outdated = status in ("Plan is outdated", "Plan not applied")
    return Post("dflook", tuple(plans), applies, edits="replace", superseded=outdated)


def _settings(line: re.Pattern[str], frame: str) -> list[str]:
    return [setting for found in line.findall(frame) for setting in re.split(r"[,\n]", found)]


def _marker(text: str) -> _Marker | None:
    found = _MARKER.search(text)
    try:
        return msgspec.json.decode(found[1], type=_Marker) if found else None
    except (msgspec.DecodeError, RecursionError):
        return None


def _gaps(text: str, marker: _Marker, status: str) -> list[Gap]:
    signs = {
        ERRORED: status == "Failed to generate plan",
        TRUNCATED: marker.plan_text_format.endswith("trunc") or "\nPlan is too large to fit" in text,
        TARGETED: "\nTargeting resources:" in text or "\nExcluding resources:" in text,
    }
    return [gap for gap, seen in signs.items() if seen]

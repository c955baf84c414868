"""What the posters share: cutting a comment into sections, and reading the output that a section frames."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import astuple, replace

from bot.posts.merging import actions_of, merged
from bot.posts.model import PostedApply, PostedPlan
from bot.terraform.plans.model import Change, Counts, Gap, Plan
from bot.terraform.plans.output import read_output
from bot.terraform.plans.run import Run, with_gaps
from bot.terraform.plans.text import SUMMARY, summary_counts
from bot.workspaces.workspace import Target

TRUNCATED = Gap("cut-short", "the poster cut it to fit in a comment")
SPLIT = Gap("cut-short", "it is split over several comments, and a part is missing")
NOT_SHOWN = Gap("cut-short", "the comment does not show it")
_OTHER_SUMMARY = Gap("cut-short", "its summary differs from the one that the poster gives")
COMMIT = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"

# A value is indented further than this, so it cannot pass for a fence.
_FENCE = re.compile(r"^ {0,3}(?:```|~~~)[^`\n]*+`*+ *$", re.MULTILINE)
_SUMMARY = re.compile(SUMMARY)
_ERROR = re.compile(r"^[│| ]{0,4}Error: ", re.MULTILINE)


def sections(heading: re.Pattern[str], text: str) -> Iterator[tuple[re.Match[str], str]]:
    """Each match of `heading`, with the text from there to the next."""
    headings = list(heading.finditer(text))
    ends = [found.start() for found in headings[1:]] + [len(text)]
    return ((found, text[found.end() : end]) for found, end in zip(headings, ends, strict=False))


def fenced(text: str) -> str:
    """What is inside the code fences, or everything if there are none."""
    pieces = _FENCE.split(text)
    return "".join(pieces[1::2]) if len(pieces) > 1 else text


def unfenced(text: str) -> str:
    return "".join(_FENCE.split(text)[::2])


def ends_in_a_fence(text: str) -> bool:
    return len(_FENCE.findall(text)) % 2 == 1


def has_closed_fences(text: str) -> bool:
    return bool(_FENCE.search(text)) and not ends_in_a_fence(text)


def directory(path: str) -> str:
    return posixpath.normpath(path.strip().replace("\\", "/"))


def state_label(workspace: str | None, backend: Sequence[str], var_files: Sequence[str]) -> str | None:
    """What tells apart the states of one directory, where no workspace does. Other backend settings may be secret."""
    if workspace not in (None, "default"):
        return None
    pairs = [setting.strip().partition("=") for setting in backend]
    names = [value if equals else name for name, equals, value in pairs if not equals or name in ("key", "prefix")]
    return "+".join(directory(name) for name in names or var_files if name.strip()) or None


def stated_counts(text: str) -> Counts | None:
    summary = _SUMMARY.search(text)
    return summary_counts(summary) if summary else None


def unit_target(target: Target, unit: str | None) -> Target:
    if unit is None or unit == ".":
        return target
    return Target(directory(posixpath.join(target.directory or "", unit)), target.name)


def plans_in(section: str, target: Target, gaps: Sequence[Gap] = (), commit: str | None = None) -> list[PostedPlan]:
    """The plans in a section that is about a plan. There is always one, so that a failure can be the newest."""
    if ends_in_a_fence(section):
        gaps = [*gaps, TRUNCATED]
    runs = read_output(fenced(section), is_finished=has_closed_fences(section))
    plans = shown_plans(runs, target, commit) or [PostedPlan(Plan(gaps=tuple(gaps) or (NOT_SHOWN,)), target, commit)]
    return [replace(posted, plan=with_gaps(posted.plan, *gaps)) for posted in plans]


def shown_plans(runs: Iterable[Run], target: Target, commit: str | None = None) -> list[PostedPlan]:
    """Each plan once, although `plan` and then `show` print it twice."""
    alike = defaultdict(list)
    for run in runs:
        if run.plan:
            alike[run.unit, actions_of(run.plan)].append(run.plan)
    return [PostedPlan(merged(plans), unit_target(target, unit), commit) for (unit, _), plans in alike.items()]


def applies_in(
    section: str, target: Target, *, ok: bool | None, full: bool = True, commit: str | None = None
) -> list[PostedApply]:
    """The results in a section that is about an apply. `ok` is the poster's word, or None if it gives none."""
    by_unit = defaultdict(list)
    for run in read_output(fenced(section)):
        if run.applied:
            by_unit[run.unit].append(run.applied)
    if not by_unit:
        # A custom step such as `terraform apply | tee` swallows the exit code, and its poster then reports success.
        doubtful = ends_in_a_fence(section) or _ERROR.search(fenced(section))
        return [PostedApply(bool(ok) and not doubtful, target, commit, full)]
    return [
        PostedApply(
            ok is not False and all(result.ok for result in results),
            unit_target(target, unit),
            commit,
            full and all(result.full for result in results),
        )
        for unit, results in by_unit.items()
    ]


def plans_before_apply(section: str, target: Target, commit: str | None = None) -> list[PostedPlan]:
    """An apply with no saved plan prints one first."""
    return shown_plans((run for run in read_output(fenced(section)) if run.applied), target, commit)


def with_outline(plans: list[PostedPlan], counts: Counts | None, listed: Iterable[Change] = ()) -> list[PostedPlan]:
    """Checks plans against the poster's own summary, and gives a cut one the destroys that only a list shows."""
    shown = [posted.plan for posted in plans]
    summaries = [plan.counts for plan in shown if plan.counts]
    total = Counts(*map(sum, zip(*map(astuple, summaries), strict=True))) if summaries else None
    if counts and total and counts not in (*summaries, total):
        shown = [with_gaps(plan, _OTHER_SUMMARY) for plan in shown]
    if cut := [at for at, plan in enumerate(shown) if any(gap.kind == "cut-short" for gap in plan.gaps)]:
        destroyed = {change.address for plan in shown for change in plan.changes if "delete" in change.actions}
        lost = [change for change in listed if "delete" in change.actions and change.address not in destroyed]
        plan = shown[cut[-1]]
        shown[cut[-1]] = replace(plan, changes=(*plan.changes, *lost), counts=plan.counts or counts)
    return [replace(posted, plan=plan) for posted, plan in zip(plans, shown, strict=True)]

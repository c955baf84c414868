"""borchero/terraform-plan-comment: a section for each kind of change, and none for moves or forgets."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from bot.posts.listings import listed_change, listed_plan
from bot.posts.model import Post, PostedPlan
from bot.posts.sections import COMMIT, SPLIT, fenced, sections, unfenced
from bot.terraform.plans.headers import previous_address
from bot.terraform.plans.model import Change
from bot.terraform.plans.run import BEGUN
from bot.terraform.plans.text_attributes import read_attributes
from bot.workspaces.workspace import Target

CONTINUES = "*(continued in next comment)*"
CONTINUED = r"## [^\n]{1,300} \(Part (?!1\))\d+\)"

_DEFAULT_TITLE = "📝 Terraform Plan"
_TITLE = re.compile(r"\s*+## ([^\n]*?)(?: \(Part \d+\))? *\n")
_LATER_PART = re.compile(rf"\s*+{CONTINUED}")
_SUMMARY = re.compile(r"\n\*\*→ (?:No Resource Changes!|Resource Changes: (?P<totals>[^\n]*)\.)\*\*")
_CUT_SUMMARY = re.compile(r"\n\*\*(?:→[^\n*]*+\*?)?\s*+\Z")
_TOTAL = re.compile(r"(\d{1,9}) to ([a-z-]+)")
_KIND = re.compile(r"\n#{3,4} \S+ (Create|Update|Re-Create|Delete|Import|Ephemeral) *(?=\n)")
_RESOURCE = re.compile(r"\n<details[^>\n]*+><summary><code>([^\n]*)</code></summary>")
_COMMIT = re.compile(rf"\n(?!<details)[^\n]{{0,300}}?Commit: `({COMMIT})`")


def read(text: str) -> Post | None:
    first = _SUMMARY.search(text)
    if not first and not (_LATER_PART.match(text) and _RESOURCE.search(text)):
        return None
    title = _TITLE.match(text)
    target = Target(label=title[1] if title and title[1] != _DEFAULT_TITLE else None)
    commit = next(reversed(_COMMIT.findall(unfenced(text))), None)
    gaps = [SPLIT] if f"\n{CONTINUES}" in text else []
    if _CUT_SUMMARY.search(text):
        gaps.append(BEGUN)
    # Each Terragrunt unit has a summary of its own, and no name. A later part can start in the middle of one.
    front = list(_changes(text[: first.start()] if first else text))
    plans = [listed_plan(front, None, gaps)] if front or not first else []
    plans += (listed_plan(_changes(unit), _totals(summary), gaps) for summary, unit in sections(_SUMMARY, text))
    return Post("borchero", tuple(PostedPlan(plan, target, commit) for plan in plans), edits="replace")


def _totals(summary: re.Match[str]) -> Counter[str]:
    return Counter({_kind(word): int(number) for number, word in _TOTAL.findall((summary["totals"] or "")[:300])})


def _kind(word: str) -> str:
    return word.lower().replace("re-create", "replace")


def _changes(text: str) -> Iterator[Change | None]:
    for heading, section in sections(_KIND, text):
        if heading[1] != "Ephemeral":
            for resource, details in sections(_RESOURCE, section):
                change = listed_change(_kind(heading[1]), resource[1])
                yield change and _with_details(change, details)


def _with_details(change: Change, details: str) -> Change:
    change = replace(change, previous_address=previous_address(unfenced(details).replace("_→ ", "(")))
    if change.actions not in (("update",), ("delete", "create")):
        return change
    shown = read_attributes(fenced(details).replace("\n", "\n      "), change.actions)
    return replace(change, attributes=shown.changed, forced_by=shown.forcing)

"""The words for work that ran out of its budget. Each `cause` is Stopbox's own text."""

from bot.records.pull import Check
from bot.report.rendering import MARKER

_RAISE = "ask the operator to raise `STOPBOX_JOB_SECONDS` or `STOPBOX_JOB_MEGABYTES`"
_OR_RECHECK = f"Or {_RAISE}; then `/stopbox recheck`, from someone with write access, tries again."
_ON_OPEN_PULL = f"No plan is judged until the next push. Split the change, or shorten its largest values. {_OR_RECHECK}"
_ON_MERGED_PULL = f"This change is not followed until its base branch changes. {_OR_RECHECK}"


def ran_out_check(cause: str, url: str | None) -> Check:
    title = f"The review {cause}. Push a smaller change, or comment /stopbox recheck"
    return Check("failure", title, f"The review {cause}. {_ON_OPEN_PULL}", url)


def ran_out_comment(cause: str, *, merged: bool) -> str:
    return f"{MARKER}\n### ⛔ Not checked: the review {cause}\n\n{_ON_MERGED_PULL if merged else _ON_OPEN_PULL}\n"


def ran_out_answer(cause: str) -> str:
    return f"Stopbox could not judge this: the review {cause}. Make the change smaller or {_RAISE}, and run it again."


def unread_merge_answer(number: int) -> str:
    return (
        f"This plan has a loss, and may carry pull request {number}, whose review ran out of its budget. "
        f"To go on, {_RAISE}, comment `/stopbox recheck` there, and run this again."
    )

"""The check's few words. The comment has the rest."""

from collections.abc import Sequence

from bot.records.pull import Check
from bot.report.headline import Review, headline_of
from bot.report.markdown import plain, prose
from bot.report.wording import names


def check_for(review: Review, url: str) -> Check:
    headline = headline_of(review)
    summary = prose(f"{headline.title}. {headline.next_step}")
    return Check(review.decision.state, plain(headline.title), summary, url)


def queue_check(check: Check, changed: Sequence[str]) -> Check:
    if check.state == "failure":
        return Check("failure", plain(f"The pull request's own check is not green: {check.title}"), url=check.url)
    if changed:
        title = f"The queue changes files of {names(changed, 2)} that were not planned: update the branch, plan again"
        return Check("failure", plain(title), prose(title), check.url)
    return check


def failed_review_check(reason: str, url: str | None) -> Check:
    summary = f"Stopbox could not decide: {reason}. It keeps trying; `/stopbox recheck` makes it try now."
    return Check("failure", plain(f"Stopbox could not decide, and keeps trying: {reason}"), prose(summary), url)


def held_check(reason: str, url: str) -> Check:
    summary = f"Stopbox could not look for new plans: {reason}. It keeps trying, and nobody needs to act."
    return Check("pending", plain(f"Stopbox will look again: {reason}"), prose(summary), url)

"""Reads a pull request's comments into evidence: whose plans count, and whether each is still what its author wrote."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache, partial
from itertools import chain

from msgspec.structs import replace

from bot.basics.refs import Account
from bot.forges.model import Comment, Permission, Pull, Status
from bot.policy.model import Policy
from bot.posts.model import JoinedPlan, PostedPlan
from bot.records.evidence import Evidence
from bot.workflows.posted.binding import CommitMatcher
from bot.workflows.posted.keeping import TOO_MANY_TARGETS, within_limits
from bot.workflows.posted.quotes import repeats_an_earlier_plan
from bot.workflows.posted.runs import PostedRun, digest, posted_runs
from bot.workflows.session import Session
from bot.workspaces.workspace import Target, directory_of_target

_TRUST_LASTS = timedelta(minutes=5)


def is_listed(account: Account, listed: Iterable[int | str]) -> bool:
    return any(one == account.id if isinstance(one, int) else one.lower() == account.login.lower() for one in listed)


def may_post(session: Session, policy: Policy, author: Account, statuses: Callable[[], Sequence[Status]]) -> bool:
    if is_listed(author, policy.posters):
        return True
    # Setting a status takes write access, so one that is fetched anyway saves a call.
    if any(status.author and status.author.id == author.id for status in statuses()):
        return True
    return session.permission(author) >= Permission.WRITE


def tampering(session: Session, pull: Pull, comments: Sequence[Comment]) -> dict[int, str]:
    """Why each of these comments may not be its author's word, by id. Anyone with write access can edit any."""
    if not comments:
        return {}
    editors = session.repository.editors(pull.ref.number, comments)
    reasons = {}
    for comment in comments:
        if comment.id not in editors:
            reasons[comment.id] = "its comment was edited, and the forge does not say by whom"
            session.is_partial = True
        elif other := next((one for one in editors[comment.id] if one.id != comment.author.id), None):
            reasons[comment.id] = f"its comment was edited by `{other.login}`, who did not post it"
    return reasons


def record_evidence(
    session: Session, pull: Pull, comments: Sequence[Comment], policy: Policy, matcher: CommitMatcher, base: str
) -> list[Evidence]:
    """`base` is the oldest tip of the base branch that a plan new to this review can have been made against."""
    stored = session.store.evidence.for_pull(pull.ref)
    known = {item.origin: item for item in sorted(stored, key=lambda item: item.counted) if item.origin}
    newest_editions = {item.origin.partition("@")[0]: item for item in sorted(known.values(), key=lambda item: item.at)}
    runs = [_as_first_seen(run, newest_editions) for run in posted_runs(comments)]
    counted_at = _times_counted(known)

    def is_worth_keeping(run: PostedRun) -> bool:
        author = run.comment.author
        is_known = author.login in counted_at or author.login.endswith("[bot]")
        return is_known or may_post(session, policy, author, partial(matcher.statuses_for, run))

    kept: list[PostedRun] = []
    earlier: dict[Target, list[PostedRun]] = defaultdict(list)
    posted: list[Evidence] = []
    for run, is_too_many in within_limits(runs, known, is_worth_keeping, _in_the_code(session, pull, policy)):
        seen = known.get(run.origin)
        evidence = _evidence_of(run, pull, seen, base)
        if repeats_an_earlier_plan(evidence, chain(stored, posted), policy):
            continue
        kept.append(run)
        vouched = bool(seen and seen.counted) or _was_just_trusted(run, counted_at)
        if vouched or may_post(session, policy, run.comment.author, partial(matcher.statuses_for, run)):
            found = matcher.bind(run, earlier[run.result.target], seen)
            doubt = TOO_MANY_TARGETS if is_too_many else found.doubt
            posted.append(replace(evidence, commit=found.commit, binding=found.binding, not_counted=doubt))
        else:
            # Only those who can install an app or edit a workflow have a bot post, so its plan is worth a wait.
            plan = evidence.plan if evidence.author.endswith("[bot]") else None
            posted.append(replace(evidence, plan=plan, trusted=False, not_counted="its author has no write access"))
        earlier[run.result.target].append(run)

    posted = [_keyed(item) for item in _checked_for_edits(session, pull, kept, posted, known)]
    recorded = {item.key for item in stored}
    session.record([item for item in posted if item.key not in recorded])
    still_there = {item.origin for item in posted}
    gone = [item for origin, item in known.items() if origin not in still_there and item.trusted]
    applies = (item for item in posted if item.kind == "apply" and item.ok and item.counted)
    applied_at = {(item.author, item.target, item.commit): item.at for item in applies}
    gone = [replace(item, withdrawn=not _gave_way_to_its_apply(item, applied_at)) for item in gone]
    return [*(item for item in stored if not item.origin), *gone, *posted]


def _in_the_code(session: Session, pull: Pull, policy: Policy) -> Callable[[Target], bool]:
    """A target that names no directory may be of any."""

    @cache
    def directories() -> set[str | None]:
        aliases = (alias for setting in policy.workspaces for alias in setting.aliases)
        return {None, *aliases, *session.configuration(pull.head).files.by_directory}

    return lambda target: directory_of_target(target) in directories()


def _gave_way_to_its_apply(plan: Evidence, applied_at: Mapping[tuple[str, Target, str | None], datetime]) -> bool:
    """Some posters put the apply's result in the plan's place. The merge that follows still needs that plan."""
    at = applied_at.get((plan.author, plan.target, plan.commit))
    return at is not None and at >= plan.at


def _times_counted(known: Mapping[str, Evidence]) -> dict[str, list[datetime]]:
    """When each author's runs were posted that count, oldest first."""
    times: dict[str, list[datetime]] = {}
    for item in sorted(known.values(), key=lambda item: item.at):
        if item.counted:
            times.setdefault(item.author, []).append(item.at)
    return times


def _was_just_trusted(run: PostedRun, counted_at: Mapping[str, Sequence[datetime]]) -> bool:
    """One run of a tool posts a comment for each workspace. Its permission is not asked for again each time."""
    times = counted_at.get(run.comment.author.login, ())
    before = bisect_right(times, run.at)
    return before > 0 and run.at - times[before - 1] < _TRUST_LASTS


def _as_first_seen(run: PostedRun, newest_editions: Mapping[str, Evidence]) -> PostedRun:
    """An edit that only adds an apply result, or marks the plan outdated, does not make it a new plan."""
    if run.post.edits != "replace" or not run.may_predate_its_edit:
        return run
    edition = newest_editions.get(run.origin.partition("@")[0])
    return replace(run, origin=edition.origin) if edition else run


def _evidence_of(run: PostedRun, pull: Pull, seen: Evidence | None, base: str) -> Evidence:
    evidence = Evidence(
        key="",
        kind="plan",
        at=seen.at if seen else run.at,
        author=run.comment.author.login,
        poster=run.post.poster,
        target=run.result.target,
        pull=pull.ref.number,
        base=seen.base if seen else base,
        comment=run.comment.id,
        url=run.comment.url,
        origin=run.origin,
        from_fork=pull.from_fork,
        quoted=bool(run.post.quoted),
    )
    if isinstance(run.result, PostedPlan):
        parts = run.result.parts if isinstance(run.result, JoinedPlan) else ()
        return replace(evidence, plan=run.result.plan, parts=parts)
    return replace(evidence, kind="apply", ok=run.result.ok, full=run.result.full)


def _checked_for_edits(
    session: Session, pull: Pull, runs: Sequence[PostedRun], posted: Sequence[Evidence], known: Mapping[str, Evidence]
) -> list[Evidence]:
    present = {run.origin for run in runs}
    # An edit in the second of posting leaves the times equal, but what was read before is gone.
    rewritten = {item.comment for origin, item in known.items() if origin not in present}
    unproven = {
        run.origin: [part for part in run.parts if part.updated_at > part.created_at or part.id in rewritten]
        for run, item in zip(runs, posted, strict=True)
        if item.counted and not (run.origin in known and known[run.origin].counted)
    }
    reasons = tampering(session, pull, list({part.id: part for parts in unproven.values() for part in parts}.values()))
    checked = []
    for item in posted:
        reason = next((reasons[part.id] for part in unproven.get(item.origin, ()) if part.id in reasons), None)
        checked.append(replace(item, not_counted=reason) if reason else item)
    return checked


def _keyed(evidence: Evidence) -> Evidence:
    return replace(evidence, key=f"{evidence.origin}:{digest(evidence.commit, evidence.not_counted)}")

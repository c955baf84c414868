"""Reads a pull request's comments into evidence: whose plans count, and whether each is still what its author wrote."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from functools import partial
from itertools import chain

from msgspec.structs import replace

from bot.basics.refs import Account
from bot.forges.model import Comment, Permission, Pull, Status
from bot.policy.model import Policy
from bot.posts.model import PostedPlan
from bot.records.evidence import Evidence
from bot.workflows.posted.binding import CommitMatcher
from bot.workflows.posted.quotes import repeats_an_earlier_plan
from bot.workflows.posted.runs import PostedRun, digest, posted_runs
from bot.workflows.session import Session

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
        elif other := next((one for one in editors[comment.id] if one.id != comment.author.id), None):
            reasons[comment.id] = f"its comment was edited by `{other.login}`, who did not post it"
    return reasons


def record_evidence(
    session: Session, pull: Pull, comments: Sequence[Comment], policy: Policy, matcher: CommitMatcher, base: str
) -> list[Evidence]:
    """`base` is the oldest tip of the base branch that a plan new to this review can have been made against."""
    stored = session.store.evidence.for_pull(pull.ref)
    known = {item.origin: item for item in sorted(stored, key=lambda item: item.counted) if item.origin}
    runs = [_as_first_seen(run, known) for run in posted_runs(comments)]
    kept: list[PostedRun] = []
    posted: list[Evidence] = []
    for index, run in enumerate(runs):
        seen = known.get(run.origin)
        evidence = _evidence_of(run, pull, seen, base)
        if repeats_an_earlier_plan(evidence, chain(stored, posted), policy):
            continue
        kept.append(run)
        vouched = bool(seen and seen.counted) or _was_just_trusted(run, known)
        if vouched or may_post(session, policy, run.comment.author, partial(matcher.statuses_for, run)):
            found = matcher.bind(run, runs[:index], seen)
            posted.append(replace(evidence, commit=found.commit, binding=found.binding, not_counted=found.doubt))
        else:
            # Only those who can install an app or edit a workflow have a bot post, so its plan is worth a wait.
            plan = evidence.plan if evidence.author.endswith("[bot]") else None
            posted.append(replace(evidence, plan=plan, trusted=False, not_counted="its author has no write access"))

    posted = [_keyed(item) for item in _checked_for_edits(session, pull, kept, posted, known)]
    recorded = {item.key for item in stored}
    session.record([item for item in posted if item.key not in recorded])
    still_there = {item.origin for item in posted}
    gone = [item for origin, item in known.items() if origin not in still_there and item.trusted]
    gone = [replace(item, withdrawn=not _gave_way_to_its_apply(item, posted)) for item in gone]
    return [*(item for item in stored if not item.origin), *gone, *posted]


def _gave_way_to_its_apply(plan: Evidence, posted: Sequence[Evidence]) -> bool:
    """Some posters put the apply's result in the plan's place. The merge that follows still needs that plan."""
    applies = (item for item in posted if item.kind == "apply" and item.ok and item.counted and item.at >= plan.at)
    return any((item.author, item.target, item.commit) == (plan.author, plan.target, plan.commit) for item in applies)


def _was_just_trusted(run: PostedRun, known: Mapping[str, Evidence]) -> bool:
    """One run of a tool posts a comment for each workspace. Its permission is not asked for again each time."""
    earlier = (item for item in known.values() if item.counted and item.author == run.comment.author.login)
    return any(timedelta() <= run.at - item.at < _TRUST_LASTS for item in earlier)


def _as_first_seen(run: PostedRun, known: Mapping[str, Evidence]) -> PostedRun:
    """An edit that only adds an apply result, or marks the plan outdated, does not make it a new plan."""
    if run.post.edits != "replace" or not run.may_predate_its_edit:
        return run
    content = run.origin.partition("@")[0]
    editions = [item for origin, item in known.items() if origin.partition("@")[0] == content]
    return replace(run, origin=max(editions, key=lambda item: item.at).origin) if editions else run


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
        return replace(evidence, plan=run.result.plan)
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

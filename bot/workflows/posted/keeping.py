"""Which runs in a pull request's comments are kept, so that no flood of them slows every later review."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from bot.posts.model import PostedPlan
from bot.records.evidence import Evidence
from bot.workflows.posted.runs import PostedRun
from bot.workspaces.workspace import Target

MOST_UNTRUSTED_RUNS = 50
MOST_TARGETS = 2500
MOST_TARGETS_NOT_IN_THE_CODE = 100

TOO_MANY_TARGETS = "this pull request's comments name more workspaces than Stopbox keeps; upload the plan instead"


def within_limits(
    runs: Sequence[PostedRun],
    known: Mapping[str, Evidence],
    is_trusted: Callable[[PostedRun], bool],
    is_in_the_code: Callable[[Target], bool],
) -> Iterator[tuple[PostedRun, bool]]:
    """Each run that is kept, and whether it is kept only to say that a limit was passed.

    The first to come stay, so that one review keeps what the last did. A workspace that is kept gets all its runs, or
    an old pass could outlive a new failure. The two questions may cost a call, and are asked only near a limit.
    """
    if len(runs) + len(known) <= MOST_UNTRUSTED_RUNS:
        yield from ((run, False) for run in runs)
        return
    targets = _Targets({one.target for one in known.values() if _is_kept(one)}, is_in_the_code)
    untrusted_kept = 0
    untrusted_stored = sum(not one.trusted for one in known.values())
    has_said_so = False
    for run in runs:
        if not is_trusted(run):
            is_new = run.origin not in known
            if max(untrusted_kept, untrusted_stored * is_new) < MOST_UNTRUSTED_RUNS:
                untrusted_kept += 1
                untrusted_stored += is_new
                yield run, False
        elif targets.admit(run.result.target, whatever_the_limit=_may_be_harmful(run)):
            yield run, False
        elif not has_said_so:
            has_said_so = True
            yield run, True


class _Targets:
    def __init__(self, kept: Collection[Target], is_in_the_code: Callable[[Target], bool]) -> None:
        self._kept = set(kept)
        self._is_in_the_code = is_in_the_code
        self._not_in_the_code: int | None = None

    def admit(self, target: Target, *, whatever_the_limit: bool) -> bool:
        if target not in self._kept and (whatever_the_limit or self._has_room_for(target)):
            self._kept.add(target)
            if self._not_in_the_code is not None:
                self._not_in_the_code += not self._is_in_the_code(target)
        return target in self._kept

    def _has_room_for(self, target: Target) -> bool:
        if not MOST_TARGETS_NOT_IN_THE_CODE <= len(self._kept) < MOST_TARGETS:
            return len(self._kept) < MOST_TARGETS
        if self._not_in_the_code is None:
            self._not_in_the_code = sum(not self._is_in_the_code(one) for one in self._kept)
        return self._not_in_the_code < MOST_TARGETS_NOT_IN_THE_CODE or self._is_in_the_code(target)


def _is_kept(evidence: Evidence) -> bool:
    return evidence.trusted and evidence.not_counted != TOO_MANY_TARGETS


def _may_be_harmful(run: PostedRun) -> bool:
    """It shows a loss, if only in its summary line, or an apply that failed."""
    if not isinstance(run.result, PostedPlan):
        return not run.result.ok
    plan = run.result.plan
    loses = any(change.destroys or "forget" in change.actions for change in plan.changes)
    return loses or bool(plan.counts and plan.counts.destroy)

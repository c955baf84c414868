"""Holds the forecast of an edit against that of the same bump with no edit."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from bot.basics.wording import listed
from bot.fixing.left import is_named
from bot.forecast.addresses import call_of, calls_of, without_keys
from bot.forecast.model import Forecast, Problem, Row

_REFUSALS = ("input-refused", "input-required", "module-gone", "output-gone")


class _Rank(NamedTuple):
    problems: int
    losses: int
    rows: int


def objections(edited: Forecast, bare: Forecast, handed_over: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each with the address of its call, which is empty for what lies outside any.

    `handed_over` are the sentences for a person. A refusal of an input that one of them names is no surprise.
    """
    refused = {(one.call, one.input) for one in bare.problems if one.kind in _REFUSALS}
    for one in (one for one in edited.problems if one.kind in _REFUSALS and (one.call, one.input) not in refused):
        if not is_named(one.input, handed_over):
            yield one.call, one.message
    if bare.unread or edited.unread:
        return
    calls = {*calls_of(edited), *calls_of(bare)}
    now, was = _by_call(edited, calls), _by_call(bare, calls)
    for call, (problems, rows) in now.items():
        is_broken = any(one.kind in _REFUSALS for one in was[call][0])  # Then it has no plan to compare with.
        is_outside_a_broken_call = not call and bool(refused)
        if _rank(problems, rows) > _rank(*was[call]) and not is_broken and not is_outside_a_broken_call:
            yield call, _what_is_new(problems, rows, *was[call])


def _by_call(forecast: Forecast, calls: Collection[str]) -> dict[str, tuple[list[Problem], list[Row]]]:
    found: dict[str, tuple[list[Problem], list[Row]]] = defaultdict(lambda: ([], []))
    for problem in forecast.problems:
        found[problem.call][0].append(problem)
    for row in (row for row in forecast.rows if row.action != "move"):
        call = call_of(row.address, calls)
        found[call if call in calls else ""][1].append(row)
    return found


def _rank(problems: list[Problem], rows: list[Row]) -> _Rank:
    return _Rank(len(problems), sum(row.is_loss for row in rows), sum(row.sure for row in rows))


def _what_is_new(problems: list[Problem], rows: list[Row], old_problems: list[Problem], old_rows: list[Row]) -> str:
    known = {(one.kind, one.input) for one in old_problems}
    if problem := next((one for one in problems if (one.kind, one.input) not in known), None):
        return problem.message
    olds = {(row.address, row.action, row.sure) for row in old_rows}
    new = [row for row in rows if (row.address, row.action, row.sure) not in olds]
    worst = [row for row in new if row.is_loss] or new
    names = list(dict.fromkeys(without_keys(row.address) for row in worst))
    return f"The plan would {'lose' if worst and worst[0].is_loss else 'also change'} {listed(names, 3)}."

"""Holds the forecast of an edit against that of the same bump with no edit."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from bot.basics.wording import listed
from bot.fixing.left import is_named
from bot.forecast.addresses import call_of, calls_of, without_keys
from bot.forecast.model import Forecast, Problem, Row

_REFUSALS = ("input-refused", "input-required", "module-gone", "output-gone")


class Objection(NamedTuple):
    call: str
    """Its address, which is empty for what lies outside any."""
    why: str
    input: str = ""
    """The new module's input that it is about, if it is about one."""


def objections(edited: Forecast, bare: Forecast, handed_over: Sequence[str]) -> Iterator[Objection]:
    """`handed_over` are the sentences for a person. A refusal of an input that one of them names is no surprise."""
    refused = {(one.call, one.input) for one in bare.problems if one.kind in _REFUSALS}
    for one in (one for one in edited.problems if one.kind in _REFUSALS and (one.call, one.input) not in refused):
        if not is_named(one.input, handed_over):
            yield Objection(one.call, one.message, one.input)
    if edited.has_failed and not bare.has_failed:
        yield Objection("", edited.not_evaluated[0])
    if bare.unread or edited.unread or bare.has_failed:
        return
    calls = {*calls_of(edited), *calls_of(bare)}
    now, was = _by_call(edited, calls), _by_call(bare, calls)
    for call, (problems, rows) in now.items():
        is_broken = any(one.kind in _REFUSALS for one in was[call][0])  # Then it has no plan to compare with.
        is_outside_a_broken_call = not call and bool(refused)
        # An edit may only have made a row sure.
        is_worse = _rank(problems, [row for row in rows if row.sure or row.is_loss]) > _rank(*was[call])
        if is_worse and not is_broken and not is_outside_a_broken_call:
            yield Objection(call, *_what_is_new(problems, rows, *was[call]))


def _by_call(forecast: Forecast, calls: Collection[str]) -> dict[str, tuple[list[Problem], list[Row]]]:
    found: dict[str, tuple[list[Problem], list[Row]]] = defaultdict(lambda: ([], []))
    for problem in forecast.problems:
        found[problem.call][0].append(problem)
    for row in (row for row in forecast.rows if row.action != "move"):
        call = call_of(row.address, calls)
        found[call if call in calls else ""][1].append(row)
    return found


def _rank(problems: list[Problem], rows: list[Row]) -> tuple[int, int, int]:
    return len(problems), sum(row.is_loss for row in rows), len(rows)


def _what_is_new(
    problems: list[Problem], rows: list[Row], old_problems: list[Problem], old_rows: list[Row]
) -> tuple[str, str]:
    known = {(one.kind, one.input) for one in old_problems}
    if problem := next((one for one in problems if (one.kind, one.input) not in known), None):
        return problem.message, problem.input
    olds = {(row.address, row.action, row.sure) for row in old_rows}
    new = [row for row in rows if (row.address, row.action, row.sure) not in olds]
    worst = [row for row in new if row.is_loss] or new
    names = list(dict.fromkeys(without_keys(row.address) for row in worst))
    return f"The plan would {'lose' if worst and worst[0].is_loss else 'also change'} {listed(names, 3)}.", ""

"""Finds the runs in Terraform's output, whatever its format and whatever surrounds it."""

import re
from collections.abc import Iterator

from msgspec import DecodeError, Raw, json
from msgspec.structs import replace

from bot.terraform.plans.heredocs import without_heredocs
from bot.terraform.plans.model import Plan
from bot.terraform.plans.run import BEGUN, NO_SUMMARY, Run, with_gaps
from bot.terraform.plans.show_json import read_json
from bot.terraform.plans.stream import Message, read_stream
from bot.terraform.plans.terragrunt import split_units
from bot.terraform.plans.text import read_text
from bot.terraform.plans.unfinished import cut_units, ends_in_a_new_run

_MESSAGE = json.Decoder(Message)
_ARRAY = json.Decoder(list[Raw])
_MALFORMED = (DecodeError, UnicodeError)

# JSON on one line, or laid out with its outer brackets alone on theirs. A text plan indents every value further.
_JSON = re.compile(r'\n {0,4}+(?:\[?\{ *+"[^\n]*+|[\[{] *+(?:\n(?:[ \t][^\n]*+|["{][^\n]*+|(?=\n)))++(?:\n[\]}])?)')
_KEYS = ('"@', '"format_version"', '"resource_changes"', '"planned_values"')
_PLAN_KEY = re.compile(r'"(?:format_version|planned_values|resource_changes)" *:')
_MESSAGE_KEY = re.compile(r'"@(?:level|message)" *:')


def read_output(text: str, *, is_finished: bool = False) -> list[Run]:
    """Every run in text that `clean` and `without_heredocs` have prepared. It `is_finished` if its poster closed it."""
    runs: list[Run] = []
    silent = {}
    for unit, own in split_units(text).items():
        lines = own if own is text else without_heredocs(own)
        found = _runs(lines)
        if found and ends_in_a_new_run(lines, _runs, is_finished=is_finished):
            found = list(map(_with_a_later_run, found))
        elif not found and own is not text:
            silent[unit] = lines
        runs += (replace(run, unit=unit) for run in found)
    cut = cut_units(silent, text) if silent else []
    if None in cut:
        runs = list(map(_with_a_later_run, runs))
    if any(run.plan and not run.applied for run in runs):
        runs += (Run(Plan(gaps=(NO_SUMMARY,)), unit=unit, scrap=True) for unit in cut if unit)
    if any(run.unit and _failed(run) for run in runs):
        return [run for run in runs if run.unit or not _is_bare_error(run)]  # Terragrunt repeats its units' errors.
    return runs


def _runs(text: str) -> list[Run]:
    return [*read_text(text), *_json_runs(text)]


def _with_a_later_run(run: Run) -> Run:
    return replace(run, plan=with_gaps(run.plan, BEGUN)) if run.plan and run.plan.complete else run


def _failed(run: Run) -> bool:
    return bool(run.plan and run.plan.errors) or bool(run.applied and not run.applied.ok)


def _is_bare_error(run: Run) -> bool:
    return bool(run.plan and run.plan.errors and not run.plan.changes and not run.applied)


def _json_runs(text: str) -> list[Run]:
    if '":' not in text or not any(key in text for key in _KEYS):
        return []
    runs = []
    messages: list[Message | None] = []
    for value in _json_values(text):
        if _PLAN_KEY.search(value):
            runs += _plan_run(value)
        elif messages or _MESSAGE_KEY.search(value):
            messages.append(_message(value))
    return runs + read_stream(messages)


def _json_values(text: str) -> Iterator[str]:
    for found in _JSON.finditer(text.replace('}{"format_version"', '}\n{"format_version"')):
        value = found[0].strip()
        try:
            yield from [str(item, "utf-8") for item in _ARRAY.decode(value)] if value[0] == "[" else [value]
        except _MALFORMED:
            yield value


def _message(value: str) -> Message | None:
    try:
        return _MESSAGE.decode(value)
    except _MALFORMED:
        return None


def _plan_run(value: str) -> list[Run]:
    try:
        plan = read_json(value)
    except _MALFORMED:
        from bot.terraform.plans.damaged_json import read_damaged_json

        plan = read_damaged_json(value)
    return [Run(plan)] if plan else []

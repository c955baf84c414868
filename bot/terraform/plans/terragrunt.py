"""Untangles the units of a Terragrunt run, whose lines interleave."""

import posixpath
import re
from collections import defaultdict

import msgspec

from bot.terraform.plans.cleaning import clean, sample
from bot.terraform.plans.diagnostics import TERRAGRUNT_FAILED

_PRETTY = (
    r" *+(?:\d\d:\d\d:\d\d\.\d+ )?(?P<level>STDOUT|STDERR|ERROR|WARN|INFO|DEBUG|TRACE)(?: {1,3}|$)"
    r"(?:\[(?P<unit>[^\]\n]{1,500})\](?: |$))?(?P<program>[\w.-]{0,40}(?:terraform|tofu)[\w.-]{0,40}:(?: |$|(?=`)))?"
)
_KEY_VALUE = (
    r"time=\S+ level=(?P<level>\w+) (?:prefix=\[?(?P<unit>[^\s\]]+)\]? )?(?P<program>(?:tf-path|binary)=\S+ )?msg="
)
_BRACKETED = r"\[(?P<unit>[^\]\n]{1,500})\](?: |$)(?P<level>)(?P<program>)"

_PREFIXES = (
    (re.compile(r"\n *+(?:\d\d:\d\d:\d\d\.\d+ )?(?:STD(?:OUT|ERR) |ERROR  )"), re.compile(_PRETTY)),
    (re.compile(r"\ntime=\S+ level=std(?:out|err) "), re.compile(_KEY_VALUE)),
    (
        re.compile(r"\n\[[^\]\n]{1,500}\] (?:Plan: \d|No changes\. |\w+ will perform |Apply compl)"),
        re.compile(_BRACKETED),
    ),
)
"""How to tell each log format, and the prefix that it gives a line."""


class _Record(msgspec.Struct, rename="kebab"):
    """A line of `--log-format json`."""

    level: str
    msg: str
    prefix: str | None = None
    working_dir: str | None = None
    tf_path: str | None = None


def split_units(text: str) -> dict[str | None, str]:
    """Each unit's own output. Lines that name no unit, and output that is not Terragrunt's, are under None."""
    ends = sample(text)
    if '\n{"time":' in ends:
        units = _from_records(text)
    elif prefix := next((prefix for sign, prefix in _PREFIXES if sign.search(ends)), None):
        units = _from_lines(text, prefix)
    else:
        return {None: text}
    return {unit and posixpath.normpath(unit.replace("\\", "/")): own for unit, own in units.items()}


def _from_lines(text: str, prefix: re.Pattern[str]) -> dict[str | None, str]:
    lines: defaultdict[str | None, list[str]] = defaultdict(lambda: [""])
    for line in text.split("\n"):
        unit, message = _read_line(line, prefix)
        lines[unit].append(message)
    return {unit: "\n".join(own) for unit, own in lines.items()}


def _read_line(line: str, prefix: re.Pattern[str]) -> tuple[str | None, str]:
    found = prefix.match(line)
    if not found:
        return None, line
    if found["level"].lower() == "error" and not found["program"]:
        return found["unit"], f"Error: {TERRAGRUNT_FAILED}"
    return found["unit"], line[found.end() :]


def _from_records(text: str) -> dict[str | None, str]:
    streams: defaultdict[str | None, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for line in text.split("\n"):
        try:
            record = msgspec.json.decode(line, type=_Record)
        except msgspec.DecodeError:
            streams[None][""].append(line)
            continue
        failed = record.level == "error" and not record.tf_path
        unit = record.prefix or record.working_dir or None
        streams[unit][record.level].append(f"Error: {TERRAGRUNT_FAILED}" if failed else record.msg)
    # Automatic `init` logs as info, before the plan. Errors go last, so that they fall to the plan they are about.
    order = {"info": 0, "stdout": 1}
    return {
        unit: clean("\n".join(_joined(own[level]) for level in sorted(own, key=lambda level: order.get(level, 2))))
        for unit, own in streams.items()
    }


def _joined(messages: list[str]) -> str:
    """A message is a line in some releases, and in others whatever was written at once, cut anywhere."""
    return ("" if any("\n" in message for message in messages) else "\n").join(messages)

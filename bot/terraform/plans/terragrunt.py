"""Untangles the units of a Terragrunt run, whose lines interleave."""

import posixpath
import re
from collections import defaultdict

import msgspec

from bot.terraform.plans.cleaning import sample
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


def split_units(text: str) -> dict[str | None, str]:
    """Each unit's own output. Lines that name no unit, and output that is not Terragrunt's, are under None."""
    ends = sample(text)
    lines: defaultdict[str | None, list[str]] = defaultdict(lambda: [""])
    if '\n{"time":' in ends:
        for line in text.split("\n"):
            unit, message = _read_record(line)
            lines[unit].append(message)
    elif prefix := next((prefix for sign, prefix in _PREFIXES if sign.search(ends)), None):
        for line in text.split("\n"):
            unit, message = _read_line(line, prefix)
            lines[unit].append(message)
    else:
        return {None: text}
    return {unit and posixpath.normpath(unit.replace("\\", "/")): "\n".join(own) for unit, own in lines.items()}


def _read_line(line: str, prefix: re.Pattern[str]) -> tuple[str | None, str]:
    found = prefix.match(line)
    if not found:
        return None, line
    if found["level"].lower() == "error" and not found["program"]:
        return found["unit"], f"Error: {TERRAGRUNT_FAILED}"
    return found["unit"], line[found.end() :]


def _read_record(line: str) -> tuple[str | None, str]:
    try:
        record = msgspec.json.decode(line, type=_Record)
    except msgspec.DecodeError:
        return None, line
    message = f"Error: {TERRAGRUNT_FAILED}" if record.level == "error" else record.msg.removesuffix("\n")
    return record.prefix or record.working_dir or None, message

"""Functions of timestamps."""

import re
from datetime import datetime, timedelta
from fractions import Fraction

from bot.terraform.evaluator.functions.function import UnsureError, of_text
from bot.terraform.evaluator.values import NUMBER, EvaluationError

_TIME = re.compile(r"[1-9]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[+-][01]\d:[0-5]\d)", re.ASCII)
_AMOUNT = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,3})?)(ms|h|m|s)")
_MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}
_TOKEN = re.compile(r"'(?P<quoted>(?:[^']|'')++)'|''|(?P<letter>[A-Za-z])(?P=letter)*+|.", re.DOTALL)
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"


def _time(text: str) -> datetime:
    if not re.match(r"\d{4}-\d\d-\d\d[Tt]", text):
        raise EvaluationError("a string is not an RFC 3339 timestamp")
    try:
        if _TIME.fullmatch(text):
            return datetime.fromisoformat(text)
    except ValueError:
        raise EvaluationError("a string is not an RFC 3339 timestamp") from None
    raise UnsureError("a timestamp is written in a rare way")


def _timeadd(start: str, duration: str) -> str:
    time, amounts = _time(start), duration[duration.startswith(("+", "-")) :]
    milliseconds = sum(Fraction(number) * _MILLISECONDS[unit] for number, unit in _AMOUNT.findall(amounts))
    if not amounts or _AMOUNT.sub("", amounts) or milliseconds > 10**12 or not 1100 < time.year < 9900:
        raise UnsureError("a duration is written in a rare way")
    change = timedelta(microseconds=int(milliseconds * 1000))
    return (time - change if duration[0] == "-" else time + change).isoformat("T", "seconds").replace("+00:00", "Z")


def _timecmp(one: str, other: str) -> int:
    return (_time(one) > _time(other)) - (_time(one) < _time(other))


def _formatdate(pattern: str, text: str) -> str:
    time = _time(text)
    month, day, zone = _MONTHS.split()[time.month - 1], _DAYS.split()[time.weekday()], time.isoformat()[-6:]
    numbers = {"M": time.month, "D": time.day, "h": time.hour, "H": time.hour % 12 or 12}
    numbers |= {"m": time.minute, "s": time.second}
    verbs = {letter * width: f"{number:0{width}}" for letter, number in numbers.items() for width in (1, 2)}
    verbs |= {"YYYY": str(time.year), "YY": str(time.year)[2:], "MMMM": month, "MMM": month[:3]}
    verbs |= {"EEEE": day, "EEE": day[:3], "AA": "AM" if time.hour < 12 else "PM"}
    verbs |= {"aa": verbs["AA"].lower(), "ZZZZZ": zone, "ZZZZ": zone.replace(":", "")}
    verbs |= {"ZZZ": verbs["ZZZZ"].replace("+0000", "UTC"), "Z": zone.replace("+00:00", "Z")}
    if re.search(r"'''", pattern):
        raise UnsureError("quotes are nested")

    def spell(token: re.Match[str]) -> str:
        if token[0] == "'" or (token["letter"] and token[0] not in verbs):
            raise EvaluationError("a date format is not valid")
        return verbs[token[0]] if token["letter"] else (token["quoted"] or token[0]).replace("''", "'")

    return _TOKEN.sub(spell, pattern)


FUNCTIONS = {
    "formatdate": of_text(_formatdate, 2),
    "timeadd": of_text(_timeadd, 2, is_set=True),
    "timecmp": of_text(_timecmp, 2, NUMBER),
}

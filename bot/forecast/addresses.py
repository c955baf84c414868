"""Which call a row of a forecast is in, and which of a plan's addresses it stands for."""

import re
from collections.abc import Iterable

from bot.forecast.model import Forecast

_KEY = re.compile(r'\[(?:\*|\d+|"(?:[^"\\]|\\.)*+")\]')
_FIRST_CALL = re.compile(r"module\.[^.]+")


def without_keys(address: str) -> str:
    return _KEY.sub("", address)


def stands_for(pattern: str, address: str) -> bool:
    """`pattern` is a row's address, where `[*]` is any key."""
    if "[*]" not in pattern:
        return pattern == address
    return re.fullmatch(_KEY.pattern.join(map(re.escape, pattern.split("[*]"))), address) is not None


def is_in_call(address: str, call: str) -> bool:
    """Every address is in a Terragrunt unit, whose own is empty."""
    return not call or f"{without_keys(address)}.".startswith(f"{call}.")


def calls_of(forecast: Forecast) -> list[str]:
    read, unread = [one.call for one in forecast.modules], [one.call for one in forecast.unread]
    return list(dict.fromkeys((*read, *unread, *(one.call for one in forecast.problems))))


def call_of(address: str, calls: Iterable[str]) -> str:
    """The innermost of `calls` that holds it, or else the root module's own call. Empty outside any."""
    holders = [call for call in calls if is_in_call(address, call)]
    first = _FIRST_CALL.match(without_keys(address))
    return max(holders, key=len, default=first[0] if first else "")

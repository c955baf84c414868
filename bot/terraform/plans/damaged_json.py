"""The destroys that can still be seen in a JSON plan that is cut short or damaged."""

import re
from collections.abc import Iterator

from msgspec import DecodeError, json

from bot.terraform.plans.model import Change, Plan
from bot.terraform.plans.run import DAMAGED_JSON, is_address, is_managed

_STRING = r'"(?:[^"\\]|\\.)*+"'
_CHANGES = re.compile(r'"resource_changes"\s*+:')
_OTHER_LIST = re.compile(r'"(?:resource_drift|deferred_changes)"\s*+:')
"""Their entries look just like changes."""
# Every quote in a value is escaped, so no value can pass for the start of an entry.
_ENTRY = re.compile(
    rf'(?P<members>"address"\s*+:\s*+{_STRING}(?:\s*+,\s*+"(?!address")\w++"\s*+:\s*+(?:{_STRING}|[\w.]++))*+)'
    r'\s*+,\s*+"change"\s*+:\s*+\{\s*+"actions"\s*+:\s*+\[(?P<actions>[\s\w",-]*+)'
)


def read_damaged_json(text: str) -> Plan:
    start = _CHANGES.search(text)
    if start is None:
        return Plan(gaps=(DAMAGED_JSON,))
    end = _OTHER_LIST.search(text, start.end())
    entries = _ENTRY.finditer(text, start.end(), end.start() if end else len(text))
    return Plan(tuple(change for entry in entries for change in _destroy(entry)), gaps=(DAMAGED_JSON,))


def _destroy(entry: re.Match[str]) -> Iterator[Change]:
    actions = entry["actions"]
    if '"delete"' not in actions:
        return
    try:
        members = json.decode(f"{{{entry['members']}}}")
    except (DecodeError, UnicodeError):
        return
    address, previous = str(members["address"]), str(members.get("previous_address"))
    if is_address(address) and is_managed(address):
        is_replaced = '"create"' in actions
        yield Change(
            address,
            ("delete", "create") if is_replaced else ("delete",),
            previous if is_address(previous) else None,
            deposed=bool(members.get("deposed")),
            order_known=not is_replaced,
        )

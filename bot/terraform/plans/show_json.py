"""Reads the output of `show -json PLANFILE`. Values stay undecoded bytes unless a change must be named."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import DecodeError, Raw, Struct, field, json

from bot.basics.decoding import encoding_of
from bot.terraform.address import format_key
from bot.terraform.plans.api_types import api_type_of, has_api_type
from bot.terraform.plans.model import Action, Change, Gap, Plan
from bot.terraform.plans.run import (
    BAD_ADDRESS,
    DEFERRED,
    ERRORED,
    REFRESH_ONLY,
    TARGETED,
    UNKNOWN_CHANGE,
    count,
    is_address,
)
from bot.terraform.sources import without_credentials

_OBJECT = json.Decoder(dict[str, Any] | bool | None)

_ACTIONS: dict[tuple[str, ...], tuple[Action, ...]] = {
    ("no-op",): (),
    ("create",): ("create",),
    ("read",): ("read",),
    ("update",): ("update",),
    ("delete",): ("delete",),
    ("forget",): ("forget",),
    ("delete", "create"): ("delete", "create"),
    ("create", "delete"): ("create", "delete"),
    ("create", "forget"): ("create", "forget"),
    ("forget", "create"): ("forget", "create"),
}
_REASONS: dict[str | None, Literal["tainted", "requested", "triggered"]] = {
    "replace_because_tainted": "tainted",
    "replace_by_request": "requested",
    "replace_by_triggers": "triggered",
}
_LONGEST_SOURCE = 8192

_NEWER_FORMAT = Gap("unreadable", "its JSON format is newer than Stopbox knows")
_CREATES_EXISTING = Gap("unreadable", "it creates an object that it also says exists")


def members(raw: Raw) -> dict[str, Any]:
    """The members of `before`, `after` or one of their masks, any of which may be absent or a mere boolean."""
    value = _OBJECT.decode(raw) if raw else None
    return value if isinstance(value, dict) else {}


def changed_names(before: dict[str, Any], after: dict[str, Any]) -> set[str]:
    return {
        name
        for name in before.keys() | after.keys()
        if (old := before.get(name)) != (new := after.get(name)) and _as_shown(old) != _as_shown(new)
    }


def marked_names(mask: dict[str, Any]) -> set[str]:
    return {name for name, value in mask.items() if value and _marks(value)}


def remarked_names(before: dict[str, Any], after: dict[str, Any]) -> set[str]:
    """The names under which something becomes, or stops being, sensitive."""
    return {
        name
        for name in marked_names(before) | marked_names(after)
        if _marks(before.get(name)) != _marks(after.get(name))
    }


def _as_shown(value: Any) -> Any:
    """Older providers mix up the empty string and null, so Terraform shows no change between them."""
    if isinstance(value, dict):
        return {name: _as_shown(member) for name, member in value.items() if member not in ("", None)}
    if isinstance(value, list):
        return [_as_shown(item) for item in value]
    return None if value == "" else value


def _marks(mask: Any) -> Any:
    """The mask with every branch that marks nothing taken out."""
    if isinstance(mask, dict | list):
        branches = mask.items() if isinstance(mask, dict) else enumerate(mask)
        return {key: marks for key, branch in branches if branch and (marks := _marks(branch))} or None
    return mask or None


class _Difference(Struct, gc=False):
    actions: tuple[str, ...]
    before: Raw = Raw()
    after: Raw = Raw()
    after_unknown: Raw = Raw()
    before_sensitive: Raw = Raw()
    after_sensitive: Raw = Raw()
    replace_paths: list[list[str | float | bool | dict[str, Raw] | list[Raw] | None]] | None = None
    importing: dict[str, Raw] | None = None


class _ResourceChange(Struct, gc=False):
    address: str
    change: _Difference
    mode: str = "managed"
    previous_address: str | None = None
    deposed: str | None = None
    action_reason: str | None = None


class _Addressed(Struct, gc=False):
    address: str = ""


class _StateResource(Struct, gc=False):
    address: str = ""
    mode: str = "managed"
    index: int | str | None = None


class _StateModule(Struct):
    address: str = ""
    resources: list[_StateResource] | None = None
    child_modules: "list[_StateModule] | None" = None


class _Values(Struct):
    root_module: _StateModule = field(default_factory=_StateModule)


class _State(Struct):
    values: _Values | None = None


class _Module(Struct):
    module_calls: "dict[str, _Call] | None" = None


class _Call(Struct):
    source: str | None = None
    version_constraint: str | None = None
    module: _Module | None = None


class _Configuration(Struct):
    root_module: _Module | None = None


class _Document(Struct):
    format_version: str | None = None
    planned_values: Raw = Raw()
    resource_changes: list[_ResourceChange] | None = None
    resource_drift: list[_Addressed] | None = None
    deferred_changes: list[Raw] | None = None
    action_invocations: list[_Addressed] | None = None
    prior_state: _State | None = None
    configuration: _Configuration | None = None
    errored: bool = False
    complete: bool = True


def read_json_file(data: bytes) -> Plan | None:
    """The plan, if `data` is one JSON plan in UTF-8 and nothing else. This way a large one is never copied."""
    mark, codec = encoding_of(data)
    if codec != "utf-8" or not data[len(mark) : 1024].lstrip().startswith(b"{"):
        return None
    try:
        return read_json(memoryview(data)[len(mark) :])
    except (DecodeError, UnicodeError):
        return None


def read_json(content: memoryview | str) -> Plan | None:
    """None for JSON that is not a plan, such as a state. Raises `DecodeError` for a damaged one."""
    document = json.decode(content, type=_Document)
    return _plan(document) if document.planned_values or document.resource_changes is not None else None


def _plan(document: _Document) -> Plan:
    changes: list[Change] = []
    unchanged: list[str] = []
    gaps: list[Gap] = []
    for entry in document.resource_changes or ():
        if not is_address(entry.address) or (entry.previous_address and not is_address(entry.previous_address)):
            gaps.append(BAD_ADDRESS)
        elif change := _change(entry, gaps):
            changes.append(change)
        elif entry.mode == "managed":
            unchanged.append(entry.address)
    for action in document.action_invocations or ():
        if is_address(action.address):
            changes.append(Change(action.address, ("invoke",)))
        else:
            gaps.append(BAD_ADDRESS)
    missing = _missing(document)
    mode = _mode_gap(document, missing)
    calls = dict(_calls(document.configuration.root_module if document.configuration else None))
    return Plan(
        changes=tuple(changes),
        counts=None if document.errored and not changes else count(changes),
        gaps=tuple(dict.fromkeys([mode, *gaps] if mode else gaps)),
        drift=tuple(entry.address for entry in document.resource_drift or () if is_address(entry.address)),
        unchanged=tuple(sorted(unchanged)),
        unplanned=tuple(filter(is_address, missing)) if mode is TARGETED else (),
        sources={
            labels: without_credentials(call.source[:_LONGEST_SOURCE]) for labels, call in calls.items() if call.source
        },
        versions={labels: call.version_constraint for labels, call in calls.items() if call.version_constraint},
    )


def _change(entry: _ResourceChange, gaps: list[Gap]) -> Change | None:
    difference = entry.change
    if entry.mode in ("data", "ephemeral") and difference.actions != ("read",):
        return None  # Dropping or opening one changes nothing, and the text does not show it.
    if difference.actions not in _ACTIONS:
        gaps.append(UNKNOWN_CHANGE)
    actions = _ACTIONS.get(difference.actions, ("delete",) if "delete" in difference.actions else ())
    if actions == ("create",) and difference.importing is None and members(difference.before):
        gaps.append(_CREATES_EXISTING)
    previous = entry.previous_address if entry.previous_address != entry.address else None
    if not actions and not previous and difference.importing is None:
        return None
    attributes, forced_by, filled = _attributes(difference) if len(actions) > 1 or "update" in actions else ((), (), ())
    return Change(
        entry.address,
        actions,
        previous or None,
        deposed=bool(entry.deposed),
        importing=difference.importing is not None,
        reason=_REASONS.get(entry.action_reason),
        attributes=attributes,
        forced_by=forced_by,
        filled=filled,
        api_type=api_type_of(members(difference.before)) if has_api_type(entry.address, actions) else "",
    )


def _attributes(difference: _Difference) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    after, sensitive = members(difference.after), members(difference.after_sensitive)
    changed = changed_names(members(difference.before), after) | marked_names(members(difference.after_unknown))
    changed |= remarked_names(members(difference.before_sensitive), sensitive)
    forcing = {path[0] for path in difference.replace_paths or () if path and isinstance(path[0], str)}
    filled = []
    if difference.actions == ("create", "delete"):
        filled = [name for name, value in after.items() if value and sensitive.get(name) is not True]
    return tuple(sorted(changed | forcing)), tuple(sorted(forcing)), tuple(sorted(filled))


def _mode_gap(document: _Document, missing: list[str]) -> Gap | None:
    if document.errored:
        return ERRORED
    if (document.format_version or "1").partition(".")[0] not in ("0", "1"):
        return _NEWER_FORMAT
    if document.deferred_changes:
        return DEFERRED
    if not document.complete:
        return TARGETED
    if not missing:
        return None
    # Even a plan with nothing to do lists every resource, as a no-op.
    return TARGETED if any(entry.mode == "managed" for entry in document.resource_changes or ()) else REFRESH_ONLY


def _missing(document: _Document) -> list[str]:
    """Managed resources that are in the state and that the plan says nothing about."""
    if document.prior_state is None or document.prior_state.values is None:
        return []
    entries = document.resource_changes or ()
    planned = {entry.address for entry in entries} | {entry.previous_address for entry in entries}
    return sorted(set(_managed(document.prior_state.values.root_module)) - planned)


def _managed(module: _StateModule) -> Iterator[str]:
    for resource in module.resources or ():
        if resource.mode == "managed":
            # Terraform 0.12 leaves the module and the key out of an address in the state.
            address = resource.address
            if module.address and not address.startswith("module."):
                address = f"{module.address}.{address}"
            yield address if address.endswith("]") else address + format_key(resource.index)
    for child in module.child_modules or ():
        yield from _managed(child)


def _calls(module: _Module | None, prefix: str = "") -> Iterator[tuple[str, _Call]]:
    for label, call in ((module and module.module_calls) or {}).items():
        yield prefix + label, call
        yield from _calls(call.module, f"{prefix}{label}.")

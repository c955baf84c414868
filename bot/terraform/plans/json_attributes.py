"""The names of the attributes that a change in a JSON plan touches: the same ones that the text would mark."""

from typing import Any

from msgspec import Raw, json

_OBJECT = json.Decoder(dict[str, Any] | bool | None)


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

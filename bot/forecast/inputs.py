"""Marks each value that a caller gives to a fetched module, so that a resource's arguments tell where they are from."""

from collections.abc import Iterator

from bot.terraform.evaluator.values import Origin, Path, Type, Value


def marked(value: Value, at: Origin) -> Value:
    """Each leaf gets the input's origin, with its own path and, where it has one, its own place."""
    data = value.data
    if data and isinstance(data, dict | tuple):
        inner = {
            key: marked(element, Origin(at.file, at.line, at.span, at.call, (*at.path, key)))
            for key, element in (data.items() if isinstance(data, dict) else enumerate(data))
        }
        own = {str(key): one for key, one in inner.items()} if isinstance(data, dict) else tuple(inner.values())
        return Value(own, value.type, value.origins, value.choices)
    written = [origin for origin in value.origins if origin.file and not origin.call]
    place = written[0] if len(written) == 1 else at
    return value.traced(frozenset([Origin(place.file, place.line, place.span, at.call, at.path)]))


def is_blank(value: Value) -> bool:
    return value.data in (None, "", (), {})


def leaves(value: Value, call: str) -> Iterator[tuple[Origin, Value]]:
    """Those of an input that was marked for this call."""
    if value.data and isinstance(value.data, dict | tuple):
        for element in value.children:
            yield from leaves(element, call)
    else:
        yield from ((origin, value) for origin in value.origins if origin.call == call)


def dropped_keys(value: Value, type: Type, path: Path) -> Iterator[tuple[Path, Value]]:
    """Those that the conversion to an object type drops in silence."""
    data = value.data
    if not isinstance(data, dict | tuple):
        return
    for key, element in data.items() if isinstance(data, dict) else enumerate(data):
        if type.attributes is None or not isinstance(key, str):
            yield from dropped_keys(element, type.element, (*path, key)) if type.element else ()
        elif key in type.attributes:
            yield from dropped_keys(element, type.attributes[key], (*path, key))
        elif element.data not in (None, (), {}):
            yield (*path, key), element

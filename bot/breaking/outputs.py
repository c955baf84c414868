"""The outputs that a caller can no longer read as before."""

from collections.abc import Iterator

from bot.basics.wording import listed
from bot.breaking.model import Break, Versions
from bot.forecast.inputs import is_blank
from bot.terraform.evaluator.values import Value
from bot.terraform.resources import Resource


def output_breaks(versions: Versions) -> Iterator[Break]:
    old, new = (one.code.resources(one.directory).outputs for one in (versions.old, versions.new))
    renamed = {one.old: one.new for one in versions.comparison.outputs if one.new and not one.doubt}
    for name in old:
        if name not in new:
            fate = f"is now `{renamed[name]}`" if name in renamed else "is gone"
            message = f"The output `{name}` {fate}, so Terraform refuses code that reads it."
            yield versions.found("output-gone", name, message, versions.output("old", name))
        elif _is_sensitive(new[name]) and not _is_sensitive(old[name]):
            message = f"The output `{name}` is now sensitive, which a caller's own outputs and `for_each` refuse."
            yield versions.found("output-changed", name, message, versions.output("new", name))


def _is_sensitive(output: Resource) -> bool:
    written = output.body.get("sensitive")
    return written is not None and written.text == "true"


def reshaping(old: Value, new: Value) -> str:
    """How one call's value of an output changes its shape, as a clause. An empty value shows none."""
    if old.digest == new.digest or is_blank(old) or is_blank(new):
        return ""
    was, now = _shape(old, new), _shape(new, old)
    if was and now and was != now:
        return f"was {was} and is now {now}"
    if isinstance(old.data, dict) and isinstance(new.data, dict):
        if gone := [key for key, one in old.data.items() if key not in new.data and not is_blank(one)]:
            return f"no longer has {listed(gone, 3)}"
        inner = ((key, reshaping(one, new.data[key])) for key, one in old.data.items() if key in new.data)
        return next((f"has `{key}`, which {how}" for key, how in inner if how), "")
    if isinstance(old.data, tuple) and isinstance(new.data, tuple) and len(old.data) == len(new.data) == 1:
        how = reshaping(old.data[0], new.data[0])
        return how and f"has an element that {how}"
    return ""


def _shape(value: Value, other: Value) -> str:
    """What only an apply knows has no shape to go by, unless the other value is a collection of it."""
    if isinstance(value.data, tuple | dict):
        return "a list" if isinstance(value.data, tuple) else "a map"
    is_element = isinstance(other.data, tuple | dict) and any(one.digest == value.digest for one in other.children)
    return "a single value" if value.is_known or is_element or value.type.kind in ("string", "number", "bool") else ""

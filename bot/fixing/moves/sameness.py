"""Equal arguments are not always enough: the password of a user who leaves has those of one who joins."""

import re
from collections.abc import Hashable, Iterator, Mapping

from bot.changes.identity import is_identifying, name_among
from bot.forecast.differences import differences
from bot.forecast.inputs import is_blank
from bot.forecast.modules import CallInstance
from bot.forecast.resources import ResourceInstance
from bot.forecast.twins import given_keys
from bot.terraform.address import Address
from bot.terraform.evaluator.values import Term, Value
from bot.terraform.hcl.syntax import Attribute, Literal
from bot.terraform.providers.resource_types import resource_type

_READS_ITS_ELEMENT = re.compile(r"\beach\.")


def may_be_one(old: ResourceInstance, new: ResourceInstance) -> bool:
    """For two whose arguments are alike."""
    if _has_its_name(old, new):
        return True
    kind = old.resource.type
    # With no table of the provider's, nothing says which arguments force a replacement.
    changed = differences(kind, old.arguments, new.arguments) if resource_type(kind) is None else ()
    if any(is_identifying(one.path) for one in changed):
        return False
    if _has_its_identifier(old, new):
        return True
    if is_rekeyed(old.address, new.address):
        element = _element(old)
        return bool(element) and element == _element(new)
    was, now = old.module.called_by, new.module.called_by
    return not (was and now and was.steps != now.steps and _module(was) == _module(now) and _is_another(was, now))


def _is_another(was: CallInstance, now: CallInstance) -> bool:
    """For two instances of one module. Another version may take the same values under other names, and want more."""
    if now.parent.expansion.destination(Address(was.steps)) == Address(now.steps):
        return False
    if was.call.pinned == now.call.pinned:
        return _inputs(was) != _inputs(now)
    olds, news = ({leaf for value in one.inputs().values() for leaf in _leaves(value)} for one in (was, now))
    return not olds <= news if olds else bool(news)


def _leaves(value: Value) -> Iterator[bytes]:
    if isinstance(value.data, dict | tuple):
        yield from (leaf for child in value.children for leaf in _leaves(child))
    elif not isinstance(value.data, bool | None):
        yield value.digest


def call_likeness(call: CallInstance) -> Hashable:
    """Equal for two instances of one module with the same inputs."""
    return _module(call), _inputs(call)


def may_be_one_call(old: CallInstance, new: CallInstance) -> bool:
    """For two of one `call_likeness`."""
    return not is_rekeyed(Address(old.steps), Address(new.steps)) or any(_from_each(old.call.inputs, old.inputs()))


def is_rekeyed(old: Address, new: Address) -> bool:
    """Whether one `for_each` key gives way to another, as it also does when an element is swapped for a new one."""
    was, now = ({key for key in given_keys(one) if isinstance(key, str)} for one in (old, new))
    return bool(was - now and now - was)


def _has_its_name(old: ResourceInstance, new: ResourceInstance) -> bool:
    name = name_among([name for name, value in old.arguments.items() if not is_blank(value)], old.resource.type)
    return name is not None and _agree(old, new, name)


def _has_its_identifier(old: ResourceInstance, new: ResourceInstance) -> bool:
    """One that is written out is the same in every instance, so it tells nothing."""
    computed = (one.name for one in old.resource.body.attributes if not isinstance(one.value, Literal))
    return any(is_identifying(name) and _agree(old, new, name) for name in computed)


def _agree(old: ResourceInstance, new: ResourceInstance, name: str) -> bool:
    was, now = old.arguments.get(name), new.arguments.get(name)
    return was is not None and now is not None and _has_text(was) and was.digest == now.digest


def _element(instance: ResourceInstance) -> set[bytes]:
    """What it and the calls above it take from their elements of `for_each`."""
    found = set(_from_each({one.name: one for one in instance.resource.body.attributes}, instance.arguments))
    call = instance.module.called_by
    while call:
        found.update(_from_each(call.call.inputs, call.inputs()))
        call = call.parent.called_by
    return found


def _from_each(written: Mapping[str, Attribute], values: Mapping[str, Value]) -> Iterator[bytes]:
    for name, value in values.items():
        if name in written and _READS_ITS_ELEMENT.search(written[name].value.text) and _has_text(value):
            yield value.digest


def _has_text(value: Value) -> bool:
    return (isinstance(value.data, str | Term) and value.data != "") or any(map(_has_text, value.children))


def _module(call: CallInstance) -> Hashable:
    return call.call.local_directory or call.call.source.identity


def _inputs(call: CallInstance) -> Hashable:
    return frozenset((name, value.digest) for name, value in call.inputs().items())

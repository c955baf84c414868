"""Which instance of a refactor's old address becomes which of its new one."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from bot.changes.declarations import Instance, Place
from bot.changes.refactors import Refactor
from bot.terraform.address import Address, Key
from bot.terraform.configuration import Configuration
from bot.verdict.address_index import keys_in
from bot.verdict.call import PlanContext
from bot.verdict.renames import Rename

_Arguments = dict[str, str]
"""Each as a term."""


def moves_between(
    refactor: Refactor, left: Sequence[Address], created: Sequence[Address], context: PlanContext
) -> dict[Address, Rename]:
    """By the instance that a plan leaves. One whose successor would be a guess gets none."""
    if not created or changes_type(refactor):
        return {}
    if refactor.is_of_one_element and len(left) == len(created) == 1:
        return {left[0]: Rename(left[0], created[0])}
    if len({address.name for address in created}) > 1 or len({address.name for address in left}) > 1:
        return {}  # A module that cannot be read has several resources of the type.
    olds, news = ({keys_in(address)[-1]: address for address in side} for side in (left, created))
    if len(olds) < len(left) or len(news) < len(created):
        # The modules around it have several instances, so only all the keys together tell its instances apart.
        by_keys = {_given_keys(address): address for address in created}
        return {old: Rename(old, new) for old in left if (new := by_keys.get(_given_keys(old)))}
    wholes = [{_with_key(address, None) for address in side} for side in (left, created)]
    if olds.keys() <= news.keys() and len(wholes[0]) == len(wholes[1]) == 1 and wholes[0] != wholes[1]:
        return dict.fromkeys(left, Rename(wholes[0].pop(), wholes[1].pop()))
    if len(left) == len(created) == 1:
        return {left[0]: Rename(left[0], created[0])}
    keys = _new_keys(*_sides(refactor, context)) or {key: key for key in olds if isinstance(key, str)}
    return {olds[old]: Rename(olds[old], news[new]) for old, new in keys.items() if old in olds and new in news}


def changes_type(refactor: Refactor) -> bool:
    return len({refactor.source.type, refactor.target.type} - {""}) > 1


def moves_in_code(refactor: Refactor, context: PlanContext) -> list[Rename]:
    """Empty if the code does not show the new address, or which key becomes which."""
    source, target = refactor.source, refactor.target
    if source.type != target.type:
        return []
    if refactor.is_of_one_element:
        return [Rename(source, target)]
    olds, news = _sides(refactor, context)
    if source != target and (not olds or not news or olds.keys() <= news.keys()):
        return [Rename(source, target)]
    return [Rename(_with_key(source, old), _with_key(target, new)) for old, new in _new_keys(olds, news).items()]


def _sides(refactor: Refactor, context: PlanContext) -> tuple[dict[Key, _Arguments], dict[Key, _Arguments]]:
    return (
        _arguments(context.before, refactor.directory, refactor.source),
        _arguments(context.after, refactor.directory, refactor.target),
    )


def _new_keys(olds: dict[Key, _Arguments], news: dict[Key, _Arguments]) -> dict[Key, Key]:
    """By the argument that pairs the most instances, each with the only one that has its value."""
    if len(olds) == len(news) == 1:
        return dict(zip(olds, news, strict=True))
    old_owners, new_owners = _only_owners(olds), _only_owners(news)
    pairs: dict[str, dict[Key, Key]] = defaultdict(dict)
    for argument, key in old_owners.items():
        if argument in new_owners:
            pairs[argument[0]][key] = new_owners[argument]
    return max(pairs.values(), key=len, default={})


def _only_owners(instances: dict[Key, _Arguments]) -> dict[tuple[str, str], Key]:
    owners = defaultdict(list)
    for key, arguments in instances.items():
        for argument in arguments.items():
            owners[argument].append(key)
    return {argument: keys[0] for argument, keys in owners.items() if len(keys) == 1}


def _arguments(config: Configuration, directory: str, address: Address) -> dict[Key, _Arguments]:
    """Of each instance. Empty if the code does not show the keys."""
    place: Place | None = Place(config, directory)
    found: list[Instance] = []
    for label in address.labels:
        call = config.module(place.directory).call(label) if place else None
        found = place.instances(call) if place and call else []
        place = found[0].inside if found else None
    if address.type:
        resource = config.resources(place.directory).by_address.get(f"{address.type}.{address.name}") if place else None
        found = place.instances(resource) if place and resource else []
    return {instance.key: instance.arguments for instance in found if not instance.is_many}


def _given_keys(address: Address) -> tuple[Key, ...]:
    return tuple(key for key in keys_in(address) if key is not None)


def _with_key(address: Address, key: Key) -> Address:
    if address.type:
        return replace(address, key=key)
    return Address((*address.modules[:-1], replace(address.modules[-1], key=key)))

"""What can change a resource although its arguments stay: its provider's configuration, and `ignore_changes`."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from msgspec import Struct

from bot.basics.wording import listed
from bot.forecast.arguments import arguments
from bot.forecast.differences import Difference, canonical, differences
from bot.forecast.modules import CallInstance, ModuleInstance
from bot.forecast.resources import ResourceInstance
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import NULL, Value
from bot.terraform.hcl.syntax import Block, ObjectExpr

_PLACES = ("region", "project", "subscription_id")
"""Under another of these, a provider does not find what it made."""
_IGNORED = term("ignored", is_set=True, text="ignored so far")


class _Provider(Struct, frozen=True):
    name: str
    """With its alias."""
    is_the_roots: bool
    arguments: dict[str, Value]


def hazards(old: ResourceInstance, new: ResourceInstance) -> Iterator[Difference]:
    """What may make a plan replace the resource, or create it anew."""
    was, now = _provider_of(old).arguments, _provider_of(new).arguments
    for name in _PLACES:
        before, after = was.get(name, NULL), now.get(name, NULL)
        is_inherited = new.arguments.get(name, NULL).data is None
        if is_inherited and None not in (before.data, after.data) and canonical(before) != canonical(after):
            yield Difference(f"provider.{name}", before, after, sure=False, forces="perhaps")
    heeded = {name: new.arguments[name] for name in _no_longer_ignored(old, new)}
    for one in differences(new.resource.type, dict.fromkeys(heeded, _IGNORED), heeded):
        if one.forces == "yes":
            yield Difference(one.path, one.old, one.new, sure=False, forces="perhaps")


def is_elsewhere(old: ResourceInstance, new: ResourceInstance) -> bool:
    """Whether another provider configuration makes it, which may mean another region or account."""
    was, now = _provider_of(old), _provider_of(new)
    is_another = was.name != now.name and _likeness(was) != _likeness(now)
    return is_another or any(one.path.startswith("provider.") for one in hazards(old, new))


def doubts(instances: Iterable[ResourceInstance]) -> Iterator[str]:
    """Sentences on what only a plan can tell."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for new in instances:
        if (old := new.previous) is None:
            continue
        block = f"{new.resource.type}.{new.resource.name}"
        was, now = _provider_of(old), _provider_of(new)
        if _likeness(was) != _likeness(now):
            found[f"The configuration of the provider `{now.name.partition('.')[0]}` changes"][block] = None
        if names := _no_longer_ignored(old, new):
            found[f"`ignore_changes` no longer covers {listed(names, 3)}"][block] = None
    for cause, blocks in found.items():
        yield f"{cause}, and only a plan shows what that does to {listed(list(blocks), 2)}."


def places(calls: Iterable[CallInstance]) -> Iterator[Hashable]:
    """Which providers the calls get, and where those work."""
    for call in calls:
        yield frozenset(_passed_by(call).items())
        names = (name for name, _, _ in _blocks(call.parent.expansion.root))
        for name in sorted({*names, *_passed_by(call).values()}):
            given = _provider(call.parent, name).arguments
            yield from ((name, place, canonical(given[place])) for place in _PLACES if place in given)


def _no_longer_ignored(old: ResourceInstance, new: ResourceInstance) -> list[str]:
    """The arguments whose value in the state may have drifted from the code's for a long time."""
    now = new.ignored
    freed = [path for path in old.ignored if not any(path[: len(other)] == other for other in now)]
    given = (name for name, value in new.arguments.items() if value.data is not None) if freed else ()
    return [name for name in given if (name,) not in now and any(path[:1] in ((), (name,)) for path in freed)]


def _likeness(provider: _Provider) -> object:
    given = {name: canonical(value) for name, value in provider.arguments.items() if value.data is not None}
    return provider.is_the_roots, given or provider.name


def _provider_of(instance: ResourceInstance) -> _Provider:
    written = instance.resource.body.get("provider")
    return _provider(instance.module, written.text.strip('"') if written else instance.resource.type.partition("_")[0])


def _provider(module: ModuleInstance, name: str) -> _Provider:
    return module.memo.get(("provider", name), lambda: _configured(module, name) or _passed(module, name))


def _configured(module: ModuleInstance, name: str) -> _Provider | None:
    for own, file, block in _blocks(module):
        if own == name and (given := arguments(block.body, module.context(file), ("alias", "version"))):
            return _Provider(name, module.called_by is None, given)
    return None


def _blocks(module: ModuleInstance) -> Iterator[tuple[str, str, Block]]:
    """Its `provider` blocks, each with its name and file."""
    for file in module.module.files if module.module.configures_providers else ():
        for block in (block for block in module.files.blocks(file) if block.type == "provider"):
            alias = block.body.get("alias")
            yield ".".join((*block.labels, *([alias.text.strip('"')] if alias else ()))), file, block


def _passed(module: ModuleInstance, name: str) -> _Provider:
    call = module.called_by
    return _provider(call.parent, _passed_by(call).get(name, name)) if call else _Provider(name, True, {})


def _passed_by(call: CallInstance) -> dict[str, str]:
    written = call.call.meta.get("providers")
    items = written.value.items if written and isinstance(written.value, ObjectExpr) else ()
    return {item.key.text.strip('"'): item.value.text.strip('"') for item in items}

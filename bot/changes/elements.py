"""The elements that a `count` or a `for_each` loses and gains, while its block keeps its address."""

from msgspec.structs import replace

from bot.changes.declarations import Comparison, Declared, Instance, Place, declarations, gone_and_added
from bot.terraform.address import Address, ModuleStep


def changed_elements(old: Place, new: Place) -> tuple[list[Instance], list[Instance]]:
    """Those that go and those that appear, here and in each local module that is passed other values."""
    return gone_and_added(old, new, _compare_elements)


def _compare_elements(old: Place, new: Place) -> Comparison:
    found = Comparison()
    now = declarations(new.config, new.directory)
    for address, one in declarations(old.config, old.directory).items():
        other = now.get(address)
        if other is None or repetition(one) != repetition(other):
            continue
        olds, news = ({each.key: each for each in side} for side in (old.instances(one), new.instances(other)))
        if any(each.is_many for each in (*olds.values(), *news.values())):
            continue
        found.gone += (each for key, each in olds.items() if key is not None and key not in news)
        found.added += (each for key, each in news.items() if key is not None and key not in olds)
        kept = ((each, news[key]) for key, each in olds.items() if key in news)
        found.to_open += (pair for pair in kept if _is_passed_other_values(*pair))
    return found


def _is_passed_other_values(old: Instance, new: Instance) -> bool:
    was, now = (one.call.local_directory if one.call else None for one in (old, new))
    return was is not None and was == now and old.arguments != new.arguments


def repetition(declared: Declared) -> tuple[bool, bool]:
    return bool(declared.count), bool(declared.for_each)


def is_one_element(old: Instance, new: Instance) -> bool:
    """Elements of one block have most arguments in common, so likeness says nothing here."""
    return old.name == new.name if old.name else old.arguments == new.arguments


def keyed_address(instance: Instance) -> Address | None:
    """None if one of its keys is not known."""
    chain = [instance, *instance.callers()][::-1]
    if any(each.is_many for each in chain):
        return None
    modules = tuple(ModuleStep(each.call.label, each.key) for each in chain if each.call)
    return replace(instance.address, modules=modules, key=None if instance.call else instance.key)

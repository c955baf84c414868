"""Among what goes and what appears, which are the same thing under two addresses."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import islice

from bot.changes.declarations import Instance
from bot.changes.identity import is_identifying, is_scope, module_subjects, module_words, type_family, words
from bot.changes.outlines import differs_by_instance, is_value, may_be_equal, shows_a_word

Twins = tuple[Instance, Instance]

# Comparing each with each is quadratic. What has an equal name or equal arguments is found without it.
_MOST_COMPARED = 40
_LEAST_LIKENESS = 0.5
_NAME_ENDINGS = ("name", "Name", "names", "identifier", "bucket", "prefix", "cidr", "cidr_block", "description")


def same_kind(gone: Sequence[Instance], added: Sequence[Instance], moves: Mapping[str, str]) -> list[Twins]:
    """Resources of one type, and calls of one module. `moves` has the new path of each directory that moved."""
    kinds: dict[Hashable, tuple[list[Instance], list[Instance]]] = defaultdict(lambda: ([], []))
    for old in gone:
        kinds[kind_of(old, moves)][0].append(old)
    for new in added:
        kinds[kind_of(new, {})][1].append(new)
    return [twins for olds, news in kinds.values() if olds and news for twins in _matched(olds, news)]


def kind_of(instance: Instance, moves: Mapping[str, str]) -> Hashable:
    if (call := instance.call) is None:
        return type_family(instance.address.type)
    if directory := call.local_directory:
        return "local", moves.get(directory, directory)
    return call.computed if call.source.kind == "unknown" else call.source.identity


def other_kind(gone: Sequence[Instance], added: Sequence[Instance]) -> Iterator[Twins]:
    """A module and its successor; a resource and the module, which cannot be read, that it moves into or out of."""
    if not any(one.call for one in (*gone, *added)):
        return
    calls = [new for new in added if new.call]
    by_name = defaultdict(list)
    for new in added if any(old.call for old in gone) else calls:
        for name in _names(new):
            by_name[name].append(new)
    for old in gone if calls else (old for old in gone if old.call):
        named = (new for name in sorted(_names(old)) for new in by_name[name][:_MOST_COMPARED])
        for new in (*named, *(calls[:_MOST_COMPARED] if old.call else ())):
            if _is_successor(old, new) or _holds(old, new) or _holds(new, old):
                yield old, new
                break


def _matched(olds: list[Instance], news: list[Instance]) -> Iterator[Twins]:
    keys: tuple[Callable[[Instance], Hashable], ...] = (
        lambda one: frozenset(one.arguments.items()),
        lambda one: (one.name, frozenset(item for item in one.arguments.items() if is_scope(item[0], ""))),
        lambda one: one.name or frozenset(item for item in one.arguments.items() if is_identifying(item[0])),
        lambda _: None,
    )
    taken: set[Instance] = set()
    for key in keys:
        free: dict[Hashable, dict[Instance, None]] = defaultdict(dict)
        for new in news:
            if new.is_many or new not in taken:
                free[key(new)][new] = None
        for old in (old for old in olds if old.is_many or old not in taken):
            candidates = free[key(old)]
            fitting = [new for new in islice(candidates, _MOST_COMPARED) if _are_twins(old, new)]
            fitting.sort(key=lambda new: -_likeness(old, new))
            for new in fitting if old.is_many else fitting[:1]:
                taken |= {old, new}
                if not new.is_many:
                    del candidates[new]
                yield old, new


def _are_twins(old: Instance, new: Instance) -> bool:
    differing = [
        name
        for name in old.arguments.keys() & new.arguments.keys()
        if not _may_agree(old.arguments[name], new.arguments[name])
    ]
    if old.name and new.name:
        scopes = {name for name in differing if is_scope(name, old.address.type)}
        one_is_unknown = is_value(old.name) != is_value(new.name) and may_be_equal(old.name, new.name)
        if one_is_unknown and shows_a_word(old.name) and shows_a_word(new.name) and scopes <= {old.name_argument}:
            return _likeness(old, new, agreeing=old.name) >= _LEAST_LIKENESS
        if scopes:
            return False
        return old.name == new.name or ((one_is_unknown or _may_agree(old.name, new.name)) and _is_alike(old, new))
    if any(map(is_identifying, differing)):
        return False
    if old.call and new.call:
        # Another version may have other inputs.
        return _is_alike(old, new) or (old.call.source.ref, old.call.pinned) != (new.call.source.ref, new.call.pinned)
    # Any two modules may each have some such resource with no name. Their named resources tell if they are one.
    return _is_alike(old, new) and not (_is_in_a_call_of_its_own(old, new) and _is_in_a_call_of_its_own(new, old))


def _is_in_a_call_of_its_own(one: Instance, other: Instance) -> bool:
    identified = any(map(is_identifying, one.arguments))
    return not identified and one.address.modules != other.address.modules[: len(one.address.modules)]


def _may_agree(one: str, other: str) -> bool:
    return one == other or ((differs_by_instance(one) or differs_by_instance(other)) and may_be_equal(one, other))


def _is_alike(old: Instance, new: Instance) -> bool:
    return _likeness(old, new) >= _LEAST_LIKENESS


def _likeness(old: Instance, new: Instance, agreeing: str | None = None) -> float:
    """The share of arguments that agree, of the one that has fewer. The outline `agreeing` is taken to."""
    fewer, more = sorted((old.arguments, new.arguments), key=len)
    shared = ((outline, more[name]) for name, outline in fewer.items() if name in more)
    return sum(agreeing in outlines or _may_agree(*outlines) for outlines in shared) / len(fewer) if fewer else 1


def _names(instance: Instance) -> set[str]:
    if instance.name and not instance.call:
        return {instance.name}
    return {outline for name, outline in instance.arguments.items() if name.endswith(_NAME_ENDINGS)}


def _is_successor(old: Instance, new: Instance) -> bool:
    if not old.call or not new.call or kind_of(old, {}) == kind_of(new, {}):
        return False
    if old.name and new.name and not _may_agree(old.name, new.name):
        return False
    olds, news = _names(old), _names(new)
    if olds and news and olds.isdisjoint(news):
        return False
    subjects = module_words(old.call), module_words(new.call)
    same_subject = bool(subjects[0] & subjects[1])
    similar_label = bool(words(old.call.label) & words(new.call.label))
    if not olds.isdisjoint(news):
        is_synonym = bool(module_subjects(old.call) & module_subjects(new.call))
        return same_subject or is_synonym or (similar_label and _is_alike(old, new))
    return same_subject and (similar_label or subjects[0] <= subjects[1] or subjects[1] <= subjects[0])


def _holds(module: Instance, resource: Instance) -> bool:
    """They share a name. That may be the name of the whole service, so the module must be about such resources too."""
    if module.call is None or resource.call or _names(module).isdisjoint(_names(resource)):
        return False
    argument = resource.name_argument
    if argument not in (None, "name", "tags.Name") and module.arguments.get(argument or "") == resource.name:
        return True
    about = module_words(module.call)
    is_about_it = any(word.endswith(part) for word in about for part in words(resource.address.type))
    return is_about_it or words(module.call.label) == words(resource.address.name) != set()

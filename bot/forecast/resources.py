"""One instance of a resource: its arguments, what it was before the change, and what others read of it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING

from bot.forecast.arguments import BLOCKS, META_ARGUMENTS, arguments
from bot.forecast.attributes import changes_with, is_an_argument, is_never_empty, one_name_for, when_unset
from bot.forecast.differences import Difference, differences
from bot.terraform.address import Address, Key
from bot.terraform.evaluator.terms import term, with_facts
from bot.terraform.evaluator.values import NULL, OBJECT, Value
from bot.terraform.hcl.syntax import Expression, ListExpr, Literal, Traversal
from bot.terraform.resources import Resource

if TYPE_CHECKING:
    from bot.forecast.modules import ModuleInstance


class ResourceInstance:
    def __init__(self, module: ModuleInstance, resource: Resource, key: Key) -> None:
        self.module = module
        self.resource = resource
        self.address = Address(module.steps, resource.type, resource.name, key)
        self.repetition = module.repetition(resource)
        above = module.called_by.unknowns if module.called_by else ()
        self.unknowns = (*above, *filter(None, [self.repetition.unknown]))
        """What its existence depends on."""
        self._context = module.context(resource.file, self.repetition.names[key])

    @cached_property
    def arguments(self) -> dict[str, Value]:
        work_out = partial(arguments, self.resource.body, self._context, META_ARGUMENTS)
        return self.module.memo.get(("arguments", self.address), work_out)

    @property
    def choosing(self) -> list[Value]:
        """Its `count` or `for_each`, and those of the calls above it."""
        found, call = [self.repetition.value], self.module.called_by
        while call:
            found.append(call.repetition.value)
            call = call.parent.called_by
        return found

    @cached_property
    def previous(self) -> ResourceInstance | None:
        """At the head: the instance of the base that the plan finds in the state for it."""
        head = self.module.expansion
        if head.base is None:
            return None
        found = (head.base.find(one) for one in head.earlier_addresses(self.address))
        instances = (one for one in found if isinstance(one, ResourceInstance))
        return next((one for one in instances if head.destination(one.address) == self.address), None)

    @cached_property
    def differences(self) -> list[Difference]:
        return self.module.memo.get(("differences", self.address), self._differences)

    def _differences(self) -> list[Difference]:
        if self.previous is None:
            return []
        old, new = self.previous.arguments, self.arguments
        for path in self.ignored:
            if not path:
                return list(self._triggers())
            name = str(path[0])
            new = new | {name: _with_old_value(old.get(name, NULL), new.get(name, NULL), path[1:])}
        return [*differences(self.resource.type, old, new), *self._triggers()]

    @property
    def ignored(self) -> list[tuple[str | int, ...]]:
        """The paths in `ignore_changes`. An empty one stands for all."""
        return [() if path == ("all",) else path for path in map(_path, self._lifecycle("ignore_changes"))]

    def _lifecycle(self, name: str) -> list[Expression]:
        found = filter(None, (block.body.get(name) for block in self.resource.body.blocks_of("lifecycle")))
        return [item for one in found for item in (one.items if isinstance(one, ListExpr) else (one,))]

    def _triggers(self) -> Iterator[Difference]:
        for written in self._lifecycle("replace_triggered_by"):
            steps = written.steps if isinstance(written, Traversal) else ()
            block = self.module.resources.by_address.get(f"{getattr(written, 'root', '')}.{next(iter(steps), '')}")
            key = self._context.value(steps[1]).data if steps[1:] and isinstance(steps[1], Expression) else None
            names = [step for step in steps[1:] if isinstance(step, str)]
            for other in self.module.resource_instances(block).values() if block else ():
                if (
                    key in (None, other.address.key)
                    and (sure := other.triggers(names[0] if names else None)) is not None
                ):
                    yield Difference("replace_triggered_by", NULL, NULL, sure, "yes")

    def triggers(self, attribute: str | None) -> bool | None:
        """Whether it is sure that the instance, or that attribute, changes. None if it does not."""
        if self.previous is None:
            return None if attribute is None else False
        if attribute is None:
            planned = [one.sure for one in self.differences if one.is_planned]
            return any(planned) if planned else None
        old, new = self.previous.attribute(attribute), self.attribute(attribute)
        return None if old.digest == new.digest else new.summary.is_new or (old.is_known and new.is_known)

    @cached_property
    def replacing(self) -> list[Difference]:
        return [one for one in self.differences if one.is_planned and one.forces == "yes"]

    @cached_property
    def value(self) -> Value:
        # Which object it is takes all its arguments to tell, so only its attributes say that.
        name = str(self.previous.address if self.previous else self.address)
        return term("resource", name, is_set=True, attributes=self.attribute)

    def attribute(self, name: str) -> Value:
        type_name = self.resource.type
        name = one_name_for(type_name, name)
        own, previous = self.arguments.get(name, NULL), self.previous
        changed = [one for one in self.differences if one.is_planned]
        is_changed = any(changes_with(type_name, name, one.path.partition(".")[0]) for one in changed)
        if previous and not self.replacing and not is_changed:
            old = previous.attribute(name)
            return own if own.digest == old.digest else Value(old.data, old.type).made_of(own)
        if own.data is not None and own.type is not BLOCKS:
            return own
        if (unset := when_unset(type_name, name, self.arguments)) is not None:
            return unset.made_of(own)
        is_head = self.module.expansion.base is not None
        is_new = is_head and (not previous or any(one.sure for one in self.replacing or changed))
        text = f"{type_name}.{self.resource.name}.{name}"
        made = term("new" if is_head else "[]", str(self.address), name, is_set=is_never_empty(name), text=text)
        return with_facts(made, is_new=is_new and not is_an_argument(type_name, name, self.arguments)).chosen_by(own)


def _path(written: Expression) -> tuple[str | int, ...]:
    """As `ignore_changes` names a part of the arguments. It ends at a key that is not plain."""
    if isinstance(written, Literal):
        return tuple(str(written.value).replace("*", "all").split("."))
    if not isinstance(written, Traversal) or not isinstance(written.root, str):
        return ()
    steps = (step.value if isinstance(step, Literal) else step for step in written.steps)
    return (written.root, *(step for step in steps if isinstance(step, str | int)))


def _with_old_value(old: Value, new: Value, path: tuple[str | int, ...]) -> Value:
    if not path:
        return old
    key, rest = path[0], path[1:]
    if isinstance(key, str) and isinstance(old.data, dict | None) and isinstance(new.data, dict | None):
        was, now = old.data or {}, new.data or {}
        return Value({**now, key: _with_old_value(was.get(key, NULL), now.get(key, NULL), rest)}, OBJECT).within(new)
    olds, news = tuple(old.children), tuple(new.children)
    if isinstance(key, int) and isinstance(new.data, tuple) and key < min(len(olds), len(news)):
        return Value((*news[:key], _with_old_value(olds[key], news[key], rest), *news[key + 1 :]), new.type).within(new)
    return new

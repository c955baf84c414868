"""One call's translation, made for every way in which its inputs can come about."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from bot.editing.call import EditableBlock, EditableUnit
from bot.editing.choose import CallToMigrate
from bot.editing.elsewhere.folding import Folder, Visit
from bot.editing.elsewhere.opening import Choices, Opener, joined, put_in, reference_to
from bot.editing.elsewhere.places import ClosedError, Graft, Name, Origin, Site, Written, mark, origin_of
from bot.editing.elsewhere.symbols import Symbols
from bot.editing.elsewhere.texts import Texts
from bot.editing.elsewhere.units import DeeplyMergedError, Layering, layers_of
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.editing import EditableValue
from bot.terraform.hcl.syntax import Literal, Span
from bot.translation.expected_call import ExpectedCall, expect
from bot.translation.inputs import Inputs, inputs_anywhere, values_of
from bot.translation.overrides import settled_names

_MOST_WAYS = 200
_MOST_ATTEMPTS = 60
_MOST_PARTS = 100_000
"""Of all the ways together."""
_REFERENCE = re.compile(r'[\w-]+(?:\.[\w-]+|\[(?:\d+|"[^"\\$]*")\])+')
_DIFFERS = "it would have to change in more than one way"


@dataclass
class Draft:
    own: EditableValue
    """The call's own inputs. Its texts may hold stand-ins."""
    seen: EditableValue
    """All of them in their new form, as far as they were followed, in the first of the ways."""
    problems: list[str] = field(default_factory=list)
    visits: list[Visit] = field(default_factory=list)
    bridged: dict[str, Origin] = field(default_factory=dict)
    spelled: dict[str, Origin] = field(default_factory=dict)
    overrides: dict[str, str] = field(default_factory=dict)
    """The file of each inherited input that the unit now gives itself."""


class _LearntError(Exception):
    """More has to be opened, or less, so the attempt starts again."""


class Drafter:
    def __init__(
        self,
        config: Configuration,
        to_migrate: CallToMigrate,
        editable: EditableBlock | EditableUnit,
        symbols: Symbols,
        texts: Texts,
    ) -> None:
        self.call = call = to_migrate.call
        self.editable = editable
        self._recipe = to_migrate.recipe
        self._partly = to_migrate.progress != "old"
        self._symbols = symbols
        self._texts = texts
        unit = config.unit(call.directory) if call.is_unit else None
        self.values = values_of(config, call.directory, call.file) if unit else inputs_anywhere(config, call).values
        self.layers = layers_of(unit, editable.beneath) if unit and isinstance(editable, EditableUnit) else []
        self.closed: dict[Name, str] = {}
        """What is not edited where it is written, with the reason."""
        if self._partly:
            self.closed |= {layer.name: "the unit is partly translated" for layer in self.layers}
        self._wanted: set[Name] = set()
        self._to_spell: set[Name] = set()
        self._spells = True
        self._held: set[str] = set()
        self._opens_nothing = ""

    def close(self, error: ClosedError) -> None:
        names = [name for name in error.names if name not in self.closed]
        self.closed |= dict.fromkeys(names, str(error))
        if not names:
            self._close_all(str(error))

    def _close_all(self, why: str) -> None:
        self._opens_nothing = why
        self.closed = dict.fromkeys((*self._wanted, *(layer.name for layer in self.layers)), why) | self.closed

    def draft(self) -> Draft:
        """In place, unless that leaves something to a person which a bridge does not."""
        draft = self._settled()
        if draft.problems and any(visit.site.owner for visit in draft.visits) and not self._opens_nothing:
            closed = dict(self.closed)
            self._close_all("not all of it could be edited there")
            if {*(other := self._settled()).problems} < {*draft.problems}:
                return other
            self.closed, self._opens_nothing = closed, ""
        return draft

    def _settled(self) -> Draft:
        attempts = 0
        while True:
            try:
                return self._attempt()
            except ClosedError as error:
                if self._opens_nothing and not self._to_spell:
                    raise
                if self._opens_nothing:
                    self._to_spell, self._spells = set(), False
                self.close(error)
            except DeeplyMergedError as error:
                if str(error) in self._held:
                    raise ClosedError(f"`{error}` has to change, and is deep-merged with a shared value") from None
                self._held.add(str(error))
            except _LearntError:
                pass
            if (attempts := attempts + 1) == _MOST_ATTEMPTS:
                self._close_all("it is put together from too many parts")

    def _attempt(self) -> Draft:
        waiting, drafts = [Choices()], []
        chosen: list[Name] = []
        parts = 0
        while waiting:
            drafts.append(draft := self._in_one_way(choices := waiting.pop(), chosen))
            waiting += choices.others
            parts += sum(1 for _ in draft.seen.walk())
            if len(drafts) + len(waiting) > _MOST_WAYS or (parts > _MOST_PARTS and chosen):
                raise ClosedError("it can come about in too many ways", chosen)
            if draft.own.render() != drafts[0].own.render():
                raise ClosedError(_DIFFERS, chosen)
            types = [visit.site.owner for visit in draft.visits if visit.site.written.is_type]
            if types and not {*draft.problems} <= {*drafts[0].problems}:
                raise ClosedError("its type cannot follow the edit", types)
        return replace(
            drafts[0],
            problems=list(dict.fromkeys(problem for one in drafts for problem in one.problems)),
            visits=[visit for one in drafts for visit in one.visits],
            bridged={path: origin for one in drafts for path, origin in one.bridged.items()},
            spelled={path: origin for one in drafts for path, origin in one.spelled.items()},
        )

    def _in_one_way(self, choices: Choices, chosen: list[Name]) -> Draft:
        opener, own = Opener(self._symbols, choices), self._own_site()
        layering = Layering(own, self.layers, settled_names(self._recipe, own.root, partly=self._partly))
        root = layering.tree(self._symbols, opener, self.closed, self._held)
        chosen += [layer.name for layer in self.layers] if choices.count else []
        grafted = list(self._graft(root, opener, choices, chosen))
        expected = expect(Inputs(root, self.values), self._recipe, partly=self._partly)
        self._learn(expected)
        new = expected.inputs.root
        draft = Draft(new, new.copy(), [problem.text for problem in expected.problems])
        for link in expected.links:
            draft.bridged |= {path: one.origin for one, path in link.bridged.items() if isinstance(one.origin, Origin)}
        if not grafted and not self.layers:
            return draft
        draft.problems += map(_deeply_merged, sorted(self._held))
        draft.problems += (_reused(*pair) for pair in layering.left_beneath(new, self._recipe))
        draft.overrides = layering.keep_overrides(new)
        folder = Folder(self._texts)
        draft.own = folder.fold(new, grafted)
        draft.visits, draft.spelled = folder.visits, folder.spelled
        return draft

    def _own_site(self) -> Site:
        call, root = self.call, self.editable.inputs.copy()
        whole = Literal(Span(0, 0), call.line, "", None)
        written = Written(whole, call.file, call.directory, self.values, call.is_unit, call)
        site = Site(written, root)
        origin = mark(root, written, site)
        for entry, expression in zip(root.children, self.editable.expressions, strict=False):
            origin.children.append(mark(entry, written.at(expression), site))
        return site

    def _graft(self, parent: EditableValue, opener: Opener, choices: Choices, chosen: list[Name]) -> Iterator[Origin]:
        for entry in parent.children:
            origin, count = origin_of(entry), choices.count
            if origin.written.expression is self.call.for_each:
                continue  # It is reached through `each.value`.
            if entry.kind == "expression" and origin.name in self._to_spell:
                _spell(entry, origin)
            elif entry.kind == "expression" and origin.name in self._wanted and origin.name not in self.closed:
                put_in(entry, _opened(origin, opener))
                chosen += [origin.name] * (choices.count > count)
            yield from [origin] if origin.graft else ()
            yield from self._graft(entry, opener, choices, chosen)

    def _learn(self, expected: ExpectedCall) -> None:
        before = len(self._wanted), len(self.closed), len(self._to_spell)
        unseen = ((link, old) for link in expected.links for old in link.unseen if isinstance(old.origin, Origin))
        for link, old in unseen:
            origin = origin_of(old)
            if (
                origin.graft
                and not origin.graft.is_spelled
                and origin.name in self._wanted
                and old.kind != "expression"
            ):
                self.closed.setdefault(origin.name, "not all its keys are written out")
            elif old.kind != "expression":
                continue
            elif origin.name not in self._wanted:
                self._wanted.add(origin.name)
                if origin.is_made or self._opens_nothing:
                    self.closed.setdefault(origin.name, self._opens_nothing)
            elif self._spells and link.counterparts[old] in link.stuck and _can_be_spelled(old, origin):
                self._to_spell.add(origin.name)
        if before != (len(self._wanted), len(self.closed), len(self._to_spell)):
            raise _LearntError


def _opened(origin: Origin, opener: Opener) -> Graft:
    try:
        graft = opener.open(origin.written)
        if origin.beneath:
            graft = joined(graft.kind, [opener.open(origin.beneath), graft])
    except ClosedError as error:
        raise ClosedError(str(error), [origin.name]) from None
    for site in graft.sites:
        site.owner = origin.name
    return graft


def _can_be_spelled(entry: EditableValue, origin: Origin) -> bool:
    if entry.text != origin.text or not _REFERENCE.fullmatch(entry.text) or origin.written.is_type:
        return False
    (value,) = origin.values.shape(entry).values
    return isinstance(value.data, dict | tuple) and value.type.kind != "set"


def _spell(entry: EditableValue, origin: Origin) -> None:
    """Writes a value out as references to its parts, on which every edit can then work."""
    data = origin.values.shape(entry).values[0].data
    assert isinstance(data, dict | tuple)
    table = EditableValue("object" if isinstance(data, dict) else "list")
    for step in data if isinstance(data, dict) else range(len(data)):
        table.add(part := EditableValue("expression", reference_to(origin.text, step)))
        part.set_key(step if isinstance(step, str) else None)
        part.origin = Origin(
            origin.values, origin.written, part.kind, part.text, part.key, site=origin.site, is_made=True
        )
        origin.children.append(part.origin)
    origin.graft = Graft(table.kind, is_spelled=True)
    entry.assign(table)
    entry.text = origin.text


def _deeply_merged(name: str) -> str:
    return (
        f"`{name}` is deep-merged with an included value that Stopbox may not edit, and an override would not replace "
        "that. Translate it by hand, or bump every unit that includes it in one change."
    )


def _reused(name: str, file: str) -> str:
    return f"`{name}` comes from `{file}`, and means something else to the new module. Override it in this unit."

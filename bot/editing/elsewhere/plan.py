"""Settles, for all the calls together, which values are edited where they are written and which are bridged."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bot.basics.wording import listed
from bot.editing.call import EditableBlock, EditableUnit, NotEditableError, open_call
from bot.editing.choose import CallToMigrate
from bot.editing.elsewhere.drafts import Draft, Drafter
from bot.editing.elsewhere.folding import Visit
from bot.editing.elsewhere.includes import Includes, expose
from bot.editing.elsewhere.places import ClosedError, Origin, Place
from bot.editing.elsewhere.readers import Reader, Readers, overlap
from bot.editing.elsewhere.reasons import reasons, warnings
from bot.editing.elsewhere.symbols import Symbols
from bot.editing.elsewhere.texts import Texts, outermost
from bot.editing.files import PendingFiles
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.editing import EditableValue
from bot.terraform.hcl.tokens import format_hcl
from bot.terraform.module import ModuleCall
from bot.translation.inputs import Inputs

_Visits = Mapping[Place, Sequence[tuple[Drafter, Visit]]]


@dataclass(frozen=True)
class Translated:
    editable: EditableBlock | EditableUnit
    own: Inputs
    """What is to stand in the call itself."""
    seen: Inputs
    """With what it takes from other places, as that will be."""
    problems: Sequence[str] = ()
    reasons: Sequence[str] = ()
    warnings: Sequence[str] = ()


def translate_calls(
    config: Configuration, calls: Sequence[CallToMigrate], pending: PendingFiles
) -> dict[ModuleCall, Translated | NotEditableError]:
    """The edits outside the calls go to `pending`. Those of the calls themselves are left to be saved."""
    return _Plan(config, calls).carried_out(pending)


class _Plan:
    def __init__(self, config: Configuration, calls: Sequence[CallToMigrate]) -> None:
        self._config = config
        self._texts = Texts(config)
        self._readers = Readers(config)
        self._includes = Includes(config, self._readers, calls)
        self._results: dict[ModuleCall, Translated | NotEditableError] = {}
        self._drafts: dict[Drafter, Draft] = {}
        symbols = Symbols(config)
        for one in calls:
            try:
                editable = open_call(config, one.call)
                editable.check_bump(one.recipe if one.bump else None)
                drafter = Drafter(config, one, editable, symbols, self._texts)
                if one.progress == "new":
                    as_it_is = Inputs(editable.inputs, drafter.values)
                    self._results[one.call] = Translated(
                        editable, as_it_is, Inputs(editable.inputs.copy(), drafter.values)
                    )
                else:
                    self._draft(drafter)
            except NotEditableError as error:
                self._results[one.call] = error

    def _draft(self, drafter: Drafter) -> None:
        try:
            self._drafts[drafter] = drafter.draft()
        except ClosedError as error:
            self._drafts.pop(drafter, None)
            self._results[drafter.call] = NotEditableError(str(error))

    def carried_out(self, pending: PendingFiles) -> dict[ModuleCall, Translated | NotEditableError]:
        """Each round closes something, and a call that then bridges a value is one more reader of it."""
        while refused := list(self._refused(visits := self._visits())) or list(self._unfit(visits)):
            errors: dict[Drafter, dict[object, ClosedError]] = defaultdict(dict)
            for place, why in refused:
                for drafter, visit in visits[place]:
                    errors[drafter].setdefault(visit.site.owner, ClosedError(why, [visit.site.owner]))
            for drafter, by_name in errors.items():
                for error in by_name.values():
                    drafter.close(error)
                self._draft(drafter)
        self._write(pending)
        self._includes.remove_overrides(pending)
        for drafter, draft in self._drafts.items():
            own = Inputs(self._finished(drafter, draft), drafter.values)
            if drafter.call.is_unit:
                expose(self._config, drafter.call, own.root.render(), pending)
            said = (*reasons(draft, drafter.closed, drafter.layers), *self._includes.reasons(draft.visits))
            seen = Inputs(draft.seen, drafter.values)
            self._results[drafter.call] = Translated(
                drafter.editable, own, seen, draft.problems, said, [*warnings(self._config, draft)]
            )
        return self._results

    def _visits(self) -> _Visits:
        found = defaultdict(list)
        for drafter, draft in self._drafts.items():
            for visit in (visit for visit in draft.visits if visit.site.owner):
                found[visit.site.written.place].append((drafter, visit))
        return found

    def _refused(self, visits: _Visits) -> Iterator[tuple[Place, str]]:
        busy = {drafter.call.file for drafter, draft in self._drafts.items() if not draft.own.text}
        self._includes.begin(busy)
        for place, own in visits.items():
            if len({(visit.text, bool(visit.changes)) for _, visit in own}) > 1:
                yield place, f"what is written at {own[0][1].site.written.where} would have to change in two ways"
            elif others := list(dict.fromkeys(map(str, self._other_readers([visit for _, visit in own])))):
                yield place, f"{listed(others, 2, quote='')} also {'reads' if len(others) == 1 else 'read'} it"

    def _other_readers(self, visits: Sequence[Visit]) -> Iterator[Reader]:
        """Those of a part that changes, unless they lead to one of these visits."""
        trail = dict.fromkeys(one for visit in visits for one in visit.site.written.trail)
        ours = {one.reference for one in trail}
        changes = {change.steps for change in visits[0].changes}
        for symbol, steps in dict.fromkeys((one.symbol, one.steps) for one in trail if changes):
            for reader in self._readers.of(symbol):
                is_felt = reader.place not in ours and any(overlap(reader.steps, (*steps, *one)) for one in changes)
                if is_felt and not self._includes.can_follow(symbol, reader, visits[0].site.written.place):
                    yield reader

    def _unfit(self, visits: _Visits) -> Iterator[tuple[Place, str]]:
        """Edits that lie inside other edits, and those that would change what a unit on the new module gets."""
        texts = self._texts
        texts.start({place: text for place, own in visits.items() if (text := own[0][1].text) is not None})
        if not texts.new:
            return
        trial = PendingFiles(self._config)
        self._write(trial)
        for drafter, draft in self._drafts.items():
            self._finished(drafter, draft)
        if lost := texts.new.keys() - texts.used:
            yield from ((place, "it stands inside something else that changes") for place in lost)
        else:
            yield from self._includes.disturbed(trial)

    def _write(self, pending: PendingFiles) -> None:
        """What lies in a call is written with the call."""
        editables = (one.editable for one in (*self._drafts, *self._results.values()) if not isinstance(one, Exception))
        calls = defaultdict(list)
        for one in editables:
            calls[one.file].append(one.span)
        for place in outermost(self._texts.new):
            if not any(span.holds(place.span) for span in calls[place.file]):
                pending.replace(place.file, place.span, self._texts.tidy(place))
                if self._texts.is_tidy(place.file):
                    pending.afterwards(place.file, format_hcl, once_for=format_hcl)

    def _finished(self, drafter: Drafter, draft: Draft) -> EditableValue:
        texts, own = self._texts, draft.own.copy()
        for entry in own.walk():
            entry.text = texts.filled(entry.text)
        for entry in own.children:
            if isinstance(origin := entry.origin, Origin) and not origin.is_made:
                is_as_read = entry.text == origin.text and origin.graft is None
                if is_as_read and (text := texts.final(origin.written.place)) != entry.text:
                    entry.assign(EditableValue("expression", text))
                own.text = own.text if entry.text == origin.text else ""
        if isinstance(drafter.editable, EditableUnit):
            drafter.editable.text_of = lambda span: texts.final(Place(drafter.call.file, span))
            drafter.editable.around("")
        return own

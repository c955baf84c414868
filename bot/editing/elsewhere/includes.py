"""Included files while units move one by one: overrides refer to them, and go when the last unit has moved."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from bot.basics.wording import listed
from bot.editing.call import EditableUnit, NotEditableError, open_call
from bot.editing.choose import CallToMigrate, has_the_new_module
from bot.editing.elsewhere.folding import Visit
from bot.editing.elsewhere.places import Place, Symbol
from bot.editing.elsewhere.readers import WHOLE_FILE, Reader, Readers
from bot.editing.files import PendingFiles
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.editing import from_plain, read_editable
from bot.terraform.hcl.syntax import Span
from bot.terraform.hcl.tokens import format_hcl
from bot.terraform.module import ModuleCall
from bot.terraform.paths import directory_of
from bot.terraform.terragrunt_inputs import given_by_unit, input_names
from bot.translation.values import lf


class Includes:
    def __init__(self, config: Configuration, readers: Readers, calls: Sequence[CallToMigrate]) -> None:
        self._config = config
        self._readers = readers
        self._calls = calls
        self._busy: Collection[str] = ()
        self._followers: dict[str, set[Place]] = {}
        """Units on the new module, by file, with the places whose edit they would have to follow."""
        self._overrides: dict[str, set[Span]] = {}
        """Their references to what changes there."""

    def begin(self, busy: Collection[str]) -> None:
        """`busy` are the files of the units whose own inputs change."""
        self._busy, self._followers, self._overrides = busy, {}, {}

    def can_follow(self, symbol: Symbol, reader: Reader, place: Place) -> bool:
        """Whether the reader is a unit that has the new module already. `disturbed` then checks what it gets."""
        file = reader.place.file
        call = self._config.module(directory_of(file)).unit if symbol.kind == "included" else None
        if call is None or call.file != file or file in self._busy or not self._has_moved(call):
            return False
        self._followers.setdefault(file, set()).add(place)
        self._overrides.setdefault(file, set()).update({reader.place.span} - {WHOLE_FILE})
        return True

    def _has_moved(self, call: ModuleCall) -> bool:
        return any(has_the_new_module(call, one) for one in self._calls)

    def disturbed(self, trial: PendingFiles) -> Iterator[tuple[Place, str]]:
        """`trial` has the edits of the included files."""
        if not self._followers:
            return
        self.remove_overrides(trial)
        edited = self._config.with_files(trial.files())
        for file, places in self._followers.items():
            was, now = (_inputs(side, directory_of(file)) for side in (self._config, edited))
            own = self._config.module(directory_of(file)).unit
            written = {name for name in own.inputs if name not in own.written_in} if own else set()
            if not (now.items() <= was.items() and written <= now.keys()):
                yield from ((place, f"that would change what `{file}` gets") for place in places)

    def reasons(self, visits: Iterable[Visit]) -> Iterator[str]:
        places = {visit.site.written.place for visit in visits}
        if files := [file for file, own in self._followers.items() if self._overrides[file] and own & places]:
            yield f"The overrides in {listed(sorted(files))} are taken out, since the included file now says the same."

    def remove_overrides(self, pending: PendingFiles) -> None:
        for file, references in self._overrides.items():
            call = self._config.module(directory_of(file)).unit
            try:
                editable = open_call(self._config, call) if call and references else None
            except NotEditableError:
                continue
            if isinstance(editable, EditableUnit):
                for entry, value in list(zip(editable.inputs.children, editable.expressions, strict=True)):
                    if any(map(value.span.holds, references)):
                        entry.detach(leave_comments=True)
                editable.save(editable.inputs, None, pending)


def _inputs(config: Configuration, directory: str) -> dict[str, bytes]:
    unit = config.unit(directory)
    return {name: value.digest for name in input_names(unit) if (value := given_by_unit(unit, name))} if unit else {}


def expose(config: Configuration, call: ModuleCall, inputs: str, pending: PendingFiles) -> None:
    """Sets `expose` on each include that the new inputs refer to."""
    document = config.document(call.file)
    for block in document.body.blocks_of("include"):
        reference = re.escape(".".join(("include", *block.labels, "inputs")))
        exposed = block.body.get("expose")
        if re.search(rf"(?<![\w.]){reference}\b", inputs) and (exposed is None or exposed.text == "false"):
            start = block.body.span.start - 1
            body, entry = read_editable(lf(document.source[start : block.span.end].decode())), from_plain(True)
            if old := body.get("expose"):
                old.assign(entry)
            else:
                entry.set_key("expose")
                body.add(entry)
            pending.replace(call.file, Span(start, block.span.end), format_hcl(body.render(is_body=True)))

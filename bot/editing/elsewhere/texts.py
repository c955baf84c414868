"""New texts for places that may lie inside each other, and the layout that they get."""

import re
import secrets
from collections.abc import Iterable, Mapping

from bot.editing.elsewhere.places import Place
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.syntax import Span
from bot.terraform.hcl.tokens import format_hcl
from bot.translation.values import lf

_MARK = f"stand_in_{secrets.token_hex(4)}"
"""No code has it, so that no text of a user's is taken for a stand-in."""
_STAND_IN = re.compile(rf"{_MARK}_(\d+)_")


class Texts:
    def __init__(self, config: Configuration) -> None:
        self._config = config
        self._places: dict[Place, int] = {}
        self._tidy: dict[str, bool] = {}
        self._stood_for: list[Place] = []
        self._by_file: dict[str, list[Place]] = {}
        self.new: Mapping[Place, str] = {}
        self.used: set[Place] = set()
        """Those of the new texts that have gone into a final one."""

    def start(self, new: Mapping[Place, str]) -> None:
        """The texts may hold stand-ins."""
        self.new, self.used, self._by_file = new, set(), {}
        for place in new:
            self._by_file.setdefault(place.file, []).append(place)

    def stand_in(self, place: Place) -> str:
        """A name that stands for whatever the text of a place will be."""
        if place not in self._places:
            self._places[place] = len(self._stood_for)
            self._stood_for.append(place)
        return f"{_MARK}_{self._places[place]}_"

    def filled(self, text: str) -> str:
        return _STAND_IN.sub(lambda found: self.final(self._stood_for[int(found[1])]), text)

    def final(self, place: Place) -> str:
        if place in self.new:
            self.used.add(place)
            return self.filled(self.new[place])
        inside = outermost(one for one in self._by_file.get(place.file, ()) if place.span.holds(one.span))
        return self.spliced(place, {one.span: self.final(one) for one in inside})

    def tidy(self, place: Place) -> str:
        """The final text, aligned again if it was laid out as `terraform fmt` does it."""
        old, new, indent = self.spliced(place, {}), self.final(place), self.indent(place)
        return laid_out(new, indent) if laid_out(old, indent) == old else new

    def is_tidy(self, file: str) -> bool:
        if file not in self._tidy:
            self._tidy[file] = format_hcl(text := self._config.document(file).source.decode()) == text
        return self._tidy[file]

    def spliced(self, place: Place, pieces: Mapping[Span, str]) -> str:
        source, at, parts = self._config.document(place.file).source, place.span.start, []
        for span, text in sorted(pieces.items()):
            parts += [lf(source[at : span.start].decode()), text]
            at = span.end
        return "".join(parts) + lf(source[at : place.span.end].decode())

    def indent(self, place: Place) -> int:
        """That of the line on which it starts, in levels."""
        source = self._config.document(place.file).source
        line = source[source.rfind(b"\n", 0, place.span.start) + 1 : place.span.start].expandtabs(2)
        return (len(line) - len(line.lstrip())) // 2


def outermost(places: Iterable[Place]) -> list[Place]:
    found: list[Place] = []
    for place in sorted(places, key=lambda one: (one.file, one.span.start, -one.span.end)):
        if not (found and found[-1].file == place.file and found[-1].span.holds(place.span)):
            found.append(place)
    return found


def laid_out(text: str, indent: int) -> str:
    """For an expression that starts on a line of this indent."""
    return format_hcl("{\n" * indent + text).split("\n", indent)[-1].lstrip(" ")

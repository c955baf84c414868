"""Who calls a local module, found without parsing code that plainly does not."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from bot.basics.errors import InputError
from bot.terraform.files import Files
from bot.terraform.module import Module, ModuleCall
from bot.terraform.paths import UNIT_FILES, directory_of, is_configuration_file, join, name_of

_RELATIVE_PATH = re.compile(r'"(\.\.?(?:[/\\][^"\n]*+)?)"')
_COMPUTED_SOURCE = re.compile(r'source"?\s*+[=:]\s*+(?:"[^"\n]*?(?:\$\{|\\u)|(?:local|var)\.|<<|\w*+\()')
_MODULE_BLOCK = re.compile(r'module[ \t]++["\w]|"module"')


class Callers:
    """Broken code raises its error only when it might call the directory that is asked about."""

    def __init__(self, files: Files, module: Callable[[str], Module]) -> None:
        self._files = files
        self._module = module
        self._broken: list[tuple[str, InputError]] = []

    def of(self, directory: str) -> tuple[ModuleCall, ...]:
        calls = [call for suspect in sorted(self._mentions.get(directory, ())) for call in self._module(suspect).calls]
        calls += self._computed_calls.get(directory, ())
        name = re.escape(".." if directory == "." else name_of(directory))
        for text, error in self._broken:
            if re.search(rf'source\b[^\n]{{0,500}}?[/"]{name}[/"]', text):
                raise error
        return tuple(dict.fromkeys(call for call in calls if call.local_directory == directory))

    @cached_property
    def _mentions(self) -> dict[str, set[str]]:
        """For each directory, those whose code has a relative path to it in quotes."""
        found = defaultdict(set)
        for path in filter(is_configuration_file, self._files.paths):
            directory = directory_of(path)
            for written in _RELATIVE_PATH.findall(self._files.text(path)):
                found[self._files.follow_directory(join(directory, written))].add(directory)
        return found

    @cached_property
    def _computed_calls(self) -> dict[str, list[ModuleCall]]:
        """The calls of units, and of code that may work a source out from other values, by what they call."""
        found = defaultdict(list)
        for directory in sorted({directory_of(path) for path in self._files.paths if self._may_compute(path)}):
            try:
                calls = self._module(directory).calls
            except InputError as error:
                self._broken.append((self._texts([*self._files.by_directory[directory], error.file]), error))
                continue
            for call in calls:
                if call.local_directory:
                    found[call.local_directory].append(call)
        return found

    def _may_compute(self, path: str) -> bool:
        if not is_configuration_file(path):
            return name_of(path) in UNIT_FILES
        text = self._files.text(path)
        return bool(_COMPUTED_SOURCE.search(text) and _MODULE_BLOCK.search(text))

    def _texts(self, paths: Iterable[str | None]) -> str:
        return "\n".join(self._files.text(path) for path in paths if path)

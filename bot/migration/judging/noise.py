"""The addresses that a repository's settings call noise."""

import re
from collections.abc import Iterable
from fnmatch import translate


class Noise:
    """`*` is any text and brackets are themselves. A glob also covers every instance, and all that is in a module."""

    def __init__(self, globs: Iterable[str]) -> None:
        literal = [re.sub(r"[\[?]", r"[\g<0>]", glob) for glob in globs]
        self._patterns = [re.compile(translate(glob + ending)) for glob in literal for ending in ("", "[[]*", ".*")]

    def covers(self, address: str) -> bool:
        return any(pattern.match(address) for pattern in self._patterns)

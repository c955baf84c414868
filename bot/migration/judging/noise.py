"""The addresses that a repository's settings call noise."""

import re
from collections.abc import Iterable
from fnmatch import translate


class Noise:
    """`*` is any text and brackets are themselves. A glob also covers every instance, and all that is in a module."""

    def __init__(self, globs: Iterable[str]) -> None:
        literal = [re.sub(r"[\[?]", r"[\g<0>]", glob) for glob in globs]
        patterns = [translate(glob + ending) for glob in literal for ending in ("", "[[]*", ".*")]
        self._pattern = re.compile("|".join(patterns)) if patterns else None

    def covers(self, address: str) -> bool:
        return self._pattern is not None and self._pattern.match(address) is not None

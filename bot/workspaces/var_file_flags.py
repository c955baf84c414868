"""The `-var-file` flags in the plan steps of a workflow."""

import re
from collections.abc import Iterator, Mapping

from bot.terraform.paths import join

_FLAG = re.compile(r"""-var-file(?:=|\s+)["']?([^\s"']+)""")
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")


def var_files(steps: object, directory: str, variables: Mapping[str, str]) -> tuple[str, ...]:
    """From the top of the repository. With a name that cannot be worked out, none: then any file may be passed."""
    written = _FLAG.findall(" ".join(_words(steps)))
    names = [_VARIABLE.sub(lambda found: variables.get(found[1], found[0]), name) for name in written]
    if any("$" in name or name.startswith("/") for name in names):
        return ()
    return tuple(dict.fromkeys(join(directory, name) for name in names))


def _words(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words(item)

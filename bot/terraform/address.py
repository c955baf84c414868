"""Addresses of resources and module instances, as plans and `moved` blocks write them."""

import re
from functools import lru_cache

from msgspec import Struct

from bot.basics.errors import InputError

Key = int | str | None

_STEP = re.compile(r'([^\W\d][\w-]*)(?:\[(?:(\d{1,18})|"((?:[^"\\]|\\.)*+)")\])?(?:\.(?!\Z)|\Z)', re.DOTALL)
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\U(00[01][0-9a-fA-F]{5})|\\(.)|\$(\$\{)|%(%\{)", re.DOTALL)
_LETTERS = {"n": "\n", "r": "\r", "t": "\t"}
_QUOTED = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}


class ModuleStep(Struct, frozen=True):
    label: str
    key: Key = None

    def __str__(self) -> str:
        return f"module.{self.label}{format_key(self.key)}"


class Address(Struct, frozen=True):
    """A resource instance or, when `type` is empty, a module instance. The root module is `Address()`."""

    modules: tuple[ModuleStep, ...] = ()
    type: str = ""
    name: str = ""
    key: Key = None
    mode: str = "managed"

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(step.label for step in self.modules)

    def __str__(self) -> str:
        parts = [str(step) for step in self.modules]
        if self.type:
            prefix = "" if self.mode == "managed" else f"{self.mode}."
            parts.append(f"{prefix}{self.type}.{self.name}{format_key(self.key)}")
        return ".".join(parts)


def quote(text: str) -> str:
    """`text` as an HCL string literal."""
    body = "".join(_QUOTED.get(char) or (char if char.isprintable() else _numeric_escape(char)) for char in text)
    return '"' + body.replace("${", "$${").replace("%{", "%%{") + '"'


def format_key(key: Key) -> str:
    if key is None:
        return ""
    return f"[{quote(key) if isinstance(key, str) else key}]"


@lru_cache(maxsize=8192)
def parse_address(text: str) -> Address:
    steps = _steps(text)
    modules = []
    at = 0
    while len(steps) - at >= 2 and steps[at] == ("module", None):
        modules.append(ModuleStep(*steps[at + 1]))
        at += 2
    match steps[at:]:
        case []:
            return Address(tuple(modules))
        case [(kind, None), (name, key)] if kind != "data":
            return Address(tuple(modules), kind, name, key)
        case [("data" | "ephemeral" | "action" as mode, None), (kind, None), (name, key)]:
            return Address(tuple(modules), kind, name, key, mode)
    raise _not_an_address()


def _steps(text: str) -> list[tuple[str, Key]]:
    steps: list[tuple[str, Key]] = []
    position = 0
    while position < len(text):
        step = _STEP.match(text, position)
        if not step:
            raise _not_an_address()
        name, index, quoted = step.groups()
        key = int(index) if index else None if quoted is None else _ESCAPE.sub(_unescape, quoted)
        steps.append((name, key))
        position = step.end()
    return steps


def _unescape(escape: re.Match[str]) -> str:
    short, long, letter, dollar, percent = escape.groups()
    if short or long:
        code = int(short or long, 16)
        return chr(code) if code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else "\ufffd"
    return _LETTERS.get(letter, letter) if letter else dollar or percent


def _numeric_escape(char: str) -> str:
    return f"\\u{ord(char):04x}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08x}"


def _not_an_address() -> InputError:
    # The text is left out: what failed to parse may be a secret value and not an address at all.
    return InputError("this is not a Terraform address")

"""Addresses of resources and module instances, as plans and `moved` blocks write them."""

import re
from functools import lru_cache

from msgspec import Struct

from bot.basics.errors import InputError
from bot.terraform.hcl.strings import unescape_quoted

Key = int | str | None

_NAME = r"[^\W\d][\w-]*+"
_KEY = r'(?:\[(?:\d{1,18}|"(?:[^"\\]|\\.)*+")\])?+'
_HALVES = re.compile(rf"((?:module\.{_NAME}{_KEY}(?:\.(?!\Z)|\Z))*+)(.*)", re.DOTALL)
_MODULE = re.compile(rf"module\.({_NAME})({_KEY})", re.DOTALL)
_RESOURCE = re.compile(rf"(?:(data|ephemeral|action)\.|(?!data\.))({_NAME})\.({_NAME})({_KEY})", re.DOTALL)
_GLOB = re.compile(r'(?:[\w*-]++|\.(?=[\w*])|\[(?:[\d*]++|"(?:[^"\\]|\\.)*+")\])++')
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


def parse_address(text: str) -> Address:
    """Its two halves are parsed apart, because each comes up again and again in a large plan."""
    halves = _HALVES.fullmatch(text)
    assert halves is not None
    modules, resource = halves.groups()
    return Address(_modules(modules), *_resource(resource))


@lru_cache(maxsize=8192)
def _modules(text: str) -> tuple[ModuleStep, ...]:
    return tuple(ModuleStep(label, _key(key)) for label, key in _MODULE.findall(text))


@lru_cache(maxsize=8192)
def _resource(text: str) -> tuple[str, str, Key, str]:
    if not text:
        return "", "", None, "managed"
    found = _RESOURCE.fullmatch(text)
    if not found:
        # The text is left out: what failed to parse may be a secret value and not an address at all.
        raise InputError("this is not a Terraform address")
    mode, kind, name, key = found.groups()
    return kind, name, _key(key), mode or "managed"


def _key(bracketed: str) -> Key:
    if bracketed.startswith('["'):
        return unescape_quoted(bracketed[2:-2])
    return int(bracketed[1:-1]) if bracketed else None


def _numeric_escape(char: str) -> str:
    return f"\\u{ord(char):04x}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08x}"


def is_type_or_address_glob(text: str) -> bool:
    """Whether it can match a managed resource's type or address, or a module's, where `*` is any text."""
    if "*" in text:
        return _GLOB.fullmatch(text) is not None and not text.startswith("data.")
    if "." not in text:
        return "_" in text and re.fullmatch(_NAME, text) is not None
    try:
        return parse_address(text).mode == "managed"
    except InputError:
        return False


def moved_block(source: Address | str, target: Address | str) -> str:
    """As `terraform fmt` lays it out, with no line end after it."""
    return f"moved {{\n  from = {source}\n  to   = {target}\n}}"

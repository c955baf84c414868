"""What Terraform's own settings on this machine say of registries and credentials."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from bot.basics.decoding import decode
from bot.basics.errors import InputError
from bot.modules.errors import UnreadError
from bot.modules.web import Login
from bot.terraform.hcl.parsing import parse
from bot.terraform.hcl.syntax import Body, Expression, Literal, ObjectExpr


class CliConfiguration:
    """Nothing is read before it is needed. A `credentials_helper` is not run."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._home = Path(environment.get("HOME") or environment.get("USERPROFILE") or "/")

    def modules_url(self, host: str) -> str | None:
        return self._setting("host", host, "services", "modules.v1")

    def token(self, host: str) -> str | None:
        for name, value in self._environment.items():
            named = name.removeprefix("TF_TOKEN_").replace("__", "-").replace("_", ".").lower()
            if name.startswith("TF_TOKEN_") and named == host and value.strip():
                return value.strip()
        return self._setting("credentials", host, "token")

    def login(self, host: str) -> Login | None:
        import netrc

        with suppress(OSError, ValueError, netrc.NetrcParseError):
            # Not `authenticators`, which gives the `default` entry to any host.
            if found := netrc.netrc(self._environment.get("NETRC") or self._home / ".netrc").hosts.get(host):
                return found[0], found[2] or ""
        return None

    def _setting(self, *path: str) -> str | None:
        for value in self._files:
            for step in path:
                value = (
                    {key.lower(): each for key, each in value.items()}.get(step) if isinstance(value, dict) else None
                )
            if isinstance(value, str) and value:
                return value
        return None

    @cached_property
    def _files(self) -> list[Any]:
        return [_read(path) for path in self._paths() if path.is_file()]

    def _paths(self) -> Iterator[Path]:
        if named := self._environment.get("TF_CLI_CONFIG_FILE") or self._environment.get("TERRAFORM_CONFIG"):
            yield Path(named)
            return
        opentofu = Path(self._environment.get("XDG_CONFIG_HOME") or self._home / ".config") / "opentofu"
        yield from (self._home / ".terraformrc", self._home / ".tofurc", opentofu / "tofurc")
        for folder in (self._home / ".terraform.d", opentofu):
            yield from sorted((*folder.glob("*.tfrc"), *folder.glob("*.tfrc.json")))


def _read(path: Path) -> object:
    try:
        text = decode(path.read_bytes())
        return msgspec.json.decode(text) if text.lstrip().startswith("{") else _body(parse(text).body)
    except (OSError, ValueError, InputError):
        raise UnreadError(f"the CLI configuration {path.name} cannot be read, or is not valid") from None


def _body(body: Body) -> dict[str, Any]:
    found = {attribute.name: _value(attribute.value) for attribute in body.attributes}
    for block in body.blocks:
        place = found
        for name in (block.type, *block.labels):
            if not isinstance(place.get(name), dict):
                place[name] = {}
            place = place[name]
        place.update(_body(block.body))
    return found


def _value(expression: Expression) -> Any:
    if isinstance(expression, ObjectExpr):
        return {item.name: _value(item.value) for item in expression.items if item.name}
    return expression.value if isinstance(expression, Literal) else None

"""Requests, replies and routes. Paths are matched before decoding, because GitLab's hold `%2F`."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar
from urllib.parse import parse_qsl, unquote

Handler = TypeVar("Handler", bound=Callable[..., Any])


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    """Still percent-encoded."""
    query_string: str
    headers: Mapping[str, str]
    """Names are in lower case."""
    body: bytes

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.query_string, keep_blank_values=True))

    def json(self) -> Any:
        return json.loads(self.body or b"{}")


@dataclass
class Reply:
    body: Any = None
    """Bytes go as they are, None is an empty body, and anything else goes as JSON."""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class HttpError(Exception):
    """Ends a request early with this reply."""

    def __init__(self, status: int, message: Any, **more: Any) -> None:
        super().__init__(status)
        self.reply = Reply({"message": message, **more}, status)


class Routes(Generic[Handler]):
    """In a template, `{name}` matches one segment of the path and `{name*}` any number."""

    def __init__(self) -> None:
        self._routes: list[tuple[str, re.Pattern[str], Handler]] = []

    def on(self, method: str, template: str) -> Callable[[Handler], Handler]:
        pattern = re.sub(r"\{(\w+)(\*?)\}", lambda part: f"(?P<{part[1]}>{'.+' if part[2] else '[^/]+'})", template)

        def register(handler: Handler) -> Handler:
            self._routes.append((method, re.compile(pattern), handler))
            return handler

        return register

    def find(self, method: str, path: str) -> tuple[Handler, dict[str, str]] | None:
        for route_method, pattern, handler in self._routes:
            if route_method == method and (match := pattern.fullmatch(path)):
                return handler, {name: unquote(value) for name, value in match.groupdict().items()}
        return None

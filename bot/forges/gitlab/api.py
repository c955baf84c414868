"""One HTTP call to GitLab at a time: no retry, no sleep, and errors that are safe to show."""

import re
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Generic, TypeVar
from urllib.parse import parse_qsl, quote, urlsplit

import gitlab
import msgspec
import requests
from msgspec import Struct

from bot.basics.errors import InputError, UnavailableError
from bot.basics.secret import Secret
from bot.forges.errors import ConflictError, ForgeError, NotFoundError
from bot.forges.gitlab.payloads import User

T = TypeVar("T")

PAGE_SIZE = 100
_REASON_LENGTH = 300
_DEFAULT_WAIT = 60.0
_PASSING_GRAPHQL_FAULT = re.compile(r"time(d )?out|internal server error|too many times|try again", re.IGNORECASE)


class RefusedError(ForgeError):
    """GitLab gives many refusals the same status, so callers may need its words."""

    def __init__(self, message: str, status: int, reason: str) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


class _Fault(Struct):
    message: str = ""


class _Answer(Struct, Generic[T]):
    data: T


class _Faults(Struct):
    errors: list[_Fault] = []


def segment(name: str) -> str:
    """A project's path, a file's path or a branch, as one part of a URL."""
    return quote(name, safe="")


class Api:
    """Safe to share between threads: each gets its own connection."""

    def __init__(self, url: str, token: Secret, timeout: float) -> None:
        self.url = _web_url(url)
        self.host = urlsplit(self.url).netloc
        self.quota_left: float | None = None
        self._token = token
        self._timeout = timeout
        self._thread = threading.local()
        self._own_ids: dict[str, int] = {}

    def own_id(self) -> int:
        """One call for each token, because a new token is often a new user."""
        token, known = self._token(), self._own_ids
        if token not in known:
            known = self._own_ids = {token: self.get("/user", User).id}
        return known[token]

    def get(self, path: str, shape: type[T], **query: Any) -> T:
        return self._decode(self._call("GET", path, query=query), shape)

    def get_bytes(self, path: str, **query: Any) -> bytes:
        return self._call("GET", path, query=query).content

    def download(self, path: str, most_bytes: int, **query: Any) -> bytes | None:
        """None if it is larger."""
        content = bytearray()
        with self._call("GET", path, query=query, streamed=True) as reply:
            try:
                for piece in reply.iter_content(64 * 1024):
                    content += piece
                    if len(content) > most_bytes:
                        return None
            except requests.RequestException as error:
                raise UnavailableError(f"{self.host} broke off GET {path} ({type(error).__name__})") from None
        return bytes(content)

    def list(self, path: str, shape: type[T], **query: Any) -> Iterator[T]:
        """Every page, since a short one need not be the last."""
        query = {"per_page": PAGE_SIZE, **query}
        while True:
            reply = self._call("GET", path, query=query)
            yield from self._decode(reply, list[shape])  # type: ignore[valid-type]
            if "next" not in reply.links:
                return
            # Only the query is taken, so that the token goes to no other host that the server may advertise.
            query = dict(parse_qsl(urlsplit(reply.links["next"]["url"]).query))

    def send(self, method: str, path: str, body: Mapping[str, Any], shape: type[T]) -> T:
        return self._decode(self._call(method, path, body=body), shape)

    def graphql(self, query: str, shape: type[T], **variables: Any) -> T:
        reply = self._call("POST", f"{self.url}/api/graphql", body={"query": query, "variables": variables})
        if faults := self._decode(reply, _Faults).errors:
            reason = self._safe(faults[0].message)
            if _PASSING_GRAPHQL_FAULT.search(reason):
                raise UnavailableError(f"{self.host} could not answer a query: {reason}")
            raise ForgeError(f"{self.host} refused a query: {reason}")
        return self._decode(reply, _Answer[shape]).data  # type: ignore[valid-type]

    def _call(
        self,
        method: str,
        path: str,
        *,
        query: dict[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        streamed: bool = False,
    ) -> requests.Response:
        call = f"{method} {path.removeprefix(self.url)}"
        client = self._client()
        client.session.auth = self._thread.bearer = _Bearer(self._token())
        try:
            return client.http_request(
                method,
                path,
                query_data=query,
                post_data=dict(body) if body else None,
                streamed=streamed,
                obey_rate_limit=False,
            )
        except gitlab.GitlabError as error:
            raise self._refusal(call, error) from None
        except requests.TooManyRedirects:
            raise ForgeError(f"{self.url} redirected {call}; give the address that GitLab itself uses") from None
        except requests.RequestException as error:
            raise UnavailableError(f"{self.host} did not answer {call} ({type(error).__name__})") from None

    def _client(self) -> gitlab.Gitlab:
        if not hasattr(self._thread, "client"):
            session = requests.Session()
            session.max_redirects = 0
            session.hooks["response"].append(self._note_limits)
            self._thread.client = gitlab.Gitlab(self.url, session=session, timeout=self._timeout, user_agent="stopbox")
        client: gitlab.Gitlab = self._thread.client
        return client

    def _note_limits(self, reply: requests.Response, **_: Any) -> None:
        # python-gitlab's errors drop the headers.
        self._thread.wait = _seconds_to_wait(reply.headers)
        with suppress(KeyError, ValueError, ZeroDivisionError):
            self.quota_left = int(reply.headers["RateLimit-Remaining"]) / int(reply.headers["RateLimit-Limit"])

    def _refusal(self, call: str, error: gitlab.GitlabError) -> Exception:
        status = error.response_code or 0
        if status == 429:
            return UnavailableError(f"{self.host} is rate limiting Stopbox", retry_after=self._thread.wait)
        if status >= 500 or status == 408:
            return UnavailableError(f"{self.host} answered {call} with {status}")
        if status == 401:
            return RefusedError(f"{self.host} refused the token; it may have expired or been revoked", status, "")
        reason = self._safe(_reason_in(error.response_body or b""))
        message = f"{self.host} refused {call} with {status}" + (f": {reason}" if reason else "")
        if status == 404:
            return NotFoundError(message)
        return ConflictError(message) if status == 409 else RefusedError(message, status, reason)

    def _safe(self, text: str) -> str:
        return " ".join(text.replace(self._thread.bearer.token, "[token]").split())[:_REASON_LENGTH]

    def _decode(self, reply: requests.Response, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(reply.content, type=shape)
        except msgspec.ValidationError as error:
            raise ForgeError(f"{self.host} sent a reply that Stopbox cannot read: {error}") from None
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise UnavailableError(f"{self.host} did not answer with JSON; is {self.url} GitLab's address?") from None


class _Bearer(requests.auth.AuthBase):
    def __init__(self, token: str) -> None:
        self.token = token.strip()
        # The HTTP library would quote a malformed header in its error.
        if not re.fullmatch(r"[!-~]+", self.token):
            raise InputError("the GitLab token is empty, or holds a space or a character that no token has")

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self.token}"
        return request


def _web_url(url: str) -> str:
    """The instance's address, from that or from its API's."""
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc or parts.query:
        raise InputError("the GitLab URL must look like https://gitlab.example.com, with no user or password in it")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/').removesuffix('/api/v4')}"


def _seconds_to_wait(headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        return max(1.0, float(headers["Retry-After"]))
    with suppress(KeyError, ValueError):
        return max(1.0, float(headers["RateLimit-Reset"]) - time.time())
    return _DEFAULT_WAIT


def _reason_in(body: bytes) -> str:
    """GitLab's own words. Anything else, such as a proxy's page, stays out of errors."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        fields = msgspec.json.decode(body, type=dict[str, Any])
        return str(fields.get("message") or fields.get("error_description") or fields.get("error") or "")
    return ""

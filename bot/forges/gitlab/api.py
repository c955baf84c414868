"""One HTTP call to GitLab at a time: no retry, no sleep, and errors that are safe to show."""

import re
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar
from urllib.parse import parse_qsl, quote, urlsplit

import gitlab
import msgspec
import requests
from msgspec import Struct

from bot.basics.errors import InputError, UnavailableError
from bot.basics.secret import Secret
from bot.forges.decoding import decode
from bot.forges.errors import ConflictError, ForgeError, NotFoundError
from bot.forges.gitlab.payloads import User
from bot.forges.gitlab.queries import EDITORS
from bot.forges.graphql_pauses import GraphQLPauses, NoGraphQLError

T = TypeVar("T")
Page = dict[str, Any]
"""The query that asks for one page of a list."""

PAGE_SIZE = 100
_REASON_LENGTH = 300
_DEFAULT_WAIT = 60.0
_PASSING_GRAPHQL_FAULT = re.compile(r"time(d )?out|internal server error|too many times|try again", re.IGNORECASE)


class GitLabRefusedError(ForgeError):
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
    data: msgspec.Raw = msgspec.Raw(b"null")


class _OwnToken(Struct):
    user_id: int


def segment(name: str) -> str:
    """A project's path, a file's path or a branch, as one part of a URL."""
    return quote(name, safe="")


class GitLabApi:
    """Safe to share between threads: each gets its own connection."""

    def __init__(self, url: str, token: Secret, timeout: float) -> None:
        self.url = _web_url(url)
        self.host = urlsplit(self.url).netloc
        self.quota_left: float | None = None
        self._token = token
        self._timeout = timeout
        self._thread = threading.local()
        self._own_ids: dict[str, int] = {}
        self._pauses = GraphQLPauses()

    def own_id(self) -> int | None:
        """One call for each token, because a new token is often a new user. None while GitLab will not say."""
        token = self._token()
        if token not in self._own_ids:
            with suppress(ForgeError):
                self.learn_own_id(self._ask_own_id())
        return self._own_ids.get(token)

    def learn_own_id(self, user: int) -> None:
        self._own_ids = {self._token(): user}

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

    def pages(self, path: str, shape: type[T], query: Page) -> Iterator[tuple[Sequence[T], Page | None]]:
        """Every page, since a short one need not be the last. Each comes with the query that asks for the next."""
        page: Page | None = {"per_page": PAGE_SIZE, **query}
        previous = None
        while page is not None:
            reply = self._call("GET", path, query=page)
            if reply.content == previous and not (reply.links or "X-Next-Page" in reply.headers):
                return  # This list has no pages.
            page, previous = _next_page(reply, page), reply.content
            yield self._decode(reply, list[shape]), page  # type: ignore[valid-type]

    def list(self, path: str, shape: type[T], **query: Any) -> Iterator[T]:
        for items, _ in self.pages(path, shape, query):
            yield from items

    def send(self, method: str, path: str, body: Mapping[str, Any], shape: type[T]) -> T:
        return self._decode(self._call(method, path, body=body), shape)

    def graphql(self, query: str, shape: type[T], **variables: Any) -> T:
        """After any `ForgeError`, REST may still answer."""
        with self._pauses.asking(query, only_way=query == EDITORS):
            reply = self._post_query(query, variables)
            answer = self._decode_answer(reply, _Faults)
            if not answer.errors:
                return self._decode_answer(reply, _Answer[shape]).data  # type: ignore[valid-type]
            reason = self._safe(answer.errors[0].message)
            if _PASSING_GRAPHQL_FAULT.search(reason):
                raise UnavailableError(f"{self.host} could not answer a query: {reason}")
            # A query that the schema does not allow is never run, so it has no data.
            refusal = NoGraphQLError if bytes(answer.data) == b"null" else ForgeError
            raise refusal(f"{self.host} refused a query: {reason}")

    def _post_query(self, query: str, variables: Mapping[str, Any]) -> requests.Response:
        try:
            return self._call("POST", f"{self.url}/api/graphql", body={"query": query, "variables": variables})
        except ForgeError as error:
            if isinstance(error, GitLabRefusedError) and error.status == 401:
                raise
            raise NoGraphQLError(str(error)) from None

    def _decode_answer(self, reply: requests.Response, shape: type[T]) -> T:
        try:
            return self._decode(reply, shape)
        except (ForgeError, UnavailableError) as error:
            raise NoGraphQLError(str(error)) from None

    def _ask_own_id(self) -> int:
        try:
            return self.get("/user", User).id
        except ForgeError:
            return self.get("/personal_access_tokens/self", _OwnToken).user_id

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
        if (status >= 500 and status != 501) or status == 408:
            return UnavailableError(f"{self.host} answered {call} with {status}")
        if status == 401:
            return GitLabRefusedError(f"{self.host} refused the token; it may have expired or been revoked", status, "")
        reason = self._safe(_reason_in(error.response_body or b""))
        message = f"{self.host} refused {call} with {status}" + (f": {reason}" if reason else "")
        if status == 404:
            return NotFoundError(message)
        return ConflictError(message) if status == 409 else GitLabRefusedError(message, status, reason)

    def _safe(self, text: str) -> str:
        return " ".join(text.replace(self._thread.bearer.token, "[token]").split())[:_REASON_LENGTH]

    def _decode(self, reply: requests.Response, shape: type[T]) -> T:
        try:
            return decode(reply.content, shape)
        except msgspec.ValidationError as error:
            raise ForgeError(f"{self.host} sent a reply that Stopbox cannot read: {error}") from None
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise UnavailableError(f"{self.host} did not answer with JSON; is {self.url} GitLab's address?") from None


def _next_page(reply: requests.Response, query: dict[str, Any]) -> dict[str, Any] | None:
    if "next" in reply.links:
        # Only the query is taken, so that the token goes to no other host that the server may advertise.
        return dict(parse_qsl(urlsplit(reply.links["next"]["url"]).query))
    if number := reply.headers.get("X-Next-Page"):
        return query | {"page": number}
    if reply.links or "X-Next-Page" in reply.headers or "pagination" in query:
        return None
    # A proxy may have dropped the headers, so go on until a page is empty.
    return query | {"page": int(query.get("page", 1)) + 1} if reply.content.strip() != b"[]" else None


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

"""One HTTP request for each call, with typed replies and errors that are safe to show.

PyGithub's object layer is left out: it makes hidden requests, and the forge's rate limit is Stopbox's real limit.
"""

import logging
import math
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol, TypeVar
from urllib.parse import parse_qsl, urlsplit

import msgspec
import requests
from github import Github
from github.Requester import Requester

from bot.basics.errors import InputError, UnavailableError
from bot.forges.decoding import decode
from bot.forges.errors import ConflictError, ForgeError, NotFoundError
from bot.forges.graphql_pauses import GraphQLPauses, NoGraphQLError

T = TypeVar("T")
Query = Mapping[str, str | int]

# Later versions drop `merge_commit_sha`.
API_VERSION = "2022-11-28"
DEFAULT_WAIT = 60.0
PAGE_SIZE = 100
_API_URL = re.compile(r"https?://(?P<host>(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::[0-9]{1,5})?)(?P<path>/[^\s?#]*)?")

# At DEBUG, PyGithub logs every header and body.
logging.getLogger("github.Requester").setLevel(logging.INFO)


class HttpReply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    text: str

    def __repr__(self) -> str:
        return f"Reply({self.status})"


class GitHubRefusedError(ForgeError):
    """Keeps GitHub's words out of its message, since they can echo what was sent."""

    def __init__(self, message: str, reply: HttpReply) -> None:
        super().__init__(message)
        self.status = reply.status
        self._reply = reply

    def says(self, words: str) -> bool:
        return words in self._reply.text.lower()


class MissingError(GitHubRefusedError, NotFoundError):
    pass


class Bearer(Protocol):
    def token(self) -> str: ...

    def renew(self) -> bool:
        """The token was rejected. Whether `token` will now give another."""


class Host:
    """A GitHub server. Safe to share between threads."""

    def __init__(self, api_url: str, timeout: float) -> None:
        self.api_url = api_url.rstrip("/")
        parts = _API_URL.fullmatch(self.api_url)
        if parts is None:
            raise InputError("GitHub's URL must be like https://api.github.com or https://HOST/api/v3")
        self.name = parts["host"].lower() if parts["path"] else parts["host"].lower().removeprefix("api.")
        self.graphql_url = f"{self.api_url.removesuffix('/v3')}/graphql"
        self.graphql_pauses = GraphQLPauses()
        self.quota_left: float | None = None
        self._timeout = math.ceil(timeout)
        self._local = threading.local()

    def send(
        self, method: str, url: str, token: str | None, query: Query | None = None, body: object = None
    ) -> HttpReply:
        headers = {"Accept": "application/vnd.github+json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        try:
            reply = HttpReply(*self._requester().requestJson(method, url, dict(query or {}), headers, body))
        except requests.RequestException as error:
            raise UnavailableError(f"GitHub did not answer {_named(method, url)} ({type(error).__name__})") from None
        except RuntimeError:
            raise ForgeError(f"GitHub redirected {_named(method, url)} elsewhere; check GitHub's URL") from None
        left, limit = (_number(reply.headers, f"x-ratelimit-{name}") for name in ("remaining", "limit"))
        if limit and left is not None and reply.headers.get("x-ratelimit-resource", "core") == "core":
            self.quota_left = left / limit
        return reply

    def _requester(self) -> Requester:
        """One for each thread: they are not safe to share, and this keeps a connection open between jobs."""
        if not hasattr(self._local, "requester"):
            self._local.requester = Github(
                base_url=self.api_url,
                timeout=self._timeout,
                user_agent="stopbox",
                retry=None,
                seconds_between_requests=None,
                seconds_between_writes=None,
                api_version=API_VERSION,
            ).requester
        requester: Requester = self._local.requester
        return requester


class GitHubApi:
    """Calls as one identity. A path that starts with `/` goes after `prefix`."""

    def __init__(self, host: Host, bearer: Bearer | None, prefix: str = "") -> None:
        self._host = host
        self._bearer = bearer
        self._prefix = prefix

    def under(self, prefix: str) -> "GitHubApi":
        return GitHubApi(self._host, self._bearer, prefix)

    def get(self, path: str, shape: type[T], **query: str | int) -> T:
        return _decoded(self._call("GET", path, query), shape)

    def write(self, method: str, path: str, body: object, shape: type[T]) -> T:
        return _decoded(self._call(method, path, body=body), shape)

    def pages(self, path: str, shape: type[T], size_of: Callable[[T], int], **query: str | int) -> Iterator[T]:
        asked: Query | None = {**query, "per_page": PAGE_SIZE}
        previous = None
        while asked is not None:
            reply = self._call("GET", path, asked)
            if reply.text == previous and "link" not in reply.headers:
                return  # This list has no pages.
            page = _decoded(reply, shape)
            yield page
            asked, previous = _next_page(reply, asked, size_of(page)), reply.text

    def each(self, path: str, shape: type[list[T]], **query: str | int) -> Iterator[T]:
        for page in self.pages(path, shape, len, **query):
            yield from page

    def graphql(self, query: str, variables: Mapping[str, object], shape: type[T], *, only_way: bool = False) -> T:
        with self._host.graphql_pauses.asking(query, only_way=only_way):
            try:
                reply = self._call("POST", self._host.graphql_url, body={"query": query, "variables": variables})
            except GitHubRefusedError as error:
                if error.status == 401:
                    raise
                raise NoGraphQLError(f"GitHub answered {error.status} to a GraphQL call") from None
            return _graphql_data(reply, shape)

    def _call(self, method: str, path: str, query: Query | None = None, body: object = None) -> HttpReply:
        url = path if "://" in path else self._prefix + path

        def send(url: str) -> HttpReply:
            return self._host.send(method, url, self._bearer.token() if self._bearer else None, query, body)

        # Neither answer means that GitHub did anything, so even a write is safe to send again.
        reply = send(url)
        if reply.status == 401 and self._bearer and self._bearer.renew():
            reply = send(url)
        if reply.status == 307 and reply.headers.get("location", "").startswith(f"{self._host.api_url}/"):
            reply = send(reply.headers["location"])
        if reply.status >= 300:
            raise _error(_named(method, url), reply)
        return reply


class _GraphQLProblem(msgspec.Struct):
    type: str = ""
    extensions: dict[str, object] = {}

    @property
    def is_against_the_schema(self) -> bool:
        """Such as a field that an older Enterprise Server lacks."""
        return not self.type and "code" in self.extensions


class _GraphQLAnswer(msgspec.Struct):
    data: msgspec.Raw = msgspec.Raw(b"null")
    errors: list[_GraphQLProblem] | None = None


def _error(call: str, reply: HttpReply) -> Exception:
    if _is_rate_limit(reply):
        return UnavailableError(f"GitHub's rate limit stopped {call}", retry_after=_wait(reply))
    if (reply.status >= 500 and reply.status != 501) or reply.status == 408:
        wait = _number(reply.headers, "retry-after")
        return UnavailableError(f"GitHub answered {reply.status} to {call}", retry_after=wait)
    if reply.status in (404, 410):
        return MissingError(f"GitHub found nothing at {call}, or Stopbox may not see it", reply)
    advice = {401: "; check Stopbox's credentials", 403: "; run `stopbox doctor` to check Stopbox's permissions"}
    return GitHubRefusedError(f"GitHub refused {call} with {reply.status}{advice.get(reply.status, '')}", reply)


def _graphql_data(reply: HttpReply, shape: type[T]) -> T:
    try:
        answer = decode(reply.text, _GraphQLAnswer)
        if not answer.errors:
            return decode(answer.data, shape)
    except msgspec.DecodeError:
        raise NoGraphQLError("GitHub's answer to a GraphQL call is not what its schema describes") from None
    if any(problem.is_against_the_schema for problem in answer.errors):
        raise NoGraphQLError("this version of GitHub does not know a GraphQL call")
    raise _graphql_error({problem.type for problem in answer.errors}, reply)


def _graphql_error(kinds: set[str], reply: HttpReply) -> Exception:
    if kinds & {"RATE_LIMITED", "RATE_LIMIT"}:
        return UnavailableError("GitHub's rate limit stopped a GraphQL call", retry_after=_wait(reply))
    if "STALE_DATA" in kinds:
        return ConflictError("the branch has moved")
    if "NOT_FOUND" in kinds:
        return MissingError("GitHub found nothing for a GraphQL call, or Stopbox may not see it", reply)
    if kinds & {"FORBIDDEN", "INSUFFICIENT_SCOPES", "UNPROCESSABLE", "BRANCH_PROTECTION_RULE_VIOLATION"}:
        return GitHubRefusedError(
            "GitHub refused a GraphQL call; check Stopbox's permissions and the branch's rules", reply
        )
    return UnavailableError("GitHub could not finish a GraphQL call")


def _is_rate_limit(reply: HttpReply) -> bool:
    if reply.status != 403:
        return reply.status == 429
    spent = reply.headers.get("x-ratelimit-remaining") == "0"
    return spent or "retry-after" in reply.headers or "rate limit" in reply.text.lower()


def _wait(reply: HttpReply) -> float:
    if (seconds := _number(reply.headers, "retry-after")) is not None:
        return seconds
    if reply.headers.get("x-ratelimit-remaining") == "0" and (reset := _number(reply.headers, "x-ratelimit-reset")):
        return max(reset - time.time(), 1)
    return DEFAULT_WAIT


def _number(headers: Mapping[str, str], name: str) -> float | None:
    value = headers.get(name, "")
    return float(value) if value.isdecimal() else None


def _next_page(reply: HttpReply, asked: Query, size: int) -> Query | None:
    if "link" not in reply.headers:
        # A proxy may have dropped the header, so a full page need not be the last.
        return {**asked, "page": int(asked.get("page", 1)) + 1} if size >= PAGE_SIZE else None
    links = requests.utils.parse_header_links(reply.headers["link"])
    # Only the query is taken: behind a proxy, the server names a host that is not the configured one.
    return next((dict(parse_qsl(urlsplit(link["url"]).query)) for link in links if link.get("rel") == "next"), None)


def _decoded(reply: HttpReply, shape: type[T]) -> T:
    try:
        return decode(reply.text or "null", shape)
    except msgspec.DecodeError:
        raise UnavailableError("GitHub's reply is not what its API describes; check GitHub's URL") from None


def _named(method: str, url: str) -> str:
    return f"{method} {urlsplit(url).path}"


Ignored = dict[str, Any]
"""The shape of a reply that is not read."""

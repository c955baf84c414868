"""A module registry: discovery, the `modules.v1` protocol, and the choice of a version."""

from collections.abc import Iterable
from functools import cached_property
from urllib.parse import quote

import msgspec
from msgspec import Struct

from bot.modules.errors import NoAccessError, UnreadError
from bot.modules.hosts import host_of
from bot.modules.web import REGISTRY_HEADERS, CertificateError, Reply, Web, resolved
from bot.terraform.packages import ModuleRequest, Side
from bot.terraform.sources import Source
from bot.terraform.versions import Constraint, Version, parse_constraint, parse_version


class _Listed(Struct):
    version: str


class _Module(Struct):
    versions: list[_Listed] | None = None


class _Versions(Struct):
    modules: list[_Module]


class _Services(Struct):
    modules: str = msgspec.field(name="modules.v1")


class Download(Struct):
    location: str = ""
    use_registry_credentials: bool | None = None


def registry_of(source: Source) -> str:
    is_opentofu = source.text.lower().removeprefix("tfr://").startswith("registry.opentofu.org/")
    return source.host.removesuffix(":443") or ("registry.opentofu.org" if is_opentofu else "registry.terraform.io")


def constraint_of(request: ModuleRequest) -> Constraint:
    written = (request.version or request.source.version or "").strip()
    constraint = parse_constraint(written, of_module=True) if written else Constraint()
    if constraint is None:
        raise UnreadError("its `version` is not a valid constraint")
    return constraint


def matches(versions: Iterable[str], constraint: Constraint, side: Side) -> list[str]:
    """The best first. A pre-release matches only when it is asked for exactly."""
    parsed = [(version, text) for text in versions if (version := parse_version(text)) and constraint.allows(version)]
    allowed = [(version, text) for version, text in parsed if version.released or constraint.exact]
    allowed.sort(key=lambda each: (is_likely(each[0], constraint, side), each[0]), reverse=True)
    return [text.strip().removeprefix("v") for _, text in allowed]


def is_likely(version: Version, constraint: Constraint, side: Side) -> bool:
    """The base was written for its lower bound's major, whatever its range allows."""
    return side == "head" or constraint.lowest is None or version.major == constraint.lowest.major


class RegistryModule:
    """`base` is where the registry's `modules.v1` is, if a setting says so."""

    def __init__(self, web: Web, source: Source, base: str | None, token: str | None, *, lends_token: bool) -> None:
        self._web = web
        self._host = registry_of(source)
        start = source.text.lower().find(source.path)
        self._path = quote(source.text[start : start + len(source.path)])
        self._given_base = base
        self._token = token
        self._lends_token = lends_token

    def versions(self) -> list[str]:
        reply = self._get("versions")
        try:
            modules = msgspec.json.decode(reply.body, type=_Versions).modules
        except (ValueError, RecursionError):
            raise UnreadError(f"{self._host} did not answer with a list of versions") from None
        return [listed.version for module in modules[:1] for listed in module.versions or ()]

    def download(self, version: str) -> Download:
        reply = self._get(f"{quote(version)}/download")
        try:
            found = msgspec.json.decode(reply.body, type=Download)
        except (ValueError, RecursionError):
            found = Download()
        location = found.location or reply.headers.get("X-Terraform-Get", "")
        if not location:
            raise UnreadError(f"{self._host} did not say where version {version} is")
        return Download(absolute(reply.url, location), found.use_registry_credentials)

    def token_for(self, url: str) -> str | None:
        """Terraform also lends it to the host that the registry names for its API."""
        own = {host_of(self._given_base or f"https://{self._host}")}
        return self._token if host_of(url) in (own | {host_of(self._base)} if self._lends_token else own) else None

    def _get(self, action: str) -> Reply:
        url = f"{self._base.rstrip('/')}/{self._path}/{action}"
        return self._web.request(url, token=self.token_for(url), headers=REGISTRY_HEADERS)

    @cached_property
    def _base(self) -> str:
        if self._given_base:
            return self._given_base
        try:
            reply = self._discover()
            return resolved(reply.url, msgspec.json.decode(reply.body, type=_Services).modules)
        except (ValueError, RecursionError):
            raise NoAccessError(f"{self._host} does not answer as a module registry") from None

    def _discover(self) -> Reply:
        address = f"{self._host}/.well-known/terraform.json"
        try:
            return self._web.request(f"https://{address}", token=self._token, headers=REGISTRY_HEADERS)
        except CertificateError:
            if not host_of(f"https://{address}").is_loopback:
                raise
        return self._web.request(f"http://{address}", token=self._token, headers=REGISTRY_HEADERS)


def absolute(url: str, location: str) -> str:
    """`urljoin` would drop the `//` that starts a subdirectory."""
    if not location.startswith(("/", "./", "../")):
        return location
    if location.startswith("//"):
        return f"{url.partition(':')[0]}:{location}"
    place, mark, query = location.partition("?")
    path, slashes, subdirectory = place.partition("//")
    return resolved(url, path) + slashes + subdirectory + mark + query

"""From a request to a package: through the cache, a registry, pointers, and at last git or an archive."""

import hashlib
import io
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache, partial
from urllib.parse import urlsplit

from msgspec.structs import replace

from bot.basics.cache import BoundedCache
from bot.basics.errors import InputError
from bot.modules.access import Access, Fetched, Origin
from bot.modules.cache import DiskCache, Key
from bot.modules.errors import NoAccessError, PassingError, UnreadError
from bot.modules.guides import PUBLIC_FORGES, guide, pages_of
from bot.modules.locations import Location, joined, locate
from bot.modules.parsed_files import ParsedFiles
from bot.modules.refs import resolve
from bot.modules.registry import RegistryModule, absolute, constraint_of, matches, registry_of
from bot.modules.unpacking import Contents, unpack
from bot.modules.web import MAX_DOWNLOAD_BYTES, Web
from bot.terraform.configuration import Configuration
from bot.terraform.packages import ModuleRequest, Package, Unread
from bot.terraform.paths import ancestors, is_terraform_path, is_within
from bot.terraform.sources import Source, parse_source
from bot.terraform.tree import Tree
from bot.terraform.versions import parse_version

_MAX_POINTERS = 10
_MAX_CACHED_VERSIONS_TRIED = 2000
_PARSED_BYTES_PER_BYTE = 18
_BYTES_PER_PATH = 300
_FULL_VERSION = re.compile(r"\d\.\d+\.\d")
_POINTER = re.compile(
    rb"<meta\s(?=[^<>]{0,999}?name=[\"']?terraform-get\b)[^<>]{0,999}?content=([\"'])([^<>]*?)\1", re.I
)
_SUBMODULE = re.compile(r"^[ \t]*+path[ \t]*+=[ \t]*+(\S++)", re.MULTILINE)


class Fetcher:
    """A `Fetch` for one command or one job. It asks about each package once, however many calls name it."""

    def __init__(self, access: Access, cache: DiskCache, parsed: BoundedCache[Configuration] | None = None) -> None:
        self._access = access
        self._cache = cache
        self._parsed = parsed
        self._code: dict[str, Configuration] = {}
        self._outcomes: dict[Key, Fetched | UnreadError] = {}
        self._versions: dict[Key, list[str]] = {}

    def __call__(self, request: ModuleRequest) -> Package | Unread:
        source = request.source
        web = cache(self._access.web)
        try:
            if source.kind in ("local", "unknown"):
                raise UnreadError("its source is not known from the code, or is not a package")
            fetched = self._from_registry(request, web) if source.kind == "registry" else self._follow(source, web)
            return self.package(fetched, source.subdirectory if source.kind == "registry" else "")
        except NoAccessError as error:
            return Unread(f"{error}; {self._access.advice(source)}")
        except (UnreadError, InputError) as error:
            return Unread(str(error), isinstance(error, PassingError))
        except OSError as error:
            return Unread(f"it could not be downloaded to a temporary folder ({error.strerror})", is_passing=True)

    def package(self, fetched: Fetched, subdirectory: str) -> Package:
        origin = fetched.origin
        code = self._configuration(fetched)
        directory = _expanded(joined(origin.directory, subdirectory), code.tree)
        _refuse_submodule(code, directory)
        page = guide(origin.pages, code.tree.files, directory, origin.version) if origin.pages else None
        return Package(code, directory, origin.version, origin.is_assumed, page)

    def _configuration(self, fetched: Fetched) -> Configuration:
        tree, digest = fetched.tree, fetched.origin.digest
        if digest not in self._code:
            # A forge's tree belongs to its job.
            shared = self._parsed if isinstance(tree, Contents) else None
            self._code[digest] = (shared and shared.get(digest)) or Configuration(tree, saved=ParsedFiles(self._cache))
            if shared and isinstance(tree, Contents):
                shared.put(digest, self._code[digest], _memory_for(tree))
        return self._code[digest]

    def _from_registry(self, request: ModuleRequest, web: Callable[[], Web]) -> Fetched:
        source, constraint = request.source, constraint_of(request)
        key = ("registry", self._access.scope(source), registry_of(source), source.path)

        @cache
        def module() -> RegistryModule:
            return RegistryModule(web(), source, *self._access.registry(source), lends_token=self._access.is_local)

        def listed() -> list[str]:
            if key not in self._versions:
                self._versions[key] = module().versions()
                self._cache.put(key, self._versions[key])
            return self._versions[key]

        def download(version: str) -> Fetched:
            spelt = next(iter(matches(listed(), constraint, request.side)), None)
            if spelt is None:
                raise UnreadError(f"{registry_of(source)} has no version {version} of it")
            found = module().download(spelt)
            token = module().token_for if found.use_registry_credentials else None
            fetched = self._follow(parse_source(found.location), web, hops=1, token=token)
            return replace(fetched, origin=replace(fetched.origin, version=version, is_assumed=False))

        if constraint.exact:
            return self._remembered((*key, str(constraint.exact)), partial(download, str(constraint.exact)), True)
        try:
            self._refuse_offline()
            newest = next(iter(matches(listed(), constraint, request.side)), None)
            if newest is None:
                raise UnreadError(f"{registry_of(source)} has no version of it that its `version` allows")
            version = str(parse_version(newest))
            fetched = self._remembered((*key, version), partial(download, version), True)
        except UnreadError as error:
            known = self._cache.get(key, list[str]) if self._access.offline or isinstance(error, PassingError) else None
            candidates = matches(known or (), constraint, request.side)[:_MAX_CACHED_VERSIONS_TRIED]
            held = next(filter(None, (self._recall((*key, str(parse_version(each)))) for each in candidates)), None)
            if held is None:
                raise
            fetched = held
        return replace(fetched, origin=replace(fetched.origin, is_assumed=True))

    def _follow(
        self,
        source: Source,
        web: Callable[[], Web],
        hops: int = 0,
        token: Callable[[str], str | None] | None = None,
    ) -> Fetched:
        if hops > _MAX_POINTERS:
            raise UnreadError(f"its address leads through more than {_MAX_POINTERS} others")
        location = locate(source.text)
        key = (location.kind, location.url, location.ref or "", location.checksum or "")
        if location.kind == "git":
            fetched = self._access.through_forge(source, location) or self._from_git(key, source, location, web)
            origin = replace(fetched.origin, version=source.version or fetched.origin.version)
        else:
            is_exact = bool(location.checksum or _FULL_VERSION.search(location.url.split("/", 3)[-1]))
            is_archive = location.kind == "archive" or token is not None
            download = (
                partial(_archive, location, web, token) if is_archive else partial(self._pointed, location, web, hops)
            )
            # Whoever points here keeps the result. An address that it signs is never the same twice.
            fetched = download() if hops else self._remembered(key, download, is_exact)
            is_assumed = fetched.origin.is_assumed or not is_exact
            origin = replace(fetched.origin, version=source.version or fetched.origin.version, is_assumed=is_assumed)
        return Fetched(fetched.tree, replace(origin, directory=joined(origin.directory, location.subdirectory)))

    def _pointed(self, location: Location, web: Callable[[], Web], hops: int) -> Fetched:
        from html import unescape

        reply = web().request(f"{location.url}{'&' if '?' in location.url else '?'}terraform-get=1")
        tag = _POINTER.search(reply.body[:100_000])
        target = reply.headers.get("X-Terraform-Get") or (unescape(tag[2].decode(errors="replace")) if tag else "")
        if not target:
            raise UnreadError("its address is neither an archive nor a pointer to a module")
        return self._follow(parse_source(absolute(reply.url, target)), web, hops + 1)

    def _from_git(self, key: Key, source: Source, location: Location, web: Callable[[], Web]) -> Fetched:
        is_on_disk = location.url.startswith("file:")
        if is_on_disk and not self._access.is_local:
            raise UnreadError("the server reads no module from its own disk")

        def download() -> Fetched:
            git = self._access.git(web(), location.url)
            revision = resolve(location.ref, git.refs())
            of_commit = ("commit", location.url, revision.commit)
            fetched = self._recall(of_commit) or self._keep(of_commit, fetched_from(git.contents(revision)))
            forge = PUBLIC_FORGES.get(source.host)
            pages = forge and pages_of(forge, f"https://{source.host}/{source.path}", revision.commit)
            tag = None if revision.is_branch else parse_version((revision.name or "").rpartition("/")[2])
            origin = Origin(fetched.origin.digest, "", str(tag) if tag else None, revision.is_branch, pages)
            return Fetched(fetched.tree, origin)

        is_exact = source.is_commit or bool(_FULL_VERSION.search(location.ref or ""))
        return self._remembered(key, download, is_exact and not is_on_disk, needs_network=not is_on_disk)

    def _remembered(
        self, key: Key, download: Callable[[], Fetched], is_exact: bool, *, needs_network: bool = True
    ) -> Fetched:
        """What can move is asked for again, and its last copy stands in while its host is away."""
        if key not in self._outcomes:
            held = self._recall(key)
            try:
                if held and is_exact and not held.origin.is_assumed:
                    self._outcomes[key] = held
                else:
                    if needs_network:
                        self._refuse_offline()
                    self._outcomes[key] = self._keep(key, download())
            except UnreadError as error:
                may_stand_in = self._access.offline or isinstance(error, PassingError)
                self._outcomes[key] = held if held and may_stand_in else error
        outcome = self._outcomes[key]
        if isinstance(outcome, UnreadError):
            raise outcome
        return outcome

    def _refuse_offline(self) -> None:
        if self._access.offline:
            raise UnreadError(f"it is neither in .terraform/modules nor cached, and {self._access.offline}")

    def _recall(self, key: Key) -> Fetched | None:
        origin = self._cache.get(key, Origin)
        if origin is None:
            return None
        code = self._code.get(origin.digest) or (self._parsed and self._parsed.get(origin.digest))
        tree = code.tree if code else self._cache.get(("contents", origin.digest), Contents)
        return Fetched(tree, origin) if tree else None

    def _keep(self, key: Key, fetched: Fetched) -> Fetched:
        if isinstance(fetched.tree, Contents):
            self._cache.put(("contents", fetched.origin.digest), fetched.tree)
            self._cache.put(key, fetched.origin)
        return fetched


def fetched_from(tree: Tree) -> Fetched:
    return Fetched(tree, Origin(hashlib.sha256(ascii(sorted(tree.files.items())).encode()).hexdigest()))


def _archive(location: Location, web: Callable[[], Web], token: Callable[[str], str | None] | None) -> Fetched:
    body = web().request(location.url, token=token and token(location.url), limit=MAX_DOWNLOAD_BYTES).body
    kind, _, expected = (location.checksum or "").lower().rpartition(":")
    kind = kind or {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}.get(len(expected), "")
    if kind in ("md5", "sha1", "sha256", "sha512") and hashlib.new(kind, body).hexdigest() != expected:
        raise UnreadError(f"the archive from {urlsplit(location.url).hostname} does not match its `checksum`")
    return fetched_from(unpack(io.BytesIO(body)))


def _expanded(directory: str, tree: Tree) -> str:
    if not re.search(r"[*?\[]", directory):
        return directory
    parts = directory.split("/")
    last = max(at for at, part in enumerate(parts) if re.search(r"[*?\[]", part)) + 1
    folders = {folder for path in tree.files for folder in ancestors(path)[:-1] if folder.count("/") == last - 1}
    found = [folder for folder in folders if all(map(fnmatchcase, folder.split("/"), parts))]
    if len(found) != 1:
        raise UnreadError(f"its subdirectory is a pattern that matches {len(found)} folders, and not one")
    return joined(found[0], *parts[last:])


def _refuse_submodule(code: Configuration, directory: str) -> None:
    """It would otherwise look like a module that is gone."""
    if ".gitmodules" in code.tree.files and directory not in code.files.by_directory:
        paths = _SUBMODULE.findall(code.tree.read(".gitmodules").decode(errors="replace"))
        if any(is_within(directory, path) for path in paths):
            raise UnreadError("it lies in a git submodule, which Stopbox does not fetch")


def _memory_for(contents: Contents) -> int:
    kept = contents.kept.items()
    weighed = (len(data) * (_PARSED_BYTES_PER_BYTE if is_terraform_path(path) else 1) for path, data in kept)
    return sum(weighed) + _BYTES_PER_PATH * len(contents.files)

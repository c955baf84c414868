"""Modules for the commands, found as Terraform finds them."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from bot.modules import trust
from bot.modules.cache import DiskCache, cache_home
from bot.modules.cli_configuration import CliConfiguration
from bot.modules.errors import UnreadError
from bot.modules.fetcher import Fetcher
from bot.modules.hosts import SETTING, AllowedHosts
from bot.modules.installed import InstalledModules
from bot.modules.locations import Location
from bot.modules.refs import Git
from bot.modules.registry import registry_of
from bot.modules.web import Web
from bot.terraform.packages import Fetch, ModuleRequest, Package, Unread
from bot.terraform.sources import Source

_SECONDS_FOR_A_MODULE = 60


def local_fetch(
    directory: Path, *, offline: bool, download: bool = True, environment: Mapping[str, str] = os.environ
) -> Fetch:
    """From a `.terraform/modules` in or below `directory`, else from the cache, else from the source."""
    disk = DiskCache(cache_home(environment) / "modules")
    why_not = "--offline is set" if offline else None if download else "`stopbox forecast` would download it"
    fetcher = Fetcher(_LocalAccess(environment, disk, why_not), disk)
    installed = InstalledModules(directory, environment.get("TF_DATA_DIR"))
    trusted = environment.get(trust.SETTING, "").replace(",", " ").split()

    @cache
    def fetch(request: ModuleRequest) -> Package | Unread:
        try:
            found = installed.find(request)
            answer = fetcher.package(found, request.source.subdirectory) if found else fetcher(request)
            return trust.with_trust(answer, request.source, trusted)
        except UnreadError as error:
            return Unread(str(error))

    return fetch


class _LocalAccess:
    is_local = True

    def __init__(self, environment: Mapping[str, str], disk: DiskCache, offline: str | None) -> None:
        self.offline = offline
        self._environment = environment
        self._disk = disk
        self._settings = CliConfiguration(environment)
        hosts = environment.get(SETTING)
        self._hosts = None if hosts is None else AllowedHosts(hosts.replace(",", " ").split())

    def web(self) -> Web:
        return Web(self._hosts, self._disk, _SECONDS_FOR_A_MODULE, self._settings.login)

    def scope(self, source: Source) -> str:
        return ""

    def registry(self, source: Source) -> tuple[str | None, str | None]:
        host = registry_of(source)
        for_terragrunt = self._environment.get("TG_TF_REGISTRY_TOKEN") if source.text.startswith("tfr:") else None
        return self._settings.modules_url(host), self._settings.token(host) or (for_terragrunt if source.host else None)

    def git(self, web: Web, url: str) -> Git:
        from shutil import which

        if which("git", path=self._environment.get("PATH")):
            from bot.modules.git_program import GitProgram

            return GitProgram(web, url, self._environment)
        if url.startswith("file:"):
            raise UnreadError("a repository on disk needs git, which is not on PATH")
        from bot.modules.git_http import GitOverHttp

        return GitOverHttp(web, url)

    def through_forge(self, source: Source, location: Location) -> None:
        return None

    def advice(self, source: Source) -> str:
        if source.kind != "registry":
            return "if it is private, put a login for its host in .netrc"
        host = registry_of(source)
        if ":" in host:
            return f"if it is private, give the CLI configuration a `credentials` block for {host}"
        return f"if it is private, set TF_TOKEN_{host.replace('-', '__').replace('.', '_')}"

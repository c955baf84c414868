"""The `STOPBOX_MODULE_*` settings."""

from collections.abc import Sequence
from pathlib import Path

from bot.basics.errors import InputError
from bot.forges.protocol import Forge
from bot.modules.cache import DEFAULT_BYTES, DiskCache, cache_home
from bot.modules.hosts import PUBLIC_HOSTS, AllowedHosts, host_of
from bot.modules.server import Modules
from bot.server import setting_forms as forms
from bot.server.settings import Settings, naming


def modules_from(settings: Settings, forges: Sequence[Forge]) -> Modules | None:
    """None when nothing is to be fetched."""
    own = [host_of(f"https://{forge.host}") for forge in forges]
    default = [*PUBLIC_HOSTS, *(str(host) if host.port != 443 else f"{host}:443" for host in own)]
    listed = settings.words("MODULE_HOSTS") or ("default",)
    hosts = AllowedHosts(listed, default)
    tokens = settings.secret("MODULE_TOKENS", _tokens)
    gitlab_token = settings.secret("GITLAB_TOKEN", forms.token)
    with naming("MODULE_REGISTRIES"):
        given = _by_host(settings.text("MODULE_REGISTRIES", ""), "URL")
        registries = {host: forms.base_url(url) for host, url in given.items()}
    folder = Path(settings.text("MODULE_CACHE_DIR") or cache_home() / "server-modules")
    megabytes = settings.count("MODULE_CACHE_MEGABYTES", DEFAULT_BYTES // 2**20, least=0, most=2**20)
    readers = settings.words("MODULE_READERS")
    trusted = settings.words("TRUSTED_MODULES")

    def token(host: str) -> str | None:
        is_own_gitlab = any((forge.name, forge.host.lower()) == ("gitlab", host) for forge in forges)
        named = _by_host(tokens(), "TOKEN").get(host) if tokens else None
        return named or (gitlab_token() if gitlab_token and is_own_gitlab else None)

    if settings.is_empty("MODULE_HOSTS"):
        return None
    # What came from a host that has since been taken off the list must not be found.
    cache = DiskCache(folder, megabytes * 2**20, prefix=listed)
    return Modules(hosts, cache, token, registries, readers, trusted)


def _tokens(text: str) -> str:
    for value in _by_host(text, "TOKEN").values():
        forms.token(value)
    return text


def _by_host(text: str, what: str) -> dict[str, str]:
    pairs = [word.partition("=") for word in text.replace(",", " ").split()]
    if not all(host and value and "/" not in host for host, _, value in pairs):
        raise InputError(f"must be pairs like HOST={what}, with commas or spaces between them")
    return {host.lower(): value for host, _, value in pairs}

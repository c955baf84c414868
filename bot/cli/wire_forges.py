"""GitHub and GitLab, each if it has credentials. A forge's library is loaded only when it is used."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from bot.basics.errors import InputError
from bot.cli import setting_forms as forms
from bot.cli.settings import Settings, naming
from bot.cli.wiring_base import Wiring
from bot.forges.model import Event
from bot.forges.protocol import Forge
from bot.vault.rotation import RotatingSecret
from handlers.edge import Headers, Webhook

if TYPE_CHECKING:
    from bot.forges.github.credentials import AppAuth, TokenAuth


def add_github(wiring: Wiring) -> None:
    settings = wiring.settings
    url = settings.url("GITHUB_URL", "https://api.github.com")
    secret = settings.secret("GITHUB_WEBHOOK_SECRET", forms.one_line)
    credentials = _github_credentials(settings)
    if credentials:
        from bot.forges.github import webhooks
        from bot.forges.github.forge import GitHubForge

        forge = GitHubForge(url, credentials)
        wiring.add_forge(forge, _webhook(forge, webhooks.authentic, webhooks.parse, secret))
    elif secret:
        raise InputError("STOPBOX_GITHUB_WEBHOOK_SECRET needs STOPBOX_GITHUB_APP_ID or STOPBOX_GITHUB_TOKEN beside it.")


def add_gitlab(wiring: Wiring) -> None:
    settings = wiring.settings
    url = settings.url("GITLAB_URL", "https://gitlab.com")
    secrets = (
        settings.secret("GITLAB_WEBHOOK_SECRET", forms.one_line),
        settings.secret("GITLAB_SIGNING_TOKEN", forms.signing_token),
        settings.secret("GITLAB_STATUS_CHECK_SECRET", forms.one_line),
    )
    if token := settings.secret("GITLAB_TOKEN", forms.token):
        from bot.forges.gitlab import webhooks
        from bot.forges.gitlab.forge import GitLabForge

        forge = GitLabForge(url, token)
        wiring.add_forge(forge, _webhook(forge, webhooks.authentic, webhooks.parse, *secrets))
    elif any(secrets):
        raise InputError("GitLab's webhook secrets need STOPBOX_GITLAB_TOKEN beside them.")


def _github_credentials(settings: Settings) -> "AppAuth | TokenAuth | None":
    token = settings.secret("GITHUB_TOKEN", forms.token)
    app_id = settings.secret("GITHUB_APP_ID", forms.app_id)
    key = settings.secret("GITHUB_PRIVATE_KEY", forms.private_key)
    transit_key = settings.text("GITHUB_TRANSIT_KEY")
    if not (token or app_id or key or transit_key):
        return None
    from bot.forges.github.credentials import AppAuth, TokenAuth

    if token and not (app_id or key or transit_key):
        return TokenAuth(token)
    if app_id and key and not (token or transit_key):
        return AppAuth(app_id(), private_key=key)
    if app_id and transit_key and not (token or key):
        return AppAuth(app_id(), sign=_transit_signer(settings, transit_key))
    raise InputError(
        "For GitHub, set either STOPBOX_GITHUB_TOKEN, or STOPBOX_GITHUB_APP_ID with one of "
        "STOPBOX_GITHUB_PRIVATE_KEY and STOPBOX_GITHUB_TRANSIT_KEY."
    )


def _transit_signer(settings: Settings, name: str) -> Callable[[bytes], bytes]:
    from bot.vault.transit import TransitKey

    with naming("GITHUB_TRANSIT_KEY"):
        key = TransitKey(settings.vault(), name)
        key.sign(b"Can Stopbox use this key?")
    return key.sign


def _webhook(
    forge: Forge,
    authentic: Callable[[Headers, bytes, Sequence[str]], bool],
    parse: Callable[[Headers, bytes, str, datetime], Sequence[Event]],
    *secrets: RotatingSecret | None,
) -> Webhook | None:
    given = [secret for secret in secrets if secret]
    if not given:
        return None
    return Webhook(
        forge.name,
        lambda headers, body: authentic(headers, body, [value for secret in given for value in secret.accepted()]),
        lambda headers, body, now: parse(headers, body, forge.host, now),
    )

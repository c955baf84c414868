"""The dashboard, if some forge has a sign-in. The forges must be wired first."""

from urllib.parse import urlsplit

from bot.basics.errors import InputError
from bot.cli import setting_forms as forms
from bot.cli.settings import Settings
from bot.cli.wiring_base import Wiring
from bot.forges.sign_in import Provider, SignIn
from handlers.dashboard.access import LoopbackAccess, is_loopback
from handlers.dashboard.routes import dashboard_routes
from handlers.dashboard.signing_in import ForgeAccess


def add_dashboard(wiring: Wiring) -> None:
    sign_ins = [sign_in for forge in ("github", "gitlab") if (sign_in := _sign_in(wiring, forge))]
    if not sign_ins:
        return
    public_url = wiring.services.public_url
    if public_url is None or not (public_url.startswith("https:") or is_loopback(urlsplit(public_url).hostname)):
        raise InputError("Signing in to the dashboard needs a STOPBOX_PUBLIC_URL that starts with https://.")
    wiring.blueprints.append(dashboard_routes(wiring.services, ForgeAccess(wiring.store, sign_ins, public_url)))


def add_open_dashboard(wiring: Wiring) -> None:
    """The demo's, with no sign-in. No setting leads here."""
    wiring.blueprints.append(dashboard_routes(wiring.services, LoopbackAccess()))


def _sign_in(wiring: Wiring, forge: str) -> SignIn | None:
    prefix = f"{forge.upper()}_CLIENT"
    client_id = wiring.settings.secret(f"{prefix}_ID", forms.token)
    secret = wiring.settings.secret(f"{prefix}_SECRET", forms.token)
    if not (client_id or secret):
        return None
    if not (client_id and secret):
        raise InputError(f"Set both STOPBOX_{prefix}_ID and STOPBOX_{prefix}_SECRET, or neither.")
    if all(one.name != forge for one in wiring.services.forges):
        raise InputError(f"STOPBOX_{prefix}_ID needs Stopbox's own credentials for that forge beside it.")
    return SignIn(_provider(wiring.settings, forge), client_id(), secret)


def _provider(settings: Settings, forge: str) -> Provider:
    if forge == "github":
        from bot.forges.github import sign_in as github

        return github.provider(settings.url("GITHUB_URL", "https://api.github.com"))
    from bot.forges.gitlab import sign_in as gitlab

    return gitlab.provider(settings.url("GITLAB_URL", "https://gitlab.com"))

"""The upload API, Atlantis's webhook and HCP Terraform, from their settings. The forges must be wired first."""

from dataclasses import replace

from bot.basics.errors import InputError
from bot.ci.identity import IdentityTokens, Issuer, default_issuer
from bot.ci.settings import CiSettings
from bot.cli import setting_forms as forms
from bot.cli.settings import Settings
from bot.cli.wiring_base import Wiring
from bot.forges.protocol import Forge
from bot.hcp.api import Api
from bot.hcp.settings import DEFAULT_URL, Hcp
from bot.hcp.workspaces import WorkspaceList
from handlers.atlantis import atlantis_routes
from handlers.hcp import hcp_routes
from handlers.uploads import upload_routes


def add_uploads(wiring: Wiring) -> None:
    settings, forges = wiring.settings, wiring.services.forges
    audience = settings.text("OIDC_AUDIENCE") or wiring.services.public_url
    issuers = [_issuer(settings, forge) for forge in forges]
    atlantis_secret = settings.secret("ATLANTIS_WEBHOOK_SECRET", forms.token)
    accepted = CiSettings(
        forges=tuple((forge.name, forge.host) for forge in forges),
        identity_tokens=IdentityTokens(issuers, audience) if audience else None,
        atlantis_secrets=atlantis_secret.accepted if atlantis_secret else None,
    )
    wiring.blueprints += (upload_routes(wiring.store, accepted), atlantis_routes(wiring.store, accepted))


def add_hcp(wiring: Wiring) -> None:
    settings = wiring.settings
    api = Api(settings.url("HCP_URL", DEFAULT_URL))
    hmac_key = settings.secret("HCP_HMAC_KEY", forms.one_line)
    token = settings.secret("HCP_TOKEN", forms.token)
    if organisations := settings.words("HCP_ORGANIZATIONS"):
        if token is None:
            raise InputError("STOPBOX_HCP_ORGANIZATIONS needs STOPBOX_HCP_TOKEN beside it.")
        wiring.services = replace(wiring.services, hcp_workspaces=WorkspaceList(api, token, organisations))
    if hmac_key:
        hcp = Hcp(api, hmac_key.accepted, token)
        wiring.services = replace(wiring.services, hcp=hcp)
        wiring.blueprints.append(hcp_routes(wiring.store, hcp))


def _issuer(settings: Settings, forge: Forge) -> Issuer:
    prefix = forge.name.upper()
    api_url = settings.url(f"{prefix}_URL", f"https://{forge.host}")
    scheme = api_url.partition(":")[0]
    # GitLab can be served below a path; GitHub's API can have a host of its own.
    web_url = api_url.removesuffix("/api/v4") if forge.name == "gitlab" else f"{scheme}://{forge.host}"
    return Issuer(settings.url(f"{prefix}_OIDC_ISSUER", default_issuer(forge.name, web_url)), forge.name, forge.host)

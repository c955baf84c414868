"""What the GitHub App needs, and GitHub's manifest flow that creates it."""

from urllib.parse import quote, urlencode, urlsplit

from msgspec import Struct

from bot.basics.errors import UnavailableError
from bot.forges.errors import ForgeError
from bot.forges.github.api import GitHubApi, Host

PERMISSIONS = {
    "checks": "write",
    "contents": "write",
    "issues": "read",
    "members": "read",
    "merge_queues": "read",
    "metadata": "read",
    "pull_requests": "write",
    "statuses": "read",
}
# An App gets `check_run`, `check_suite` and the installation events without asking.
EVENTS = ("issue_comment", "merge_group", "pull_request", "push", "repository")


class CreatedApp(Struct, frozen=True):
    id: int
    html_url: str
    pem: str
    webhook_secret: str
    client_id: str
    client_secret: str

    def __repr__(self) -> str:
        return f"CreatedApp({self.id})"


def manifest(name: str, public_url: str, redirect_url: str) -> dict[str, object]:
    return {
        "name": name,
        "description": "Makes Terraform module migrations safe.",
        "url": public_url,
        "hook_attributes": {"url": f"{public_url.rstrip('/')}/webhooks/github"},
        "redirect_url": redirect_url,
        "callback_urls": [f"{public_url.rstrip('/')}/dashboard/callback/github"],
        "public": False,
        "default_permissions": PERMISSIONS,
        "default_events": list(EVENTS),
    }


def form_url(host: Host, organisation: str | None, state: str) -> str:
    """Where the browser posts the manifest."""
    owner = f"/organizations/{quote(organisation, safe='')}" if organisation else ""
    return f"{urlsplit(host.api_url).scheme}://{host.name}{owner}/settings/apps/new?{urlencode({'state': state})}"


def redeem(host: Host, code: str) -> CreatedApp:
    try:
        return GitHubApi(host, None).write("POST", f"/app-manifests/{quote(code, safe='')}/conversions", {}, CreatedApp)
    except (ForgeError, UnavailableError):
        # Their messages name the path, which holds the code, which gives the App's key.
        raise ForgeError("GitHub did not hand over the App's key; its code lasts an hour, and works once") from None

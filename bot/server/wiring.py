"""From settings to the services, the Flask application and the worker.

No forge is called on the way, and a forge's library is loaded only when it is used. The forges are wired first.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING

from flask import Blueprint, Flask

from bot.basics.errors import InputError
from bot.basics.loopback import is_safe_for_sign_in
from bot.ci.identity import IdentityTokens, Issuer, default_issuer
from bot.ci.settings import CiSettings
from bot.forges.model import Event
from bot.forges.protocol import Forge
from bot.forges.sign_in import Provider, SignIn
from bot.hcp.api import HcpApi
from bot.hcp.settings import DEFAULT_URL, Hcp
from bot.hcp.workspaces import WorkspaceList
from bot.server import setting_forms as forms
from bot.server.modules import modules_from
from bot.server.operator_files import OperatorFiles
from bot.server.settings import PREFIX, Settings, naming
from bot.store.database import Store
from bot.vault.rotation import RotatingSecret
from bot.worker.budget import Budget, LongRuns
from bot.worker.notify import notify
from bot.worker.periodic import PeriodicTasks
from bot.worker.pool import Pool
from bot.worker.processes import JobProcesses
from bot.worker.queue import Queue
from bot.worker.runner import Reporting, Runner
from bot.workflows.jobs import run_job
from bot.workflows.session import Services
from handlers.app import create_app
from handlers.atlantis import atlantis_routes
from handlers.dashboard.access import LoopbackAccess
from handlers.dashboard.routes import dashboard_routes
from handlers.dashboard.signing_in import ForgeAccess
from handlers.edge import Edge, Headers, Webhook
from handlers.hcp import hcp_routes
from handlers.uploads import upload_routes

if TYPE_CHECKING:
    from bot.forges.github.credentials import AppAuth, TokenAuth


@dataclass
class Wiring:
    settings: Settings
    services: Services
    queue: Queue
    webhooks: list[Webhook] = field(default_factory=list)
    blueprints: list[Blueprint] = field(default_factory=list)

    @cached_property
    def files(self) -> OperatorFiles:
        return OperatorFiles(self.settings)

    @property
    def store(self) -> Store:
        return self.services.store

    def add_forge(self, forge: Forge, webhook: Webhook | None = None) -> None:
        self.services = replace(self.services, forges=(*self.services.forges, forge))
        if webhook:
            self.webhooks.append(webhook)

    def disconnect(self) -> None:
        """Drop every connection. Later calls make new ones."""
        self.queue.huey.storage.close()
        self.store.close()
        self.settings.close()


Part = Callable[[Wiring], None]
"""Reads its own settings, and adds its forge, routes or services."""


def wire(settings: Settings, more_parts: Sequence[Part] = ()) -> Wiring:
    """`more_parts` come first, so that the upload API knows of a forge that one of them adds."""
    notify_url = settings.secret("NOTIFY_URL", forms.web_url)
    files = OperatorFiles(settings)
    services = Services(
        **files.in_force()._asdict(),
        public_url=settings.url("PUBLIC_URL"),
        notify=partial(notify, notify_url) if notify_url else None,
        store=open_store(settings),
        forges=(),
    )
    wiring = Wiring(settings, services, open_queue(settings, services.store))
    wiring.files = files
    for part in (*more_parts, add_github, add_gitlab, add_modules, _add_uploads, _add_hcp, _add_dashboard):
        part(wiring)
    return wiring


def open_store(settings: Settings) -> Store:
    url = settings.secret("DATABASE_URL", forms.one_line)
    with naming("DATABASE_URL"):
        return Store.open(url.last_read if url else "sqlite:///stopbox.db")


def open_queue(settings: Settings, store: Store) -> Queue:
    """From here on, a job that is enqueued in `store` wakes a worker."""
    url = settings.secret("QUEUE_URL", forms.one_line)
    with naming("QUEUE_URL" if url else "DATABASE_URL"):
        queue = Queue(store.database, url() if url else None)
    store.jobs.on_enqueue = queue.wake
    return queue


def web_app(wiring: Wiring) -> Flask:
    _require_forge(wiring)
    heard = {webhook.forge for webhook in wiring.webhooks}
    for forge in wiring.services.forges:
        if forge.name not in heard:
            raise InputError(f"Set {PREFIX}{forge.name.upper()}_WEBHOOK_SECRET: without it no webhook can be trusted.")
    return create_app(Edge(wiring.store, wiring.webhooks, wiring.blueprints))


def worker_pool(wiring: Wiring, *, isolated: bool = False) -> Pool:
    """Only an `isolated` pool runs its jobs in processes of their own, and so under a budget."""
    _require_forge(wiring)
    settings, services, usual = wiring.settings, wiring.services, Budget()
    threads = settings.count("WORKER_THREADS", 4, most=64)
    budget = Budget(
        settings.number("JOB_SECONDS", usual.seconds, least=0.1, most=1200),
        settings.count("JOB_MEGABYTES", usual.megabytes, least=128, most=2**20),
    )
    long_runs = LongRuns(max(threads // 2, 1))
    processes = JobProcesses(services, settings, wiring.files, budget, long_runs) if isolated else None
    runner = Runner(
        services.store,
        processes.run if processes else partial(run_job, services),
        Reporting.through(processes.call) if processes else Reporting.in_process(services),
        lease_seconds=settings.number("LEASE_SECONDS", 30, least=0.5, most=3600),
        threads=threads,
        not_now=long_runs.waiting,
    )
    periodic = PeriodicTasks(
        services.store,
        services.forges,
        sweep_seconds=settings.number("SWEEP_SECONDS", PeriodicTasks.sweep_seconds, least=0.5),
        discovery_seconds=settings.number("DISCOVERY_SECONDS", PeriodicTasks.discovery_seconds),
        keep_days=settings.number("KEEP_DAYS", PeriodicTasks.keep_days, least=7, most=36500),
        files_digest=wiring.files.digest,
    )
    return Pool(runner, wiring.queue, periodic, processes, stop_seconds=settings.number("STOP_SECONDS", 10, most=3600))


def _require_forge(wiring: Wiring) -> None:
    if not wiring.services.forges:
        raise InputError(
            "No forge is configured. Run `stopbox setup`, or set "
            "STOPBOX_GITHUB_APP_ID, STOPBOX_GITHUB_TOKEN or STOPBOX_GITLAB_TOKEN."
        )


def add_reloading(wiring: Wiring) -> None:
    """For a process that lives long. It must also keep `wiring.files` fresh."""
    wiring.services = replace(wiring.services, in_force=wiring.files.in_force)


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


def add_modules(wiring: Wiring) -> None:
    wiring.services = replace(wiring.services, modules=modules_from(wiring.settings, wiring.services.forges))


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


def _add_uploads(wiring: Wiring) -> None:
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


def _issuer(settings: Settings, forge: Forge) -> Issuer:
    prefix = forge.name.upper()
    api_url = settings.url(f"{prefix}_URL", f"https://{forge.host}")
    scheme = api_url.partition(":")[0]
    # GitLab can be served below a path; GitHub's API can have a host of its own.
    web_url = api_url.removesuffix("/api/v4") if forge.name == "gitlab" else f"{scheme}://{forge.host}"
    return Issuer(settings.url(f"{prefix}_OIDC_ISSUER", default_issuer(forge.name, web_url)), forge.name, forge.host)


def _add_hcp(wiring: Wiring) -> None:
    settings = wiring.settings
    api = HcpApi(settings.url("HCP_URL", DEFAULT_URL))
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


def _add_dashboard(wiring: Wiring) -> None:
    sign_ins = [sign_in for forge in ("github", "gitlab") if (sign_in := _sign_in(wiring, forge))]
    if not sign_ins:
        return
    public_url = wiring.services.public_url
    if public_url is None or not is_safe_for_sign_in(public_url):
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

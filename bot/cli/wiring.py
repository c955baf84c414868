"""From settings to the services, the Flask application and the worker. No forge is called on the way."""

from collections.abc import Sequence
from functools import partial

from flask import Flask

from bot.basics.errors import InputError
from bot.cli import setting_forms as forms
from bot.cli import wire_ci, wire_dashboard, wire_forges
from bot.cli.settings import PREFIX, Settings, naming
from bot.cli.wiring_base import Part, Wiring
from bot.migration.recipe_book import RecipeBook
from bot.policy.loading import OperatorPolicy, load_operator_policy
from bot.recipes.loading import built_in, from_folder
from bot.store.database import Store
from bot.worker.chores import Chores
from bot.worker.notify import notify
from bot.worker.pool import Pool
from bot.worker.queue import Queue
from bot.worker.runner import Runner
from bot.workflows.jobs import report_failure, run_job
from bot.workflows.services import Services
from handlers.app import create_app
from handlers.edge import Edge

_PARTS: tuple[Part, ...] = (
    wire_forges.add_github,
    wire_forges.add_gitlab,
    wire_ci.add_uploads,
    wire_ci.add_hcp,
    wire_dashboard.add_dashboard,
)
_MAX_POLICY_BYTES = 4 * 1024 * 1024


def wire(settings: Settings, more_parts: Sequence[Part] = ()) -> Wiring:
    """`more_parts` come first, so that the upload API knows of a forge that one of them adds."""
    notify_url = settings.secret("NOTIFY_URL", forms.web_url)
    services = Services(
        policy=_policy(settings),
        recipes=_recipes(settings),
        public_url=settings.url("PUBLIC_URL"),
        notify=partial(notify, notify_url) if notify_url else None,
        store=open_store(settings),
        forges=(),
    )
    wiring = Wiring(settings, services, open_queue(settings, services.store))
    for part in (*more_parts, *_PARTS):
        part(wiring)
    return wiring


def open_store(settings: Settings) -> Store:
    url = settings.secret("DATABASE_URL", forms.one_line)
    with naming("DATABASE_URL"):
        return Store.open(url.last_read if url else "sqlite:///stopbox.db")


def open_queue(settings: Settings, store: Store) -> Queue:
    """From here on, a job that is marked in `store` wakes a worker."""
    url = settings.secret("QUEUE_URL", forms.one_line)
    with naming("QUEUE_URL" if url else "DATABASE_URL"):
        queue = Queue(store.database, url() if url else None)
    store.jobs.on_mark = queue.wake
    return queue


def web_app(wiring: Wiring) -> Flask:
    _require_forge(wiring)
    heard = {webhook.forge for webhook in wiring.webhooks}
    for forge in wiring.services.forges:
        if forge.name not in heard:
            raise InputError(f"Set {PREFIX}{forge.name.upper()}_WEBHOOK_SECRET: without it no webhook can be trusted.")
    return create_app(Edge(wiring.store, wiring.webhooks, wiring.blueprints))


def worker_pool(wiring: Wiring) -> Pool:
    _require_forge(wiring)
    settings, services = wiring.settings, wiring.services
    runner = Runner(
        services.store,
        partial(run_job, services),
        partial(report_failure, services),
        lease_seconds=settings.number("LEASE_SECONDS", 30, least=0.5, most=3600),
        threads=settings.count("WORKER_THREADS", 4, most=64),
    )
    chores = Chores(
        services.store,
        services.forges,
        sweep_seconds=settings.number("SWEEP_SECONDS", Chores.sweep_seconds, least=0.5),
        discovery_seconds=settings.number("DISCOVERY_SECONDS", Chores.discovery_seconds),
        keep_days=settings.number("KEEP_DAYS", Chores.keep_days, least=7, most=36500),
    )
    return Pool(runner, wiring.queue, chores, stop_seconds=settings.number("STOP_SECONDS", 10, most=3600))


def _require_forge(wiring: Wiring) -> None:
    if not wiring.services.forges:
        raise InputError(
            "No forge is configured. Run `stopbox setup`, or set "
            "STOPBOX_GITHUB_APP_ID, STOPBOX_GITHUB_TOKEN or STOPBOX_GITLAB_TOKEN."
        )


def _policy(settings: Settings) -> OperatorPolicy:
    file = settings.text("POLICY_FILE")
    with naming("POLICY_FILE"):
        return load_operator_policy(forms.file_bytes(file, _MAX_POLICY_BYTES), file) if file else OperatorPolicy()


def _recipes(settings: Settings) -> RecipeBook:
    folder = settings.text("RECIPES_DIR")
    with naming("RECIPES_DIR"):
        return built_in().with_recipes(from_folder(folder)) if folder else built_in()

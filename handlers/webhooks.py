"""A forge's webhook: check the signature, durably enqueue its jobs, then answer."""

import logging
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

from flask import Blueprint, Response, request
from prometheus_client import Counter
from werkzeug.exceptions import RequestEntityTooLarge, Unauthorized

from bot.basics.errors import UnavailableError
from bot.basics.logs import log_context
from bot.basics.refs import PullRef
from bot.forges.model import Event
from bot.store.database import Store
from bot.store.deliveries import Delivery
from handlers.body import read_body
from handlers.edge import Edge, Headers, Webhook

_OUTCOMES = ("stored", "ignored", "malformed", "unauthentic", "oversized", "unavailable")
_DELIVERY_HEADERS = ("x-github-delivery", "webhook-id", "idempotency-key", "x-gitlab-event-uuid")
_DELIVERY_ID = re.compile(r"[\w-]{1,80}", re.ASCII)
_WEBHOOKS = Counter("stopbox_webhooks", "Webhook deliveries, by what became of them.", ["forge", "outcome"])
_log = logging.getLogger(__name__)


def webhook_routes(edge: Edge) -> Blueprint:
    routes = Blueprint("webhooks", __name__)
    for webhook in edge.webhooks:
        view = partial(_receive, edge.store, webhook)
        routes.add_url_rule(f"/webhooks/{webhook.forge}", webhook.forge, view, methods=["POST"])
        for outcome in _OUTCOMES:
            _WEBHOOKS.labels(webhook.forge, outcome)  # Starting at zero lets an alert see the first one.
    return routes


def _receive(store: Store, webhook: Webhook) -> Response:
    headers = _headers()
    delivery = _delivery_id(headers)
    with log_context(forge=webhook.forge, delivery=delivery):
        try:
            return _accept(store, webhook, headers, delivery)
        except RequestEntityTooLarge:
            _note(webhook, "oversized", logging.WARNING)
            raise
        except UnavailableError:
            _note(webhook, "unavailable", logging.ERROR)
            raise


def _accept(store: Store, webhook: Webhook, headers: Headers, delivery: str | None) -> Response:
    body = read_body()
    if not webhook.authentic(headers, body):
        _note(webhook, "unauthentic", logging.WARNING)
        raise Unauthorized("The signature does not match. Does the webhook have the secret that Stopbox was given?")
    outage = None
    try:
        now = store.now()
    except UnavailableError as error:
        now, outage = datetime.now(UTC), error
    try:
        events = webhook.parse(headers, body, now)
    except Exception as error:
        # Sending it again would not help, and GitLab disables a hook that is refused.
        _note(webhook, "malformed", logging.WARNING, error=error)
        return _answer("malformed")
    if events:
        _store(store, _delivery(delivery, events), outage)
    outcome = "stored" if events else "ignored"
    _note(webhook, outcome, logging.INFO, events)
    return _answer(outcome)


def _store(store: Store, delivery: Delivery, outage: UnavailableError | None) -> None:
    try:
        if outage:
            raise outage
        store.deliveries.add(delivery)
    except UnavailableError:
        # Only what is still right when it comes late. A review finds the pushes that it has missed.
        store.deliveries.add_later(Delivery(delivery.id, repos=delivery.repos, jobs=delivery.jobs))
        raise


def _delivery(delivery_id: str | None, events: Sequence[Event]) -> Delivery:
    installed = [event for event in events if not event.uninstalled]
    return Delivery(
        delivery_id,
        repos=[event.repo for event in installed],
        pushes=[(PullRef(event.repo.ref, event.pushed[0]), event.pushed[1]) for event in installed if event.pushed],
        jobs=[job for event in installed for job in event.jobs],
        uninstalled=[event.repo.ref for event in events if event.uninstalled],
    )


def _headers() -> Headers:
    """A plain dict, since each look at Flask's own headers goes through the whole WSGI environment."""
    return {name[5:].replace("_", "-").lower(): value for name, value in request.environ.items() if name[:5] == "HTTP_"}


def _delivery_id(headers: Headers) -> str | None:
    given = next((value for name in _DELIVERY_HEADERS if (value := headers.get(name))), "")
    return given if _DELIVERY_ID.fullmatch(given) else None


def _note(
    webhook: Webhook, outcome: str, level: int, events: Sequence[Event] = (), error: Exception | None = None
) -> None:
    _WEBHOOKS.labels(webhook.forge, outcome).inc()
    pulls = [f"{job.repo}#{job.subject}" for event in events for job in event.jobs if job.kind == "pull"]
    _log.log(level, "webhook %s", outcome, exc_info=error, extra={"pull": " ".join(pulls)} if pulls else None)


def _answer(outcome: str) -> Response:
    return Response(f'{{"outcome": "{outcome}"}}\n', 202, content_type="application/json")

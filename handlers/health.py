"""Liveness and readiness. Neither asks a forge or Vault, since a webhook can be stored without them."""

from flask import Blueprint

from bot.store.database import Store


def health_routes(store: Store) -> Blueprint:
    routes = Blueprint("health", __name__)

    @routes.get("/healthz")
    def alive() -> dict[str, str]:
        return {"status": "alive"}

    @routes.get("/readyz")
    def ready() -> dict[str, str]:
        store.ping_writing()
        return {"status": "ready"}

    return routes

"""What the parts of the server are joined to."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from flask import Blueprint

from bot.cli.settings import Settings
from bot.forges.protocol import Forge
from bot.store.database import Store
from bot.worker.queue import Queue
from bot.workflows.services import Services
from handlers.edge import Webhook


@dataclass
class Wiring:
    settings: Settings
    services: Services
    queue: Queue
    webhooks: list[Webhook] = field(default_factory=list)
    blueprints: list[Blueprint] = field(default_factory=list)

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

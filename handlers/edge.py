"""What the HTTP edge is given to work with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from flask import Blueprint

from bot.forges.model import Event
from bot.store.database import Store

Headers = Mapping[str, str]
"""By lower-case name."""


@dataclass(frozen=True)
class Webhook:
    """How to read what is posted to `/webhooks/FORGE`. Neither function may call a forge or Vault."""

    forge: str
    authentic: Callable[[Headers, bytes], bool]
    parse: Callable[[Headers, bytes, datetime], Sequence[Event]]


@dataclass(frozen=True)
class Edge:
    store: Store
    webhooks: Sequence[Webhook] = ()
    blueprints: Sequence[Blueprint] = ()
    """Further routes, each made with whatever it needs."""

"""What makes the world look like one forge."""

from typing import Literal, Protocol

from bot.forges.protocol import Forge
from bot.sandbox.routing import Reply, Request

CallKind = Literal["read", "write", "sign-in"]


class Face(Protocol):
    """Made from the world, the webhooks and the sandbox's URL. It listens to the world, and emits the webhooks."""

    @property
    def api_url(self) -> str: ...

    def handle(self, request: Request) -> Reply:
        """Called with the world locked. May raise `HttpError`."""

    def kind_of(self, request: Request) -> CallKind: ...

    def rate_limited(self, seconds: float) -> Reply: ...

    def forge(self) -> Forge:
        """A new adapter, with an empty cache, that is signed in to this sandbox."""

    def settings(self) -> dict[str, str]:
        """The `STOPBOX_*` variables that point a server at this sandbox, and keep it from fetching modules."""

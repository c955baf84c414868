"""How a forge says no. Outages and rate limits are `UnavailableError`."""

from bot.basics.errors import StopboxError


class ForgeError(StopboxError):
    """The forge refused the call."""


class NotFoundError(ForgeError):
    pass


class ConflictError(ForgeError):
    """A write lost a race: the branch has moved, or what was to be created exists."""

"""Why a module cannot be had."""

from bot.basics.errors import StopboxError


class UnreadError(StopboxError):
    """The message is a clause. It names hosts at most, since any other part of a URL may be a credential."""


class PassingError(UnreadError):
    """Another try may succeed."""


class NoAccessError(UnreadError):
    """The host hides it or does not have it. Most hosts do not say which."""

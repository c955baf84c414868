"""How the sandbox's world says no."""

from bot.basics.errors import StopboxError


class RefusedError(StopboxError):
    """A real forge would not allow this."""


class MergeRefusedError(RefusedError):
    pass

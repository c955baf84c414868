"""Errors whose message is written for a person and is safe to show."""

from bot.basics.masking import mask_credentials


class StopboxError(Exception):
    """Says what happened and what to do. The message never holds a secret."""


class InputError(StopboxError):
    """A file, setting or argument that cannot be used."""

    def __init__(self, reason: str, *, file: str | None = None, line: int | None = None) -> None:
        self.reason = mask_credentials(reason)
        self.file = file
        self.line = line
        place = ":".join(str(part) for part in (file, line) if part is not None)
        super().__init__(f"{place}: {self.reason}" if place else self.reason)


class UnavailableError(StopboxError):
    """A service that Stopbox needs did not answer. Trying again later can help."""

    def __init__(self, reason: str, *, retry_after: float | None = None) -> None:
        self.retry_after = retry_after
        super().__init__(reason)

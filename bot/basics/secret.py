"""Secrets travel as callables that cache, so that rotation needs no restart."""

from collections.abc import Callable, Sequence

Secret = Callable[[], str]
"""The current value. May call Vault, and raise `UnavailableError`."""

AcceptedSecrets = Callable[[], Sequence[str]]
"""The current value and, for a while after a rotation, the one before. Never blocks, so a webhook may call it."""

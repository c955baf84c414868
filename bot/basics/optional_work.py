"""Lets a job give up work that it can do without, before the job is ended for outgrowing its budget."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

_Value = TypeVar("_Value")

_share_used: ContextVar[Callable[[], float]] = ContextVar("share_used", default=lambda: 0.0)
_most: ContextVar[float | None] = ContextVar("most", default=None)


class GivenUpError(Exception):
    """No `StopboxError`, so that nothing on its way takes it for a fault of the input."""


@contextmanager
def metered(share_used: Callable[[], float]) -> Iterator[None]:
    """Around a job that has a budget. `share_used` is 1 when the job would be ended."""
    with _set(_share_used, share_used):
        yield


@contextmanager
def given_up_at(share: float) -> Iterator[None]:
    """Around the work. Raises `GivenUpError` once the job has used that share of its budget."""
    with _set(_most, share):
        give_up_if_due()
        yield


def give_up_if_due() -> None:
    """Call it now and then in whatever may be long."""
    most = _most.get()
    if most is not None and _share_used.get()() > most:
        raise GivenUpError


@contextmanager
def _set(variable: ContextVar[_Value], value: _Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)

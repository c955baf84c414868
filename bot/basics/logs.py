"""JSON logs. A library's words and an exception's text can quote a secret, so neither is written as it is."""

import json
import logging
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType

from bot.basics.errors import StopboxError
from bot.basics.masking import mask_credentials

_OURS = ("bot", "handlers")
_REPEAT_SECONDS = 10
_STANDARD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_context: ContextVar[Mapping[str, object]] = ContextVar("log_context", default=MappingProxyType({}))
_log = logging.getLogger(__name__)


@contextmanager
def log_context(**fields: object) -> Iterator[None]:
    """Add `fields` to every line that is logged inside."""
    token = _context.set({**_context.get(), **{name: value for name, value in fields.items() if value is not None}})
    try:
        yield
    finally:
        _context.reset(token)


def current_log_context() -> dict[str, object]:
    return dict(_context.get())


def log_as_json(level: str = "info") -> None:
    """Send every log line, and any uncaught exception, to standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    handler.addFilter(_QuietLibraries())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for name in _OURS:
        logging.getLogger(name).setLevel(level.upper())
    sys.excepthook = lambda _kind, error, _frames: _log.critical("crashed", exc_info=error)
    threading.excepthook = lambda failure: _log.critical("a thread crashed", exc_info=failure.exc_value)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage() if _is_ours(record) else _without_values(record),
            **_context.get(),
        }
        if _is_ours(record):
            line.update((name, value) for name, value in vars(record).items() if name not in _STANDARD_ATTRIBUTES)
        if record.exc_info and record.exc_info[1]:
            line["error"] = _describe(record.exc_info[1])
        return mask_credentials(json.dumps(line, default=str))


class _QuietLibraries(logging.Filter):
    """Keeps a library that retries in a tight loop from flooding the log."""

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if _is_ours(record):
            return True
        place = (record.pathname, record.lineno)
        if record.levelno < logging.WARNING or record.created - self._last.get(place, 0) < _REPEAT_SECONDS:
            return False
        self._last[place] = record.created
        return True


def _is_ours(record: logging.LogRecord) -> bool:
    return record.name.partition(".")[0] in _OURS


def _without_values(record: logging.LogRecord) -> str:
    """The message's template, up to the colon after which libraries quote what they were given."""
    return record.msg.partition(": ")[0] if isinstance(record.msg, str) else type(record.msg).__name__


def _describe(error: BaseException, causes: int = 3) -> dict[str, object]:
    described: dict[str, object] = {"type": type(error).__name__}
    if isinstance(error, StopboxError):
        described["reason"] = str(error)
    described["frames"] = [
        f"{frame.f_globals.get('__name__')}:{line} in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ][-30:]
    if causes and (cause := error.__cause__ or error.__context__):
        described["cause"] = _describe(cause, causes - 1)
    return described

"""The operator's policy and recipes, read again while the server runs. What is broken leaves the last good in force."""

import logging
import time
from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

from prometheus_client import Gauge

from bot.basics.errors import InputError
from bot.policy.loading import OperatorPolicy, load_operator_policy
from bot.recipes.book import RecipeBook
from bot.recipes.loading import built_in, from_files, read_folder
from bot.server import setting_forms as forms
from bot.server.settings import PREFIX, Settings, naming
from bot.workflows.posted.runs import digest
from bot.workflows.session import InForce

_T = TypeVar("_T")
_Files = Mapping[str, bytes]

_MAX_POLICY_BYTES = 4 * 1024 * 1024
_LOOK_SECONDS = 2
_STILL_SECONDS = 1
"""Half of a YAML file is often valid, and a ConfigMap can be swapped between two files of a folder."""
_BROKEN = Gauge(
    "stopbox_operator_files_broken",
    "Whether the files cannot be used, so that the last good ones are in force.",
    ["setting"],
    multiprocess_mode="mostrecent",
)
_log = logging.getLogger(__name__)


class _Watched(Generic[_T]):
    """One setting's files. They go by content, since neither a time nor an inode survives every way to replace one."""

    def __init__(self, setting: str, read: Callable[[], _Files], load: Callable[[_Files], _T]) -> None:
        self._setting = PREFIX + setting
        self._read = read
        self._load = load
        self._refused: _Files | str | None = None
        with naming(setting):
            self.adopt(read())

    def adopt(self, files: _Files) -> None:
        self.good = files, self._load(files), digest(*files.values())

    def refresh(self, wait: Callable[[], None]) -> None:
        found = self._look()
        if found == self.good[0]:
            self._refused = None
        elif found != self._refused:
            wait()
            if found == self._look():
                self._try(found)
        _BROKEN.labels(self._setting).set(self._refused is not None)

    def _look(self) -> _Files | str:
        """The files, or why they cannot be read."""
        try:
            return self._read()
        except InputError as error:
            return str(error)

    def _try(self, found: _Files | str) -> None:
        try:
            if isinstance(found, str):
                raise InputError(found)
            for file, data in found.items():
                if not data.strip() and data != self.good[0].get(file):
                    raise InputError("is empty, as if it were about to be written", file=file)
            self.adopt(found)
        except InputError as error:
            self._refused = found
            _log.error("files not reloaded", extra={"setting": self._setting, "reason": str(error)})
        else:
            self._refused = None
            _log.info("files reloaded", extra={"setting": self._setting})


class OperatorFiles:
    """One thread refreshes it, and any may read it. Only at start-up does a broken file raise `InputError`."""

    def __init__(self, settings: Settings) -> None:
        file, folder = settings.text("POLICY_FILE"), settings.text("RECIPES_DIR")
        self._trusted = settings.words("TRUSTED_MODULES")
        self._policy = _Watched(
            "POLICY_FILE", lambda: {file: forms.file_bytes(file, _MAX_POLICY_BYTES)} if file else {}, _policy
        )
        self._recipes = _Watched("RECIPES_DIR", lambda: read_folder(folder) if folder else {}, _recipes)

    def in_force(self) -> InForce:
        files, recipes, of_files = self._recipes.good
        return InForce(self._policy.good[1], recipes, digest(of_files, self._trusted) if files or self._trusted else "")

    def digest(self) -> str:
        return digest(self._policy.good[2], self._recipes.good[2], self._trusted)

    def refresh(self, wait: Callable[[], None] = lambda: time.sleep(_STILL_SECONDS)) -> None:
        self._policy.refresh(wait)
        self._recipes.refresh(wait)

    def keep_fresh(self) -> None:
        while True:
            time.sleep(_LOOK_SECONDS)
            try:
                self.refresh()
            except Exception as error:
                _log.error("reloading crashed", exc_info=error)

    def current_files(self) -> tuple[_Files, _Files]:
        return self._policy.good[0], self._recipes.good[0]

    def adopt_files(self, files: tuple[_Files, _Files]) -> None:
        if files != self.current_files():
            self._policy.adopt(files[0])
            self._recipes.adopt(files[1])


def _policy(files: _Files) -> OperatorPolicy:
    return next((load_operator_policy(data, file) for file, data in files.items()), OperatorPolicy())


def _recipes(files: _Files) -> RecipeBook:
    return built_in().with_recipes(from_files(files))

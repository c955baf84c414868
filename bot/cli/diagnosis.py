"""What `stopbox doctor` says about the installation: its settings, Vault, the database and the queue."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack

from bot.basics.errors import InputError, StopboxError
from bot.cli.scratch_database import NoDatabaseYetError, database_url, existing_store, scratch_wiring
from bot.forges.model import Diagnosis
from bot.report.wording import counted
from bot.server import setting_forms as forms
from bot.server.settings import PREFIX, Settings, naming
from bot.server.wiring import Wiring, web_app, worker_pool
from bot.store.database import Store
from bot.worker.periodic import SWEEP_TIMER
from bot.worker.queue import Queue

_NAME = re.compile(rf"{PREFIX}[A-Z_]+")
_DEFAULT_DATABASE = "sqlite:///stopbox.db"
_LATE_SECONDS = 120
_CORRECT_SETTING = "Mend the setting; the server will not start with it."
_START_A_WORKER = "Start `stopbox serve` or `stopbox worker` with these settings, and read its log."


def wire_what_works(environment: Mapping[str, str], stack: ExitStack) -> tuple[Wiring, list[Diagnosis]]:
    """Each setting that is refused is told of and left out, so that the rest can still be tried."""
    given = {name: value for name, value in environment.items() if name.startswith(PREFIX)}
    left_out: set[str] = set()
    faults: list[Diagnosis] = []
    while True:
        try:
            return stack.enter_context(scratch_wiring(given)), faults
        except StopboxError as error:
            if not given:
                raise
            named = tuple(_NAME.findall(str(error)))
            if not any(name.startswith(named) for name in left_out):  # Else it only follows from leaving one out.
                faults.append(Diagnosis("Settings", False, str(error), _CORRECT_SETTING))
            left_out |= _to_blame(named, given)
            given = {name: value for name, value in given.items() if name not in left_out}


def _to_blame(named: tuple[str, ...], given: Mapping[str, str]) -> set[str]:
    """The first setting that an error names; failing that, those of its kind; failing that, all."""
    prefixes = [*named, *("_".join(name.split("_")[:2]) for name in named), PREFIX]
    return next(found for prefix in prefixes if (found := {name for name in given if name.startswith(prefix)}))


def of_settings(wiring: Wiring) -> Iterator[Diagnosis]:
    faults = []
    for start in (web_app, worker_pool):
        try:
            start(wiring)
        except InputError as error:
            faults.append(Diagnosis("Settings", False, str(error), "The server will not start until then."))
    for given, meant in wiring.settings.misspelt().items():
        faults.append(Diagnosis("Settings", False, f"{given} is not a setting.", f"Did you mean {meant}?"))
    yield from dict.fromkeys(faults) or [Diagnosis("Settings", True, "The server can start with them.")]


def of_vault(settings: Settings, references_read: int) -> Iterator[Diagnosis]:
    if references_read:
        yield Diagnosis("Vault", True, f"Stopbox can log in, and read {counted(references_read, 'secret')}.")
    elif settings.text("VAULT_URL"):
        yield _of_vault_login(settings)


def _of_vault_login(settings: Settings) -> Diagnosis:
    try:
        settings.vault().get("auth/token/lookup-self")
    except StopboxError as error:
        return Diagnosis("Vault", False, str(error), f"Check {PREFIX}VAULT_URL, the login, and that Vault is unsealed.")
    return Diagnosis("Vault", True, "Stopbox can log in.")


def of_database(settings: Settings, sweep_seconds: float) -> Iterator[Diagnosis]:
    try:
        with existing_store(database_url(settings) or _DEFAULT_DATABASE) as store:
            kind = "SQLite" if store.database.is_sqlite else "PostgreSQL"
            yield Diagnosis("Database", True, f"{kind} answers. Repositories known: {len(store.repos.all())}.")
            yield _of_jobs(store, sweep_seconds)
    except NoDatabaseYetError as error:
        mend = f"The server makes it at its first start. If it has started, run this with its {PREFIX}DATABASE_URL."
        yield Diagnosis("Database", None, str(error), mend)
    except StopboxError as error:
        yield Diagnosis("Database", False, str(error), f"Check {PREFIX}DATABASE_URL, and that the database is up.")


def _of_jobs(store: Store, sweep_seconds: float) -> Diagnosis:
    backlog, swept = store.jobs.backlog(), store.timers.age(SWEEP_TIMER)
    if backlog.oldest_due_seconds > _LATE_SECONDS:
        detail = f"{counted(backlog.due, 'job')} due, the oldest for {backlog.oldest_due_seconds / 60:.0f} minutes."
        return Diagnosis("Queue", False, detail, _START_A_WORKER)
    if swept is None or swept > sweep_seconds + _LATE_SECONDS:
        since = "yet" if swept is None else f"for {swept / 60:.0f} minutes"
        return Diagnosis("Queue", False, f"No worker has run a sweep {since}.", _START_A_WORKER)
    if backlog.failing:
        detail = f"{counted(backlog.failing, 'job')} failing again and again."
        return Diagnosis("Queue", False, detail, "Look for `job failed` in the server's log.")
    return Diagnosis("Queue", True, f"A worker swept {swept:.0f} seconds ago, and no job is late or failing.")


def of_redis(settings: Settings, scratch: Store) -> Iterator[Diagnosis]:
    url = settings.secret("QUEUE_URL", forms.one_line)
    if url is None:
        return
    with naming("QUEUE_URL"):
        huey = Queue(scratch.database, url()).huey
    from redis import RedisError

    try:
        huey.pending_count()
    except RedisError as error:
        detail = f"It does not answer ({type(error).__name__}). No job is lost, but each starts some seconds late."
        yield Diagnosis("Redis", False, detail, f"Check {PREFIX}QUEUE_URL.")
    else:
        yield Diagnosis("Redis", True, "It answers.")

"""`stopbox doctor`."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from fnmatch import fnmatchcase
from functools import partial

import click

from bot.basics.errors import InputError
from bot.cli import diagnosis
from bot.cli.output import say, say_json
from bot.cli.repositories import find_repo
from bot.forges.model import Diagnosis
from bot.server.settings import PREFIX, Settings
from bot.server.wiring import Wiring
from bot.worker.periodic import PeriodicTasks
from bot.workflows.diagnosis.repository import attempt, diagnose_repository
from bot.workflows.session import Session

_WORDS = {True: "ok", False: "FAILED", None: "cannot tell"}
_MARGIN = 13


@click.command("doctor")
@click.argument("repository", metavar="[REPO]", required=False)
@click.option("--forge", "forge_name", metavar="github|gitlab", help="Needed when both have the repository.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(repository: str | None, forge_name: str | None, as_json: bool) -> None:
    """Check the installation, and say how to mend it. Run it with the server's settings. It changes nothing.

    With a REPO, such as team/infra, it also checks whether a stop there really blocks the merge and the apply.
    It exits 1 if a check failed.
    """
    found = []
    for one in _diagnoses(repository, forge_name):
        found.append(one)
        if not as_json:
            _print(one)
    counts = Counter(one.ok for one in found)
    if as_json:
        say_json({"diagnoses": found})
    else:
        say("", f"{counts[True]} ok, {counts[False]} failed, {counts[None]} that Stopbox cannot tell.")
        if repository is None:
            say("`stopbox doctor REPO` says whether a stop blocks the merge and the apply there.")
    raise SystemExit(1 if counts[False] else 0)


def _diagnoses(repository: str | None, forge_name: str | None) -> Iterator[Diagnosis]:
    settings = Settings()
    with ExitStack() as stack:
        stack.callback(settings.close)
        wiring, faults = diagnosis.wire_what_works(os.environ, stack)
        yield from faults or diagnosis.of_settings(wiring)
        references = (name.removeprefix(PREFIX) for name in os.environ if fnmatchcase(name, f"{PREFIX}*_VAULT"))
        yield from diagnosis.of_vault(settings, sum(bool(wiring.settings.text(name)) for name in references))
        yield from diagnosis.of_database(settings, _sweep_seconds(settings))
        yield from attempt("Redis", partial(diagnosis.of_redis, settings, wiring.store))
        for forge in wiring.services.forges:
            yield from attempt(f"Credentials for {forge.host}", forge.diagnose)
        if repository is not None:
            yield from attempt("Repository", partial(_of_repository, wiring, repository, forge_name))


def _sweep_seconds(settings: Settings) -> float:
    try:
        return settings.number("SWEEP_SECONDS", PeriodicTasks.sweep_seconds)
    except InputError:
        return PeriodicTasks.sweep_seconds  # The diagnosis of the settings tells of it.


def _of_repository(wiring: Wiring, path: str, forge_name: str | None) -> Iterator[Diagnosis]:
    try:
        repo = find_repo(wiring.services.forges, path, forge_name)
    except InputError as error:
        yield Diagnosis("Repository", False, str(error), "Check its name, and give Stopbox access to it.")
    else:
        yield from diagnose_repository(Session(wiring.services, repo))


def _print(one: Diagnosis) -> None:
    say(f"{_WORDS[one.ok]:{_MARGIN}}{one.subject}: {one.detail}")
    if one.mend and not one.ok:
        say(f"{'':{_MARGIN}}→ {one.mend}")

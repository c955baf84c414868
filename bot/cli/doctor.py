"""`stopbox doctor`."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from fnmatch import fnmatchcase
from functools import partial

import click
from msgspec import Struct

from bot.basics.errors import InputError
from bot.basics.refs import Repo
from bot.cli import diagnosis
from bot.cli.output import say, say_json
from bot.cli.repositories import find_repo, names_many, repos_matching
from bot.forges.model import Diagnosis
from bot.forges.protocol import Forge
from bot.server.settings import PREFIX, Settings
from bot.server.wiring import Wiring
from bot.worker.periodic import PeriodicTasks
from bot.workflows.diagnosis.repository import attempt, diagnose_repository
from bot.workflows.session import Session

_WORDS = {True: "ok", False: "FAILED", None: "cannot tell"}
_MARGIN = 13


class _Checked(Struct, frozen=True):
    """One of several repositories."""

    repository: str
    forge: str
    ok: bool | None
    diagnoses: list[Diagnosis]


@click.command("doctor")
@click.argument("repository", metavar="[REPO]", required=False)
@click.option("--forge", "forge_name", metavar="github|gitlab", help="Needed when both have the repository.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(repository: str | None, forge_name: str | None, as_json: bool) -> None:
    """Check the installation, and say how to mend it. Run it with the server's settings. It changes nothing.

    With a REPO, such as team/infra, it also checks whether a stop there really blocks the merge and the apply.
    A glob or an organisation gives a line for each repository. It exits 1 if a check failed.
    """
    found, checked = list[Diagnosis](), list[_Checked]()
    for one in _diagnoses(repository, forge_name):
        if isinstance(one, Diagnosis):
            found.append(one)
        else:
            checked.append(one)
        if not as_json:
            _print(one if isinstance(one, Diagnosis) else _in_short(one))
    if as_json:
        say_json({"diagnoses": found, **({"repositories": checked} if checked else {})})
    else:
        say("", f"{'The installation: ' if checked else ''}{_tally(found)}")
        if checked:
            say(f"Repositories: {_tally(checked)}", "`stopbox doctor REPO` says how to mend one.")
        if repository is None:
            say("`stopbox doctor REPO` says whether a stop blocks the merge and the apply there.")
    raise SystemExit(1 if False in {one.ok for one in found} | {one.ok for one in checked} else 0)


def _tally(results: Iterable[Diagnosis | _Checked]) -> str:
    counts = Counter(one.ok for one in results)
    return f"{counts[True]} ok, {counts[False]} failed, {counts[None]} that Stopbox cannot tell."


def _diagnoses(repository: str | None, forge_name: str | None) -> Iterator[Diagnosis | _Checked]:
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
        if repository and names_many(repository):
            yield from _of_many(wiring, repository, forge_name)
        elif repository is not None:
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


def _of_many(wiring: Wiring, pattern: str, forge_name: str | None) -> Iterator[Diagnosis | _Checked]:
    repos: list[Repo] = []

    def listing(forge: Forge) -> list[Diagnosis]:
        repos.extend(repos_matching(forge, pattern))
        return []

    forges = (one for one in wiring.services.forges if forge_name in (None, one.name))
    faults = [fault for one in forges for fault in attempt(f"Repositories on {one.host}", partial(listing, one))]
    yield from faults
    if not (repos or faults):
        detail = f"Stopbox can see none that fits {pattern}."
        yield Diagnosis("Repository", False, detail, "Check the name and --forge, and give Stopbox access.")
    for repo in repos:
        own = list(attempt("Repository", partial(diagnose_repository, Session(wiring.services, repo))))
        results = {one.ok for one in own}
        yield _Checked(repo.path, repo.ref.forge, False if False in results else None if None in results else True, own)


def _in_short(checked: _Checked) -> Diagnosis:
    """The first of its worst lines, and the subjects of the others."""
    first, *others = (one for one in checked.diagnoses if one.ok is checked.ok)
    more = f" Also: {'; '.join(dict.fromkeys(one.subject for one in others))}." if others else ""
    detail = "All checks pass." if checked.ok else f"{first.subject}: {first.detail}{more}"
    return Diagnosis(checked.repository, checked.ok, detail)


def _print(one: Diagnosis) -> None:
    say(f"{_WORDS[one.ok]:{_MARGIN}}{one.subject}: {one.detail}")
    if one.mend and not one.ok:
        say(f"{'':{_MARGIN}}→ {one.mend}")

"""What a release stored opens whole. The files beside this one were written by that release, and never change."""

import json
from contextlib import closing
from datetime import UTC, datetime

import msgspec
import pytest
from sqlalchemy import text

from bot import api
from bot.posts.model import PostedApply, PostedPlan
from bot.store.database import Store
from bot.store.tables import metadata
from bot.workflows.overview import needs_of
from bot.workflows.posted.runs import digest
from tests.support.ci_job import stopbox
from tests.support.places import LAB
from tests.support.released import RELEASE, STORED, restore, stored_texts

DUMPS = sorted(RELEASE.glob("*/*.sql"))


def stored(table):
    return [value for dump in DUMPS for value in stored_texts(dump, table)]


def comparable(values):
    """msgspec omits a default only if it is the very same object, so the release wrote this one now and then."""
    return sorted(value.replace(',"plan":"pull-request"', "") for value in values)


def identities(scenario):
    folder = LAB / "plans" / scenario
    verification = api.verify(folder / "plan.txt", before=folder / "before", after=folder / "after")
    return {finding.identity for finding in verification.findings}


def test_every_json_column_has_its_type_listed():
    columns = {(table.name, column.name) for table in metadata.tables.values() for column in table.columns}
    assert {(table, column) for table, column in columns if column in ("value", "answer")} == set(STORED)


@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.stem)
def test_every_row_decodes_and_encodes_to_the_same_json(dump, database_url):
    restore(dump, database_url)
    with closing(Store.open(database_url)) as store, store.database.reading() as connection:
        for (table, column), kind in STORED.items():
            values = connection.scalars(text(f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL"))
            again = [msgspec.json.encode(msgspec.json.decode(value, type=kind)).decode() for value in values]
            assert comparable(again) == comparable(stored_texts(dump, table, column)), table


@pytest.mark.parametrize("number", range(1, 13))
def test_status_prints_what_the_release_printed(number, database_url):
    dump = RELEASE / "databases" / f"{number:02}.sql"
    restore(dump, database_url)
    printed = stopbox("status", "--json", env={"STOPBOX_DATABASE_URL": database_url}).stdout
    assert json.loads(printed)["recipes"] == json.loads(dump.with_suffix(".status.json").read_text())["recipes"]


def test_a_stored_plan_or_apply_still_has_the_digest_in_its_origin():
    evidence = [msgspec.json.decode(value, type=STORED["evidence", "value"]) for value in stored("evidence")]
    # The plan of an author who is not trusted is not stored.
    posted = [item for item in evidence if item.origin and (item.plan or item.kind == "apply")]
    assert {item.kind for item in posted} == {"plan", "apply"}
    for item in posted:
        results = [
            PostedPlan(item.plan, item.target, commit)
            if item.plan
            else PostedApply(item.ok, item.target, commit, item.full)
            for commit in (None, item.commit)  # Only some posters name the commit.
        ]
        assert item.origin.split(":")[2] in map(digest, results)


def test_every_stored_identity_is_still_that_of_its_finding():
    overridden = {one for value in stored("overrides") for one in json.loads(value).get("findings", ())}
    shown = {one for value in stored("pulls") for some in json.loads(value).get("shown", {}).values() for one in some}
    assert overridden
    assert overridden | shown <= identities("log-group-dropped") | identities("drift")


@pytest.mark.stack
def test_every_finding_of_the_lab_keeps_the_identity_that_the_release_gave_it():
    released = json.loads((RELEASE / "identities.json").read_text())
    lost = {scenario: set(expected) - identities(scenario) for scenario, expected in released.items()}
    assert {scenario: missing for scenario, missing in lost.items() if missing} == {}


def test_what_the_release_left_waiting_is_listed_with_who_acts(tmp_path):
    found = set()
    for dump in sorted(RELEASE.glob("databases/*.sql")):
        restore(dump, url := f"sqlite:///{tmp_path}/{dump.stem}.db")
        with closing(Store.open(url)) as store:
            for _, wait in needs_of(store.progress.tallies(), datetime(2030, 1, 1, tzinfo=UTC)):
                assert wait.who in ("author", "a maintainer")
                assert wait.url is None or wait.url.endswith(f"/{wait.pull}")
                found.add((wait.reason, wait.waiting_for.partition(":")[0], wait.worst and wait.worst.kind))
    assert found >= {
        ("abandoned", "pull request 1 to be reopened", None),
        ("blocked", "a fix", None),
        ("overdue", "an apply", None),
        ("overdue", "the clean-up, pull request 2, to be merged", None),
    }

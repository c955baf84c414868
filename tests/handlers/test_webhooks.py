import io
import json
import logging
import sqlite3
from contextlib import closing

import pytest
from flask import Blueprint
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import text

from bot.basics.logs import JsonFormatter
from bot.basics.refs import Job, PullRef, Repo, RepoRef
from bot.forges.model import Event
from bot.records.evidence import Push
from bot.store.database import Store
from handlers.app import create_app
from handlers.body import MAX_BODY_BYTES
from handlers.edge import Edge, Webhook
from tests.support.clock import ManualClock
from tests.support.servers import wait_until

REPO = Repo(RepoRef("toy", "toy.example", 1), "team/infra")
PULL = PullRef(REPO.ref, 7)
SIGNED = {"X-Signature": "right", "X-GitHub-Delivery": "delivery-1"}


def parse(headers, body, now):
    kind = body.decode()
    if kind.startswith("malformed"):
        raise ValueError(kind)
    return {
        "push": [Event(REPO, (Job.for_pull(PULL),), (7, Push("abc", "main", now)))],
        "uninstall": [Event(REPO, uninstalled=True)],
    }.get(kind, [])


@pytest.fixture
def store(tmp_path):
    return Store.open(f"sqlite:///{tmp_path}/stopbox.db", clock=ManualClock())


@pytest.fixture
def client(store):
    broken = Blueprint("broken", __name__)
    broken.add_url_rule("/broken", "broken", lambda: int("hunter2"))
    webhook = Webhook("toy", lambda headers, body: headers.get("x-signature") == "right", parse)
    return create_app(Edge(store, [webhook], [broken])).test_client()


@pytest.fixture
def log(caplog):
    caplog.set_level(logging.INFO)
    caplog.handler.setFormatter(JsonFormatter())
    return caplog


def metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_an_event_is_stored_before_it_is_answered(client, store, log):
    assert client.post("/webhooks/toy", data="push", headers=SIGNED).status_code == 202

    assert (store.repos.all(), store.pushes.for_pull(PULL)) == ([REPO], [Push("abc", "main", store.now())])
    lease = store.jobs.claim(30)
    assert (lease.job, lease.delivery) == (Job.for_pull(PULL), "delivery-1")
    assert json.loads(log.text).items() >= {"delivery": "delivery-1", "pull": str(PULL)}.items()


def test_uninstalling_forgets_the_repository(client, store):
    for event in ("push", "uninstall"):
        client.post("/webhooks/toy", data=event, headers=SIGNED)

    assert (store.repos.all(), store.jobs.waiting()) == ([], [])


def test_a_bad_signature_is_401_and_stores_nothing(client, store):
    assert client.post("/webhooks/toy", data="push", headers={"X-Signature": "wrong"}).status_code == 401
    assert store.repos.all() == []


@pytest.mark.parametrize(("body", "outcome"), [("unknown", "ignored"), ("malformed hunter2", "malformed")])
def test_every_authentic_event_is_accepted_and_none_is_logged(client, log, body, outcome):
    reply = client.post("/webhooks/toy", data=body, headers=SIGNED)

    assert (reply.status_code, reply.json) == (202, {"outcome": outcome})
    assert outcome in log.text
    assert body not in log.text


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("extra", "status"), [(0, 202), (1, 413), (100, 413)])
def test_a_body_past_the_limit_is_413(client, chunked, extra, status):
    environ = {"wsgi.input_terminated": True, "HTTP_TRANSFER_ENCODING": "chunked"} if chunked else {}
    body = io.BytesIO(bytes(MAX_BODY_BYTES + extra))

    assert (
        client.post("/webhooks/toy", input_stream=body, headers=SIGNED, environ_overrides=environ).status_code == status
    )


def test_an_event_that_cannot_be_stored_is_503_and_leaves_nothing_behind(client, store):
    store.database.change(text("DROP TABLE jobs"))

    reply = client.post("/webhooks/toy", data="push", headers=SIGNED)

    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "5")
    assert store.pushes.for_pull(PULL) == []


def test_without_its_database_the_server_is_alive_but_not_ready(client, store):
    assert client.get("/readyz").status_code == 200
    store.database.change(text("DROP TABLE timers"))

    assert (client.get("/healthz").status_code, client.get("/readyz").status_code) == (200, 503)
    assert metrics(client)["stopbox_database_up",] == 0


def test_the_metrics_count_deliveries_and_due_jobs(client):
    before = metrics(client)["stopbox_webhooks_total", "toy", "stored"]
    for _ in range(2):
        client.post("/webhooks/toy", data="push", headers=SIGNED)

    after = metrics(client)
    assert (after["stopbox_webhooks_total", "toy", "stored"] - before, after["stopbox_jobs_due",]) == (2, 1)


def test_a_crash_shows_its_type_and_frames_in_the_log_and_its_text_nowhere(client, log):
    reply = client.get("/broken")

    error = json.loads(log.text)["error"]
    assert (reply.status_code, error["type"]) == (500, "ValueError")
    assert "test_webhooks" in error["frames"][-1]
    assert "hunter2" not in log.text + reply.text


def test_a_locked_database_shows_and_a_webhook_that_it_refused_is_stored_afterwards(client, store, monkeypatch):
    monkeypatch.setattr("bot.store.database._PING_SECONDS", 0.01)
    monkeypatch.setattr("bot.store.connection._LOCKED_WAIT_SECONDS", 0.01)
    monkeypatch.setattr("bot.store.deliveries._RETRY_SECONDS", 0.01)
    with closing(sqlite3.connect(store.database.url.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert (client.get("/readyz").status_code, metrics(client)["stopbox_database_up",]) == (503, 0)
        assert client.post("/webhooks/toy", data="push", headers=SIGNED).status_code == 503

    assert wait_until(store.jobs.waiting) == [Job.for_pull(PULL)]
    assert (client.get("/readyz").status_code, metrics(client)["stopbox_database_up",]) == (200, 1)

"""A burst of webhooks, against a bare route with one insert in the same server. Then `kill -9`, and a count."""

import hmac
import json
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

from benchmarks.server.bench import Bench, Row
from bot.sandbox.server import Sandbox, start_sandbox
from bot.sandbox.webhooks import Delivery
from bot.store.database import Store
from tests.support.processes import Stopbox

SENDERS = 16
TURNS = 5


def measure(bench: Bench) -> Iterator[Row]:
    count = 1000 if bench.quick else 10_000
    with start_sandbox("github") as sandbox:
        settings, deliveries = bench.settings(sandbox), pull_requests_opened(sandbox, count)
    seconds = {"/webhooks/github": 0.0, "/bare": 0.0}
    with Stopbox("serve", settings, "--no-worker", program="benchmarks.server.bare_route") as server:
        for turn in range(TURNS):  # In turns, so that a busy moment falls on both alike.
            for route in seconds:
                seconds[route] += send(server.port, route, deliveries[turn::TURNS])
    ours, bare = (count / spent for spent in seconds.values())
    yield Row("webhooks acknowledged, against a bare insert", round(ours), round(bare), "/s", 0.5, more_is_better=True)
    with closing(Store.open(settings["STOPBOX_DATABASE_URL"])) as store:
        stored = sum(job.kind == "pull" for job in store.jobs.waiting())
    yield Row("webhooks still there after kill -9, against those sent", stored, count, "", 1, more_is_better=True)


def pull_requests_opened(sandbox: Sandbox, count: int) -> list[Delivery]:
    """Each is about another pull request, so that each must leave its own job and its own push."""
    repo = sandbox.world.create_repo("acme/docs", {"README.md": "Old\n"})
    sandbox.webhooks.hold()
    repo.open_pull("words", {"README.md": "New\n"})
    example = sandbox.webhooks.drop()[-1]
    payload, deliveries = json.loads(example.body), []
    for number in range(1, count + 1):
        payload["number"] = payload["pull_request"]["number"] = number
        body = json.dumps(payload).encode()
        signature = hmac.new(sandbox.webhooks.secret.encode(), body, "sha256").hexdigest()
        deliveries.append(
            Delivery(example.event, {**example.headers, "X-Hub-Signature-256": f"sha256={signature}"}, body)
        )
    return deliveries


def send(port: int, route: str, deliveries: Sequence[Delivery]) -> float:
    def send_share(sender: int) -> None:
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            for delivery in deliveries[sender::SENDERS]:
                connection.request("POST", route, delivery.body, delivery.headers)
                reply = connection.getresponse()
                reply.read()
                if reply.status != 202:
                    raise SystemExit(f"{route} answered {reply.status}")

    started = time.perf_counter()
    with ThreadPoolExecutor(SENDERS) as senders:
        list(senders.map(send_share, range(SENDERS)))
    return time.perf_counter() - started

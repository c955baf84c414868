"""From a posted plan to the updated check on a real server, against the same forge calls made by nothing else."""

import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode

from benchmarks.server.bench import Bench, Row
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.server import Sandbox, start_sandbox
from bot.sandbox.traffic import Call
from tests.support.guide import create_repo, open_migration, post_plan
from tests.support.processes import Stopbox
from tests.support.servers import wait_until

SECONDS_PER_CALL = 0.05


def measure(bench: Bench) -> Iterator[Row]:
    for forge in ("github", "gitlab"):
        with start_sandbox(forge) as sandbox, Stopbox("serve", bench.settings(sandbox)) as server:
            sandbox.webhooks.send_to(f"{server.url}/webhooks/{forge}")
            pull = open_migration(create_repo(sandbox))
            post_plan(pull, "envs/staging")
            wait_until(pull.check)
            sandbox.traffic.latency = SECONDS_PER_CALL
            rounds = []
            for scenario in ["guide-example", "log-group-dropped"] * (2 if bench.quick else 8):
                wait_until_idle(server)
                seconds, calls = time_a_plan(sandbox, pull, scenario)
                wait_until_idle(server)
                rounds.append((seconds * 1000, replay(sandbox, calls) * 1000, len(calls)))
        ours, alone, count = map(statistics.median, zip(*rounds, strict=True))
        yield Row(f"{forge}: plan to check, against its {count:g} forge calls", ours, alone, "ms", 2)


def wait_until_idle(server: Stopbox) -> None:
    while any(server.metric(f"stopbox_jobs_{state}") for state in ("due", "running", "due")):
        time.sleep(0.1)


def time_a_plan(sandbox: Sandbox, pull: PullRequest, scenario: str) -> tuple[float, list[Call]]:
    before = pull.check().state
    sandbox.traffic.clear()
    started = time.perf_counter()
    post_plan(pull, "envs/prod", scenario)
    while pull.check().state == before:
        if time.perf_counter() - started > 60:
            raise SystemExit("the check was not updated")
        time.sleep(0.002)
    seconds = time.perf_counter() - started
    calls = sandbox.traffic.calls
    return seconds, calls[: calls.index(sandbox.traffic.writes[-1]) + 1]


def replay(sandbox: Sandbox, calls: Sequence[Call]) -> float:
    sandbox.webhooks.hold()
    started = time.perf_counter()
    with closing(HTTPConnection(sandbox.host)) as connection:
        for request in (call.request for call in calls):
            connection.request(
                request.method, f"{request.path}?{urlencode(request.query)}", request.body, request.headers
            )
            connection.getresponse().read()
    seconds = time.perf_counter() - started
    sandbox.webhooks.release()
    return seconds

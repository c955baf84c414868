"""`/healthz` and a webhook while pull requests hold the GIL of whoever reviews them, against the same server idle."""

import statistics
import time
from collections.abc import Callable, Iterator

from benchmarks.server.bench import Bench, Row
from benchmarks.server.plan_to_check import wait_until_idle
from bot.sandbox.server import start_sandbox
from tests.faults.costly_server import costly_file, hold_the_gil
from tests.support.guide import create_repo
from tests.support.processes import Stopbox
from tests.support.servers import wait_until

SPINNING = 3


def measure(bench: Bench) -> Iterator[Row]:
    probes = 40 if bench.quick else 200
    with (
        start_sandbox("github") as sandbox,
        Stopbox(
            "serve", {**bench.settings(sandbox), "STOPBOX_JOB_SECONDS": "1200"}, program="tests.faults.costly_server"
        ) as server,
    ):
        sandbox.webhooks.send_to(f"{server.url}/webhooks/github")
        repo = create_repo(sandbox)
        other = repo.open_pull("words", {"README.md": "New\n"})
        wait_until_idle(server)
        requests = {"/healthz": lambda: server.get("/healthz"), "a webhook": lambda: other.comment("Hello")}
        idle = {what: _milliseconds(request, probes) for what, request in requests.items()}
        for number in range(SPINNING):
            repo.open_pull(f"spin-{number}", {"envs/prod/costly.tf": costly_file(hold_the_gil)})
        wait_until(lambda: server.metric("stopbox_job_runs_total", outcome="put-off"), 120)
        for what, request in requests.items():
            busy = _milliseconds(request, probes)
            yield Row(f"{what} beside {SPINNING} reviews that spin, median", busy[0], idle[what][0], "ms", 2)
            yield Row("  the same, 95th percentile", busy[1], idle[what][1], "ms", 5)


def _milliseconds(request: Callable[[], object], times: int) -> tuple[float, float]:
    spent = []
    for _ in range(times):
        started = time.perf_counter()
        request()
        spent.append((time.perf_counter() - started) * 1000)
        time.sleep(0.02)
    return statistics.median(spent), statistics.quantiles(spent, n=20)[-1]

"""The peak memory of a real server's largest process, on both forges, with migrations that reach 1,000 roots."""

import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.server.bench import Bench, Row
from benchmarks.server.forge_calls import ROOTS, large_repo, post_destructive_plan
from benchmarks.server.plan_to_check import wait_until_idle
from bot.sandbox.server import start_sandbox
from tests.support.guide import open_migration
from tests.support.processes import Stopbox

LIMIT_MEGABYTES = 200


def measure(bench: Bench) -> Iterator[Row]:
    roots = 100 if bench.quick else ROOTS
    with (
        start_sandbox("github") as github,
        start_sandbox("gitlab") as gitlab,
        Stopbox("serve", {**gitlab.face.settings(), **bench.settings(github)}) as server,
    ):
        yield Row("memory at rest, against the limit", peak_megabytes(server.process.pid), LIMIT_MEGABYTES, "MB", 1)
        pulls = []
        for sandbox in (github, gitlab) * 2:
            sandbox.webhooks.send_to(f"{server.url}/webhooks/{sandbox.name}")
            pulls.append(open_migration(large_repo(sandbox, roots, "modules/base"), ["modules/base"]))
            post_destructive_plan(pulls[-1], "module.base.")
        wait_until_idle(server)
        if any(pull.check().state != "failure" for pull in pulls):
            raise SystemExit("a plan was not judged")
        what = f"memory with four migrations of {roots:,} workspaces at once"
        yield Row(what, peak_megabytes(server.process.pid), LIMIT_MEGABYTES, "MB", 1)


def peak_megabytes(pid: int) -> float:
    """Of that process or any of its children. It needs Linux."""
    family = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    statuses = "".join(Path(f"/proc/{member}/status").read_text() for member in family)
    return max(map(int, re.findall(r"VmHWM:\s*(\d+) kB", statuses))) / 1024

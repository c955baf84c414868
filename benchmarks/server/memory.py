"""The memory of a real server, on both forges, in repositories of 1,000 root modules."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

from benchmarks.server.bench import Bench, Row
from benchmarks.server.forge_calls import ROOTS, large_repo, post_destructive_plan
from benchmarks.server.plan_to_check import wait_until_idle
from bot.sandbox.repository import Repository
from bot.sandbox.server import start_sandbox
from tests.support.guide import open_migration
from tests.support.processes import Stopbox

LIMIT_MEGABYTES = 200
TOTAL_LIMIT_MEGABYTES = 500


def measure(bench: Bench) -> Iterator[Row]:
    roots = 100 if bench.quick else ROOTS
    with (
        start_sandbox("github") as github,
        start_sandbox("gitlab") as gitlab,
        Stopbox("serve", {**gitlab.face.settings(), **bench.settings(github)}) as server,
    ):
        yield from _rows("at rest", server)
        for sandbox in (github, gitlab):
            sandbox.webhooks.send_to(f"{server.url}/webhooks/{sandbox.name}")
        migrate(server, [large_repo(sandbox, roots) for sandbox in (github, gitlab) * 2], "envs/0", "")
        yield from _rows(f"four repositories of {roots:,} roots at once", server)
        migrate(server, [large_repo(github, roots, "modules/base")], "modules/base", "module.base.")
        yield from _rows(f"then a migration of {roots:,} workspaces", server)


def migrate(server: Stopbox, repos: Sequence[Repository], directory: str, within: str) -> None:
    pulls = [open_migration(repo, [directory]) for repo in repos]
    for pull in pulls:
        post_destructive_plan(pull, within)
    wait_until_idle(server)
    if any(pull.check().state != "failure" for pull in pulls):
        raise SystemExit("a plan was not judged")


def _rows(when: str, server: Stopbox) -> Iterator[Row]:
    """It needs Linux."""
    family = [psutil.Process(server.process.pid), *psutil.Process(server.process.pid).children(recursive=True)]
    statuses = "".join(Path(f"/proc/{member.pid}/status").read_text() for member in family)
    peak = max(map(int, re.findall(r"VmHWM:\s*(\d+) kB", statuses))) / 1024
    yield Row(f"peak memory: {when}", peak, LIMIT_MEGABYTES, "MB", 1)
    together = sum(member.memory_full_info().pss for member in family) / 2**20
    yield Row("  then all processes, counting shared pages once", together, TOTAL_LIMIT_MEGABYTES, "MB", 1)

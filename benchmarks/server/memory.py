"""The peak memory of a real server's largest process, on both forges, in repositories of 1,000 root modules."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.server.bench import Bench, Row
from benchmarks.server.forge_calls import ROOTS, large_repo, post_destructive_plan
from benchmarks.server.plan_to_check import wait_until_idle
from bot.sandbox.repository import Repository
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
        yield _row("at rest", server)
        for sandbox in (github, gitlab):
            sandbox.webhooks.send_to(f"{server.url}/webhooks/{sandbox.name}")
        migrate(server, [large_repo(sandbox, roots) for sandbox in (github, gitlab) * 2], "envs/0", "")
        yield _row(f"four repositories of {roots:,} roots at once", server)
        migrate(server, [large_repo(github, roots, "modules/base")], "modules/base", "module.base.")
        yield _row(f"then a migration of {roots:,} workspaces", server)


def migrate(server: Stopbox, repos: Sequence[Repository], directory: str, within: str) -> None:
    pulls = [open_migration(repo, [directory]) for repo in repos]
    for pull in pulls:
        post_destructive_plan(pull, within)
    wait_until_idle(server)
    if any(pull.check().state != "failure" for pull in pulls):
        raise SystemExit("a plan was not judged")


def _row(when: str, server: Stopbox) -> Row:
    return Row(f"peak memory: {when}", peak_megabytes(server.process.pid), LIMIT_MEGABYTES, "MB", 1)


def peak_megabytes(pid: int) -> float:
    """Of that process or any of its children. It needs Linux."""
    family = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    statuses = "".join(Path(f"/proc/{member}/status").read_text() for member in family)
    return max(map(int, re.findall(r"VmHWM:\s*(\d+) kB", statuses))) / 1024

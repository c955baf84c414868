"""Forge calls in a repository of 1,000 root modules, against the budgets of a small one."""

import re
from collections.abc import Iterator

from benchmarks.server.bench import Bench, Row
from bot.basics.refs import Job
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.repository import Repository
from bot.sandbox.server import Sandbox, start_sandbox
from bot.workflows.jobs import run_job
from tests.support.guide import code, create_repo, open_migration, post_plan, recorded
from tests.support.installation import Installation

ROOTS = 1000
_CALLER = 'terraform {{\n  backend "s3" {{ key = "{0}" }}\n}}\nmodule "base" {{ source = "../../modules/base" }}\n'


def measure(bench: Bench) -> Iterator[Row]:
    for forge in ("github", "gitlab"):
        with start_sandbox(forge) as sandbox:
            stopbox = Installation(sandbox, bench.new_database())
            yield from reviews(stopbox, 100 if bench.quick else ROOTS)
            stopbox.store.close()


def reviews(stopbox: Installation, roots: int) -> Iterator[Row]:
    """Each first review is from a cold cache, in a repository of its own."""
    sandbox = stopbox.sandbox
    open_migration(create_repo(sandbox, path="acme/warm-up"))
    stopbox.settle()  # Once for each process, an adapter learns its own account.

    def review(what: str, pull: PullRequest, check: str, budget: int) -> Row:
        sandbox.traffic.clear()
        run_job(stopbox.services, Job.for_pull(sandbox.pull_ref(pull)), lambda: None)
        if pull.check().state != check:
            raise SystemExit(f"{what}: the check is {pull.check().state}, not {check}")
        return Row(f"{sandbox.name}, {roots:,} roots: {what}", len(sandbox.traffic.calls), budget, "calls", 2)

    yield review("no Terraform", large_repo(sandbox, roots).open_pull("docs", {"README.md": "New\n"}), "success", 4)
    for reach, directory, within in (("one", "envs/0", ""), ("all", "modules/base", "module.base.")):
        pull = open_migration(large_repo(sandbox, roots, directory), [directory])
        yield review(f"a migration that reaches {reach}", pull, "pending", 12)
        post_destructive_plan(pull, within)
        yield review("its next plan", pull, "failure", 6)


def post_destructive_plan(pull: PullRequest, within: str) -> None:
    """`within` is the address of the module that makes the call."""
    post_plan(pull, "envs/0", text=re.sub(r"(?<![\w.])module\.", f"{within}module.", recorded("log-group-dropped")))


def large_repo(sandbox: Sandbox, roots: int, old_module_in: str = "envs/0") -> Repository:
    """Every root calls `modules/base`. No two have the same files, so none is fetched along with another."""
    files = {"modules/base/base.tf": "locals {}\n", **code("before", [old_module_in])}
    for number in range(roots):
        files[f"envs/{number}/base.tf"] = _CALLER.format(number)
        files[f"envs/{number}/buckets.tf"] = f'resource "aws_s3_bucket" "logs" {{\n  bucket = "logs-{number}"\n}}\n'
    return create_repo(sandbox, (), "team: platform", files, path=f"acme/large-{len(sandbox.world.repos)}")

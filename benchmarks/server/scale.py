"""An event and a dashboard page with 10,000 tracked workspaces, against the same with 1,000."""

import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack

from msgspec.structs import replace

from benchmarks.server.bench import Bench, Row
from bot.basics.refs import PullRef, Repo, RepoRef
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.server import Sandbox, start_sandbox
from bot.store.database import Store
from handlers.app import create_app
from handlers.dashboard.access import LoopbackAccess
from handlers.dashboard.routes import dashboard_routes
from handlers.edge import Edge
from tests.support.guide import create_repo, merged_migration, post_apply, post_plan
from tests.support.installation import Installation

DIRECTORIES = [f"envs/{number}" for number in range(10)]


def measure(bench: Bench) -> Iterator[Row]:
    sizes = (1000, 100) if bench.quick else (10_000, 1000)
    with ExitStack() as resources:
        estates = [Estate(resources.enter_context(start_sandbox("github")), bench.new_database(), n) for n in sizes]
        rounds = [[estate.one_round() for estate in estates] for _ in range(5 if bench.quick else 11)]
        for estate in estates:
            estate.stopbox.store.close()
    for what in rounds[0][0]:
        large, small = (statistics.median(one[place][what] for one in rounds) * 1000 for place in (0, 1))
        yield Row(f"{what}, {sizes[0]:,} workspaces against {sizes[1]:,}", large, small, "ms", 1.5)


class Estate:
    """One live rollout of ten workspaces, and copies of all that it has stored, as other repositories."""

    def __init__(self, sandbox: Sandbox, database_url: str, workspaces: int) -> None:
        self.stopbox = Installation(sandbox, database_url)
        self.pull = merged_migration(self.stopbox, create_repo(sandbox, DIRECTORIES), DIRECTORIES)
        for directory in DIRECTORIES[5:]:
            post_apply(self.pull, directory)
        self.stopbox.settle()
        self._recipe = self.stopbox.store.rollouts.for_pull(sandbox.pull_ref(self.pull))[0].recipe_id
        copy_rollout(self.stopbox.store, sandbox, self.pull, workspaces // len(DIRECTORIES) - 1)
        routes = dashboard_routes(self.stopbox.services, LoopbackAccess())
        self._browser = create_app(Edge(self.stopbox.store, blueprints=[routes])).test_client()

    def one_round(self) -> dict[str, float]:
        """The page comes straight after the event, so that it always has something new to show."""
        started = time.perf_counter()
        post_plan(self.pull, DIRECTORIES[0])
        self.stopbox.settle()
        settled = time.perf_counter()
        if "acme/infra" not in self._browser.get("/dashboard/", query_string={"recipe": self._recipe}).text:
            raise SystemExit("the dashboard lists no repository")
        return {"an event": settled - started, "a dashboard page": time.perf_counter() - settled}


def copy_rollout(store: Store, sandbox: Sandbox, pull: PullRequest, copies: int) -> None:
    ref = sandbox.pull_ref(pull)
    state, [rollout], evidence = store.pulls.get(ref), store.rollouts.for_pull(ref), store.evidence.for_pull(ref)
    rows, targets, pushes = store.progress.in_repo(ref.repo), store.targets.seen(ref.repo), store.pushes.for_pull(ref)
    for number in range(copies):
        repo = Repo(RepoRef(ref.repo.forge, ref.repo.host, 1_000_000 + number), f"acme/infra-{number}", "main")
        copy, team = PullRef(repo.ref, ref.number), f"team-{number % 20}"
        with store.together():
            store.repos.remember(repo)
            store.pulls.save(replace(state, ref=copy))
            store.pushes.add(copy, pushes[0])
            store.rollouts.save(replace(rollout, pull=copy))
            store.evidence.add(repo.ref, evidence)
            store.targets.remember(repo.ref, targets)
            own_rows = [replace(row, repo=repo.ref, repo_path=repo.path, team=team) for row in rows]
            store.progress.replace(repo.ref, ref.number, own_rows)

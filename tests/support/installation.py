"""Stopbox installed on a sandbox, in this process: real webhooks, store and forge calls, with jobs run on demand."""

import tempfile
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from sqlalchemy import event

from bot.basics.refs import Job
from bot.policy.loading import OperatorPolicy, load_operator_policy
from bot.posts.reading import read_file
from bot.recipes.loading import built_in
from bot.records.evidence import Submission, Upload
from bot.sandbox.server import start_sandbox
from bot.server.settings import Settings
from bot.server.wiring import Wiring, add_github, add_gitlab, add_modules
from bot.store.database import Store
from bot.workflows.session import Services
from bot.workspaces.workspace import Target
from handlers.app import create_app
from handlers.edge import Edge
from tests.support.jobs import drain

OWN_FORGE = "the sandbox alone"


@contextmanager
def installed(forge, folder, operator_policy=None, *, registry=None, settings=None, **sandbox_options):
    """It fetches no module unless a `registry` is given, and then from that and from its own forge."""
    with start_sandbox(forge, **sandbox_options) as sandbox:
        given = {**(registry.settings if registry else {}), **(settings or {})}
        if given.get("STOPBOX_MODULE_HOSTS") == OWN_FORGE:
            given["STOPBOX_MODULE_HOSTS"] = urlsplit(sandbox.face.api_url).netloc
        elif registry:
            given["STOPBOX_MODULE_HOSTS"] += f" {urlsplit(sandbox.face.api_url).netloc}"
        database = Path(folder, f"{uuid.uuid4().hex}.db")
        database.write_bytes(_empty_database())
        installation = Installation(sandbox, f"sqlite:///{database}", operator_policy, given)
        _spare_the_disk(installation.store.database.engine)
        try:
            yield installation
        finally:
            installation.store.close()


def installed_for_the_demo(forge, folder):
    settings = {"STOPBOX_MODULE_HOSTS": OWN_FORGE, "STOPBOX_MODULE_CACHE_DIR": f"{folder}/modules"}
    return installed(forge, folder, settings=settings)


@cache
def _empty_database():
    with tempfile.TemporaryDirectory() as folder:
        Store.open(f"sqlite:///{folder}/empty.db").close()
        return Path(folder, "empty.db").read_bytes()


def _spare_the_disk(engine):
    """No test here cuts the power."""
    event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = OFF"))
    engine.dispose()


class Installation:
    def __init__(self, sandbox, database_url, operator_policy=None, settings=None):
        self.sandbox = sandbox
        self.clock = sandbox.world.clock
        self.store = Store.open(database_url, clock=self.clock.now)
        self.notices = []
        policy = load_operator_policy(operator_policy.encode(), "policy.yml") if operator_policy else OperatorPolicy()
        services = Services(self.store, (), policy, built_in(), notify=self.notices.append)
        wiring = Wiring(Settings(sandbox.face.settings() | (settings or {})), services, queue=None)
        add_github(wiring)
        add_gitlab(wiring)
        add_modules(wiring)
        self.services = wiring.services
        self._client = create_app(Edge(self.store, wiring.webhooks)).test_client()
        self._route = f"/webhooks/{wiring.webhooks[0].forge}"
        sandbox.webhooks.send_to(self._deliver)

    def settle(self, **options):
        """Run every job that is due."""
        return drain(self.services, **options)

    def wait(self, **duration):
        self.clock.advance(**duration)
        self.settle()

    def sweep(self, repo):
        self.store.repos.remember(self.sandbox.repo(repo))
        self.store.jobs.enqueue(Job("repo", self.sandbox.repo(repo).ref))
        self.settle()

    def check(self, pull):
        """The state of the check once Stopbox has caught up."""
        self.settle()
        return pull.check() and pull.check().state

    def comment(self, pull):
        """The one comment once Stopbox has caught up, without the breaks that keep mentions inert."""
        self.settle()
        assert len(pull.stopbox_comments) <= 1
        return pull.stopbox_comments[0].body.replace("\u200b", "") if pull.stopbox_comments else None

    def cleanups(self, repo):
        self.settle()
        return [pull for pull in repo.pulls.values() if pull.head_branch.startswith("stopbox/cleanup")]

    def upload(self, repo, directory, commit, *, plan=None, kind="plan", pull=None, run=None, **fields):
        """Send an upload as the API would store it, and return its answer."""
        upload = Upload(
            kind=kind,
            commit=commit,
            pull=pull and pull.number,
            target=Target(directory, "default") if isinstance(directory, str) else directory,
            plan=plan and read_file(plan.encode(), "plan").plans[0].plan,
            **fields,
        )
        ref = self.sandbox.repo(repo).ref
        submission = Submission(uuid.uuid4().hex, ref, self.clock.stamp(), "token:ci", upload, run=run)
        self.store.uploads.add(submission)
        self.settle()
        if self.store.uploads.answer_of(submission.id) is None:
            self.wait(seconds=5)
        return self.store.uploads.answer_of(submission.id)

    def _deliver(self, delivery):
        assert self._client.post(self._route, data=delivery.body, headers=delivery.headers).status_code // 100 == 2

"""A team's pull requests as a release left them: its database, and a forge that matches it.

People's actions are played again. The release's own are not: its database and its writes to the forge are recorded.
The clock, the host, the ids and the commit hashes are the same in every run, so the rows are loaded unchanged.

To record a release, copy this file and released.py into its checkout, and run there:
python -m tests.support.released_story FOLDER
"""

import itertools
import json
import socket
import sqlite3
import sys
import tempfile
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

from bot.sandbox import server
from bot.sandbox.git import Git
from bot.sandbox.routing import Request
from tests.support.guide import atlantis, code, create_repo, post_apply, post_plan, recorded
from tests.support.installation import Installation
from tests.support.released import RELEASE, restore

PULLS = ("rollout", "waived", "accepted", "skipped", "edited", "stale", "untrusted")
"""Each has a branch of this name, and changes the workspace `envs/NAME`. The rollout also has `envs/applied`."""

_START = datetime(2026, 1, 5, 9, tzinfo=UTC)
_HOST, _PORT = "127.0.0.1", 8000


def play(sandbox, stopbox_acts):
    """The recordings fit this story and no other."""
    repo = create_repo(sandbox, [f"envs/{name}" for name in (*PULLS, "applied")])

    def settle():
        sandbox.world.clock.advance(minutes=1)
        stopbox_acts()

    def opened(name, *more):
        pull = repo.open_pull(name, code("after", [f"envs/{one}" for one in (name, *more)]))
        settle()
        return pull

    def planned(name, scenario, command):
        pull = opened(name)
        post_plan(pull, f"envs/{name}", scenario)
        settle()
        pull.comment(command, by="maintainer")

    rollout = opened("rollout", "applied")
    post_plan(rollout, "envs/rollout")
    post_plan(rollout, "envs/applied")
    settle()
    rollout.merge()
    settle()
    post_apply(rollout, "envs/applied")

    planned("waived", "log-group-dropped", "/stopbox waive the logs are archived")
    planned("accepted", "drift", "/stopbox accept known drift")
    opened("skipped").comment("/stopbox skip envs/skipped it has no state yet", by="maintainer")

    edited = opened("edited")
    comment = post_plan(edited, "envs/edited", "log-group-dropped")
    edited.edit_comment(comment, atlantis("Plan", "envs/edited", recorded("guide-example")), by="author")

    stale = opened("stale")
    post_plan(stale, "envs/stale")
    settle()
    stale.push({"envs/stale/more.tf": 'resource "terraform_data" "more" {}\n'})

    post_plan(opened("untrusted"), "envs/untrusted", by="stranger")
    settle()
    return repo


@contextmanager
def upgraded(forge, folder):
    """Today's Stopbox on the release's database, before it has run a job; and the pull requests by name."""
    writes = iter(json.loads((RELEASE / "story" / f"{forge}.writes.json").read_text()))
    with _repeatable_sandbox(forge) as sandbox:
        headers = {"authorization": f"Bearer {_token(sandbox)}", "content-type": "application/json"}

        def write_again():
            for method, path, query, body, status in next(writes):
                assert sandbox.answer(Request(method, path, query, headers, body.encode())).status == status

        sandbox.webhooks.send_to(lambda delivery: None)  # Making a payload can use up an id, as it did then.
        repo = play(sandbox, write_again)
        sandbox.traffic.clear()
        restore(RELEASE / "story" / f"{forge}.sql", url := f"sqlite:///{folder}/stopbox.db")
        stopbox = Installation(sandbox, url)
        with closing(stopbox.store):
            yield stopbox, {pull.head_branch: pull for pull in repo.pulls.values()}


def record(forge, folder):
    writes = []
    with _repeatable_sandbox(forge) as sandbox, tempfile.TemporaryDirectory() as scratch:
        stopbox = Installation(sandbox, f"sqlite:///{scratch}/stopbox.db")

        def run_jobs():
            stopbox.settle()
            requests = [(call.request, call.reply.status) for call in sandbox.traffic.writes]
            writes.append([(one.method, one.path, one.query, one.body.decode(), status) for one, status in requests])
            sandbox.traffic.clear()

        play(sandbox, run_jobs)
        stopbox.store.close()
        with closing(sqlite3.connect(f"{scratch}/stopbox.db")) as database:
            (folder / f"{forge}.sql").write_text("\n".join(database.iterdump()) + "\n")
    (folder / f"{forge}.writes.json").write_text(json.dumps(writes, indent=1) + "\n")


def _token(sandbox):
    if sandbox.name == "gitlab":
        return sandbox.face.token_for("stopbox")
    sandbox.face.app.tokens["recorded"] = ("acme", float("inf"))
    return "recorded"


@contextmanager
def _repeatable_sandbox(forge):
    """Rows hold hashes of the forge's host. So it has a fixed one, and every connection goes to its real port."""
    make_sandbox, resolve, real = server.Sandbox, socket.getaddrinfo, []

    def with_fixed_host(name, host):
        real.extend(host.split(":"))
        return make_sandbox(name, f"{_HOST}:{_PORT}")

    with (
        patch.object(server, "Sandbox", with_fixed_host),
        patch.object(socket, "getaddrinfo", lambda host, port, *more, **options: resolve(*real, *more, **options)),
        patch.object(Git, "_serials", itertools.count()),
        patch("bot.sandbox.clock.datetime", min=datetime.min.replace(tzinfo=UTC), now=lambda zone: _START),
        server.start_sandbox(forge) as sandbox,
    ):
        sandbox.world.user("stopbox")  # Otherwise its id would depend on when it first calls.
        yield sandbox


if __name__ == "__main__":
    for name in ("github", "gitlab"):
        record(name, Path(sys.argv[1]))

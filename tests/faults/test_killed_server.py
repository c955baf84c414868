"""`kill -9` of the server. A webhook is one write, so it can die before that, after it, or having answered."""

import itertools
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from bot.basics.refs import Job
from tests.faults.dying_server import HEADER
from tests.faults.stories import Playing
from tests.support.servers import wait_until

pytestmark = pytest.mark.stack


def test_a_migration_finishes_although_two_webhooks_in_three_kill_the_server(deployment, sandbox):
    moments, unanswered = itertools.cycle(["after", "before", "never"]), Counter()

    def deliver(delivery):
        moment = next(moments)
        try:
            requests.post(deployment.webhook_url, delivery.body, headers={**delivery.headers, HEADER: moment})
        except requests.ConnectionError:
            unanswered[moment] += 1

    deployment.start("serve", "--no-worker", program="tests.faults.dying_server")
    deployment.start("worker", sweep_seconds=0.5)
    sandbox.webhooks.send_to(deliver)
    deployment.play(Playing(sandbox))
    # A webhook that kills nothing can still reach a process that is dying of the last one.
    assert unanswered.keys() >= {"before", "after"}


def test_whatever_it_acknowledged_in_a_burst_is_there_after_the_kill(deployment, sandbox):
    server = deployment.start("serve", "--no-worker")
    repo = sandbox.world.create_repo("acme/docs", {"README.md": "Old\n"})
    sandbox.webhooks.hold()
    openings = {}
    for number in range(100):
        pull = repo.open_pull(f"words-{number}", {"README.md": f"{number}\n"})
        openings[Job.for_pull(sandbox.pull_ref(pull))] = sandbox.webhooks.held[-1]

    def deliver(place, delivery):
        if place == 60:
            wait_until(lambda: sum(one.status == 202 for one in openings.values()) >= 50)
            server.kill()
        sandbox.webhooks.deliver(delivery)

    with ThreadPoolExecutor(8) as senders:
        list(senders.map(deliver, itertools.count(), openings.values()))

    acknowledged = {job for job, delivery in openings.items() if delivery.status == 202}
    assert 50 <= len(acknowledged) < len(openings)
    assert acknowledged <= set(deployment.store.jobs.waiting())

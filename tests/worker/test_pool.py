"""Real threads and real queues. The workers' own polling is put off, so only the queue can wake them."""

import threading
import time
from collections import Counter
from contextlib import ExitStack

import pytest

from bot.basics.errors import UnavailableError
from bot.basics.refs import Job, RepoRef
from bot.store.database import Store
from bot.worker import pool as pool_module
from bot.worker.periodic import PeriodicTasks
from bot.worker.pool import Pool
from bot.worker.queue import Queue
from bot.worker.runner import Reporting, Runner
from tests.support.servers import Postgres, wait_until

stack = pytest.mark.stack


def job(number=1):
    return Job("pull", RepoRef("github", "github.example", number % 3), str(number))


class Replicas:
    def __init__(self, database_url, redis_url, cleanup):
        self._database_url = database_url
        self._redis_url = redis_url
        self._cleanup = cleanup

    def web(self):
        return self._connect()[0]

    def worker(self, run, *, lease_seconds=3600, stop_seconds=10):
        store, queue = self._connect()
        runner = Runner(store, run, Reporting(print, print, print), lease_seconds=lease_seconds, threads=2)
        pool = Pool(runner, queue, PeriodicTasks(store, []), stop_seconds=stop_seconds)
        pool.start()
        self._cleanup.callback(pool.stop)
        wait_until(lambda: store.timers.age("prune") is not None)
        return pool

    def _connect(self):
        store = Store.open(self._database_url)
        self._cleanup.callback(store.close)
        queue = Queue(store.database, self._redis_url)
        store.jobs.on_enqueue = queue.wake
        return store, queue


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=stack), pytest.param("redis", marks=stack)])
def replicas(request, tmp_path, monkeypatch):
    monkeypatch.setattr(pool_module, "_LONGEST_BEAT_SECONDS", 3600)
    on_sqlite = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/stopbox.db" if on_sqlite else request.getfixturevalue("postgres").new_database()
    redis_url = request.getfixturevalue("redis").url if request.param == "redis" else None
    with ExitStack() as cleanup:
        yield Replicas(url, redis_url, cleanup)


def test_two_workers_run_every_job_and_none_twice_at_once(replicas):
    locks = {job(number): threading.Lock() for number in range(6)}
    requests, seen, overlaps = Counter(), {}, []

    def run(enqueued, check_lease):
        if not locks[enqueued].acquire(blocking=False):
            overlaps.append(enqueued)
        seen[enqueued] = requests[enqueued]
        time.sleep(0.01)
        locks[enqueued].release()

    replicas.worker(run)
    replicas.worker(run)
    web = replicas.web()
    for enqueued in list(locks) * 10:
        requests[enqueued] += 1
        web.jobs.enqueue(enqueued)

    wait_until(lambda: not web.jobs.waiting())
    assert (overlaps, seen) == ([], dict.fromkeys(locks, 10))


def test_stopping_lets_a_job_finish(replicas):
    started = threading.Event()
    pool = replicas.worker(lambda job, check_lease: (started.set(), time.sleep(0.2), check_lease()))
    web = replicas.web()
    web.jobs.enqueue(job())
    assert started.wait(30)

    pool.stop()

    assert web.jobs.waiting() == []


def test_stopping_hands_a_long_job_back_and_fences_it(replicas):
    started, resume, ended, writers = threading.Event(), threading.Event(), threading.Event(), []

    def slow(job, check_lease):
        started.set()
        resume.wait(30)
        try:
            check_lease()
            writers.append("old")
        finally:
            ended.set()

    old = replicas.worker(slow, stop_seconds=0)
    replicas.web().jobs.enqueue(job())
    assert started.wait(30)
    old.stop()
    replicas.worker(lambda job, check_lease: writers.append("new"))
    wait_until(lambda: writers)
    resume.set()

    assert ended.wait(30)
    assert writers == ["new"]


@stack
def test_the_queue_wakes_a_worker_for_a_delayed_job_and_for_a_retry(replicas):
    runs = []

    def run(job, check_lease):
        runs.append(job)
        if len(runs) == 1:
            raise UnavailableError("down")

    replicas.worker(run)
    replicas.web().jobs.enqueue(job(), 0.5)

    assert wait_until(lambda: len(runs) == 2)


@stack
def test_a_long_job_keeps_its_lease(replicas):
    runs = []
    for _ in range(2):
        replicas.worker(lambda job, check_lease: (runs.append(job), time.sleep(3.5)), lease_seconds=2)
    web = replicas.web()
    web.jobs.enqueue(job())

    wait_until(lambda: not web.jobs.waiting())
    assert runs == [job()]


@stack
def test_jobs_run_while_redis_is_down(tmp_path, redis):
    runs = []
    with ExitStack() as cleanup:
        replicas = Replicas(f"sqlite:///{tmp_path}/stopbox.db", redis.url, cleanup)
        replicas.worker(lambda job, check_lease: runs.append(job), lease_seconds=2)
        redis.stop()
        replicas.web().jobs.enqueue(job())

        assert wait_until(lambda: runs) == [job()]


@stack
def test_the_queue_wakes_a_worker_again_after_postgresql_restarts(monkeypatch):
    monkeypatch.setattr(pool_module, "_LONGEST_BEAT_SECONDS", 3600)
    runs = []
    with Postgres() as postgres, ExitStack() as cleanup:
        replicas = Replicas(postgres.new_database(), None, cleanup)
        replicas.worker(lambda job, check_lease: runs.append(job))
        postgres.stop()
        postgres.start()
        replicas.web().jobs.enqueue(job())

        assert wait_until(lambda: runs) == [job()]

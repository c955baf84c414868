import json
import logging
from contextlib import suppress

import pytest

from bot.basics.errors import UnavailableError
from bot.basics.logs import JsonFormatter
from bot.basics.refs import Job, Repo, RepoRef
from bot.forges.errors import ForgeError, NotFoundError
from bot.store.deliveries import Delivery
from bot.worker.budget import CrowdedOutError, DiedError, LongRuns, RanOutError
from bot.worker.runner import FAILURES_BEFORE_REPORT, Reporting, Runner

REPO = RepoRef("github", "github.example", 1)
JOB = Job("pull", REPO, "7")
LONGEST_BACK_OFF = 300
SILENT = Reporting(print, print, print)


class Work:
    """A job that raises `error`, if there is one, and notes what is reported."""

    def __init__(self, store, error=None, job=JOB):
        self.error = error
        self.runs = 0
        self.reports = []
        self.given_up = []
        self.forge_is_down = False
        reporting = Reporting(lambda job, reason: self._tell(self.reports, reason), self._hold, self._give_up)
        self.runner = Runner(store, self._run, reporting)
        store.jobs.enqueue(job)

    def _run(self, job, check_lease):
        self.runs += 1
        if self.error:
            raise self.error

    def _hold(self, job, reason):
        self._tell([], reason)

    def _give_up(self, job, cause, commit, reads_policy):
        self._tell(self.given_up, cause)

    def _tell(self, told, text):
        if self.forge_is_down:
            raise UnavailableError("down")
        told.append(text)

    def retry(self, clock, times):
        for _ in range(times):
            assert self.runner.drain() == 1
            clock.advance(LONGEST_BACK_OFF)


def test_a_crash_is_reported_at_once_without_its_text_and_tried_again(store, clock):
    work = Work(store, KeyError("hunter2"))
    work.retry(clock, 3)
    assert (work.reports, store.jobs.backlog().failing) == (["an internal error (KeyError)"], 1)

    work.error = None
    work.retry(clock, 1)
    assert store.jobs.waiting() == []


def test_a_crash_after_a_new_event_is_reported_again(store):
    work = Work(store, ForgeError("GitHub refused: no access"))
    work.runner.drain()
    store.jobs.enqueue(JOB)
    work.runner.drain()

    assert work.reports == ["GitHub refused: no access"] * 2


def test_a_report_that_fails_is_made_again(store, clock):
    attempts = []

    def report(job, reason):
        attempts.append(reason)
        if len(attempts) == 1:
            raise UnavailableError("down")

    work = Work(store)
    work.runner = Runner(store, lambda job, check_lease: 1 / 0, Reporting(report, print, print))
    work.retry(clock, 3)

    assert len(attempts) == 2


def test_an_outage_is_reported_only_when_it_lasts(store, clock):
    work = Work(store, UnavailableError("GitHub is down"))
    work.retry(clock, FAILURES_BEFORE_REPORT - 1)
    assert work.reports == []

    work.retry(clock, 2)
    assert work.reports == ["GitHub is down"]


def test_retries_back_off(store, clock):
    work = Work(store, UnavailableError("down"))
    for _ in range(41):
        work.runner.drain()
        clock.advance(1)

    assert work.runs == 6  # After about 0, 1, 3, 7, 15 and 31 seconds.


def test_a_new_event_does_not_cut_a_rate_limit_short(store, clock):
    work = Work(store, UnavailableError("rate limit", retry_after=90))
    work.runner.drain()
    store.jobs.enqueue(JOB)
    clock.advance(89)
    assert work.runner.drain() == 0

    clock.advance(1)
    assert work.runner.drain() == 1


@pytest.mark.parametrize("error", [UnavailableError("down"), UnavailableError("limit", retry_after=3600), KeyError()])
def test_no_wait_is_long_while_the_check_may_still_be_green(store, clock, error):
    work = Work(store, error)
    work.forge_is_down = True
    for _ in range(12):
        assert work.runner.drain() == 1
        clock.advance(30)


def test_a_job_that_keeps_killing_its_worker_never_runs_again_however_long_the_forge_is_down(store, clock):
    work = Work(store)
    for _ in range(3):
        store.jobs.claim(30)
        clock.advance(30)

    work.forge_is_down = True
    work.retry(clock, 4)
    work.forge_is_down = False
    work.retry(clock, 1)

    assert (work.runs, store.jobs.waiting()) == (0, [])
    assert work.given_up == ["crashed 3 times, perhaps for lack of memory"]


@pytest.mark.parametrize(("error", "runs"), [(DiedError("crashed"), 3), (RanOutError("ran out of time"), 1)])
def test_a_job_whose_process_is_ended_is_given_up(store, clock, error, runs):
    work = Work(store, error)
    work.retry(clock, runs)

    assert (len(work.given_up), store.jobs.waiting()) == (1, [])


def test_a_long_run_that_is_crowded_out_waits_for_its_turn_and_lets_others_pass(store):
    long_runs, first, quick, done = LongRuns(1), Job("pull", REPO, "1"), Job("pull", REPO, "2"), []

    def run(job, check_lease):
        if job != quick:
            long_runs.admit(job)
        done.append(job)

    long_runs.admit(first)
    store.jobs.enqueue(JOB)
    store.jobs.enqueue(quick)
    runner = Runner(store, run, SILENT, not_now=long_runs.waiting)
    assert (runner.drain(), done) == (2, [quick])
    with pytest.raises(CrowdedOutError):
        long_runs.begin(JOB)

    long_runs.end(first)
    assert (runner.drain(), done) == (1, [quick, JOB])


def test_a_run_that_lost_its_lease_writes_and_reports_nothing(store, clock):
    written, successors = [], []

    def run(job, check_lease):
        check_lease()
        written.append("first")
        clock.advance(30)
        successors.append(store.jobs.claim(30))
        with suppress(Exception):
            check_lease()
        written.append("second")

    store.jobs.enqueue(JOB)
    Runner(store, run, Reporting(*[lambda *_: written.append("report")] * 3)).drain()

    assert written == ["first"]
    assert store.jobs.holds(successors[0], 0)


def test_a_write_never_starts_on_the_last_of_a_lease(store, clock):
    rivals = []

    def run(job, check_lease):
        clock.advance(29)
        check_lease()
        clock.advance(15)
        rivals.append(store.jobs.claim(30))

    store.jobs.enqueue(JOB)
    Runner(store, run, SILENT).drain()

    assert rivals == [None]


def test_a_repository_that_stays_missing_is_forgotten(store, clock):
    store.repos.remember(Repo(REPO, "team/deleted"))
    work = Work(store, NotFoundError("not found"), Job("repo", REPO))
    work.retry(clock, 11)
    assert store.repos.get(REPO)

    work.retry(clock, 1)
    assert (store.repos.all(), store.jobs.waiting()) == ([], [])


def test_one_repository_never_gets_every_thread(store):
    runner = Runner(store, print, SILENT, threads=3)
    store.jobs.spread({Job("pull", REPO, str(number)): 0 for number in range(5)})
    assert [bool(runner.claim()) for _ in range(3)] == [True, True, False]

    other = Job("pull", RepoRef("github", "github.example", 2), "1")
    store.jobs.enqueue(other)
    assert runner.claim().job == other


def test_a_jobs_log_lines_carry_the_delivery_and_the_pull_request(store, caplog):
    caplog.set_level(logging.INFO, "bot")
    caplog.handler.setFormatter(JsonFormatter())
    work = Work(store, ValueError("hunter2"))
    store.deliveries.add(Delivery("delivery-1", jobs=[JOB]))

    work.runner.drain()

    lines = [json.loads(line) for line in caplog.text.splitlines()]
    assert [(line["delivery"], line["pull"]) for line in lines] == [("delivery-1", "github/github.example/1#7")] * 2
    assert "hunter2" not in caplog.text


def test_a_job_handed_back_in_mid_write_rests_until_that_write_has_had_its_time(store, clock):
    def stopped_while_writing(job, check_lease):
        check_lease()
        runner.hand_back()

    runner = Runner(store, stopped_while_writing, SILENT, lease_seconds=600)
    store.jobs.enqueue(JOB)
    runner.run(runner.claim())
    assert runner.claim() is None
    clock.advance(300)
    assert runner.claim().deaths == 0

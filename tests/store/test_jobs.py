from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from bot.basics.refs import Job, RepoRef
from bot.store.database import Store
from bot.store.jobs import Backlog

LEASE = 30


def job(repo=1, number=1):
    return Job("pull", RepoRef("github", "github.example", repo), str(number))


def test_a_burst_during_a_run_costs_one_more_run(store):
    store.jobs.enqueue(job())
    first = store.jobs.claim(LEASE)
    for _ in range(30):
        store.jobs.enqueue(job())
    assert store.jobs.claim(LEASE) is None

    store.jobs.finish(first)
    store.jobs.finish(store.jobs.claim(LEASE))
    assert store.jobs.waiting() == []


def test_a_delayed_job_waits_unless_it_is_enqueued_again(store, clock):
    store.jobs.enqueue(job(number=1), 60)
    store.jobs.enqueue(job(number=2), 60)
    assert store.jobs.claim(LEASE) is None

    store.jobs.enqueue(job(number=2))
    store.jobs.enqueue(job(number=2), 600)
    assert store.jobs.claim(600).job == job(number=2)
    clock.advance(60)
    assert store.jobs.claim(LEASE).job == job(number=1)


def test_a_running_job_can_ask_for_a_later_run(store, clock):
    store.jobs.enqueue(job())
    lease = store.jobs.claim(LEASE)
    store.jobs.enqueue(job(), 60)
    store.jobs.finish(lease)

    assert store.jobs.claim(LEASE) is None
    clock.advance(60)
    assert store.jobs.claim(LEASE).job == job()


def test_enqueuing_cuts_a_back_off_short_but_not_a_rate_limit(store, clock):
    store.jobs.enqueue(job())
    store.jobs.fail(store.jobs.claim(LEASE), back_off=600)
    assert store.jobs.claim(LEASE) is None

    store.jobs.enqueue(job())
    store.jobs.fail(store.jobs.claim(LEASE), back_off=600, at_least=60)
    store.jobs.enqueue(job())
    assert store.jobs.claim(LEASE) is None
    clock.advance(60)
    assert store.jobs.claim(LEASE).failures == 2


def test_an_expired_lease_passes_on_and_its_old_holder_can_do_nothing(store, clock):
    store.jobs.enqueue(job())
    old = store.jobs.claim(LEASE)
    clock.advance(LEASE - 1)
    assert store.jobs.renew(old, LEASE)
    clock.advance(LEASE - 1)
    assert store.jobs.claim(LEASE) is None

    clock.advance(1)
    new = store.jobs.claim(LEASE)
    store.jobs.finish(old)
    store.jobs.hand_back(old)
    assert (store.jobs.renew(old, LEASE), store.jobs.holds(old, 0)) == (False, False)
    assert (new.deaths, store.jobs.holds(new, 0)) == (1, True)


def test_a_job_is_outstanding_from_when_it_is_due_until_it_is_done(store, clock):
    store.jobs.enqueue(job(), 60)
    assert not store.jobs.outstanding(job())

    clock.advance(60)
    lease = store.jobs.claim(LEASE)
    assert store.jobs.outstanding(job())
    store.jobs.fail(lease, back_off=60)
    assert store.jobs.outstanding(job())

    clock.advance(60)
    store.jobs.finish(store.jobs.claim(LEASE))
    assert not store.jobs.outstanding(job())


def test_repositories_take_turns(store):
    for number in range(5):
        store.jobs.enqueue(job(1, number))
    store.jobs.enqueue(job(2))
    store.jobs.enqueue(Job("hcp", None, "run"))

    order = [None]
    for _ in range(4):
        order.append(store.jobs.claim(LEASE, after=order[-1]).job)

    assert [claimed.repo and claimed.repo.id for claimed in order[1:]] == [None, 1, 2, 1]


def test_spreading_cuts_a_delay_short_but_not_a_back_off(store):
    store.jobs.enqueue(job(1))
    store.jobs.fail(store.jobs.claim(LEASE), back_off=600)
    store.jobs.enqueue(job(2), 600)
    store.jobs.spread({job(1): 0, job(2): 0, job(3): 10})

    assert (store.jobs.claim(LEASE).job, store.jobs.claim(LEASE)) == (job(2), None)
    assert store.jobs.waiting() == [job(2), job(3), job(1)]


def test_the_backlog_counts_due_running_and_failing_jobs(store, clock):
    assert store.jobs.backlog() == Backlog(0, 0, 0, 0)
    store.jobs.enqueue(job(1))
    store.jobs.fail(store.jobs.claim(LEASE), back_off=0)
    store.jobs.fail(store.jobs.claim(LEASE), back_off=600)
    store.jobs.enqueue(job(2))
    store.jobs.claim(LEASE)
    store.jobs.enqueue(job(3))
    clock.advance(5)

    assert store.jobs.backlog() == Backlog(due=1, running=1, failing=1, oldest_due_seconds=5)


def test_replicas_never_get_the_same_job_or_timer(database_url):
    replicas = [Store.open(database_url) for _ in range(4)]
    enqueued = [job(number % 3, number) for number in range(30)]
    replicas[0].jobs.spread(dict.fromkeys(enqueued, 0))

    with ThreadPoolExecutor(4) as pool:
        claimed = pool.map(lambda store: list(iter(lambda: store.jobs.claim(600), None)), replicas)
        jobs = [lease.job for leases in claimed for lease in leases]
        swept = list(pool.map(lambda store: store.timers.take("sweep", 600), replicas))

    assert sorted(jobs, key=str) == sorted(enqueued, key=str)
    assert swept.count(True) == 1
    for store in replicas:
        store.close()


def test_writes_made_together_land_whole_and_wake_a_worker_only_then(store):
    seen_on_waking = []
    with ThreadPoolExecutor(1) as worker:
        store.jobs.on_enqueue = lambda delay: seen_on_waking.append(worker.submit(store.jobs.waiting).result())
        with suppress(KeyError), store.together():
            store.jobs.enqueue(job(number=1))
            raise KeyError
        with store.together():
            store.jobs.enqueue(job(number=2))
    assert seen_on_waking == [[job(number=2)]]

from types import SimpleNamespace

from bot.basics.errors import UnavailableError
from bot.basics.refs import Job, Repo, RepoRef
from bot.worker.periodic import PeriodicTasks


def repo(number, forge="github"):
    return Repo(RepoRef(forge, "forge.example", number), f"team/{number}")


def forge(repos=list):
    return SimpleNamespace(name="github", host="forge.example", repos=repos)


def finish_due(store):
    leases = list(iter(lambda: store.jobs.claim(30), None))
    for lease in leases:
        store.jobs.finish(lease)
    return [lease.job.repo.id for lease in leases]


def test_the_sweep_is_spread_out_and_happens_once_across_replicas(store, clock):
    for known in (repo(1), repo(2), repo(3, forge="no longer served")):
        store.repos.remember(known)
    first, second = (PeriodicTasks(store, [forge()], sweep_seconds=60) for _ in range(2))

    first.run_due()
    assert finish_due(store) == [1]
    clock.advance(59)
    second.run_due()
    assert (finish_due(store), store.jobs.waiting()) == ([2], [])

    clock.advance(1)
    second.run_due()
    assert finish_due(store) == [1]


def test_discovery_keeps_what_it_found_before_the_forge_went_down(store):
    def repos():
        yield repo(1)
        raise UnavailableError("down")

    PeriodicTasks(store, [forge(repos)]).run_due()

    assert (store.repos.all(), store.jobs.waiting()) == ([repo(1)], [Job("repo", repo(1).ref)])


def test_discovery_can_be_switched_off(store):
    PeriodicTasks(store, [forge(lambda: [repo(1)])], discovery_seconds=0).run_due()

    assert store.repos.all() == []


def test_old_rows_are_pruned_on_a_timer(store, clock):
    store.notices.record("old")
    clock.advance(days=91)

    PeriodicTasks(store, []).run_due()

    assert not store.notices.seen("old")

from concurrent.futures import ThreadPoolExecutor

from bot.basics.refs import RepoRef
from bot.records.progress import Progress

REPO = RepoRef("github", "github.com", 1)


def put(store, pull, **stages):
    rows = [Progress(REPO, "team/infra", "recipe", workspace, stage, pull) for workspace, stage in stages.items()]
    if pull:
        store.progress.replace(REPO, pull, rows)
    else:
        store.progress.replace_unstarted(REPO, "recipe", rows)


def counts(store):
    return [tally.stages for tally in store.progress.tallies()]


def test_a_workspace_counts_once_by_its_latest_pull_request(store):
    put(store, None, prod="not started", dev="not started")
    put(store, 1, prod="merged")
    assert counts(store) == [{"merged": 1, "not started": 1}]
    put(store, 3, prod="open")
    put(store, 1, prod="not started")
    assert counts(store) == [{"open": 1, "not started": 1}]
    assert [row.pull for row in store.progress.listed("recipe", {REPO: range(9)})[REPO]] == [3, None]


def test_not_started_gives_way_to_workspaces_that_plans_have_named_and_comes_back_without_them(store):
    put(store, None, envs="not started")
    put(store, 1, **{"envs:blue": "open", "envs:green": "open"})
    assert counts(store) == [{"open": 2}]
    put(store, 1)
    assert counts(store) == [{"not started": 1}]
    put(store, None)
    assert counts(store) == []


def test_writers_at_once_lose_no_count(store):
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda pull: put(store, pull, **{f"ws{pull}": "open"}), range(1, 25)))
    assert counts(store) == [{"open": 24}]

from datetime import UTC, datetime

import pytest

from bot.hcp.api import HcpApi
from bot.hcp.naming import ConnectedRepo
from bot.hcp.runs import read_finished_run
from bot.workspaces.workspace import Target
from tests.support.hcp import API_TOKEN, start_hcp

COMMIT = "a" * 40
COMMIT_URL = f"https://git.example.com/acme/platform/infra/-/commit/{COMMIT}"
BEGAN = {"planned-at": "2030-01-01T09:00:00+00:00", "applying-at": "2030-01-01T10:00:00+00:00"}


@pytest.fixture(scope="module")
def hcp():
    with start_hcp() as fake:
        yield fake


def read(hcp, status, commit_url=COMMIT_URL, **attributes):
    hcp.add_run(commit_url, status, **attributes)
    return read_finished_run(HcpApi(hcp.url), API_TOKEN, list(hcp.runs)[-1])


def test_a_run_names_its_repository_commit_workspace_and_time(hcp):
    run = read(hcp, "applied", status_timestamps=BEGAN)
    assert (run.origin, run.commit) == (ConnectedRepo("git.example.com", "acme/platform/infra"), COMMIT)
    assert run.target == Target("envs/prod", "infra-prod", label="infra-prod")
    assert (run.outcome, run.full, run.at) == ("applied", True, datetime(2030, 1, 1, 10, tzinfo=UTC))


@pytest.mark.parametrize("narrowed", [{"target_addrs": ["a.b"]}, {"refresh_only": True}, {"is_destroy": True}])
def test_a_narrowed_run_is_not_a_full_apply(hcp, narrowed):
    assert not read(hcp, "applied", **narrowed).full


@pytest.mark.parametrize("status", ["errored", "canceled", "force_canceled"])
def test_a_run_is_a_failed_apply_only_once_it_began_to_apply(hcp, status):
    assert read(hcp, status) is None
    assert read(hcp, status, status_timestamps=BEGAN).outcome == "failed"


def test_other_runs_are_no_evidence(hcp):
    assert read(hcp, "planned_and_finished", plan_only=True) is None
    assert read(hcp, "a_status_of_the_future", status_timestamps=BEGAN) is None
    assert read(hcp, "applied", commit_url=None) is None

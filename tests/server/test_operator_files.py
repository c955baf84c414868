"""The operator's files as they change under a running server."""

import pytest
from prometheus_client import REGISTRY

from bot.basics.refs import Job, PullRef, Repo, RepoRef
from bot.records.pull import PullState
from bot.server.operator_files import OperatorFiles
from bot.server.settings import Settings
from bot.store.database import Store
from bot.worker.periodic import PeriodicTasks
from tests.support.config_map import ConfigMap, policy

RECIPE = 'id: db\nold: {registry: acme/db/aws, versions: "~> 1.0"}\nnew: {version: 2.0.0}\n'


@pytest.fixture
def mounted(tmp_path):
    return ConfigMap(tmp_path / "policy", {"policy.yml": policy("comment")}), ConfigMap(tmp_path / "recipes", {})


@pytest.fixture
def files(mounted):
    names = {"STOPBOX_POLICY_FILE": f"{mounted[0].folder}/policy.yml", "STOPBOX_RECIPES_DIR": str(mounted[1].folder)}
    return OperatorFiles(Settings(names))


def after_a_look(files, meanwhile=lambda: None):
    files.refresh(meanwhile)
    now = files.in_force()
    broken = REGISTRY.get_sample_value("stopbox_operator_files_broken", {"setting": "STOPBOX_POLICY_FILE"})
    return now.policy.for_repo("acme/infra", None).mode, bool(now.recipes.get("db")), bool(broken)


def test_a_swapped_link_is_followed(mounted, files):
    mounted[0].swap({"policy.yml": policy("off")})
    mounted[1].swap({"db.yml": RECIPE})
    assert after_a_look(files) == ("off", True, False)
    mounted[1].swap({})
    assert (after_a_look(files), files.in_force().recipes_digest) == (("off", False, False), "")


@pytest.mark.parametrize("broken", [{"policy.yml": "repositories: ["}, {"policy.yml": ""}, {}])
def test_a_broken_file_keeps_the_last_good_one_and_is_logged_once(mounted, files, broken, caplog):
    mounted[0].swap(broken)
    mounted[1].swap({"db.yml": RECIPE})
    assert [after_a_look(files) for _ in range(3)] == [("comment", True, True)] * 3
    assert caplog.messages.count("files not reloaded") == 1
    mounted[0].swap({"policy.yml": policy("comment")})
    assert after_a_look(files) == ("comment", True, False)


def test_a_file_that_is_still_being_written_is_not_used(mounted, files):
    file = mounted[0].folder / "policy.yml"
    file.write_text("repositories:\n")
    assert after_a_look(files, lambda: file.write_text(policy("off")))[::2] == ("comment", False)
    assert after_a_look(files)[0] == "off"


def test_a_replica_sweeps_when_it_reloads_or_starts_with_other_files(tmp_path):
    store = Store.open(f"sqlite:///{tmp_path}/stopbox.db")
    busy, idle = (RepoRef("github", "example.com", id_) for id_ in (1, 2))
    for ref in (busy, idle):
        store.repos.remember(Repo(ref, "acme/infra", "main"))
    store.pulls.save(PullState(PullRef(busy, 1)))
    store.timers.take("sweep", 0)
    swept = []
    store.jobs.spread = swept.extend

    class Forge:
        name, host = "github", "example.com"

    def sweeps(*digests):
        """Of one replica, which starts with the first."""
        swept.clear()
        tasks = PeriodicTasks(store, [Forge()], discovery_seconds=0, files_digest=iter(digests).__next__)
        for _ in digests:
            tasks.run_due()
        assert set(swept) <= {Job("repo", busy)}
        return len(swept)

    assert [sweeps("a", "a"), sweeps("a"), sweeps("b"), sweeps("a"), sweeps("a", "b", "b")] == [1, 0, 1, 1, 1]

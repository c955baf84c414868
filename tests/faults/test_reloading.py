"""A real server whose operator's files change, and then break."""

import psutil
import pytest
import requests

from tests.support.config_map import ConfigMap
from tests.support.guide import create_repo
from tests.support.servers import wait_until
from tests.support.team import call

pytestmark = pytest.mark.stack

RECIPE = """id: db
old: {registry: acme/db/aws, versions: "~> 1.0"}
new: {version: 2.0.0}
steps: [{id: backup, do: Take a backup.}]
"""


def asks_for_a_backup(pull):
    return any("Take a backup" in comment.body for comment in pull.stopbox_comments)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_open_pull_requests_get_a_new_recipe_which_outlasts_a_broken_one(deployment, sandbox, tmp_path):
    recipes = ConfigMap(tmp_path / "recipes", {})
    server = deployment.start("serve", recipes_dir=recipes.folder, module_hosts="", lease_seconds=4)
    repo = create_repo(sandbox, (), None, {"app/main.tf": call("db", "1.0.0")})
    first = repo.open_pull("first", {"app/main.tf": call("db", "2.0.0")})
    wait_until(lambda: first.stopbox_comments and deployment.is_idle())
    assert not asks_for_a_backup(first)

    recipes.swap({"db.yml": RECIPE})
    wait_until(lambda: asks_for_a_backup(first) and deployment.is_idle())

    recipes.swap({"db.yml": RECIPE[:30]})
    broken = 'stopbox_operator_files_broken{setting="STOPBOX_RECIPES_DIR"} 1.0'
    wait_until(lambda: broken in requests.get(f"{server.url}/metrics", timeout=30).text)
    # New job processes are forked from one that has only the files of the start-up.
    (web,) = psutil.Process(server.process.pid).children()
    (fork_server,) = web.children()
    jobs = fork_server.children()
    assert jobs
    for process in jobs:
        process.kill()
    second = repo.open_pull("second", {"app/main.tf": call("db", "2.1.0")})
    wait_until(lambda: asks_for_a_backup(second))
    assert requests.get(f"{server.url}/readyz", timeout=30).ok

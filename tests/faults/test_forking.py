import subprocess
import sys

from tests.support.places import ROOT
from tests.support.processes import environment_with

START_UP = """
import sys
from bot.server import hosting
wiring = hosting.wire(hosting.Settings())
hosting.web_app(wiring), hosting.worker_pool(wiring), list(wiring.services.recipes)
sys.exit("pygohcl" in sys.modules)
"""


def test_start_up_leaves_the_go_runtime_unloaded_since_it_would_deadlock_after_the_fork(tmp_path):
    settings = {
        "STOPBOX_DATABASE_URL": f"sqlite:///{tmp_path}/stopbox.db",
        "STOPBOX_GITLAB_URL": "http://127.0.0.1:1",
        "STOPBOX_GITLAB_TOKEN": "token",
        "STOPBOX_GITLAB_WEBHOOK_SECRET": "hook",
    }
    subprocess.run([sys.executable, "-c", START_UP], env=environment_with(settings), cwd=ROOT, check=True)

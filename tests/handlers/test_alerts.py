import re

import yaml

from bot.server.operator_files import OperatorFiles
from bot.server.settings import Settings
from bot.store.database import Store
from bot.vault.rotation import RotatingSecret, Timing
from bot.worker.periodic import PeriodicTasks
from handlers.app import create_app
from handlers.edge import Edge, Webhook
from tests.support.places import ROOT


def test_every_example_alert_reads_a_metric_that_is_served(tmp_path):
    store = Store.open(f"sqlite:///{tmp_path}/stopbox.db")
    PeriodicTasks(store, []).run_due()
    RotatingSecret("STOPBOX_SECRET", str, Timing()).refresh(older_than=0)
    OperatorFiles(Settings({})).refresh()
    page = create_app(Edge(store, [Webhook("toy", print, print)])).test_client().get("/metrics").text

    (group,) = yaml.safe_load((ROOT / "deploy/alerts.yml").read_text())["groups"]
    read = {name for rule in group["rules"] for name in re.findall(r"stopbox_\w+", rule["expr"])}

    assert len(read) > 5
    assert read <= set(re.findall(r"^stopbox_\w+", page, re.MULTILINE))

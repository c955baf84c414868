"""A campaign for a module and a version."""

import pytest

from bot.workflows.campaign.opening import open_pull
from bot.workflows.campaign.target import campaign_for
from bot.workflows.session import Session
from tests.support.installation import installed_for_the_demo
from tests.support.small_modules import block, queue, variable

pytestmark = pytest.mark.stack

OLD = variable("name") + queue("name = var.name")
NEW = variable("title") + queue("name = var.title")
PROMOTE = "promote: [dev, stage, prod]\n"


class Organisation:
    def __init__(self, stopbox):
        self.stopbox = stopbox
        self.create = stopbox.sandbox.world.create_repo
        self.module = self.create("acme/queue", {"main.tf": OLD})
        self.module.tag("v1.0.0")
        self.source = f"git::{stopbox.sandbox.url}/acme/queue.git"

    def release(self, text=NEW, tag="v2.0.0"):
        self.module.push("main", {"main.tf": text})
        self.module.tag(tag)

    def call(self, ref="v1.0.0", *inputs, source=None):
        address = (source or self.source) + (f"?ref={ref}" if ref else "")
        return block('module "q"', f'source = "{address}"', *(inputs or ['name = "q"']))


@pytest.fixture
def acme(request, tmp_path):
    with installed_for_the_demo(getattr(request, "param", "github"), tmp_path) as stopbox:
        yield Organisation(stopbox)


def test_open_pull_opens_one_environment_once(acme):
    acme.release()
    stopbox, files = acme.stopbox, {f"{name}/main.tf": acme.call() for name in ("dev", "stage", "prod")}
    repo = acme.create("acme/web", {**files, ".stopbox.yml": PROMOTE})
    campaign = campaign_for(f"{acme.source}@v2.0.0")
    states = [open_pull(Session(stopbox.services, stopbox.sandbox.repo(repo)), campaign, 1).state for _ in range(2)]
    [pull] = repo.pulls.values()
    assert states == ["opened", "open"]
    assert [path for path, _ in pull.changes()] == ["stage/main.tf"]
    assert "ref=v2.0.0" in (text := pull.files()["stage/main.tf"].decode())
    assert 'title  = "q"' in text
    assert pull.head_branch == "stopbox/migrate-acme-queue-2-0-0--2"

"""An organisation with a module of its own, on a sandbox."""

import json
from urllib.parse import urlsplit

from tests.support.campaigning import run
from tests.support.small_modules import block, queue, variable

OLD = variable("name") + queue("name = var.name")
NEW = variable("title") + queue("name = var.title")


class Organisation:
    def __init__(self, stopbox, old=None):
        self.stopbox = stopbox
        self.create = stopbox.sandbox.world.create_repo
        self.module = self.create("acme/queue", old or {"main.tf": OLD})
        self.module.tag("v1.0.0")
        self.source = f"git::{stopbox.sandbox.url}/acme/queue.git"
        self.settings = {"STOPBOX_MODULE_HOSTS": urlsplit(stopbox.sandbox.face.api_url).netloc}

    def release(self, files=None, tag="v2.0.0"):
        self.module.push("main", files or {"main.tf": NEW})
        self.module.tag(tag)

    def call(self, ref="v1.0.0", *inputs, source=None, label="q"):
        address = (source or self.source) + (f"?ref={ref}" if ref else "")
        return block(f'module "{label}"', f'source = "{address}"', *(inputs or ['name = "q"']))

    def run(self, *options, to="v2.0.0", target=None):
        target = target or f"{self.source}@{to}"
        return run(self.stopbox, "campaign", target, "--org", "acme", *options, settings=self.settings)

    def results(self, *options, **named):
        """By the repository's name, without the module's own."""
        found = json.loads(self.run("--json", *options, **named).stdout)["repositories"]
        return {one["repository"].removeprefix("acme/"): one for one in found if one["repository"] != "acme/queue"}

    def states(self, *options, **named):
        return {name: one["state"] for name, one in self.results(*options, **named).items()}

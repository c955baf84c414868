"""A campaign forecasts its own edit."""

import json

import pytest

from tests.support.campaigning import run
from tests.support.installation import installed
from tests.support.registry import Registry
from tests.support.small_modules import call, queue, variable

pytestmark = pytest.mark.stack

RECIPE = """
id: m-1-to-2
old: {registry: acme/m/aws, versions: "~> 1.0"}
new: {version: 2.0.0}
inputs:
  - rename: {name: title, delay: wait}
"""
OLD = variable("name") + variable("delay", "default = 0") + queue("name = var.name", "delay_seconds = var.delay")
NEW = variable("title") + variable("delay", "default = 0") + queue("name = var.title", "delay_seconds = var.delay")
GOOD, WRONG = call("1.0.0", 'name = "q"'), call("1.0.0", 'name = "q"', "delay = 5")


@pytest.fixture(params=["github", "gitlab"])
def campaign(request, tmp_path):
    """Gives what the command says of one repository with these files, and its pull requests."""
    (tmp_path / "recipes").mkdir()
    (tmp_path / "recipes/m.yml").write_text(RECIPE)
    with Registry() as registry, installed(request.param, tmp_path) as stopbox:

        def opened(files, versions=(("1.0.0", OLD), ("2.0.0", NEW))):
            for version, text in versions:
                registry.publish("acme/m/aws", version, {"main.tf": text})
            repo = stopbox.sandbox.world.create_repo("acme/web", files)
            settings = registry.settings | {"STOPBOX_RECIPES_DIR": str(tmp_path / "recipes")}
            done = run(stopbox, "campaign", "m-1-to-2", "--org", "acme", "--json", "--open", settings=settings)
            return json.loads(done.stdout)["repositories"][0], list(repo.pulls.values())

        yield opened


def test_an_edit_that_the_new_module_refuses_opens_nothing(campaign):
    said, pulls = campaign({"app/main.tf": WRONG})
    assert (said["state"], pulls) == ("by hand", [])
    assert "`wait`" in said["notes"][0]


def test_the_pull_request_holds_only_the_calls_that_were_proved(campaign):
    said, [pull] = campaign({"a/main.tf": GOOD, "b/main.tf": WRONG})
    assert (said["state"], [path for path, _ in pull.changes()]) == ("opened", ["a/main.tf"])
    assert "`b/main.tf:1`: Stopbox left this call as it is" in pull.body
    assert "No forecast has proved" not in pull.body


def test_where_the_module_cannot_be_read_it_says_that_the_recipe_is_taken_on_trust(campaign):
    said, [pull] = campaign({"app/main.tf": GOOD}, versions=())
    assert "No forecast has proved" in said["notes"][0]
    assert "No forecast has proved" in pull.body

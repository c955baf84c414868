"""What merges to the base branch reaches the checks of open pull requests at once."""

import pytest

from tests.support.team import bump

RECIPE = """\
id: db-1-to-2
old: {registry: acme/db/aws, versions: "~> 1.0"}
new: {version: 2.0.0}
"""


@pytest.mark.parametrize(
    ("files", "state"),
    [
        ({".stopbox/recipes/db.yml": RECIPE}, "pending"),
        ({".stopbox.yml": "no_recipe: require-plan\n"}, "pending"),
        ({"atlantis.yaml": "version: 3\nprojects: [{dir: app}]\n"}, "pending"),
        ({".stopbox.yml": "mode: [\n"}, "failure"),
    ],
    ids=["recipe", "policy", "workspaces", "broken-policy"],
)
def test_an_open_pull_request_is_reviewed_again_once(stopbox, files, state):
    pull = bump(stopbox)
    assert stopbox.check(pull) == "success"
    pull.repo.push("main", files)
    assert stopbox.check(pull) == state
    stopbox.sweep(pull.repo)  # Stopbox's own comment has changed the pull request's time.
    stopbox.sandbox.traffic.clear()
    stopbox.sweep(pull.repo)
    assert len(stopbox.sandbox.traffic.calls) <= 3 + bool(
        stopbox.store.progress.in_repo(stopbox.sandbox.repo(pull.repo).ref)
    )


def test_a_new_recipe_costs_nothing_for_a_pull_request_with_no_terraform(stopbox):
    repo = bump(stopbox).repo
    docs = stopbox.sandbox.pull_ref(repo.open_pull("docs", {"README.md": "New\n"}))
    stopbox.settle()
    before = stopbox.store.pulls.get(docs)
    repo.push("main", {".stopbox/recipes/db.yml": RECIPE})
    stopbox.settle()
    assert stopbox.store.pulls.get(docs) == before

"""`campaign --update`, and the recipe that a campaign's pull request is judged by."""

import pytest
from msgspec.structs import replace

from tests.support.campaigning import stages
from tests.support.organisation import NEW
from tests.support.small_modules import variable

pytestmark = pytest.mark.stack
on_both = pytest.mark.parametrize("acme", ["github", "gitlab"], indirect=True)

ID = "queue-1-to-1-1"
RECIPE = f"""
id: {ID}
old: {{git: acme/queue, versions: "~> 1.0.0"}}
new: {{version: 1.1.0, versions: "~> 1.1"}}
inputs:
  - rename: {{name: title}}
"""


@pytest.fixture
def recipe(acme, tmp_path):
    """The command has it, and the server does not."""
    (tmp_path / "recipes").mkdir()
    (file := tmp_path / "recipes/queue.yml").write_text(RECIPE)
    acme.settings["STOPBOX_RECIPES_DIR"] = str(file.parent)
    return file


@pytest.fixture
def pull(acme, recipe):
    acme.release({"main.tf": NEW + variable("owner", "default = null")}, "v1.1.0")
    repo = acme.create("acme/web", {"a/main.tf": acme.call()})
    assert acme.states("--open", "--label", "x", target=ID) == {"web": "opened"}
    return repo.pulls[1]


def update(acme):
    return acme.states("--update", target=ID)["web"]


def stored(acme, pull):
    [campaign] = acme.stopbox.store.campaigns.in_repo(acme.stopbox.sandbox.repo(pull.repo).ref)
    return campaign


@on_both
def test_it_follows_the_base_and_the_recipe(acme, pull, recipe):
    head = pull.head
    assert (update(acme), pull.head) == ("open", head)
    tip = pull.repo.push("main", {"b/main.tf": acme.call()})
    assert (update(acme), pull.merge_base) == ("updated", tip)
    assert [path for path, _ in pull.changes()] == ["a/main.tf", "b/main.tf"]

    recipe.write_text(RECIPE + "  - set: {owner: us}\n")
    acme.states(target=ID)
    assert stored(acme, pull).recipe_text == RECIPE
    assert update(acme) == "updated"
    assert b"owner" in pull.files()["b/main.tf"]
    assert (stored(acme, pull).recipe_text, stored(acme, pull).labels) == (recipe.read_text(), ("x",))


@on_both
def test_a_conflict_is_mended_on_github_and_named_on_gitlab(acme, pull):
    head = pull.head
    pull.repo.push("main", {"a/main.tf": acme.call("v1.0.0", 'name = "other"')})
    if acme.stopbox.sandbox.name == "github":
        assert update(acme) == "updated"
        assert pull.files()["a/main.tf"].decode().split() == acme.call("v1.1.0", 'title = "other"').split()
    else:
        assert (update(acme), pull.head) == ("out of date", head)


def test_a_persons_commit_is_left_alone(acme, pull):
    theirs = pull.push({"a/main.tf": acme.call("v1.1.0", 'title = "mine"')}, by="author")
    pull.repo.push("main", {"README.md": "Newer\n"})
    assert (update(acme), pull.head) == ("has a person's commits", theirs)


@on_both
@pytest.mark.parametrize("has_the_base_moved", [True, False])
def test_a_commit_that_races_with_it_survives(acme, pull, recipe, monkeypatch, has_the_base_moved):
    sandbox, mine = acme.stopbox.sandbox, acme.call("v1.1.0", 'title = "mine"')
    recipe.write_text(RECIPE + "  - set: {owner: us}\n")
    if has_the_base_moved:
        pull.repo.push("main", {"README.md": "Newer\n"})
    answer, raced = sandbox.answer, []

    def push_first(request):
        moves_the_branch = sandbox.face.kind_of(request) == "write" and "/git/" not in request.path
        if not raced and (moves_the_branch or request.method == "PATCH"):
            raced.append(pull.push({"a/main.tf": mine}, by="author"))
        return answer(request)

    monkeypatch.setattr(sandbox, "answer", push_first)
    assert (update(acme), len(raced), pull.files()["a/main.tf"].decode()) == ("out of date", 1, mine)


def test_a_commit_of_stopbox_fix_is_not_a_persons(acme, pull):
    head, campaign = pull.head, stored(acme, pull)
    newer = replace(campaign, recipe_text=RECIPE + "  - set: {owner: us}\n")
    acme.stopbox.store.campaigns.save(acme.stopbox.sandbox.repo(pull.repo).ref, newer)
    pull.comment("/stopbox fix", by="maintainer")
    acme.stopbox.settle()
    assert pull.head != head
    pull.repo.push("main", {"README.md": "Newer\n"})
    assert update(acme) == "updated"


def test_the_stored_recipe_judges_a_bump_that_would_be_green_without_it(acme, pull):
    assert (acme.stopbox.check(pull), stages(acme.stopbox)) == ("pending", {"open": 1})
    pull.close()
    assert stages(acme.stopbox) == {"blocked": 1}


@pytest.mark.parametrize("fault", [{"recipe_text": "id: ["}, {"name": "another"}])
def test_without_a_readable_recipe_the_check_says_so(acme, pull, fault, monkeypatch):
    campaign = replace(stored(acme, pull), **fault)
    monkeypatch.setattr(acme.stopbox.store.campaigns, "in_repo", lambda _: [campaign])
    assert acme.stopbox.check(pull) == "failure"
    assert "stopbox campaign" in acme.stopbox.comment(pull)

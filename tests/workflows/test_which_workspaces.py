import pytest

from bot.sandbox.git import Link
from tests.support import posters
from tests.support.code import BACKEND
from tests.support.guide import code, create_repo, open_migration, post_plan
from tests.support.posters import ACTIONS
from tests.support.team import GOOD, TFVARS, TRUSTING


def planned_with(pull, file):
    pull.comment(posters.dflook("app", GOOD, var_file=file), by=ACTIONS)


@pytest.mark.parametrize("way", ["plan", "skip", "exclude"])
def test_a_variable_file_beside_a_planned_one_holds_the_check_and_each_way_forward_works(stopbox, way):
    pull = open_migration(create_repo(stopbox.sandbox, ("app",), TRUSTING, TFVARS), ("app",))
    planned_with(pull, "staging.tfvars")
    assert stopbox.check(pull) == "pending"
    assert "No plan has used `app/prod.tfvars`" in stopbox.comment(pull)
    assert 'exclude: ["app/prod.tfvars"]' in stopbox.comment(pull)
    if way == "plan":
        planned_with(pull, "prod.tfvars")
    elif way == "skip":
        pull.comment("/stopbox skip app@prod.tfvars planned at night", by="admin")
    else:
        pull.repo.push("main", {".stopbox.yml": f'{TRUSTING}exclude: ["app/prod.tfvars"]\n'})
    assert stopbox.check(pull) == "success"


def test_only_the_roots_that_link_to_a_shared_file_are_waited_for(stopbox):
    links = {"prod/backend.tf": BACKEND, "prod/main.tf": Link("../shared/main.tf")}
    repo = stopbox.sandbox.world.create_repo(
        "acme/infra", links | {"shared/main.tf": code("before", ["shared"])["shared/main.tf"]}
    )
    pull = repo.open_pull("migrate", {"shared/main.tf": code("after", ["shared"])["shared/main.tf"]})
    assert "| `prod` |" in stopbox.comment(pull)
    assert "| `shared` |" not in stopbox.comment(pull)


@pytest.mark.parametrize("name", ["live/prod/db", "prod/db", "db"])
def test_a_plan_of_another_root_module_draws_no_advice_to_alias_it(stopbox, name):
    pull = open_migration(create_repo(stopbox.sandbox, ("live/dev/db", "live/prod/db")), ("live/dev/db",))
    post_plan(pull, name)
    assert stopbox.check(pull) == "pending"
    assert "It may be of `live/prod/db`, another root module" in stopbox.comment(pull)
    assert "aliases" not in stopbox.comment(pull)


def test_the_alias_that_is_advised_for_an_unknown_directory_makes_its_plan_count(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox, ("app",)), ("app",))
    post_plan(pull, "checkout/shop")
    setting = 'workspaces: [{dir: app, aliases: ["checkout/shop"]}]'
    assert setting in stopbox.comment(pull)
    pull.repo.push("main", {".stopbox.yml": setting})
    assert stopbox.check(pull) == "success"

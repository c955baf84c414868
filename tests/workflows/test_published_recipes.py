"""A published recipe's way through the server and the commands."""

import pytest
from click.testing import CliRunner

from bot.cli import migrate, recipe, verify
from bot.records.campaign import Campaign
from bot.workflows.campaign.opening import open_pull
from bot.workflows.merged_change import kept_recipe
from bot.workflows.session import Session
from tests.support.forecasts import STORE, db, files_of, written
from tests.support.guide import create_repo
from tests.support.installation import installed
from tests.support.registry import Registry
from tests.support.team import plan

pytestmark = pytest.mark.stack

RECIPE = """id: two
old: {versions: "~> 1.0"}
new: {version: 2.0.0}
inputs: [{rename: {name: title}}]
moves: [{from: terraform_data.settings, to: terraform_data.options}]
unknowns: [Back it up first.]
plan:
  expected: [{address: terraform_data.store, action: replace, why: "Ask @everyone <img src=x>"}]
"""
EXCUSES = """  costs: [{types: [aws_db_instance], harmless: true}]
"""
NEW = files_of("1.0.0")["main.tf"].replace('"name"', '"title"').replace("var.name", "var.title")
NEW = NEW.replace('"settings"', '"options"')
FILE = ".stopbox/recipes/two.yml"
DATABASE = "module.db.aws_db_instance.this"
REPLACES = plan(("-/+", STORE))


@pytest.fixture
def registry():
    with Registry() as started:
        started.publish("acme/db/aws", "1.0.0", files_of("1.0.0"))
        started.publish("acme/db/aws", "2.0.0", {"main.tf": NEW, FILE: RECIPE + EXCUSES})
        started.publish("acme/db/aws", "2.1.0", {"main.tf": NEW, FILE: RECIPE + "nonsense: 1\n"})
        yield started


def bump(stopbox, to="2.0.0"):
    repo = create_repo(stopbox.sandbox, (), None, {"app/main.tf": db("1.0.0")})
    return repo.open_pull("bump", {"app/main.tf": db(to)})


@pytest.mark.parametrize(("trusted", "verdict"), [("", "unexpected"), ("*/acme/db/aws", "pass")])
def test_it_serves_the_fix_the_gate_and_the_rollout(tmp_path, registry, trusted, verdict):
    with installed("github", tmp_path, registry=registry, settings={"STOPBOX_TRUSTED_MODULES": trusted}) as stopbox:
        pull = bump(stopbox)
        stopbox.settle()
        assert not any(raw in pull.stopbox_comments[0].body for raw in ("@everyone", "<img"))
        assert "everyone" in stopbox.comment(pull)
        pull.comment("/stopbox fix", by="maintainer")
        stopbox.settle()
        assert stopbox.upload(pull.repo, "app", pull.head, plan=REPLACES, pull=pull).verdict == verdict
        pull.comment("/stopbox accept it holds nothing", by="maintainer")
        assert stopbox.check(pull) == "success"
        pull.merge()
        stopbox.settle()
        (rollout,) = stopbox.store.rollouts.live(stopbox.sandbox.repo(pull.repo).ref)
        assert (rollout.recipe_id, len(rollout.blocks)) == ("acme/db/two", 1)
        assert kept_recipe(rollout.recipe_text).is_trusted == bool(trusted)
        registry.stop()
        kills_a_database = plan(("-/+", DATABASE))
        after_the_merge = stopbox.upload(pull.repo, "app", rollout.merge_commit, plan=kills_a_database).verdict
        assert (after_the_merge == "stop") == (not trusted)
        pull.comment("/stopbox applied app", by="maintainer")
        assert len(stopbox.cleanups(pull.repo)) == 1


def test_a_campaign_uses_it(tmp_path, registry):
    with installed("github", tmp_path, registry=registry) as stopbox:
        repo = create_repo(stopbox.sandbox, (), None, {"app/main.tf": db("1.0.0")})
        session = Session(stopbox.services, stopbox.sandbox.repo(repo))
        open_pull(session, Campaign(name="db-2", module="acme/db/aws", version="2.0.0"), 0)
        (pull,) = repo.pulls.values()
        assert (b"title" in pull.files()["app/main.tf"], "Back it up first" in pull.body) == (True, True)


def test_a_broken_one_is_named(tmp_path, registry):
    with installed("github", tmp_path, registry=registry) as stopbox:
        comment = stopbox.comment(bump(stopbox, "2.1.0"))
        assert (f"`{FILE}:9`" in comment, "with no recipe" in comment) == (True, True)


def test_a_failed_fetch_does_not_take_it_away(tmp_path, registry):
    only_a_step = RECIPE.partition("inputs")[0] + "steps: [{id: backup, do: Take a backup.}]"
    registry.publish("acme/db/aws", "2.2.0", {**files_of("1.0.0"), FILE: only_a_step})
    settings = {"STOPBOX_MODULE_CACHE_MEGABYTES": "0"}
    with installed("github", tmp_path, registry=registry, settings=settings) as stopbox:
        pull = bump(stopbox, "2.2.0")
        stopbox.upload(pull.repo, "app", pull.head, plan=plan(("+", f"{STORE}2")), pull=pull)
        assert (stopbox.check(pull), "Take a backup" in stopbox.comment(pull)) == ("failure", True)
        sound = dict(registry.replies)
        registry.serve("/v1/modules/acme/db/aws/2.2.0/download", status=503)
        stopbox.clock.advance(hours=2)
        stopbox.sweep(pull.repo)
        assert (stopbox.check(pull), "just now" in stopbox.comment(pull)) == ("failure", True)
        registry.replies = sound
        stopbox.wait(minutes=5)
        assert "Take a backup" in stopbox.comment(pull)


def test_the_commands_use_it(tmp_path, registry, monkeypatch):
    for name, value in registry.environment.items():
        monkeypatch.setenv(name, value)
    sides = written(tmp_path, {"main.tf": db("1.0.0")}, {"main.tf": db("1.0.0")})

    def run(module, *arguments, **env):
        return CliRunner().invoke(module.command, list(map(str, arguments)), env=env, catch_exceptions=False)

    assert f"{FILE}:9" in run(migrate, tmp_path / "new", "--to", "2.1.0").output
    done = run(migrate, tmp_path / "new", "--to", "2.0.0", "--write", "--json")
    assert (done.exit_code, '"recipe": "acme/db/two"' in done.output) == (0, True)
    (tmp_path / "plan.txt").write_text(REPLACES)
    runs = [run(verify, tmp_path / "plan.txt", *sides, STOPBOX_TRUSTED_MODULES=globs) for globs in ("", "*/acme/*")]
    assert [one.exit_code for one in runs] == [1, 0]
    (tmp_path / "new/main.tf").write_text(db("2.0.0"))
    assert "acme/db/two" in run(migrate, tmp_path / "new", "--before", tmp_path / "old", "--json").output


def test_recipe_check_serves_the_modules_ci(tmp_path, monkeypatch):
    example = "examples:\n  - name: plain\n    before: |\n" + "".join(
        f"      {one}\n" for one in db("1.0.0").split("\n")
    )
    written(tmp_path, files_of("1.0.0"), {"main.tf": NEW, FILE: RECIPE + example})
    monkeypatch.chdir(tmp_path / "new")

    def check(*arguments):
        return CliRunner().invoke(recipe.command, ["check", *arguments], catch_exceptions=False)

    assert "two: ok (examples: 1; names: checked)" in check("two", "--old", "../old", "--new", ".").output
    (tmp_path / "new" / FILE).write_text(RECIPE.replace("title", "titel") + "forget: [{address: terraform_data.store}]")
    failed = check(".stopbox/recipes", "--old", "../old", "--new", ".")
    assert (failed.exit_code, "titel" in failed.output, "trust this module" in failed.output) == (1, True, True)

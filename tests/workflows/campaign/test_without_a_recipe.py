"""A campaign for a module and a version."""

import pytest

from bot.workflows.campaign.opening import open_pull
from bot.workflows.campaign.target import campaign_for
from bot.workflows.session import Session
from tests.support.campaigning import stages, status
from tests.support.organisation import NEW, OLD
from tests.support.small_modules import block, queue, variable

pytestmark = pytest.mark.stack

PROMOTE = {".stopbox.yml": "promote: [dev, stage, prod]\n"}
RECIPE = """
id: queue-1-to-2
old: {git: acme/queue, versions: "~> 1.0"}
new: {version: 2.0.0}
inputs:
  - rename: {name: title}
"""


def outcomes(results):
    return {name: [one["outcome"] for one in result["callers"]] for name, result in results.items()}


def unpinned_callers(acme):
    wrapper = acme.create("acme/wrapper", {"main.tf": acme.call()})
    wrapper.tag("v0.1.0")
    acme.create("acme/commit", {"main.tf": acme.call(acme.module.resolve())})
    acme.create("acme/branch", {"main.tf": acme.call("main")})
    acme.create("acme/no-ref", {"main.tf": acme.call(None)})
    acme.create("acme/wrapped", {"main.tf": acme.call("v0.1.0", source=acme.source.replace("queue", "wrapper"))})


def test_one_table_says_what_becomes_of_each_caller(acme):
    dead = 'resource "aws_sqs_queue" "dead" {\n  count = var.dead ? 1 : 0\n  name = "dead"\n}\n'
    flag = variable("dead", "default = false")
    acme.release({"main.tf": OLD + flag + dead, "same/main.tf": OLD, "asks/main.tf": OLD}, "v1.1.0")
    acme.release({"main.tf": NEW + flag, "asks/main.tf": OLD + variable("owner")})
    acme.create("acme/migrated", {"main.tf": acme.call("v1.1.0")})
    acme.create("acme/loses", {"main.tf": acme.call("v1.1.0", 'name = "q"', "dead = true")})
    for name in ("same", "asks"):
        acme.create(f"acme/{name}", {"main.tf": acme.call("v1.1.0", source=f"{acme.source}//{name}")})
    acme.create("acme/done", {"main.tf": acme.call("v2.0.0", 'title = "q"')})
    unit = f'terraform {{\n  source = "{acme.source}?ref=v1.1.0"\n}}\ninputs = {{\n  name = "q"\n}}\n'
    acme.create("acme/unit", {"prod/terragrunt.hcl": unit})
    acme.create("acme/computed", {"main.tf": variable("at") + block('module "q"', 'source = "${var.at}/queue.git"')})
    acme.create("acme/broken", {"main.tf": "module {{{\n"})
    results = acme.results()
    assert outcomes(results) == {
        "migrated": ["migrated by Stopbox"],
        "loses": ["would lose something"],
        "same": ["unchanged"],
        "asks": ["needs a person"],
        "done": ["up to date"],
        "unit": ["migrated by Stopbox"],
        "computed": ["needs a person"],
        "broken": [],
    }
    assert results["broken"]["state"] == "failed"
    printed = acme.run()
    assert (printed.exit_code, acme.stopbox.sandbox.traffic.writes) == (1, [])
    assert "acme/loses" in printed.stdout.splitlines()[1]
    assert "aws_sqs_queue.dead" in printed.stdout.splitlines()[1]
    assert "Reading repositories: 9 of 9" in printed.stderr
    assert stages(acme.stopbox) == {"not started": 5}


def test_each_call_of_a_workspace_has_its_own_outcome(acme):
    acme.release({"same/main.tf": OLD, "moves/main.tf": OLD, "loses/main.tf": OLD}, "v1.1.0")
    renamed = variable("name") + queue("name = var.name", name="main")
    acme.release({"moves/main.tf": renamed, "loses/main.tf": variable("name")})
    calls = (
        acme.call("v1.1.0", f'name = "{one}"', source=f"{acme.source}//{one}", label=one)
        for one in ("same", "moves", "loses")
    )
    acme.create("acme/web", {"main.tf": "".join(calls)})
    assert outcomes(acme.results()) == {"web": ["unchanged", "migrated by Stopbox", "would lose something"]}


@pytest.mark.parametrize("acme", ["github", "gitlab"], indirect=True)
def test_callers_that_no_pull_request_reaches_are_listed(acme):
    unpinned_callers(acme)
    acme.create("acme/hidden", {"main.tf": acme.call(source=acme.source.replace("queue", "gone"))})
    acme.release({"main.tf": variable("name")})
    results = acme.results()
    lost = ["would lose something"]
    assert outcomes(results) == dict.fromkeys(("wrapper", "commit", "branch", "no-ref"), lost) | {
        "wrapped": ["behind a wrapper"],
        "hidden": [],
    }
    assert "acme/wrapper" in results["wrapped"]["callers"][0]["reason"]
    assert "no pull request, once `main` has it. If it last applied 1.0.0" in results["branch"]["callers"][0]["reason"]
    assert "acme/gone" in results["hidden"]["unread"][0]


def test_a_recipes_campaign_lists_them_too(acme, tmp_path):
    (tmp_path / "recipes").mkdir()
    (tmp_path / "recipes/queue.yml").write_text(RECIPE)
    acme.settings["STOPBOX_RECIPES_DIR"] = str(tmp_path / "recipes")
    unpinned_callers(acme)
    acme.release()
    acme.create("acme/done", {"main.tf": acme.call("v2.0.0", 'title = "q"')})
    assert acme.states(target="queue-1-to-2") == dict.fromkeys(("commit", "branch", "no-ref"), "by hand") | {
        "wrapper": "ready",
        "wrapped": "nothing to edit",
        "done": "no caller",
    }
    assert "behind a wrapper  acme/wrapped" in acme.run(target="queue-1-to-2").stdout


def test_an_unreleased_branch_is_forecast_with_its_own_recipe_and_leaves_nothing_behind(acme):
    acme.module.push("next", {"main.tf": NEW, ".stopbox/recipes/two.yml": RECIPE})
    repo = acme.create("acme/web", {"main.tf": acme.call()})
    acme.create("acme/branch", {"main.tf": acme.call("main")})
    results = acme.results(to="next")
    assert outcomes(results) == {"web": ["migrated by Stopbox"], "branch": ["needs a person"]}
    assert "queue-1-to-2" in results["web"]["callers"][0]["reason"]
    assert acme.run("--open", to="next").exit_code == 2
    assert acme.states(to="v9.9.9")["web"] == "failed"
    store, ref = acme.stopbox.store, acme.stopbox.sandbox.repo(repo).ref
    assert (store.progress.in_repo(ref), store.campaigns.in_repo(ref), repo.pulls) == ([], [], {})


def test_each_version_is_read_once(acme):
    acme.release()
    calls = []
    for names in ("a", "bcdefg"):
        for name in names:
            acme.create(f"acme/{name}", {"main.tf": acme.call()})
        acme.stopbox.sandbox.traffic.clear()
        assert set(acme.states("--exclude", "queue").values()) == {"ready"}
        calls.append(sum("acme/queue" in repr(call) for call in acme.stopbox.sandbox.traffic.calls))
    assert 0 < calls[0] == calls[1]


def test_open_pull_opens_one_environment_once(acme):
    acme.release()
    stopbox, files = acme.stopbox, {f"{name}/main.tf": acme.call() for name in ("dev", "stage", "prod")}
    repo = acme.create("acme/web", files | PROMOTE)
    campaign = campaign_for(f"{acme.source}@v2.0.0")
    states = [open_pull(Session(stopbox.services, stopbox.sandbox.repo(repo)), campaign, 1).state for _ in range(2)]
    [pull] = repo.pulls.values()
    assert states == ["opened", "open"]
    assert [path for path, _ in pull.changes()] == ["stage/main.tf"]
    assert pull.files()["stage/main.tf"].decode().split() == acme.call("v2.0.0", 'title = "q"').split()


def test_an_environment_waits_until_the_one_before_it_has_applied(acme):
    acme.release()
    repo = acme.create("acme/web", {f"{name}/main.tf": acme.call() for name in ("dev", "stage", "prod")} | PROMOTE)
    assert acme.states("--open") == {"web": "opened"}
    assert stages(acme.stopbox) == {"open": 1, "not started": 2}
    repo.pulls[1].merge(bypass=True)
    for _ in ("before the server has seen the merge", "and after"):
        result = acme.run("--open")
        assert (result.exit_code, len(repo.pulls)) == (0, 1)
        assert "It waits for dev to apply pull request 1" in result.stdout
        acme.stopbox.settle()
    assert sum(status(acme.stopbox)["stages"].values()) == 3


def test_a_shared_call_goes_with_the_first_environment_that_has_it(acme):
    acme.release()
    root = block('module "app"', 'source = "../app"')
    files = {"app/main.tf": acme.call(), "dev/main.tf": root, "prod/main.tf": root, "stage/main.tf": acme.call()}
    repo = acme.create("acme/web", files | PROMOTE)
    acme.states("--open")
    assert [path for path, _ in repo.pulls[1].changes()] == ["app/main.tf"]
    assert "also changes `prod`" in repo.pulls[1].body


def test_a_tag_with_a_prefix_is_told_how_to_be_written(acme):
    assert "`MODULE//FOLDER@2.0.0`" in acme.run("--open", to="queue/v2.0.0").stderr


def test_a_module_that_nobody_calls_may_be_mistyped(acme):
    acme.create("acme/web", {"main.tf": acme.call()})
    result = acme.run(target=f"{acme.source.replace('queue', 'quue')}@v2.0.0")
    assert (result.exit_code, "No caller was found" in result.stderr) == (1, True)

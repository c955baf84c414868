"""A campaign goes from one environment to the next."""

import pytest

from bot.workflows.overview import needs_of
from tests.support.campaigning import campaign, run, stages
from tests.support.guide import NO_CHANGES, create_repo, post_apply, post_plan, recorded
from tests.support.installation import installed
from tests.support.promoting import DEV, ENVIRONMENTS, ORDER, PROD, STAGE, UPDATE, applied, at, environments, merged
from tests.support.registry import Registry
from tests.support.small_modules import block
from tests.support.team import call

pytestmark = pytest.mark.stack
on_both_forges = pytest.mark.parametrize("stopbox", ["github", "gitlab"], indirect=True)
RELABELLED = call("data", "2.0.0", "acme/db/aws") + block("moved", "from = module.db", "to = module.data")


@pytest.fixture
def stopbox(request, tmp_path):
    with Registry() as registry, installed(getattr(request, "param", "github"), tmp_path, registry=registry) as found:
        for version in ("1.0.0", "2.0.0", "2.0.1", "3.0.0"):
            database = block('resource "aws_db_instance" "this"', f'tags = {{ module = "{version}" }}')
            registry.publish("acme/db/aws", version, {"main.tf": database})
        found.module_settings = registry.settings
        yield found


def start(stopbox, *options, version="2.0.0"):
    result = run(
        stopbox, "campaign", f"acme/db/aws@{version}", "--org", "acme", *options, settings=stopbox.module_settings
    )
    assert result.exit_code == 0, result.output
    return result.stdout


def opened(stopbox, repo):
    stopbox.settle()
    return [pull for pull in repo.pulls.values() if pull.head_branch.startswith("stopbox/migrate")]


def directories(pull):
    return {path.rpartition("/")[0] for _, path in pull.changes()}


@on_both_forges
def test_a_bump_with_no_blocks_goes_through_three_environments(stopbox):
    repo = environments(stopbox)
    start(stopbox, "--open")
    [dev] = opened(stopbox, repo)
    assert (directories(dev), stages(stopbox)) == ({DEV}, {"not started": 2, "open": 1})

    merged(stopbox, dev, DEV)
    assert "Next comes `stage/*`, which waits for `dev/app` to apply" in stopbox.comment(dev)
    assert (opened(stopbox, repo), stages(stopbox)) == ([dev], {"not started": 2, "merged": 1})
    stopbox.upload(repo, DEV, repo.resolve(), kind="apply")
    _, stage = opened(stopbox, repo)
    assert (directories(stage), stages(stopbox)) == ({STAGE}, {"not started": 1, "open": 1, "applied": 1})
    assert f"Next comes `stage/*`, in [pull request {stage.number}](" in stopbox.comment(dev)

    applied(stopbox, stage, STAGE)
    applied(stopbox, opened(stopbox, repo)[2], PROD)
    stopbox.sweep(repo)
    assert (len(opened(stopbox, repo)), stages(stopbox)) == (3, {"applied": 3})
    assert f"[pull request {stage.number}](" in stopbox.comment(dev)
    assert not stopbox.store.rollouts.promoting(stopbox.sandbox.repo(repo).ref)


def test_each_environment_of_a_recipe_gets_its_clean_up_and_one_with_no_caller_is_passed_over(stopbox):
    repo = create_repo(stopbox.sandbox, (DEV, PROD), ORDER)
    campaign(stopbox, "--open")
    for count, directory in enumerate((DEV, PROD), 1):
        pull = opened(stopbox, repo)[-1]
        assert directories(pull) == {directory}
        applied(stopbox, pull, directory, recorded("guide-example"))
        cleanup = stopbox.cleanups(repo)[count - 1]
        assert {path.rpartition("/")[0] for path, _ in cleanup.changes()} == {directory}
        merged(stopbox, cleanup, directory, text=NO_CHANGES)
    assert stages(stopbox) == {"cleaned up": 2}


def test_blocks_that_environments_share_stay_until_the_last_has_applied(stopbox):
    settings = 'promote: ["*:dev", "*:prod"]\nworkspaces: [{dir: app, name: dev}, {dir: app, name: prod}]'
    repo = create_repo(stopbox.sandbox, ("app",), settings)
    campaign(stopbox, "--open")
    [pull] = opened(stopbox, repo)
    for name in ("dev", "prod"):
        post_plan(pull, "app", workspace=name)
    merged(stopbox, pull)
    post_apply(pull, "app", workspace="dev")
    assert (stopbox.cleanups(repo), opened(stopbox, repo)) == ([], [pull])
    post_apply(pull, "app", workspace="prod")
    assert len(stopbox.cleanups(repo)) == 1


def test_every_workspace_of_the_environment_must_be_healthy(stopbox):
    repo = environments(stopbox, at("1.0.0", DEV, "dev/eu", PROD), ORDER + "cleanup: {require_health: true}")
    start(stopbox, "--open")
    dev = merged(stopbox, opened(stopbox, repo)[0], DEV, "dev/eu")
    for directory, ok in ((DEV, True), ("dev/eu", False)):
        post_apply(dev, directory)
        stopbox.upload(repo, directory, repo.resolve(), kind="health", ok=ok)
    assert "waits for `dev/eu` to pass the health check that failed" in stopbox.comment(dev)
    assert opened(stopbox, repo) == [dev]
    stopbox.upload(repo, "dev/eu", repo.resolve(), kind="health")
    assert directories(opened(stopbox, repo)[1]) == {PROD}


def test_the_sweep_opens_it_after_lost_webhooks_and_not_again_once_closed(stopbox):
    repo = environments(stopbox)
    start(stopbox, "--open")
    dev = merged(stopbox, opened(stopbox, repo)[0], DEV)
    stopbox.sandbox.webhooks.hold()
    post_apply(dev, DEV)
    stopbox.sandbox.webhooks.drop()
    stopbox.sandbox.webhooks.release()
    assert opened(stopbox, repo) == [dev]
    stopbox.sweep(repo)
    _, stage = opened(stopbox, repo)
    stage.close()
    stopbox.sweep(repo)
    assert opened(stopbox, repo) == [dev, stage]
    assert "It was closed, and Stopbox does not open another" in stopbox.comment(dev)


@pytest.mark.parametrize(
    "change",
    [at("1.0.0", DEV), {".stopbox.yml": f"{ORDER}mode: observe"}, {".stopbox.yml": f"{ORDER}mode: off"}],
    ids=["reverted", "observe", "off"],
)
def test_when_the_next_is_not_opened(stopbox, change):
    repo = environments(stopbox)
    start(stopbox, "--open")
    dev = merged(stopbox, opened(stopbox, repo)[0], DEV)
    repo.open_pull("change", change).merge(bypass=True)
    stopbox.upload(repo, DEV, dev.head, kind="apply")
    stopbox.sweep(repo)
    assert opened(stopbox, repo) == [dev]


@pytest.mark.parametrize(("options", "count"), [((), 0), (("--open",), 1)])
def test_a_persons_bump_counts_and_only_a_dry_run_opens_nothing_after_it(stopbox, options, count):
    repo = environments(stopbox)
    dev = repo.open_pull("renovate/db", at("2.0.1", DEV))
    stopbox.settle()
    start(stopbox, *options)
    assert stages(stopbox) == {"not started": 2, "open": 1}
    applied(stopbox, dev, DEV)
    assert (len(opened(stopbox, repo)), stages(stopbox)["applied"]) == (count, 1)


def test_a_campaign_with_no_order_is_followed_until_it_has_applied(stopbox):
    repo = environments(stopbox, settings=None)
    start(stopbox, "--open")
    pull = merged(stopbox, opened(stopbox, repo)[0], *ENVIRONMENTS)
    post_apply(pull, DEV)
    assert stages(stopbox) == {"merged": 2, "applied": 1}


def test_what_needs_a_person_in_the_next_environment_is_said_on_the_merged_pull_request(stopbox):
    repo = environments(stopbox)
    start(stopbox, "--open")
    [dev] = opened(stopbox, repo)
    repo.push(f"{dev.head_branch}--2", {"notes.txt": "mine"})
    applied(stopbox, dev, DEV)
    assert "which needs a person" in stopbox.comment(dev)
    assert "has a person's commits" in stopbox.comment(dev)


def test_running_the_campaign_again_does_not_open_an_environment_before_its_turn(stopbox):
    repo = environments(stopbox)
    start(stopbox, "--open")
    dev = merged(stopbox, opened(stopbox, repo)[0], DEV)
    start(stopbox, "--open")
    assert opened(stopbox, repo) == [dev]
    stopbox.upload(repo, DEV, repo.resolve(), kind="apply")
    assert directories(opened(stopbox, repo)[1]) == {STAGE}


def test_an_environment_that_a_person_bumped_and_reverted_is_not_opened(stopbox):
    repo = environments(stopbox)
    start(stopbox, "--open")
    [dev], stage = opened(stopbox, repo), repo.open_pull("stage", at("2.0.0", STAGE))
    applied(stopbox, dev, DEV)
    assert f"Next comes `stage/*`, in [pull request {stage.number}](" in stopbox.comment(dev)
    merged(stopbox, stage, STAGE)
    revert = repo.open_pull("revert", at("1.0.0", STAGE))
    revert.merge(bypass=True)
    stopbox.sweep(repo)
    assert opened(stopbox, repo) == [dev]
    assert f"Pull request {revert.number} reverted the bump there" in stopbox.comment(dev)


def test_a_newer_bump_of_the_first_environment_does_not_end_the_campaign(stopbox):
    repo = environments(stopbox)
    start(stopbox, "--open")
    merged(stopbox, opened(stopbox, repo)[0], DEV)
    applied(stopbox, repo.open_pull("newer", at("3.0.0", DEV)), DEV)
    assert directories(opened(stopbox, repo)[1]) == {STAGE}


@pytest.mark.parametrize(
    "renamed",
    [{f"{DEV}/main.tf": None} | at("2.0.0", "dev/web"), {f"{DEV}/main.tf": RELABELLED}],
    ids=["directory", "label"],
)
def test_a_rename_does_not_stand_in_for_an_apply(stopbox, renamed):
    repo = environments(stopbox)
    start(stopbox, "--open")
    dev = merged(stopbox, opened(stopbox, repo)[0], DEV)
    repo.push("main", renamed)
    stopbox.sweep(repo)
    assert opened(stopbox, repo) == [dev]
    dev.comment(f"/stopbox applied {max(renamed).rpartition('/')[0]}", by="maintainer")
    assert directories(opened(stopbox, repo)[1]) == {STAGE}


def test_an_environment_keeps_its_branch_when_the_order_changes(stopbox):
    repo = environments(stopbox)
    start(stopbox, "--open")
    applied(stopbox, opened(stopbox, repo)[0], DEV)
    _, stage = opened(stopbox, repo)
    repo.push("main", {".stopbox.yml": "promote: [stage/*, prod/*]"})
    assert "Open already" in start(stopbox, "--open")
    applied(stopbox, stage, STAGE)
    assert directories(opened(stopbox, repo)[2]) == {PROD}


@pytest.mark.parametrize("how", ["no order", "no dev"])
def test_running_it_again_opens_the_rest_when_nothing_is_left_to_wait_for(stopbox, how):
    repo = environments(stopbox, at("1.0.0", DEV, PROD))
    start(stopbox, "--open")
    merged(stopbox, opened(stopbox, repo)[0], DEV)
    repo.push("main", {".stopbox.yml" if how == "no order" else f"{DEV}/main.tf": None})
    start(stopbox, "--open")
    assert directories(opened(stopbox, repo)[1]) == {PROD}


def test_a_small_bump_does_not_hold_a_campaign_back_but_an_older_campaign_does(stopbox):
    repo = environments(stopbox)
    repo.open_pull("renovate/db", at("1.0.1", DEV))
    start(stopbox, "--open")
    [dev] = opened(stopbox, repo)
    assert f"Pull request {dev.number} is another campaign's" in start(stopbox, "--open", version="2.0.1")


def test_a_row_that_is_out_of_order_links_what_it_waits_for(stopbox):
    repo = environments(stopbox)
    start(stopbox)
    dev = merged(stopbox, repo.open_pull("dev", at("2.0.0", DEV)), DEV)
    stage = repo.open_pull("stage", at("2.0.0", STAGE))
    post_plan(stage, STAGE, text=UPDATE)
    stopbox.settle()
    [row] = (one for one in stopbox.store.progress.in_repo(stopbox.sandbox.repo(repo).ref) if one.pull == stage.number)
    assert (row.waiting_for.partition(":")[0], row.waiting_pull) == ("an earlier environment", dev.number)


def test_a_call_that_the_pull_request_missed_needs_someone(stopbox):
    repo = environments(stopbox)
    start(stopbox, "--open")
    repo.push("main", at("1.0.0", "dev/new"))
    applied(stopbox, opened(stopbox, repo)[0], DEV)
    stopbox.wait(days=8)
    [(_, wait)] = needs_of(stopbox.store.progress.tallies(), stopbox.clock.now())
    assert (wait.reason, wait.workspaces) == ("overdue", ("dev/new",))
    applied(stopbox, repo.open_pull("mine", at("2.0.0", "dev/new")), "dev/new")
    assert directories(opened(stopbox, repo)[1]) == {STAGE}

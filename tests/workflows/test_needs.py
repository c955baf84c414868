"""What needs someone, from real reviews to `stopbox status`."""

import json
from unittest.mock import patch

import pytest

from bot.records.findings import Finding
from bot.report.wording import worst_finding
from bot.review.current_plan import CurrentPlan
from bot.review.outcome import Outcome
from bot.workspaces.workspace import Workspace
from tests.support.campaigning import campaign, run
from tests.support.forecasts import DROPS_A_KEY, LIMITS, SAME, db, publish
from tests.support.guide import NO_CHANGES, create_repo, merged_migration, open_migration, post_apply, post_plan
from tests.support.installation import installed
from tests.support.old_blocks import adopted, recorded, shows
from tests.support.promoting import DEV, ORDER, at, environments, merged
from tests.support.registry import Registry
from tests.support.team import call, plan

pytestmark = pytest.mark.stack
PROD = ("envs/prod",)


@pytest.fixture
def github(tmp_path):
    with installed("github", tmp_path) as installation:
        yield installation


def status(stopbox, *options):
    with patch("bot.cli.status.open_store", lambda _: stopbox.store):
        return run(stopbox, "status", *options).stdout


def needs(stopbox, *keys):
    return [tuple(need[key] for key in keys) for need in json.loads(status(stopbox, "--json"))["needs_someone"]]


def test_each_wait_becomes_overdue_by_the_clock_alone_and_links_what_waits(github):
    repo = create_repo(github.sandbox, PROD, "stalled_after_days: 3\nteam: web")
    pull = open_migration(repo, PROD)

    def after_three_days():
        github.settle()
        github.clock.advance(days=2)
        assert needs(github, "reason") == []
        github.clock.advance(days=1, hours=1)
        return needs(github, "reason", "waiting_for", "who", "team", "pull")

    assert after_three_days() == [("overdue", "a plan", "author", "web", 1)]
    assert status(github).startswith("Needs someone: 1, oldest first\n\nacme/infra: overdue for 3 days")
    post_plan(pull, "envs/prod")
    github.settle()
    assert needs(github, "waiting_for") == [("the merge",)]
    pull.merge()
    assert after_three_days() == [("overdue", "an apply", "author", "web", 1)]
    post_apply(pull, "envs/prod")
    assert after_three_days() == [("overdue", "the clean-up, pull request 2, to be merged", "author", "web", 2)]
    assert needs(github, "url")[0][0].endswith("/pull/2")


def test_a_block_keeps_its_age_and_the_oldest_comes_first(github):
    pulls = [open_migration(create_repo(github.sandbox, PROD, path=f"acme/{name}"), PROD) for name in "za"]
    for pull, scenario in zip(pulls, ("drift", "log-group-dropped"), strict=True):
        post_plan(pull, "envs/prod", scenario)
        github.wait(days=1)
    before = needs(github, "repository", "reason", "since")
    assert [one[:2] for one in before] == [("acme/z", "blocked"), ("acme/a", "blocked")]
    assert [finding["kind"] for (finding,) in needs(github, "finding")] == ["unexpected", "stop"]
    post_plan(pulls[0], "envs/prod", "drift")
    pulls[1].comment("/stopbox recheck")
    github.settle()
    assert needs(github, "repository", "reason", "since") == before
    assert "a person" not in status(github)


def test_the_worst_finding_is_a_loss_wherever_it_comes():
    findings = [Finding("unexpected", action, action=action) for action in ("update", "replace", "update")]
    outcome = Outcome(Workspace("app"), frozenset(), CurrentPlan(), tuple(findings))
    assert (worst_finding(outcome).message, worst_finding(outcome).others) == ("replace", 2)


def test_abandoned_is_a_campaigns_closed_pull_request_or_one_closed_after_an_apply(github):
    repos = {name: create_repo(github.sandbox, PROD, path=f"acme/{name}") for name in ("campaign", "applied", "idle")}
    campaign(github, "--open", "--repo", "campaign")
    applied, idle = (open_migration(repos[name], PROD) for name in ("applied", "idle"))
    post_plan(applied, "envs/prod")
    post_apply(applied, "envs/prod")
    for pull in (repos["campaign"].pulls[1], applied, idle):
        github.settle()
        pull.close()
        github.wait(hours=1)
    assert needs(github, "repository", "reason", "who", "pull") == [
        ("acme/campaign", "abandoned", "a maintainer", 1),
        ("acme/applied", "abandoned", "author", 1),
    ]
    assert status(github).partition("\nupwind")[0].count("! applied, but its pull request was closed") == 1
    open_migration(repos["campaign"], PROD)
    github.settle()
    assert needs(github, "repository") == [("acme/applied",)]


def test_a_campaign_that_finds_no_call_left_lets_go_of_its_closed_pull_request(github):
    repo = create_repo(github.sandbox, PROD)
    campaign(github, "--open")
    github.settle()
    repo.pulls[1].close()
    github.settle()
    campaign(github)
    assert needs(github, "reason") == [("abandoned",)]
    repo.push(repo.default_branch, {"envs/prod/main.tf": "\n"})
    campaign(github)
    assert needs(github, "reason") == []


@pytest.mark.parametrize(("version", "rows"), [(DROPS_A_KEY, [("blocked", f"db 1.0.0 → {DROPS_A_KEY}")]), (SAME, [])])
def test_a_bump_with_no_recipe_has_a_row_only_while_it_is_blocked(tmp_path, version, rows):
    with Registry() as registry, installed("github", tmp_path, registry=registry) as stopbox:
        publish(registry)
        repo = create_repo(stopbox.sandbox, (), None, {"app/main.tf": db("1.0.0", LIMITS)})
        repo.open_pull("bump", {"app/main.tf": db(version, LIMITS)})
        stopbox.settle()
        assert needs(stopbox, "reason", "change") == rows
        assert len(stopbox.store.progress.tallies()) == len(rows)


def test_the_counts_follow_a_repository_that_is_renamed_archived_or_uninstalled(stopbox):
    repo = create_repo(stopbox.sandbox, PROD, "team: old")
    post_apply(merged_migration(stopbox, repo, PROD), "envs/prod")
    [cleanup] = stopbox.cleanups(repo)
    post_plan(cleanup, "envs/prod", text=NO_CHANGES)
    stopbox.settle()
    cleanup.merge()
    stopbox.settle()

    def counted():
        return [(one.path, one.team, one.stages) for one in stopbox.store.progress.tallies()]

    assert counted() == [("acme/infra", "old", {"cleaned up": 1})]
    repo.push(repo.default_branch, {".stopbox.yml": "team: new"})
    repo.rename("acme/platform")
    for archived in (False, True, False):
        repo.archived = archived
        stopbox.sweep(repo)
        assert counted() == ([] if archived else [("acme/platform", "new", {"cleaned up": 1})])
    stopbox.store.repos.forget(stopbox.sandbox.repo(repo).ref)
    assert counted() == []


def test_each_blocked_bump_of_one_workspace_is_listed(github):
    repo = create_repo(github.sandbox, (), None, {f"app/{name}.tf": call(name, "1.0.0") for name in "ab"})
    for name in "ab":
        pull = repo.open_pull(name, {f"app/{name}.tf": call(name, "2.0.0")})
        post_plan(pull, "app", text=plan(("-/+", f"module.{name}.aws_db_instance.this")))
    github.settle()
    assert needs(github, "reason", "pull") == [("blocked", 1), ("blocked", 2)]


def test_a_later_pull_request_does_not_hide_a_blocked_migration(github):
    repo = create_repo(github.sandbox, PROD)
    first = open_migration(repo, PROD)
    post_plan(first, "envs/prod", "log-group-dropped")
    repo.open_pull("again", first.files())
    github.settle()
    assert needs(github, "reason", "pull") == [("blocked", 1)]
    assert [one.stages for one in github.store.progress.tallies()] == [{"open": 1}]


@pytest.mark.parametrize("mode", ["observe", "off"])
def test_what_stopbox_is_told_to_leave_needs_nobody(github, mode):
    repo = create_repo(github.sandbox, PROD)
    pull = merged_migration(github, repo, PROD)
    repo.push("main", {".stopbox.yml": f"mode: {mode}"})
    post_apply(pull, "envs/prod")
    github.wait(days=30)
    github.sweep(repo)
    assert needs(github, "reason") == []
    repo.push("main", {".stopbox.yml": None})
    github.sweep(repo)
    assert needs(github, "reason") == [("overdue",)]


def test_an_apply_that_an_approver_lets_be_undone_is_abandoned_no_more(github):
    pull = open_migration(create_repo(github.sandbox, PROD), PROD)
    post_plan(pull, "envs/prod")
    post_apply(pull, "envs/prod")
    pull.close()
    github.wait(hours=1)
    assert needs(github, "reason") == [("abandoned",)]
    pull.comment("/stopbox skip envs/prod rolled back", by="maintainer")
    github.settle()
    assert needs(github, "reason") == []


def test_old_blocks_need_someone_once_their_clean_up_is_blocked_or_held_or_goes_on_without_them(github):
    repo = adopted(github, "app", "silent")
    shows(github, repo, "app")
    github.wait(days=20)
    assert needs(github, "reason") == []
    github.wait(days=11)
    github.sweep(repo)
    [cleanup] = github.cleanups(repo)
    post_plan(cleanup, "app", text=recorded("missed-the-blocks"))
    github.wait(days=8)
    assert needs(github, "reason", "change", "pull") == [("overdue", None, None), ("blocked", "the clean-up", 1)]
    github.clock.advance(days=8)
    assert len(needs(github, "reason")) == 2
    cleanup.close()
    shows(github, repo, "app")
    github.clock.advance(days=8)
    assert needs(github, "reason", "workspaces", "pull") == [("overdue", ["silent"], None), ("overdue", ["app"], 1)]


def test_a_promotion_that_waits_for_a_health_check_needs_someone(github):
    repo = environments(github, settings=ORDER + "cleanup: {require_health: true}")
    post_apply(merged(github, repo.open_pull("dev", at("2.0.0", DEV)), DEV), DEV)
    github.wait(days=8)
    for is_healthy in (False, True):
        assert needs(github, "reason", "waiting_for", "who") == [("overdue", "a health check that succeeds", "author")]
        github.upload(repo, DEV, repo.resolve(), kind="health", ok=is_healthy)
    assert needs(github, "reason") == []

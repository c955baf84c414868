"""Blocks that were there before Stopbox, with plans recorded from real Terraform."""

import json

import pytest

from bot.editing.moved_blocks import kept_moved_block
from bot.records.evidence import Submission, Upload
from bot.workflows.adopting import record_word, take_old_blocks
from bot.workflows.uploads import concern_of
from bot.workspaces.workspace import Target
from tests.support.guide import post_plan
from tests.support.installation import installed
from tests.support.old_blocks import (
    ORDINARY,
    ROOT,
    adopted,
    files_of,
    old_repo,
    recorded,
    removed_from,
    root,
    session,
    shows,
)
from tests.support.team import plan

pytestmark = pytest.mark.stack


@pytest.fixture
def stopbox(request, tmp_path):
    with installed(getattr(request, "param", "github"), tmp_path) as installation:
        yield installation


def rows(stopbox, repo):
    found = stopbox.store.progress.in_repo(stopbox.sandbox.repo(repo).ref)
    return {row.workspace: row for row in found if row.recipe == "old-blocks"}


def stages(stopbox, repo):
    stopbox.settle()
    return {id_: row.stage for id_, row in rows(stopbox, repo).items()}


def order(stopbox, repo):
    stopbox.wait(seconds=5)
    record_word(session(stopbox, repo), "cleanup", "operator", "it is time", "")


@pytest.mark.parametrize("stopbox", ["github", "gitlab"], indirect=True)
def test_from_ordinary_plans_to_one_clean_up_and_a_state_that_missed_it(stopbox):
    repo = adopted(stopbox, "app", "db")
    work = repo.open_pull("docs", {"README.md": "More"})
    post_plan(work, "app", text=ORDINARY)
    assert (stopbox.check(work), stopbox.comment(work)) == ("success", None)
    assert (stages(stopbox, repo), stopbox.cleanups(repo)) == ({"app": "applied", "db": "merged"}, [])

    stopbox.upload(repo, "db", repo.resolve(), kind="apply")
    [cleanup] = stopbox.cleanups(repo)
    assert removed_from(cleanup) == files_of("app", "db")
    assert cleanup.title == "Remove the import, moved and removed blocks that no workspace needs"
    assert ("has nothing left to move" in cleanup.body, "applied at" in cleanup.body) == (True, True)
    assert (stopbox.check(cleanup), rows(stopbox, repo)["db"].waiting_url is not None) == ("pending", True)
    for directory in ("app", "db"):
        post_plan(cleanup, directory, text=recorded("no-changes"))
    assert stopbox.check(cleanup) == "success"
    cleanup.merge()
    assert stages(stopbox, repo) == {"app": "cleaned up", "db": "cleaned up"}
    assert shows(stopbox, repo, "app", plan(("-", "aws_sqs_queue.unrelated"))).verdict == "pass"

    stopbox.wait(days=200)
    later = repo.open_pull("later", {"app/more.tf": "locals {}\n"})
    post_plan(later, "app", text=recorded("missed-the-blocks"))
    assert stopbox.check(later) == "failure"
    assert "were deleted before this state applied them" in stopbox.comment(later)
    assert shows(stopbox, repo, "db", recorded("missed-the-blocks")).verdict == "unexpected"
    assert "first_name" in stopbox.comment(cleanup)
    cleanup.comment("/stopbox accept they can go")
    stopbox.settle()
    assert shows(stopbox, repo, "db", recorded("missed-the-blocks")).verdict == "pass"
    assert len(stopbox.cleanups(repo)) == 1


def test_only_a_whole_plan_of_that_state_and_those_blocks_counts(stopbox):
    repo = adopted(stopbox, "app", "db")
    for name in ("targeted", "refresh-only", "empty-state", "still-moved"):
        shows(stopbox, repo, "app", recorded(name))
    stopbox.upload(repo, "app", repo.resolve(), kind="apply", full=False)
    stopbox.upload(repo, Target(name="default"), repo.resolve(), plan=ORDINARY)
    fewer = root("app")["app/main.tf"].replace('["a", "b"]', '["a"]')
    repo.push("prod", {"README.md": "Promoted"})
    repo.protect("prod")
    for pull in (
        repo.open_pull("fork", {"README.md": "Mine"}, source=repo.fork("stranger"), by="stranger"),
        repo.open_pull("fewer", {"app/main.tf": fewer}),
        repo.open_pull("without", {"app/removed.tf": None}),
        repo.open_pull("promote", {"README.md": "Other"}, base="prod"),
    ):
        post_plan(pull, "app", text=ORDINARY)
    assert stages(stopbox, repo) == {"app": "merged", "db": "merged"}
    shows(stopbox, repo, "app", recorded("only-creates"))
    assert stages(stopbox, repo)["app"] == "applied"


def test_contrary_evidence_fails_the_clean_up_and_a_word_there_settles_it(stopbox):
    repo = adopted(stopbox, "app")
    shows(stopbox, repo, "app")
    [cleanup] = stopbox.cleanups(repo)
    stopbox.wait(minutes=31)
    assert stopbox.check(cleanup) == "success"
    shows(stopbox, repo, "app", recorded("still-forget"))
    assert stopbox.check(cleanup) == "failure"
    assert "This deletes old blocks before the workspace has applied them" in stopbox.comment(cleanup)
    cleanup.comment("/stopbox applied app")
    assert stopbox.check(cleanup) == "success"
    post_plan(cleanup, "app", text=recorded("missed-the-blocks"))
    assert stopbox.check(cleanup) == "failure"


def test_a_silent_root_holds_the_others_for_a_month_and_causes_no_stream(stopbox):
    repo = adopted(stopbox, "a", "b", "silent")
    shows(stopbox, repo, "a")
    assert "2 of 3 root modules can still join it" in rows(stopbox, repo)["a"].waiting_for
    stopbox.wait(days=31)
    stopbox.sweep(repo)
    [first] = stopbox.cleanups(repo)
    shows(stopbox, repo, "b")
    assert removed_from(first) == files_of("a")
    stopbox.wait(minutes=31)
    first.merge()
    assert stages(stopbox, repo) == {"a": "cleaned up", "b": "applied", "silent": "merged"}
    assert stopbox.cleanups(repo) == [first]
    assert "These old blocks are cleaned up" in stopbox.comment(first)
    stopbox.wait(days=31)
    stopbox.sweep(repo)
    assert removed_from(stopbox.cleanups(repo)[1]) == files_of("b")


def test_it_is_rebuilt_until_a_person_pushes_and_stays_closed(stopbox):
    repo = adopted(stopbox, "app")
    shows(stopbox, repo, "app")
    [cleanup] = stopbox.cleanups(repo)
    repo.push("main", {"app/import.tf": root("app")["app/import.tf"].replace("= each.key", "= upper(each.key)")})
    stopbox.settle()
    assert (cleanup.merge_base, removed_from(cleanup)) == (repo.resolve(), ["app/moved.tf", "app/removed.tf"])
    pushed = cleanup.push({"app/note.tf": "locals {}\n"}, by="maintainer")
    repo.push("main", {"app/more.tf": "locals {}\n"})
    stopbox.settle()
    assert cleanup.head == pushed
    cleanup.close()
    stopbox.wait(days=40)
    stopbox.sweep(repo)
    assert stopbox.cleanups(repo) == [cleanup]
    order(stopbox, repo)
    assert len(stopbox.cleanups(repo)) == 2


@pytest.mark.parametrize(
    ("more", "hold", "can_be_lifted"),
    [
        ({".stopbox.yml": "cleanup: {mode: manual}"}, "`cleanup.mode` is `manual`", True),
        ({".stopbox.yml": "cleanup: {mode: never}"}, "`cleanup.mode` is `never`", False),
        ({".stopbox.yml": "mode: observe\nno_recipe: quiet"}, "`mode` is `observe`", False),
        ({}, "`prod` lacks the blocks", True),
        (
            {
                ".stopbox.yml": "workspaces: [{dir: app, var_files: [dev.tfvars]}]",
                "app/dev.tfvars": 'setting = "dev"\n',
                "app/prod.tfvars": 'setting = "prod"\n',
            },
            "`app/prod.tfvars` may be a state of its own",
            True,
        ),
    ],
)
def test_the_holds_apply(stopbox, more, hold, can_be_lifted):
    repo = stopbox.sandbox.world.create_repo("acme/infra", {"app/backend.tf": ROOT, **more})
    if not more:
        repo.push("prod", {"README.md": "Behind"})
        repo.protect("prod")
    repo.push("main", root("app"))
    take_old_blocks(session(stopbox, repo))
    record_word(session(stopbox, repo), "applied", "operator", "", "app")
    assert stopbox.cleanups(repo) == []
    assert hold in rows(stopbox, repo)["app"].waiting_for
    order(stopbox, repo)
    assert len(stopbox.cleanups(repo)) == can_be_lifted


def test_what_is_taken_and_what_is_left(stopbox):
    move = "moved {\n  from = a_b.old\n  to   = a_b.new\n}\n"
    in_json = {"moved": [{"from": "a_b.old", "to": "a_b.new"}], "import": [{"to": "a_b.c", "id": "c"}], "locals": {}}
    repo = old_repo(
        stopbox.sandbox,
        more={
            "app/main.tf": ROOT + 'module "m" {\n  source = "../modules/m"\n}\n',
            "app/made.tf": f"# Generated by a tool. DO NOT EDIT.\n{move}",
            "modules/m/main.tf": move,
            "modules/unused/main.tf": move,
            "broken/main.tf": "moved {",
            "json/backend.tf": ROOT,
            "json/main.tf.json": json.dumps(in_json),
            "unit/terragrunt.hcl": 'terraform {\n  source = "tfr:///acme/m/aws?version=1.0.0"\n}\n',
            "unit/moved.tf": move,
            "live/main.tf": ROOT,
        },
    )
    repo.open_pull("rename", {"live/moved.tf": move}).merge(bypass=True)
    stopbox.settle()
    adoption = take_old_blocks(session(stopbox, repo))
    assert {block.directory for block in adoption.new} == {"json", "unit"}
    assert [directory for directory, _ in adoption.left] == ["app", "broken", "modules/m", "modules/unused"]
    for directory in ("json", "unit"):
        shows(stopbox, repo, directory)
    [cleanup] = stopbox.cleanups(repo)
    assert json.loads(cleanup.files()["json/main.tf.json"]) == {"moved": [], "import": [], "locals": {}}
    assert removed_from(cleanup) == ["unit/moved.tf"]


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_clean_up_keeps_a_files_encoding_and_line_ends(stopbox, codec):
    def written(text):
        return text.replace("\n", "\r\n").encode(codec)

    repo = adopted(stopbox, more={"app/main.tf": written(f"{ROOT}\n{root('app')['app/moved.tf']}")})
    shows(stopbox, repo, "app")
    assert stopbox.cleanups(repo)[0].files()["app/main.tf"] == written(ROOT)


def test_a_block_that_a_person_deletes_is_let_go_and_a_new_one_needs_new_evidence(stopbox):
    repo = adopted(stopbox, "app", "db", "silent")
    record_word(session(stopbox, repo), "applied", "operator", "", "db")
    shows(stopbox, repo, "db")
    by_hand = repo.open_pull("tidy", dict.fromkeys(files_of("app")))
    assert stopbox.check(by_hand) == "success"
    by_hand.merge()
    repo.push("main", {"silent/broken.tf": "moved {"})
    assert stages(stopbox, repo) == {"db": "applied"}
    repo.push("main", {"db/new.tf": "moved {\n  from = a_b.old\n  to   = a_b.new\n}\n", "silent/broken.tf": None})
    stopbox.wait(seconds=5)
    assert len(take_old_blocks(session(stopbox, repo)).new) == 1
    stopbox.sweep(repo)
    assert stages(stopbox, repo) == {"db": "merged", "silent": "merged"}


@pytest.mark.parametrize(("policy", "who"), [("{}", "a maintainer"), ("mode: observe", "")])
def test_a_workspace_that_nobody_plans_needs_someone_after_thirty_days(stopbox, policy, who):
    def after(days):
        stopbox.wait(days=days)
        stopbox.sweep(repo)
        row = rows(stopbox, repo)["silent"]
        return row.who, "overdue" in row.alerts_at(stopbox.clock.now())

    repo = adopted(stopbox, "silent", more={".stopbox.yml": policy})
    assert after(days=29) == ("", False)
    assert after(days=2) == (who, bool(who))


def test_a_run_task_fetches_the_plan_only_where_old_blocks_wait(stopbox):
    repo = adopted(stopbox, "app", more={"other/main.tf": ROOT})

    def concern(directory):
        upload = Upload(kind="plan", commit=repo.resolve(), target=Target(directory))
        ref = stopbox.sandbox.repo(repo).ref
        return concern_of(stopbox.services, Submission("run", ref, stopbox.clock.now(), "hcp", upload))

    assert (concern("app"), concern("other")) == ("unchanged", None)


def test_an_unrelated_pull_request_costs_no_more_once_nothing_waits(stopbox):
    def calls(branch):
        repo.open_pull(branch, {"README.md": branch})
        stopbox.sandbox.traffic.clear()
        stopbox.settle()
        return len(stopbox.sandbox.traffic.calls)

    repo = old_repo(stopbox.sandbox, "app")
    calls("first")
    before = calls("before")
    take_old_blocks(session(stopbox, repo))
    assert calls("waiting") > before
    repo.push("main", dict.fromkeys(files_of("app")))
    stopbox.settle()
    assert calls("after") == before


def test_a_block_that_a_modules_callers_need_is_not_taken(stopbox):
    block = kept_moved_block("terraform_data.was", "terraform_data.now")
    repo = adopted(stopbox, "app", more={"app/kept.tf": f'resource "terraform_data" "now" {{}}\n\n{block}\n'})
    stopbox.upload(repo, "app", repo.resolve(), kind="apply")
    [cleanup] = stopbox.cleanups(repo)
    assert sorted(old for old, _ in cleanup.changes()) == files_of("app")

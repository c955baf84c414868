"""Blocks that are added with no bump start a rollout, and get their clean-up."""

import pytest

from bot.editing.moved_blocks import kept_moved_block
from bot.terraform.paths import join
from tests.support.guide import (
    NO_CHANGES,
    create_repo,
    post_plan,
)
from tests.support.team import (
    plan,
)

QUEUE = 'resource "aws_sqs_queue" "%s" {\n  name = "jobs"\n}\n'
MOVED = "moved {\n  from = aws_sqs_queue.a\n  to   = aws_sqs_queue.b\n}\n"
IMPORT = 'import {\n  to = aws_sqs_queue.a\n  id = "jobs"\n}\n'
REMOVED = "removed {\n  from = aws_sqs_queue.a\n  lifecycle {\n    destroy = false\n  }\n}\n"
ROOT = 'terraform {\n  backend "s3" {}\n}\n'
RENAME = {"app/queue.tf": f"{QUEUE % 'b'}\n{MOVED}"}


def merged(stopbox, before, after):
    repo = create_repo(stopbox.sandbox, (), more={"app/main.tf": ROOT, **before})
    pull = repo.open_pull("refactor", after)
    assert stopbox.check(pull) == "success"
    pull.merge()
    assert stopbox.cleanups(repo) == []
    return pull


def test_a_moved_block_is_guarded_and_then_cleaned_up(stopbox):
    pull = merged(stopbox, {"app/queue.tf": QUEUE % "a"}, RENAME)
    early = pull.repo.open_pull("tidy", {"app/queue.tf": QUEUE % "b"})
    assert stopbox.check(early) == "failure"
    early.close()
    stopbox.upload(pull.repo, "app", pull.merge_commit, plan=NO_CHANGES)
    [cleanup] = stopbox.cleanups(pull.repo)
    assert cleanup.files()["app/queue.tf"].decode() == QUEUE % "b"
    post_plan(cleanup, "app", text=plan(("-", "aws_sqs_queue.a"), ("+", "aws_sqs_queue.b")))
    assert stopbox.check(cleanup) == "failure"
    post_plan(cleanup, "app", text=NO_CHANGES)
    cleanup.comment("/stopbox applied app", by="maintainer")
    assert stopbox.check(cleanup) == "success"
    cleanup.merge()
    assert "cleaned up" in stopbox.comment(pull)


def test_an_import_is_silent_and_gets_its_clean_up(stopbox):
    pull = merged(stopbox, {}, {"app/queue.tf": QUEUE % "a", "app/imports.tf": IMPORT})
    stopbox.wait(days=8)
    stopbox.sweep(pull.repo)
    stopbox.upload(pull.repo, "app", pull.merge_commit, kind="apply")
    [cleanup] = stopbox.cleanups(pull.repo)
    assert (cleanup.changes(), stopbox.comment(pull)) == ([("app/imports.tf", None)], None)
    assert cleanup.title == "Remove the import blocks of pull request 1"


@pytest.mark.stack
def test_a_removed_block_waits_for_an_apply_of_the_code_that_has_it(stopbox):
    pull = merged(stopbox, {"app/queue.tf": QUEUE % "a"}, {"app/queue.tf": REMOVED})
    stopbox.upload(pull.repo, "app", pull.merge_base, kind="apply")
    assert stopbox.cleanups(pull.repo) == []
    stopbox.upload(pull.repo, "app", pull.merge_commit, kind="apply")
    assert stopbox.cleanups(pull.repo)[0].changes() == [("app/queue.tf", None)]


def test_blocks_outside_a_root_module_are_cleaned_up_only_on_command(stopbox):
    before = {"app/call.tf": 'module "q" {\n  source = "../modules/q"\n}\n', "modules/q/main.tf": QUEUE % "a"}
    pull = merged(stopbox, before, {"modules/q/main.tf": QUEUE % "b", "modules/q/moved.tf": MOVED})
    stopbox.upload(pull.repo, "app", pull.merge_commit, kind="apply")
    assert stopbox.cleanups(pull.repo) == []
    assert "/stopbox cleanup REASON" in stopbox.comment(pull)
    pull.comment("/stopbox cleanup nobody else calls it")
    assert stopbox.cleanups(pull.repo)[0].changes() == [("modules/q/moved.tf", None)]


@pytest.mark.stack
def test_a_branch_from_before_a_refactor_fails_once_the_workspace_has_applied(stopbox):
    repo = create_repo(stopbox.sandbox, (), more={"app/main.tf": ROOT, "app/queue.tf": QUEUE % "a"})
    old, pull = repo.open_pull("old", {"app/more.tf": "locals {}\n"}), repo.open_pull("rename", RENAME)
    stopbox.settle()
    pull.merge()
    assert (stopbox.check(old), stopbox.comment(old)) == ("success", None)
    stopbox.upload(repo, "app", pull.merge_commit, kind="apply")
    assert stopbox.check(old) == "failure"


@pytest.mark.stack
def test_a_reverted_refactor_ends_its_rollout(stopbox):
    pull = merged(stopbox, {"app/queue.tf": QUEUE % "a"}, RENAME)
    pull.repo.push("main", {"app/queue.tf": QUEUE % "a"})
    assert "reverted" in stopbox.comment(pull)


@pytest.mark.stack
@pytest.mark.parametrize(
    ("folder", "beside"),
    [(".", {}), (".", {"provider.tf": 'provider "aws" {}\n'}), ("queue", {}), ("app", {"app/backend.tf": ROOT})],
)
def test_a_modules_own_blocks_stay_though_its_folder_is_applied_like_a_root_module(stopbox, folder, beside):
    main, moved = (join(folder, name) for name in ("main.tf", "moved.tf"))
    repo = create_repo(stopbox.sandbox, (), more={main: QUEUE % "a", **beside}, path="acme/queues")
    block = kept_moved_block("aws_sqs_queue.a", "aws_sqs_queue.b")
    pull = repo.open_pull("rename", {main: QUEUE % "b", moved: f"{block}\n"})
    stopbox.settle()
    pull.merge()
    stopbox.upload(repo, folder, pull.merge_commit, kind="apply")
    assert stopbox.cleanups(repo) == []
    pull.comment("/stopbox cleanup nobody else calls it")
    assert stopbox.cleanups(repo)[0].changes() == [(moved, None)]

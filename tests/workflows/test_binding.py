"""Whose plans count, and for which commit."""

import json

import pytest

from tests.support.guide import atlantis, create_repo, open_migration, post_plan, recorded

pytestmark = pytest.mark.stack  # Slow.

PROD = ("envs/prod",)
SUMMARY = "Plan: 7 to add, 5 to change, 7 to destroy."
STATUS = "atlantis/plan: envs/prod/default"


@pytest.fixture
def pull(stopbox):
    opened = open_migration(create_repo(stopbox.sandbox, PROD), PROD)
    stopbox.settle()
    return opened


def tfcmt(commit, scenario="guide-example", target="envs/prod"):
    marker = json.dumps({"Command": "plan", "Program": "tfcmt", "SHA1": commit, "Target": target})
    body = f"<details><summary>Change Result (Click me)</summary>\n\n```hcl\n{recorded(scenario)}\n```\n</details>"
    return f"## Plan Result ({target})\n\n{body}\n<!-- github-comment: {marker} -->"


def test_a_push_makes_a_pass_stale(stopbox, pull):
    post_plan(pull, "envs/prod")
    assert stopbox.check(pull) == "success"
    pull.push({"README.md": "More\n"})
    assert stopbox.check(pull) == "pending"
    assert "there has been a push" in stopbox.comment(pull)


def test_a_plan_from_before_a_push_is_stale_even_if_no_webhook_told_of_either(stopbox, pull):
    stopbox.sandbox.webhooks.hold()
    post_plan(pull, "envs/prod")
    pull.push({"README.md": "More\n"}, onto=pull.head)
    stopbox.sandbox.webhooks.drop()
    stopbox.sweep(pull.repo)
    assert stopbox.check(pull) == "pending"
    post_plan(pull, "envs/prod")
    assert stopbox.check(pull) == "success"


def test_a_plan_from_after_a_push_counts_even_if_no_webhook_told_of_either(stopbox, pull):
    stopbox.sandbox.webhooks.hold()
    pull.push({"README.md": "More\n"})
    post_plan(pull, "envs/prod")
    stopbox.sandbox.webhooks.drop()
    stopbox.sweep(pull.repo)
    assert stopbox.check(pull) == "success"


def test_a_plan_that_started_before_a_push_and_was_posted_after_it_is_stale(stopbox, pull):
    old = pull.head
    pull.post_status(STATUS, "pending")
    pull.push({"README.md": "More\n"})
    pull.repo.post_status(old, STATUS, "success", SUMMARY)
    post_plan(pull, "envs/prod")
    assert stopbox.check(pull) == "pending"


def test_a_plan_posted_while_the_new_commit_is_still_being_planned_is_stale(stopbox, pull):
    pull.push({"README.md": "More\n"})
    pull.post_status(STATUS, "pending")
    post_plan(pull, "envs/prod")
    assert stopbox.check(pull) == "pending"
    assert "it started before a push" in stopbox.comment(pull)

    pull.post_status(STATUS, "success", SUMMARY)
    post_plan(pull, "envs/prod")
    assert stopbox.check(pull) == "success"
    assert "Only the time of posting" not in stopbox.comment(pull)


def test_an_old_pass_that_is_posted_late_does_not_replace_a_stop(stopbox, pull):
    old = pull.head
    pull.push({"README.md": "More\n"})
    pull.comment(tfcmt(pull.head, "tainted"), by="atlantis")
    pull.comment(tfcmt(old), by="atlantis")
    assert stopbox.check(pull) == "failure"


def test_the_comment_owns_up_to_a_binding_by_time_and_a_repository_can_refuse_one(stopbox, pull):
    post_plan(pull, "envs/prod")
    assert "Only the time of posting" in stopbox.comment(pull)
    pull.repo.push("main", {".stopbox.yml": "require_commit: true"})
    assert stopbox.check(pull) == "pending"
    pull.comment(tfcmt(pull.head), by="atlantis")
    assert stopbox.check(pull) == "success"


def test_a_pass_lapses_when_the_base_changes_what_the_workspace_reads_and_only_then(stopbox, pull):
    post_plan(pull, "envs/prod")
    stopbox.settle()
    pull.repo.push("main", {"envs/other/main.tf": "locals {}\n"})
    assert stopbox.check(pull) == "success"
    pull.repo.push("main", {"envs/prod/more.tf": "locals {}\n"})
    assert stopbox.check(pull) == "pending"
    post_plan(pull, "envs/prod")
    assert stopbox.check(pull) == "success"


def test_a_pass_lapses_on_a_retarget(stopbox, pull):
    post_plan(pull, "envs/prod")
    assert stopbox.check(pull) == "success"
    pull.repo.set_branch("release", pull.repo.branches["main"])
    pull.retarget("release")
    assert stopbox.check(pull) == "pending"
    assert "another base branch" in stopbox.comment(pull)


def test_a_strangers_plan_neither_passes_nor_blocks_and_the_comment_gives_the_setting(stopbox, pull):
    post_plan(pull, "envs/prod", by="ci-bot")
    assert stopbox.check(pull) == "pending"
    assert '`posters: ["ci-bot"]`' in stopbox.comment(pull)
    pull.repo.push("main", {".stopbox.yml": 'posters: ["ci-bot"]'})
    assert stopbox.check(pull) == "success"
    post_plan(pull, "envs/prod", "tainted", by="stranger")
    assert stopbox.check(pull) == "success"


def test_deleting_a_stop_does_not_bring_an_older_pass_back(stopbox, pull):
    post_plan(pull, "envs/prod")
    stop = post_plan(pull, "envs/prod", "tainted")
    stopbox.settle()
    pull.delete_comment(stop, by="author")
    stopbox.sweep(pull.repo)
    assert stopbox.check(pull) == "failure"


def test_deleting_a_pass_withdraws_it(stopbox, pull):
    comment = post_plan(pull, "envs/prod")
    stopbox.settle()
    pull.delete_comment(comment)
    stopbox.sweep(pull.repo)
    assert stopbox.check(pull) == "pending"


@pytest.mark.parametrize("seen_before_the_edit", [True, False])
def test_a_plan_that_someone_else_edited_into_a_pass_does_not_count(stopbox, pull, seen_before_the_edit):
    post_plan(pull, "envs/prod")
    comment = post_plan(pull, "envs/prod", "tainted")
    if seen_before_the_edit:
        stopbox.settle()
    pull.edit_comment(comment, atlantis("Plan", "envs/prod", recorded("guide-example")), by="maintainer")
    assert stopbox.check(pull) != "success"
    assert "edited by `maintainer`" in stopbox.comment(pull)


def test_a_poster_may_edit_its_own_comment_for_a_new_commit(stopbox, pull):
    comment = pull.comment(tfcmt(pull.head, "tainted"), by="atlantis")
    assert stopbox.check(pull) == "failure"
    pull.push({"README.md": "More\n"})
    pull.edit_comment(comment, tfcmt(pull.head))
    assert stopbox.check(pull) == "success"


def test_hiding_an_old_plan_by_editing_it_does_not_make_it_new(stopbox, pull):
    comment = post_plan(pull, "envs/prod")
    pull.push({"README.md": "More\n"})
    fold = "<!--- +-Superseded Command-+ ---><details><summary>Superseded Atlantis plan</summary>"
    pull.edit_comment(comment, f"{fold}\n{comment.body}\n</details>")
    assert stopbox.check(pull) == "pending"


def test_a_plan_split_over_comments_counts_once_it_is_whole(stopbox, pull):
    lines = recorded("guide-example").splitlines()
    first, rest = "\n".join(lines[:200]), "\n".join(lines[200:])
    warning = "\n**Warning**: Output length greater than max comment size. Continued in next comment."
    opening = "Ran Plan for dir: `envs/prod` workspace: `default`\n\n<details><summary>Show Output</summary>\n\n"
    pull.comment(f"{opening}```diff\n{first}\n\n```\n</details>\n<br>\n{warning}", by="atlantis")
    assert stopbox.check(pull) != "success"
    continued = "Continued plan output from previous comment.\n<details><summary>Show Output</summary>\n\n"
    pull.comment(f"{continued}```diff\n{rest}\n```\n</details>", by="atlantis")
    assert stopbox.check(pull) == "success"


def test_a_pasted_plan_needs_a_name_only_where_there_are_several_workspaces(stopbox, pull):
    pasted = f"```\n{recorded('guide-example')}\n```"
    pull.comment(pasted)
    assert stopbox.check(pull) == "success"

    two = open_migration(create_repo(stopbox.sandbox, path="acme/two"))
    two.comment(pasted)
    assert "It does not say which workspace" in stopbox.comment(two)
    two.comment(f"workspace: envs/prod\n{pasted}")
    two.comment(f"Workspace: `envs/staging`\r\n{pasted}")
    assert stopbox.check(two) == "success"


def test_a_plan_that_fits_no_workspace_gives_the_alias_to_add_and_still_stops(stopbox, pull):
    post_plan(pull, "envs/prod")
    pull.comment(tfcmt(pull.head, target="live"), by="atlantis")
    assert stopbox.check(pull) == "success"
    assert '`workspaces: [{dir: envs/prod, aliases: ["live"]}]`' in stopbox.comment(pull)
    pull.comment(tfcmt(pull.head, "tainted", target="live"), by="atlantis")
    assert stopbox.check(pull) == "failure"


def test_a_stated_test_merge_stands_for_its_head_and_the_base_branchs_commit_for_nothing(stopbox, pull):
    git, tip = pull.repo.git, pull.repo.branches["main"]
    merge = git.write_commit([tip, pull.head], git.merged(tip, pull.head), "Merge", "author", stopbox.clock.now())
    pull.comment(tfcmt(merge), by="atlantis")
    assert stopbox.check(pull) == "success"
    assert "Only the time of posting" not in stopbox.comment(pull)
    pull.comment(tfcmt(tip, "tainted"), by="atlantis")
    assert stopbox.check(pull) == "failure"
    assert "Only the time of posting" in stopbox.comment(pull)

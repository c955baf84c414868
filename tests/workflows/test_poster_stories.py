"""From pull request to clean-up, with each poster behaving as it really does."""

from datetime import timedelta

import pytest

from tests.support import posters
from tests.support.guide import (
    APPLIED,
    NO_CHANGES,
    atlantis,
    create_repo,
    merged_migration,
    open_migration,
    post_apply,
    post_plan,
    recorded,
)
from tests.support.posters import ACTIONS

pytestmark = pytest.mark.stack

PROD = ("envs/prod",)
GOOD, BAD = recorded("guide-example"), recorded("tainted")
TRUSTING = f'posters: ["{ACTIONS}"]'
DATABASE = "module.db.aws_db_instance.this"
DESTROYS = f"""Terraform will perform the following actions:

  # {DATABASE} will be destroyed
  - resource "aws_db_instance" "this" {{
    }}

Plan: 0 to add, 0 to change, 1 to destroy.
"""


def open_bump(stopbox):
    call = 'module "db" {\n  source  = "acme/db/aws"\n  version = "%d.0.0"\n}\n'
    repo = create_repo(stopbox.sandbox, (), more={"db/main.tf": call % 1})
    return repo.open_pull("renovate/db", {"db/main.tf": call % 2})


def test_atlantis_with_named_projects_a_lock_and_hidden_plans(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox, ("app",)), ("app",))
    projects = [("prod", "app"), ("staging", "app")]
    pull.comment(posters.atlantis_locked("app"), by="atlantis")
    assert "Then comment `atlantis plan -d app`" in stopbox.comment(pull)
    pull.comment(posters.atlantis_projects("Plan", dict(zip(projects, (GOOD, None), strict=True))), by="atlantis")
    assert stopbox.check(pull) == "failure"
    assert "**Next:** Comment `atlantis plan -p staging`" in stopbox.comment(pull)
    pull.comment(posters.atlantis_projects("Plan", dict.fromkeys(projects, GOOD)), by="atlantis")
    assert stopbox.check(pull) == "success"
    assert "not counted" not in stopbox.comment(pull)

    pull.comment(posters.atlantis_projects("Apply", {projects[0]: APPLIED}), by="atlantis")
    pull.merge()
    swallowed = "Error: creating ECS Service: AccessDeniedException"
    pull.comment(posters.atlantis_projects("Apply", {projects[1]: swallowed}), by="atlantis")
    assert stopbox.cleanups(pull.repo) == []
    pull.comment(posters.atlantis_projects("Apply", {projects[1]: APPLIED}), by="atlantis")
    (cleanup,) = stopbox.cleanups(pull.repo)
    cleanup.comment(posters.atlantis_projects("Plan", dict.fromkeys(projects)), by="atlantis")
    assert stopbox.check(cleanup) == "success"


def test_a_mistyped_workspace_goes_with_its_comment(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox, PROD), PROD)
    typo = post_plan(pull, "envs/prod", "empty-state", workspace="prdo")
    post_plan(pull, "envs/prod")
    assert stopbox.check(pull) == "failure"
    pull.delete_comment(typo, by="author")
    stopbox.sweep(pull.repo)
    assert stopbox.check(pull) == "success"


def test_only_a_whole_plan_clears_a_stop_where_none_was_required(stopbox):
    pull = open_bump(stopbox)
    post_plan(pull, "db", text=DESTROYS)
    pull.comment(posters.atlantis_locked("db"), by="atlantis")
    assert stopbox.check(pull) == "failure"
    assert "from an earlier plan of this code" in stopbox.comment(pull)
    pull.push({"README.md": "More\n"})
    assert stopbox.check(pull) == "pending"
    assert "An earlier plan showed a loss" in stopbox.comment(pull)
    post_plan(pull, "db", text=f"{NO_CHANGES}\nWarning: Resource targeting is in effect\n")
    assert stopbox.check(pull) == "pending"
    post_plan(pull, "db", text=NO_CHANGES)
    assert stopbox.check(pull) == "success"


def test_digger_appends_several_projects_between_two_looks(stopbox):
    projects = "projects: [{name: prod, dir: envs/prod}, {name: staging, dir: envs/staging}, {name: dns, dir: dns}]"
    pull = open_migration(create_repo(stopbox.sandbox, more={"digger.yml": projects, "dns/main.tf": "locals {}\n"}))
    assert "`digger plan -p prod`" in stopbox.comment(pull)
    reports = [("Plan", "prod", BAD), ("Plan", "dns", NO_CHANGES)]
    report = pull.comment(posters.digger(*reports), by="atlantis")
    assert stopbox.check(pull) == "failure"
    assert "not counted" not in stopbox.comment(pull)

    pull.push({"README.md": "More\n"})
    assert stopbox.check(pull) == "pending"
    for title, output in (("Plan", GOOD), ("Apply", APPLIED)):
        reports += [(title, "prod", output), (title, "staging", output)]
        pull.edit_comment(report, posters.digger(*reports))
        assert stopbox.check(pull) == "success"
    pull.merge()
    assert len(stopbox.cleanups(pull.repo)) == 1


def test_dflook_plans_two_states_of_one_directory_and_applies_after_the_merge(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox, ("app",), TRUSTING), ("app",))
    prod = pull.comment(posters.dflook("app", BAD, var_file="prod.tfvars"), by=ACTIONS)
    staging = pull.comment(posters.dflook("app", GOOD, var_file="staging.tfvars"), by=ACTIONS)
    assert "Do not apply: `app@prod.tfvars`" in stopbox.comment(pull)
    pull.edit_comment(prod, posters.dflook("app", GOOD, var_file="prod.tfvars"))
    assert stopbox.check(pull) == "success"

    pull.merge("squash")
    applied = ":white_check_mark: Plan applied"
    pull.edit_comment(staging, posters.dflook("app", GOOD, applied, "staging.tfvars"))
    for status in (":orange_circle: Applying plan", ":x: Error applying plan", applied):
        assert stopbox.cleanups(pull.repo) == []
        pull.edit_comment(prod, posters.dflook("app", GOOD, status, "prod.tfvars"))
    assert len(stopbox.cleanups(pull.repo)) == 1


@pytest.mark.parametrize("recreates", [False, True])
def test_tf_via_pr_puts_its_apply_in_the_plans_place_before_the_merge(stopbox, recreates):
    pull = open_migration(create_repo(stopbox.sandbox, PROD, TRUSTING), PROD)
    flags = " -backend-config=key=prod.tfstate -backend-config=token=hunter2"
    comment = pull.comment(posters.tf_via_pr("plan", "envs/prod", GOOD, flags), by=ACTIONS)
    assert stopbox.check(pull) == "success"
    if recreates:
        pull.delete_comment(comment)
        pull.comment(posters.tf_via_pr("apply", "envs/prod", APPLIED, flags), by=ACTIONS)
    else:
        pull.edit_comment(comment, posters.tf_via_pr("apply", "envs/prod", APPLIED, flags))
    assert stopbox.check(pull) == "success"
    assert "hunter2" not in stopbox.comment(pull)
    pull.merge()
    assert len(stopbox.cleanups(pull.repo)) == 1


def test_tfcmt_patches_its_targets_and_applies_the_merge_commit_all_in_one_second(stopbox, monkeypatch):
    stopbox.clock.step, second = timedelta(), stopbox.clock.stamp()
    monkeypatch.setattr(stopbox.clock, "stamp", lambda: second)
    repo = create_repo(stopbox.sandbox, more={"dns/main.tf": "locals {}\n"})
    pull = open_migration(repo)
    plans = {"envs/prod": BAD, "envs/staging": GOOD, "dns": NO_CHANGES}
    comments = {one: pull.comment(posters.tfcmt("plan", pull.head, one, plans[one]), by="atlantis") for one in plans}
    assert stopbox.check(pull) == "failure"
    assert "not counted" not in stopbox.comment(pull)
    pull.push({"README.md": "More\n"})
    for target, state in (("envs/prod", "pending"), ("envs/staging", "success")):
        pull.edit_comment(comments[target], posters.tfcmt("plan", pull.head, target, GOOD))
        assert stopbox.check(pull) == state
    merge = pull.merge()
    for target in ("envs/prod", "envs/staging"):
        assert stopbox.cleanups(repo) == []
        pull.comment(posters.tfcmt("apply", merge, target, APPLIED), by="atlantis")
    assert len(stopbox.cleanups(repo)) == 1


def test_terrateams_plan_that_is_too_long_to_show_is_not_taken_for_an_empty_one(stopbox):
    repo = create_repo(stopbox.sandbox, PROD)
    post_apply(merged_migration(stopbox, repo, PROD), "envs/prod")
    (cleanup,) = stopbox.cleanups(repo)
    cleanup.comment(posters.terrateam("Plan", "envs/prod"), by="atlantis")
    stopbox.wait(hours=1)
    assert stopbox.check(cleanup) == "failure"
    assert "`terrateam plan dir:envs/prod workspace:default`" in stopbox.comment(cleanup)
    cleanup.comment(posters.terrateam("Plan", "envs/prod", NO_CHANGES), by="atlantis")
    assert stopbox.check(cleanup) == "success"


def test_borchero_edits_its_list_for_each_commit(stopbox):
    pull = open_bump(stopbox)
    comment = pull.comment(posters.borchero(pull.head, [DATABASE]), by="atlantis")
    assert stopbox.check(pull) == "failure"
    pull.push({"README.md": "More\n"})
    assert stopbox.check(pull) == "pending"
    pull.edit_comment(comment, posters.borchero(pull.head))
    assert stopbox.check(pull) == "success"


def test_the_snippet_needs_its_account_listed_and_one_state_of_a_matrix_cannot_hide_another(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox, PROD), PROD)
    pull.comment(posters.snippet(BAD), by=ACTIONS)
    pull.comment(posters.snippet(GOOD), by=ACTIONS)
    assert f'`posters: ["{ACTIONS}"]`' in stopbox.comment(pull).splitlines()[2]
    pull.repo.push("main", {".stopbox.yml": TRUSTING})
    assert stopbox.check(pull) == "failure"
    pull.push({"README.md": "More\n"})
    pull.comment(posters.snippet(GOOD), by=ACTIONS)
    assert stopbox.check(pull) == "failure"
    pull.push({"envs/prod/more.tf": "locals {}\n"})
    pull.comment(posters.snippet(GOOD), by=ACTIONS)
    assert stopbox.check(pull) == "success"


def test_the_owner_of_stopboxs_token_can_paste_plans_and_give_commands(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox, PROD), PROD)
    stopbox.settle()
    pull.comment(atlantis("Plan", "envs/prod", recorded("security-groups-dropped")), by="stopbox")
    assert stopbox.check(pull) == "failure"
    pull.comment("/stopbox accept intended", by="stopbox")
    assert stopbox.check(pull) == "success"
    assert [one.body[:9] for one in pull.stopbox_comments] == ["<!-- stop", "Ran Plan ", "/stopbox "]

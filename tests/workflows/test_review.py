"""The design's table of pull requests."""

import pytest

from bot.basics.refs import Job
from tests.support.guide import (
    NO_CHANGES,
    WORKSPACES,
    code,
    create_repo,
    open_migration,
    post_apply,
    post_plan,
    recorded,
    source_swapped,
)
from tests.support.installation import installed

PROD = ("envs/prod",)
DATABASE = 'module "db" {\n  source  = "acme/db/aws"\n  version = "%s"\n}\n'
DESTROYS_DATABASE = """Terraform will perform the following actions:

  # module.db.aws_db_instance.this will be destroyed
  - resource "aws_db_instance" "this" {
    }

Plan: 0 to add, 0 to change, 1 to destroy.
"""


def test_an_unrelated_pull_request_is_green_at_once_with_no_comment(stopbox):
    repo = create_repo(stopbox.sandbox)
    for branch, edits in [("docs", {"README.md": "New\n"}), ("tags", {"envs/prod/more.tf": "locals {}\n"})]:
        pull = repo.open_pull(branch, edits)
        assert stopbox.check(pull) == "success"
        assert stopbox.comment(pull) is None


def test_the_check_waits_for_every_workspace_and_says_how_to_plan_it(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox))
    post_plan(pull, "envs/staging")
    assert stopbox.check(pull) == "pending"
    assert "**Next:** Comment `atlantis plan -d envs/prod`." in stopbox.comment(pull)


def test_a_stop_fails_the_check_without_waiting_for_the_other_plans_and_notifies_once(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox))
    post_plan(pull, "envs/prod", "tainted")
    assert stopbox.check(pull) == "failure"
    post_plan(pull, "envs/prod", "tainted")
    stopbox.settle()
    [notice] = stopbox.notices
    assert "Do not apply: envs/prod" in notice


@pytest.mark.parametrize(
    ("scenario", "title"),
    [("moved-one-missing", "Unexpected changes in envs/prod"), ("target-module", "No complete plan of envs/prod")],
)
def test_a_plan_that_does_not_pass_fails_the_check(stopbox, scenario, title):
    pull = open_migration(create_repo(stopbox.sandbox, PROD), PROD, scenario)
    post_plan(pull, "envs/prod", scenario)
    assert stopbox.check(pull) == "failure"
    assert pull.check().title == title


def test_workspaces_with_the_same_finding_share_one_line(stopbox):
    directories = [f"envs/e{number}" for number in range(6)]
    pull = open_migration(create_repo(stopbox.sandbox, directories), directories)
    for directory in directories:
        post_plan(pull, directory, "log-group-dropped")
    comment = stopbox.comment(pull)
    assert comment.count("is replaced because `name` changes") == 1
    assert comment.count("credentials = {") == 1


def test_each_terraform_workspace_that_posts_for_a_directory_needs_its_own_pass(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox, PROD), PROD)
    post_plan(pull, "envs/prod", "tainted", workspace="eu")
    post_plan(pull, "envs/prod", workspace="us")
    assert stopbox.check(pull) == "failure"
    assert "`envs/prod:eu` would lose" in stopbox.comment(pull)


def test_an_after_merge_workspace_does_not_hold_the_check(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox, settings="workspaces: [{dir: envs/prod, plan: after-merge}]"))
    post_plan(pull, "envs/staging")
    assert stopbox.check(pull) == "success"
    assert "Gate the apply of `envs/prod`" in stopbox.comment(pull)


def test_an_empty_plan_passes_only_once_the_workspace_has_applied(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox, PROD), PROD)
    post_plan(pull, "envs/prod", text=NO_CHANGES)
    assert stopbox.check(pull) == "failure"
    post_plan(pull, "envs/prod")
    post_apply(pull, "envs/prod")
    pull.push({"README.md": "More\n"})
    post_plan(pull, "envs/prod", text=NO_CHANGES)
    assert stopbox.check(pull) == "success"


@pytest.mark.parametrize(("settings", "version"), [(None, "1.1.0"), ("no_recipe: quiet", "2.0.0")])
def test_a_bump_with_no_recipe_is_silent_until_a_plan_destroys_data(stopbox, settings, version):
    repo = create_repo(stopbox.sandbox, settings=settings, more={"db/main.tf": DATABASE % "1.0.0"})
    pull = repo.open_pull("renovate/db", {"db/main.tf": DATABASE % version})
    assert (stopbox.check(pull), stopbox.comment(pull)) == ("success", None)
    post_plan(pull, "db", text=DESTROYS_DATABASE)
    assert stopbox.check(pull) == "failure"

    pull.push({"README.md": "A push must not wash the stop away\n"})
    assert stopbox.check(pull) == "pending"
    post_plan(pull, "db", text=NO_CHANGES)
    assert stopbox.check(pull) == "success"


def test_a_repository_can_ask_for_a_plan_of_every_bump(stopbox):
    repo = create_repo(stopbox.sandbox, settings="no_recipe: require-plan", more={"db/main.tf": DATABASE % "1.0.0"})
    assert stopbox.check(repo.open_pull("bump", {"db/main.tf": DATABASE % "2.0.0"})) == "pending"


def test_a_revert_fails_until_it_is_accepted(stopbox):
    repo = stopbox.sandbox.world.create_repo("acme/infra", code("after", PROD))
    pull = repo.open_pull("revert", {**code("before", PROD), "envs/prod/moved.tf": None})
    assert stopbox.check(pull) == "failure"
    assert "This reverts a module migration" in stopbox.comment(pull)
    pull.comment("/stopbox accept it was never applied")
    assert stopbox.check(pull) == "success"


def test_a_library_that_no_workspace_plans_has_its_translation_checked(stopbox):
    wrapper = {"modules/agent/main.tf": recorded("guide-example", "before/main.tf")}
    repo = stopbox.sandbox.world.create_repo("acme/modules", wrapper)
    pull = repo.open_pull("migrate", source_swapped(["modules/agent"]))
    assert stopbox.check(pull) == "failure"
    pull.comment("/stopbox fix")
    assert stopbox.check(pull) == "success"
    assert "no plan was verified" in pull.check().title


def test_the_comment_says_so_when_the_migration_is_taken_out_again(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox))
    stopbox.settle()
    pull.push({**code("before"), **{f"{one}/moved.tf": None for one in WORKSPACES}, "README.md": "Only this\n"})
    assert stopbox.check(pull) == "success"
    assert "No module migration here" in stopbox.comment(pull)


def test_a_second_pull_request_from_the_same_commit_cannot_turn_the_check_green(stopbox):
    repo = create_repo(stopbox.sandbox)
    pull = open_migration(repo)
    stopbox.settle()
    repo.push("already-there", {"other.md": "x"}, onto=pull.head)
    repo.set_branch("same-head", pull.head)
    twin = repo.open_pull("same-head", base="already-there")
    stopbox.wait(seconds=600)
    assert stopbox.check(pull) == "pending"
    pull.close()
    assert stopbox.check(twin) == "success"


def test_broken_hcl_names_its_file_and_line_and_a_skip_lasts_only_until_the_next_push(stopbox):
    pull = create_repo(stopbox.sandbox).open_pull("typo", {"envs/prod/more.tf": 'locals {\n  a = "\n}\n'})
    assert stopbox.check(pull) == "failure"
    assert "`envs/prod/more.tf:2`" in stopbox.comment(pull)
    pull.comment("/stopbox skip envs/prod/more.tf a generator mends it", by="maintainer")
    assert stopbox.check(pull) == "success"
    pull.push(source_swapped())
    assert stopbox.check(pull) == "failure"


def test_broken_settings_hold_terraform_changes_but_not_their_own_repair(stopbox):
    repo = create_repo(stopbox.sandbox, settings="version: 1\nmdoe: enforce\n")
    migration, repair = open_migration(repo), repo.open_pull("repair", {".stopbox.yml": "mode: enforce\n"})
    assert stopbox.check(migration) == "failure"
    assert "`.stopbox.yml:2`" in stopbox.comment(migration)
    assert stopbox.check(repair) == "success"
    repair.merge()
    assert stopbox.check(migration) == "pending"


def test_settings_are_checked_before_they_merge_and_never_obeyed_from_the_pull_request(stopbox):
    repo = create_repo(stopbox.sandbox)
    assert stopbox.check(repo.open_pull("break", {".stopbox.yml": "mode: [\n"})) == "failure"
    assert stopbox.check(repo.open_pull("sneak", {**code("after"), ".stopbox.yml": "mode: off\n"})) == "pending"


@pytest.mark.parametrize(("mode", "comments"), [("off", False), ("observe", False), ("comment", True)])
def test_only_enforce_sets_the_check(stopbox, mode, comments):
    pull = open_migration(create_repo(stopbox.sandbox, settings=f"mode: {mode}"))
    post_plan(pull, "envs/prod", "tainted")
    assert stopbox.check(pull) is None
    assert bool(stopbox.comment(pull)) == comments == bool(stopbox.sandbox.traffic.writes)


def test_a_key_that_the_operator_locked_is_passed_over_and_named(tmp_path):
    policy = "repositories:\n  - match: acme/*\n    policy: {mode: enforce}\n    locked: [mode]\n"
    with installed("github", tmp_path, policy) as stopbox:
        pull = open_migration(create_repo(stopbox.sandbox, settings="mode: off"))
        assert stopbox.check(pull) == "pending"
        assert "The operator has locked `mode`" in stopbox.comment(pull)


def test_closing_a_pull_request_that_has_applied_raises_the_alarm(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox, PROD), PROD)
    post_plan(pull, "envs/prod")
    post_apply(pull, "envs/prod")
    pull.close()
    assert "Closed, but `envs/prod` already applied it" in stopbox.comment(pull)
    [row] = stopbox.store.progress.in_repo(stopbox.sandbox.repo(pull.repo).ref)
    assert row.stage == "blocked"


def test_a_crash_is_said_on_the_check_and_the_next_look_mends_it(stopbox, monkeypatch):
    pull = open_migration(create_repo(stopbox.sandbox))
    with monkeypatch.context() as patch:
        patch.setattr("bot.workflows.gather.detect_reading", lambda *_: {}["FAKE-secret"])
        stopbox.settle(crashes_allowed=True)
    assert (pull.check().state, "FAKE" in pull.check().title) == ("failure", False)
    assert "could not decide" in pull.check().title
    stopbox.store.jobs.enqueue(Job.for_pull(stopbox.sandbox.pull_ref(pull)))
    assert stopbox.check(pull) == "pending"


def test_no_secret_reaches_the_comment_or_the_database(tmp_path):
    with installed("github", tmp_path) as stopbox:
        literal = code("before", PROD)["envs/prod/main.tf"].replace("var.upwind_client_secret", '"FAKE-literal"')
        repo = create_repo(stopbox.sandbox, PROD, more={"envs/prod/main.tf": literal})
        swapped = source_swapped(PROD)["envs/prod/main.tf"].replace("var.upwind_client_secret", '"FAKE-literal"')
        pull = repo.open_pull("migrate", {"envs/prod/main.tf": swapped})
        assert "FAKE-" in recorded("guide-example", "plan.json")
        pull.comment(f"```json\n{recorded('guide-example', 'plan.json')[:60000]}\n```")
        post_plan(pull, "envs/prod", "customised")
        stopbox.upload(repo, "envs/prod", pull.head, plan=recorded("guide-example", "plan.json"), pull=pull)
        assert "FAKE-" not in stopbox.comment(pull)
        pull.merge(bypass=True, by="admin")
        stopbox.settle()
        assert not any(b"FAKE-" in file.read_bytes() for file in tmp_path.iterdir())

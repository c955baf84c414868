"""Going out of the order that `promote` gives."""

import pytest

from bot.workspaces.workspace import Target
from tests.support.guide import post_apply, post_plan
from tests.support.installation import installed
from tests.support.promoting import DEV, ENVIRONMENTS, ORDER, PROD, STAGE, UPDATE, applied, at, environments, merged
from tests.support.team import call

pytestmark = pytest.mark.stack


@pytest.fixture
def stopbox(tmp_path):
    with installed("github", tmp_path) as installation:
        yield installation


def test_a_bump_waits_for_the_earlier_environment_to_merge_apply_and_be_healthy(stopbox):
    repo = environments(stopbox, settings=ORDER + "cleanup: {require_health: true}")
    stage = repo.open_pull("stage", at("2.0.0", STAGE))
    post_plan(stage, STAGE, text=UPDATE)
    assert "waits here for `dev/app` to leave an older version" in stopbox.comment(stage)
    assert stage.check().title.startswith("Out of order")

    dev = merged(stopbox, repo.open_pull("dev", at("2.0.0", DEV)), DEV)
    assert f"`dev/app` to apply pull request {dev.number}" in stopbox.comment(stage)
    stopbox.upload(repo, DEV, repo.resolve(), kind="apply", full=False)
    assert f"`dev/app` to apply pull request {dev.number}" in stopbox.comment(stage)
    stopbox.upload(repo, DEV, repo.resolve(), kind="apply")
    assert "`dev/app` to run `stopbox health --upload`" in stopbox.comment(stage)
    for ok, state in ((True, "success"), (False, "failure"), (True, "success")):
        stopbox.upload(repo, DEV, repo.resolve(), kind="health", ok=ok)
        assert stopbox.check(stage) == state
    stopbox.upload(repo, DEV, stage.merge_base, kind="apply")
    assert stopbox.check(stage) == "failure"


def test_accepting_it_also_opens_the_gate_after_the_merge(stopbox):
    repo = environments(stopbox)
    prod = repo.open_pull("prod", at("2.0.0", PROD))
    assert stopbox.check(prod) == "failure"
    prod.comment("/stopbox accept a security fix")
    merged(stopbox, prod, PROD)
    assert stopbox.upload(repo, PROD, repo.resolve(), plan=UPDATE).verdict == "pass"


def test_a_merge_past_the_check_is_held_at_the_gate(stopbox):
    repo = environments(stopbox)
    prod = repo.open_pull("prod", at("2.0.0", PROD))
    stopbox.settle()
    prod.merge(bypass=True)
    assert stopbox.upload(repo, PROD, repo.resolve(), plan=UPDATE).verdict == "unexpected"
    assert "merged past the check, which said: Out of order" in stopbox.comment(prod)
    assert stopbox.upload(repo, PROD, prod.merge_base, plan=UPDATE).verdict == "pass"
    prod.comment("/stopbox accept a security fix")
    assert stopbox.upload(repo, PROD, repo.resolve(), plan=UPDATE).verdict == "pass"


def test_a_merge_whose_webhook_is_lost_is_not_taken_for_applied(stopbox):
    repo = environments(stopbox)
    dev = repo.open_pull("dev", at("2.0.0", DEV))
    stopbox.settle()
    stopbox.sandbox.webhooks.hold()
    dev.merge()
    stopbox.sandbox.webhooks.drop()
    stopbox.sandbox.webhooks.release()
    stage = repo.open_pull("stage", at("2.0.0", STAGE))
    assert f"`dev/app` to apply pull request {dev.number}" in stopbox.comment(stage)


def test_one_pull_request_for_all_environments_is_asked_to_split(stopbox):
    pull = environments(stopbox).open_pull("all", at("2.0.0", *ENVIRONMENTS))
    assert "Give each environment a pull request of its own" in stopbox.comment(pull)
    pull.push(at("1.0.0", STAGE, PROD))
    assert stopbox.check(pull) == "success"


OFF = call("db", "1.0.0").replace("}", "  count = 0\n}")


@pytest.mark.parametrize(
    ("before", "change"),
    [
        pytest.param(at("1.0.0", DEV, PROD), at("1.1.0", PROD), id="minor"),
        pytest.param(at("1.0.0", DEV) | at("3.0.0", PROD), at("2.0.0", PROD), id="downgrade"),
        pytest.param(at("3.0.0", DEV) | at("1.0.0", PROD), at("2.0.0", PROD), id="dev is ahead"),
        pytest.param(at("~> 2.0", DEV) | at("1.0.0", PROD), at("2.1.0", PROD), id="dev's range has it"),
        pytest.param(at("1.0.0", PROD) | {"dev/app/main.tf": call("vpc", "1.0.0")}, at("2.0.0", PROD), id="not called"),
        pytest.param(at("1.0.0", PROD) | {"dev/app/main.tf": OFF}, at("2.0.0", PROD), id="switched off"),
        pytest.param(at("1.0.0", PROD, "sandbox"), at("2.0.0", PROD), id="unlisted"),
        pytest.param(at("1.0.0", PROD, DEV), at("2.0.0", PROD) | {"dev/app/main.tf": None}, id="dev is deleted"),
        pytest.param(at("1.0.0", PROD) | {"dev/app/main.tf": "module {"}, at("2.0.0", PROD), id="dev is broken"),
    ],
)
def test_what_is_not_out_of_order(stopbox, before, change):
    assert stopbox.check(environments(stopbox, before).open_pull("bump", change)) == "success"


def test_a_revert_to_a_commit_is_not_out_of_order(stopbox):
    def pinned(commit, *directories):
        text = f'module "db" {{\n  source = "git::https://github.com/acme/db.git?ref={commit * 40}"\n}}\n'
        return {f"{directory}/main.tf": text for directory in directories}

    repo = environments(stopbox, pinned("a", DEV, PROD))
    prod = repo.open_pull("prod", pinned("b", PROD))
    assert stopbox.check(prod) == "failure"
    merged(stopbox, repo.open_pull("dev", pinned("b", DEV)), DEV)
    prod.comment("/stopbox accept now")
    applied(stopbox, prod, PROD)
    assert "`promote`" not in stopbox.comment(repo.open_pull("revert", pinned("a", PROD)))


def test_a_small_bump_costs_no_forge_call_more_under_promote(stopbox):
    def calls(repo):
        stopbox.settle()
        stopbox.sandbox.traffic.clear()
        stopbox.check(repo.open_pull("bump", at("1.0.1", PROD)))
        return len(stopbox.sandbox.traffic.calls)

    def repository(name):
        settings = ORDER if name == "ordered" else f"team: {name}"
        return stopbox.sandbox.world.create_repo(
            f"acme/{name}", at("1.0.0", *ENVIRONMENTS) | {".stopbox.yml": settings}
        )

    _, plain, ordered = (calls(repository(name)) for name in ("warm", "plain", "ordered"))
    assert plain == ordered


def test_a_root_with_three_variable_files_merges_and_is_ordered_at_the_gate(stopbox):
    names = ("dev", "stage", "prod")
    settings = 'promote: ["*:dev", "*:stage", "*:prod"]\nworkspaces:\n'
    settings += "".join(f"- {{dir: app, name: {name}, var_files: [{name}.tfvars]}}\n" for name in names)
    repo = environments(
        stopbox, at("1.0.0", "app") | {f"app/{one}.tfvars": f'env = "{one}"\n' for one in names}, settings
    )
    pull = repo.open_pull("bump", at("2.0.0", "app"))

    def gate(name, **options):
        return stopbox.upload(
            repo, Target("app", name), pull.head if options else repo.resolve(), plan=UPDATE, **options
        )

    for name in names:
        post_plan(pull, "app", text=UPDATE, workspace=name)
    assert gate("stage", pull=pull).verdict == "unexpected"
    post_apply(pull, "app", workspace="dev")
    stopbox.settle()
    assert gate("stage", pull=pull).verdict == "pass"
    merged(stopbox, pull)
    [finding] = gate("prod").findings
    assert f"`app:stage` to apply pull request {pull.number}" in finding.message
    assert gate("stage").verdict == "pass"
    stopbox.upload(repo, Target("app", "stage"), repo.resolve(), kind="apply")
    assert gate("prod").verdict == "pass"
    stopbox.upload(repo, Target("app", "prod"), repo.resolve(), kind="apply")
    assert "Every workspace here has applied" in stopbox.comment(pull)
    assert not stopbox.store.rollouts.promoting(stopbox.sandbox.repo(repo).ref)


def unit(version):
    return f'terraform {{\n  source = "git::https://github.com/acme/db.git?ref=v{version}"\n}}\n'


def test_terragrunt_units_with_their_own_versions_are_ordered_by_the_check(stopbox):
    repo = environments(stopbox, {f"{one}/terragrunt.hcl": unit("1.0.0") for one in (DEV, PROD)})
    prod = repo.open_pull("prod", {f"{PROD}/terragrunt.hcl": unit("2.0.0")})
    post_plan(prod, PROD, text=UPDATE)
    assert stopbox.check(prod) == "failure"
    applied(stopbox, repo.open_pull("dev", {f"{DEV}/terragrunt.hcl": unit("2.0.0")}), DEV)
    assert stopbox.check(prod) == "success"


def test_a_file_that_dev_and_prod_share_does_not_wait_for_the_stage_between_them(stopbox):
    include = 'include "db" {\n  path = "../../common/db.hcl"\n}\n'
    files = {"common/db.hcl": unit("1.0.0"), f"{STAGE}/terragrunt.hcl": unit("1.0.0")}
    repo = environments(stopbox, files | {f"{one}/terragrunt.hcl": include for one in (DEV, PROD)})
    post_apply(merged(stopbox, repo.open_pull("shared", {"common/db.hcl": unit("2.0.0")}), DEV, PROD), DEV)
    assert stopbox.upload(repo, PROD, repo.resolve(), plan=UPDATE).verdict == "unexpected"
    applied(stopbox, repo.open_pull("stage", {f"{STAGE}/terragrunt.hcl": unit("2.0.0")}), STAGE)
    assert stopbox.upload(repo, PROD, repo.resolve(), plan=UPDATE).verdict == "pass"


def test_a_version_that_each_environment_gives_a_shared_file_can_be_split(stopbox):
    def versions(version, *names):
        return {f"{name}/env.hcl": f'locals {{\n  db = "{version}"\n}}\n' for name in names}

    common = 'locals {\n  env = read_terragrunt_config(find_in_parent_folders("env.hcl"))\n}\n'
    files = {f"{one}/terragrunt.hcl": 'include "db" {\n  path = "../../common/db.hcl"\n}\n' for one in (DEV, PROD)}
    files["common/db.hcl"] = common + unit("${local.env.locals.db}")
    pull = environments(stopbox, files | versions("1.0.0", "dev", "prod")).open_pull(
        "b", versions("2.0.0", "dev", "prod")
    )
    assert "Give each environment a pull request of its own" in stopbox.comment(pull)


def test_a_version_in_one_variable_file_does_not_hold_the_other_states(stopbox):
    settings = 'promote: ["*:dev", "*:prod"]\nworkspaces:\n'
    settings += "".join(f"- {{dir: app, name: {name}, var_files: [{name}.tfvars]}}\n" for name in ("dev", "prod"))
    files = {f"app/{name}.tfvars": 'db = "1.0.0"\n' for name in ("dev", "prod")}
    files["app/main.tf"] = 'variable "db" {}\n' + call("db", "V").replace('"V"', "var.db")
    repo = environments(stopbox, files, settings)
    pull = repo.open_pull("dev", {"app/dev.tfvars": 'db = "2.0.0"\n'})
    assert stopbox.upload(repo, Target("app", "prod"), pull.head, plan=UPDATE, pull=pull).verdict == "pass"
    pull.merge(bypass=True)
    assert stopbox.upload(repo, Target("app", "prod"), repo.resolve(), plan=UPDATE).verdict == "pass"

"""States that still need their old blocks although the evidence suggests otherwise."""

import pytest

from bot.workflows.adopting import take_old_blocks
from bot.workspaces.workspace import Target
from tests.support.guide import NO_CHANGES, post_plan
from tests.support.installation import installed
from tests.support.old_blocks import ROOT, adopted, files_of, old_repo, recorded, removed_from, root, session, shows
from tests.support.team import plan

pytestmark = pytest.mark.stack


@pytest.fixture
def stopbox(tmp_path):
    with installed("github", tmp_path) as installation:
        yield installation


def green_cleanup(stopbox, repo, *roots):
    for directory in roots:
        shows(stopbox, repo, directory, NO_CHANGES)
    [cleanup] = stopbox.cleanups(repo)
    stopbox.wait(minutes=31)
    assert stopbox.check(cleanup) == "success"
    return cleanup


def test_a_state_that_shows_up_fails_the_open_clean_up(stopbox):
    repo = adopted(stopbox, "app")
    cleanup = green_cleanup(stopbox, repo, "app")
    shows(stopbox, repo, Target("app", "prod"), recorded("still-moved"))
    assert stopbox.check(cleanup) == "failure"


def test_blocks_that_were_restored_do_not_go_again_on_the_old_evidence(stopbox):
    repo = adopted(stopbox, "app")
    green_cleanup(stopbox, repo, "app").merge()
    stopbox.wait(days=1)
    shows(stopbox, repo, "app", recorded("missed-the-blocks"))
    repo.push("main", root("app"))
    stopbox.wait(hours=1)
    take_old_blocks(session(stopbox, repo))
    stopbox.sweep(repo)
    assert len(stopbox.cleanups(repo)) == 1
    stopbox.upload(repo, "app", repo.resolve(), kind="apply")
    assert len(stopbox.cleanups(repo)) == 2


def test_an_environment_branchs_applies_say_nothing_of_the_default_branchs_state(stopbox):
    repo = old_repo(stopbox.sandbox, "app")
    repo.push("prod", {"README.md": "Promoted"})
    repo.protect("prod")
    take_old_blocks(session(stopbox, repo))
    for branch in ("prod", "prod", "main"):
        assert stopbox.cleanups(repo) == []
        stopbox.wait(hours=1)
        stopbox.upload(repo, "app", repo.resolve(branch), kind="apply")
    assert len(stopbox.cleanups(repo)) == 1


@pytest.mark.parametrize("path", ["app/%s.tfbackend", "app/backends/%s.hcl"])
def test_each_backend_file_is_a_state(stopbox, path):
    files = {path % name: f'key = "{name}"\r\n' for name in ("dev", "prod")}
    repo = adopted(stopbox, "app", more={**files, "app/backend.hcl": 'bucket = "states"\n'})
    for name in ("dev", "prod"):
        assert stopbox.cleanups(repo) == []
        shows(stopbox, repo, Target("app", name))
    assert len(stopbox.cleanups(repo)) == 1


def test_an_open_clean_up_gives_back_what_turns_out_to_be_shared(stopbox):
    repo = adopted(stopbox, "a", "b")
    cleanup = green_cleanup(stopbox, repo, "a", "b")
    for shared, check in (("b", "success"), ("a, b", "failure")):
        repo.push("main", {".stopbox.yml": f"cleanup: {{shared_modules: [{shared}]}}"})
        stopbox.settle()
        stopbox.wait(minutes=31)
        assert (removed_from(cleanup), stopbox.check(cleanup)) == (files_of("a"), check)
    assert "old blocks that Stopbox does not follow" in stopbox.comment(cleanup)


def test_a_missed_move_to_another_type_is_blocked_on_a_pull_request_with_no_terraform(stopbox):
    repo = adopted(stopbox, more={"app/main.tf": ROOT + "moved {\n  from = a_b.x\n  to   = c_d.x\n}\n"})
    green_cleanup(stopbox, repo, "app").merge()
    stopbox.wait(days=10)
    later = repo.open_pull("script", {"app/user-data.sh": "true\n"})
    post_plan(later, "app", text=plan(("-", "a_b.x"), ("+", "c_d.x")))
    assert stopbox.check(later) == "failure"

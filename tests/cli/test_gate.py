import pytest

from bot.basics.refs import PullRef
from bot.ci.change_scope import find_change_scope
from bot.records.pull import Check, PullState
from tests.support.ci_job import commit, git, stopbox
from tests.support.loopback import serving
from tests.support.upload_api import INFRA, UploadApi

CALL = 'module "app" {\n  source  = "acme/app/aws"\n  version = "1.0.0"\n  size    = 1\n}\n'
MOVED = "moved {\n  from = module.app.a_b.old\n  to   = module.app.a_b.new\n}\n"
BUMPED = CALL.replace("1.0.0", "2.0.0")


@pytest.fixture
def origin(tmp_path):
    folder = tmp_path / "origin"
    git(tmp_path, "init", "--initial-branch=main", folder)
    commit(folder, {"prod/main.tf": CALL, "prod/moved.tf": MOVED, "staging/main.tf": CALL, "README.md": "Infra"})
    git(folder, "switch", "--create", "change")
    return folder


def shallow_clone(origin):
    git(origin.parent, "clone", "--depth=1", "--branch=change", origin.as_uri(), "clone")
    return origin.parent / "clone"


@pytest.mark.parametrize(
    ("files", "touches"),
    [
        ({"README.md": "More"}, "nothing"),
        ({"prod/main.tf": CALL.replace("size    = 1", "size    = 2")}, "terraform"),
        ({"prod/main.tf": CALL + MOVED, "prod/moved.tf": None}, "terraform"),
        ({"prod/prod.tfvars": "size = 2\n"}, "terraform"),
        ({"prod/main.tf": BUMPED}, "modules"),
        ({"prod/main.tf": CALL.replace("acme/app", "acme/other")}, "modules"),
        ({"prod/moved.tf": None}, "modules"),
        ({"staging/main.tf": CALL.replace('"app"', '"web"')}, "modules"),
        ({"staging/moved.tf": MOVED}, "modules"),
        ({"prod/main.tf": 'module "app" {\n'}, "modules"),
    ],
)
@pytest.mark.stack
def test_what_a_change_touches_is_told_by_parsing(origin, files, touches):
    assert find_change_scope(origin, commit(origin, files), git(origin, "rev-parse", "main"), None).touches == touches


@pytest.mark.stack
def test_a_version_in_a_plain_file_counts_and_an_excluded_template_does_not(origin):
    unit = 'terraform {\n  source = "tfr:///acme/app/aws?version=${file("release")}"\n}\n'
    base = commit(origin, {"u/terragrunt.hcl": unit, "u/release": "1.0.0", ".stopbox.yml": "exclude: [skeleton]"})
    assert find_change_scope(origin, commit(origin, {"skeleton/main.tf": "{% if"}), base, None).touches == "terraform"
    assert find_change_scope(origin, commit(origin, {"u/release": "2.0.0"}), base, None).touches == "modules"


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize(("earlier", "touches"), [({"prod/main.tf": BUMPED}, "modules"), ({}, "nothing")])
@pytest.mark.stack
def test_a_shallow_clone_is_compared_with_the_merge_base_and_no_other_commit(origin, stated, earlier, touches):
    merge_base = git(origin, "rev-parse", "main")
    commit(origin, earlier)
    head = commit(origin, {"README.md": "More"})
    git(origin, "switch", "main")
    commit(origin, {"staging/main.tf": BUMPED})
    scope = find_change_scope(shallow_clone(origin), head, merge_base if stated else None, None if stated else "main")
    assert (scope.touches, "cannot tell" in scope.why) == (touches, False)


@pytest.mark.stack
def test_what_cannot_be_told_counts_as_a_changed_module(origin):
    merge_base, head = git(origin, "rev-parse", "main"), commit(origin, {"README.md": "More"})
    clone = shallow_clone(origin)
    git(clone, "remote", "remove", "origin")
    for top in (clone, None):
        scope = find_change_scope(top, head, merge_base, "main")
        assert (scope.touches, "cannot tell" in scope.why) == ("modules", True)


def gate(origin, head, url, token):
    env = {
        "STOPBOX_URL": url,
        "STOPBOX_TOKEN": token,
        "GITLAB_CI": "true",
        "CI_COMMIT_SHA": head,
        "CI_MERGE_REQUEST_IID": "12",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": git(origin, "rev-parse", "main"),
    }
    return stopbox("gate", "--timeout", 0, env=env)


@pytest.mark.stack
def test_the_job_follows_the_check_of_its_own_head(origin, tmp_path, monkeypatch):
    monkeypatch.chdir(origin)
    api, head = UploadApi(tmp_path), commit(origin, {"prod/main.tf": BUMPED})
    said = []
    with serving(api.app) as url:
        for checked, state in ((head, "success"), (head, "failure"), ("c" * 40, "success")):
            api.store.pulls.save(PullState(PullRef(INFRA.ref, 12), head=checked, check=Check(state, "Title")))
            result = gate(origin, head, url, api.token)
            said.append((result.exit_code, result.stdout[:20].strip()))
    assert said == [(0, "open: Title"), (1, "closed: Title"), (1, "closed: No verdict i")]


@pytest.mark.parametrize(("text", "exit_code"), [(BUMPED, 1), (CALL + "# A comment\n", 0)])
@pytest.mark.stack
def test_an_outage_stops_only_a_changed_module(origin, monkeypatch, text, exit_code):
    def down(_, start_response):
        start_response("503 Service Unavailable", [])
        return []

    monkeypatch.chdir(origin)
    with serving(down) as url:
        assert gate(origin, commit(origin, {"prod/main.tf": text}), url, "stopbox_any").exit_code == exit_code


@pytest.mark.stack
def test_a_branch_pipeline_is_a_wrong_call(origin, monkeypatch):
    monkeypatch.chdir(origin)
    result = stopbox("gate")
    assert (result.exit_code, "merge request pipelines" in result.stderr) == (2, True)

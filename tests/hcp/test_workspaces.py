import pytest

from bot.basics.errors import UnavailableError
from bot.basics.refs import Repo, RepoRef
from bot.hcp.api import HcpApi, HcpRefusedError
from bot.hcp.workspaces import FRESH_SECONDS, WorkspaceList
from bot.workspaces.workspace import Workspace
from tests.support.hcp import API_TOKEN, start_hcp

REPO = Repo(RepoRef("github", "git.example.com", 7), "acme/infra", "main")


@pytest.fixture
def hcp():
    with start_hcp() as fake:
        yield fake


def workspace(name, directory="", speculative=True, **connection):
    vcs = {"identifier": "Acme/Infra", "branch": "", "repository-http-url": "https://git.example.com/Acme/Infra"}
    vcs.update({key.replace("_", "-"): value for key, value in connection.items()})
    return {"name": name, "working-directory": directory, "speculative-enabled": speculative, "vcs-repo": vcs}


def listing(hcp, clock=lambda: 0):
    return WorkspaceList(HcpApi(hcp.url), lambda: API_TOKEN, ["acme"], clock)


def test_only_the_repositorys_workspaces_are_listed_from_every_page(hcp):
    hcp.workspaces = [
        *(workspace(f"other-{number}", identifier="acme/other") for number in range(120)),
        {"name": "run-from-a-terminal", "vcs-repo": None},
        workspace("same-name-elsewhere", repository_http_url="https://elsewhere.example.com/acme/infra"),
        workspace("prod", "/envs/prod/"),
        workspace("top", None),
    ]
    assert listing(hcp)(REPO) == (
        Workspace("envs/prod", "prod", aliases=("prod",), found_by="HCP Terraform"),
        Workspace(".", "top", aliases=("top",), found_by="HCP Terraform"),
    )


@pytest.mark.parametrize(("base_branch", "planned"), [(None, ["staging"]), ("production", ["prod"])])
def test_a_workspace_that_the_pull_request_would_not_plan_does_not_hold_its_check(hcp, base_branch, planned):
    hcp.workspaces = [
        workspace("staging"),
        workspace("prod", branch="production"),
        workspace("tagged", tags_regex=r"^v\d+"),
        workspace("quiet", speculative=False),
    ]
    found = listing(hcp)(REPO, base_branch)
    assert len(found) == 4
    assert [each.name for each in found if each.plan == "pull-request"] == planned


def test_the_list_is_kept_for_a_while_and_through_an_outage(hcp):
    now = 0
    hcp.workspaces = [workspace("prod")]
    workspaces = listing(hcp, lambda: now)
    assert len(workspaces(REPO)) == 1
    hcp.workspaces.append(workspace("staging"))
    assert len(workspaces(REPO)) == 1
    now = FRESH_SECONDS
    assert len(workspaces(REPO)) == 2
    now, hcp.failing = 2 * FRESH_SECONDS, {"GET": 503}
    assert len(workspaces(REPO)) == 2


@pytest.mark.parametrize(("status", "error"), [(429, UnavailableError), (404, HcpRefusedError)])
def test_a_list_that_cannot_be_read_is_not_an_empty_one(hcp, status, error):
    hcp.failing = {"GET": status}
    with pytest.raises(error):
        listing(hcp)(REPO)


def test_the_token_does_not_follow_a_link_to_another_host(hcp):
    hcp.workspaces, hcp.next_page_host = [workspace("prod")] * 101, hcp.archive_url
    with pytest.raises(HcpRefusedError, match="outside"):
        listing(hcp)(REPO)
    assert hcp.downloads == []


@pytest.mark.parametrize(
    "url",
    [
        "http://tfe.example.com/api",
        "https://tfe.example.com.other.example/api",
        "https://tfe.example.com@other.example/api",
        "https://tfe.example.com:8443/api",
    ],
)
def test_an_address_that_only_resembles_the_configured_one_is_not_its_own(url):
    api = HcpApi("https://tfe.example.com/")
    assert api.owns("https://TFE.example.com/api")
    assert not api.owns(url)

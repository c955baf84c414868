import traceback

import pytest
import requests
import responses

from bot.basics.errors import InputError, UnavailableError
from bot.basics.refs import Repo, RepoRef
from bot.forges.errors import ForgeError, NotFoundError
from bot.forges.gitlab import queries
from bot.forges.gitlab.forge import GitLabForge

URL = "https://gitlab.example.com"
PROJECT = f"{URL}/api/v4/projects/group%2Finfra"
TOKEN = "token-that-must-not-leak"
REPO = Repo(RepoRef("gitlab", "gitlab.example.com", 7), "group/infra")


@pytest.fixture
def http():
    with responses.RequestsMock() as mock:
        yield mock


@pytest.fixture
def forge():
    return GitLabForge(URL, lambda: TOKEN, timeout=7)


@pytest.mark.parametrize("url", [URL, f"{URL}/", f"{URL}/api/v4", f" {URL}/api/v4/\n", "https://GitLab.example.com"])
def test_the_address_may_be_the_instances_or_its_apis(url):
    forge = GitLabForge(url, lambda: TOKEN)
    assert (forge.url, forge.host) == (URL, "gitlab.example.com")


@pytest.mark.parametrize("url", ["", "gitlab.example.com", "ftp://example.com", f"https://a:{TOKEN}@example.com"])
def test_an_unusable_address_is_refused_without_being_repeated(url):
    with pytest.raises(InputError, match="must look like") as raised:
        GitLabForge(url, lambda: TOKEN)
    assert TOKEN not in str(raised.value)


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        ({"status": 500, "body": TOKEN}, UnavailableError),
        ({"status": 429, "body": TOKEN}, UnavailableError),
        ({"status": 200, "body": f"<html>{TOKEN}</html>"}, UnavailableError),
        ({"body": requests.ReadTimeout(TOKEN)}, UnavailableError),
        ({"body": requests.ConnectionError(TOKEN)}, UnavailableError),
        ({"status": 401, "json": {"message": TOKEN}}, ForgeError),
        ({"status": 403, "json": {"message": f"no rights for {TOKEN}"}}, ForgeError),
        ({"status": 403, "body": f"<html>{TOKEN}</html>"}, ForgeError),
        ({"status": 404, "json": [TOKEN]}, NotFoundError),
        ({"status": 200, "json": {"id": TOKEN}}, ForgeError),
        ({"status": 302, "headers": {"Location": "https://other.example.com/"}}, ForgeError),
    ],
)
def test_a_fault_costs_one_call_and_tells_no_secret(http, forge, reply, error):
    http.get(PROJECT, **reply)
    with pytest.raises(error) as raised:
        forge.find("group/infra")
    assert TOKEN not in "".join(traceback.format_exception(raised.value))
    assert [call.request.req_kwargs["timeout"] for call in http.calls] == [7]


def test_a_rate_limit_says_how_long_to_wait(http, forge):
    http.get(PROJECT, status=429, headers={"Retry-After": "17", "RateLimit-Limit": "600", "RateLimit-Remaining": "0"})
    with pytest.raises(UnavailableError) as raised:
        forge.find("group/infra")
    assert (raised.value.retry_after, forge.quota_left()) == (17, 0)


def test_a_malformed_token_is_not_quoted():
    with pytest.raises(InputError) as raised:
        GitLabForge(URL, lambda: f"{TOKEN}\nmore").find("group/infra")
    assert TOKEN not in str(raised.value)


def test_paging_stays_on_the_configured_host(http, forge):
    link = '<https://other.example.com/api/v4/projects?page=2>; rel="next"'
    http.get(f"{URL}/api/v4/projects", json=[], headers={"Link": link})
    http.get(f"{URL}/api/v4/projects", json=[{"id": 7, "path_with_namespace": "group/infra"}])
    assert list(forge.repos()) == [REPO]
    assert http.calls[1].request.url == f"{URL}/api/v4/projects?page=2"


def test_a_query_that_timed_out_is_tried_again_later(http, forge):
    answer = {"data": {"projects": {"nodes": [{}]}}, "errors": [{"message": "Timeout on Project.repository"}]}
    http.post(f"{URL}/api/graphql", json=answer)
    with pytest.raises(UnavailableError, match="Timeout"):
        forge.open(REPO).pull(1)


def test_a_rotated_token_is_used_at_once_and_may_be_another_user(project):
    tokens = [project.face.token_for("stopbox")]
    job = GitLabForge(project.face.api_url, lambda: tokens[-1]).open(project.sandbox.repo(project.repo))
    job.post_comment(1, "Hello")
    assert [comment.mine for comment in job.comments(1)] == [True]
    tokens.append(project.face.token_for("maintainer") + "\n")
    assert [comment.mine for comment in job.comments(1)] == [False]


@pytest.mark.stack
@pytest.mark.parametrize("query", [queries.MERGE_REQUEST, queries.MERGE_REQUESTS, queries.EDITORS, queries.BLOBS])
def test_a_query_is_well_formed_and_uses_all_that_it_declares(query):
    import graphql

    rules = [
        graphql.KnownFragmentNamesRule,
        graphql.NoUnusedFragmentsRule,
        graphql.NoUndefinedVariablesRule,
        graphql.NoUnusedVariablesRule,
    ]
    assert graphql.validate(graphql.build_schema("type Query { a: ID }"), graphql.parse(query), rules) == []

"""What the adapter makes of outages, limits and refusals."""

import logging
import time

import pytest
import requests
import responses

from bot.basics.errors import InputError, UnavailableError
from bot.basics.refs import Repo, RepoRef
from bot.forges.errors import ForgeError, NotFoundError
from bot.forges.github.credentials import TokenAuth
from bot.forges.github.forge import GitHubForge

API = "http://127.0.0.1:9/api/v3"
COMMENTS = f"{API}/repos/acme/infra/issues/1/comments"
SECRET = "hunter2"


@pytest.fixture
def mock():
    with responses.RequestsMock() as started:
        yield started


def remote(token=SECRET):
    return GitHubForge(API, TokenAuth(lambda: token)).open(Repo(RepoRef("github", "host", 1), "acme/infra"))


@pytest.mark.parametrize(
    ("reply", "error", "wait"),
    [
        ({"status": 500}, UnavailableError, None),
        ({"status": 503, "headers": {"Retry-After": "9"}}, UnavailableError, 9),
        ({"status": 429}, UnavailableError, 60),
        ({"status": 403, "headers": {"Retry-After": "30"}}, UnavailableError, 30),
        ({"status": 403, "body": "You have exceeded a secondary rate limit"}, UnavailableError, 60),
        ({"status": 201, "body": f"<html>{SECRET}</html>"}, UnavailableError, None),
        ({"body": requests.ReadTimeout(SECRET)}, UnavailableError, None),
        ({"body": requests.ConnectionError(SECRET)}, UnavailableError, None),
        ({"status": 401}, ForgeError, None),
        ({"status": 403}, ForgeError, None),
        ({"status": 422}, ForgeError, None),
        ({"status": 404}, NotFoundError, None),
        ({"status": 301, "headers": {"Location": "http://127.0.0.2:9/"}}, ForgeError, None),
        ({"status": 307, "headers": {"Location": "http://127.0.0.2:9/"}}, ForgeError, None),
    ],
)
def test_one_request_gives_one_error_that_is_safe_to_show(mock, caplog, reply, error, wait):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "github")
    mock.post(COMMENTS, **{"body": f'{{"message": "{SECRET}"}}', **reply})
    with pytest.raises(error) as caught:
        remote().post_comment(1, SECRET)
    assert getattr(caught.value, "retry_after", None) == wait
    assert len(mock.calls) == 1
    assert SECRET not in repr(caught.value) + caplog.text
    assert caught.value.__context__ is None or caught.value.__suppress_context__


def test_a_spent_quota_waits_for_its_reset(mock):
    headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 600)}
    mock.get(COMMENTS, status=403, headers=headers)
    with pytest.raises(UnavailableError) as caught:
        remote().comments(1)
    assert 500 < caught.value.retry_after <= 600


def test_every_request_pins_the_api_version_and_has_a_timeout(mock):
    mock.get(COMMENTS, json=[])
    remote(f"{SECRET}\n").comments(1)
    request = mock.calls[0].request
    assert (request.headers["X-GitHub-Api-Version"], request.req_kwargs["timeout"]) == ("2022-11-28", 15)
    assert request.headers["Authorization"] == f"Bearer {SECRET}"


@pytest.mark.parametrize(("kind", "wait"), [("RATE_LIMITED", 60), ("SERVICE_UNAVAILABLE", None)])
def test_a_graphql_error_in_a_200_is_an_error(mock, kind, wait):
    mock.post("http://127.0.0.1:9/api/graphql", json={"errors": [{"type": kind, "message": SECRET}]})
    with pytest.raises(UnavailableError) as caught:
        remote().commit("topic", "a" * 40, {"a": b"a"}, "Fix")
    assert caught.value.retry_after == wait
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize("token", ["", f"{SECRET}\nmore", f"{SECRET}…"])
def test_a_mangled_token_is_named_but_not_shown(mock, token):
    with pytest.raises(InputError, match="GitHub token") as caught:
        remote(token).comments(1)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("https://api.github.com/", "github.com"),
        ("https://api.acme.ghe.com", "acme.ghe.com"),
        ("https://Git.example.com:8443/api/v3", "git.example.com:8443"),
        ("https://api.example.com/api/v3", "api.example.com"),
    ],
)
def test_the_host_is_the_one_that_people_browse(url, host):
    assert GitHubForge(url, TokenAuth(str)).host == host


@pytest.mark.parametrize(
    "url", ["github.com", "ftp://example.com", "https://user:pass@example.com", "https://x:port", "http://["]
)
def test_refuses_a_url_that_is_no_api(url):
    with pytest.raises(InputError, match="GitHub's URL"):
        GitHubForge(url, TokenAuth(str))


@pytest.mark.parametrize("path", ["infra", "acme/..", "acme/infra/pulls", "acme/infra?x=1"])
def test_a_name_cannot_reach_another_endpoint(mock, path):
    with pytest.raises(NotFoundError, match="OWNER/NAME"):
        GitHubForge(API, TokenAuth(lambda: SECRET)).find(path)

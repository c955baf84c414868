import time

import jwt
import pytest

from bot.basics.errors import UnavailableError
from bot.basics.refs import RepoRef
from bot.ci.identity import IdentityTokens, Issuer, Sender, TokenRefusedError, default_issuer
from bot.ci.signing_keys import FRESH_SECONDS, REFETCH_SECONDS, USABLE_SECONDS, SigningKeys
from bot.records.evidence import CiRun
from tests.support.issuer import ACTIONS, AUDIENCE, GITLAB_CI, HEAD, TEST_MERGE, start_issuer


@pytest.fixture
def issuer():
    with start_issuer() as started:
        yield started


def verify(issuer, token, forge="github"):
    return IdentityTokens([Issuer(issuer.url, forge, "forge.example.com")], AUDIENCE).verify(token)


def test_an_actions_token_names_its_repository_pull_request_and_test_merge(issuer):
    assert verify(issuer, issuer.token(ACTIONS)) == Sender(
        RepoRef("github", "forge.example.com", 7), "github-actions:author", CiRun(TEST_MERGE, pull=12)
    )


def test_a_branch_that_is_named_like_a_pull_request_is_not_one(issuer):
    token = issuer.token(ACTIONS, event_name="push", ref="refs/heads/refs/pull/12/merge")
    assert verify(issuer, token).run == CiRun(TEST_MERGE)


@pytest.mark.parametrize("job_project_id", ["7", None])
def test_a_gitlab_token_names_its_project_and_pipeline(issuer, job_project_id):
    assert verify(issuer, issuer.token(GITLAB_CI, job_project_id=job_project_id), "gitlab") == Sender(
        RepoRef("gitlab", "forge.example.com", 7), "gitlab-ci:author", CiRun(HEAD, pipeline=900)
    )


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"exp": int(time.time()) - 120}, "expired"),
        ({"exp": None}, "malformed"),
        ({"nbf": int(time.time()) + 86400}, "malformed"),
        ({"aud": "https://another.example.com"}, "audience must be"),
        ({"aud": None}, "malformed"),
        ({"key": "second", "kid": "first"}, "did not sign"),
        ({"key": "second"}, "did not sign"),
        ({"repository_id": None}, "does not name a repository"),
        ({"sha": "main"}, "does not name a repository and a commit"),
        ({"event_name": "pull_request_target"}, "fork"),
    ],
)
def test_a_token_that_proves_nothing_is_refused_with_the_reason(issuer, changes, reason):
    with pytest.raises(TokenRefusedError, match=reason):
        verify(issuer, issuer.token(ACTIONS, **changes))


@pytest.mark.parametrize(("algorithm", "key"), [("none", None), ("HS256", "k" * 32)])
def test_a_token_that_is_unsigned_or_signed_another_way_is_refused(issuer, algorithm, key):
    with pytest.raises(TokenRefusedError, match="did not sign"):
        verify(issuer, jwt.encode(issuer.claims(ACTIONS), key, algorithm, headers={"kid": "first"}))


def test_a_token_from_a_forks_merge_request_is_refused(issuer):
    with pytest.raises(TokenRefusedError, match="fork"):
        verify(issuer, issuer.token(GITLAB_CI, project_id="8"), "gitlab")


def test_an_issuer_that_only_the_token_names_is_never_called(issuer):
    with start_issuer() as other, pytest.raises(TokenRefusedError, match="not set up for"):
        verify(issuer, other.token(ACTIONS))
    assert other.key_fetches == 0


def test_unknown_keys_cause_one_fetch_in_a_while_and_a_rotation_is_picked_up(issuer):
    now = 0
    keys = SigningKeys(issuer.url, lambda: now)
    assert keys.get("first")
    issuer.published.append("second")
    assert [keys.get(name) for name in ("second", "third", "fourth")] == [None] * 3
    assert issuer.key_fetches == 1

    now = REFETCH_SECONDS
    assert keys.get("first")
    assert issuer.key_fetches == 1
    assert keys.get("second")
    assert issuer.key_fetches == 2


def test_a_withdrawn_key_stops_working(issuer):
    now = 0
    keys = SigningKeys(issuer.url, lambda: now)
    assert keys.get("first")
    issuer.published, now = ["second"], FRESH_SECONDS
    assert keys.get("first") is None


def test_known_keys_outlast_an_outage_but_not_for_ever(issuer):
    now = 0
    keys = SigningKeys(issuer.url, lambda: now)
    assert keys.get("first")
    issuer.down, now = True, FRESH_SECONDS
    assert keys.get("first")
    now = USABLE_SECONDS
    with pytest.raises(UnavailableError):
        keys.get("first")


@pytest.mark.parametrize(
    ("forge", "web_url", "expected"),
    [
        ("github", "https://github.com", "https://token.actions.githubusercontent.com"),
        ("github", "https://acme.ghe.com", "https://token.actions.acme.ghe.com"),
        ("github", "https://git.example.com", "https://git.example.com/_services/token"),
        ("gitlab", "https://git.example.com/gitlab", "https://git.example.com/gitlab"),
    ],
)
def test_the_issuer_follows_from_the_forges_address(forge, web_url, expected):
    assert default_issuer(forge, web_url) == expected

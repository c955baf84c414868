import pytest

from bot.basics.errors import InputError
from bot.basics.refs import Repo, RepoRef
from bot.server.settings import Settings
from bot.server.wiring import web_app, wire
from tests.support.issuer import AUDIENCE, GITLAB_CI, HEAD, start_issuer


@pytest.fixture
def issuer():
    with start_issuer() as started:
        yield started


def wired(tmp_path, issuer, **more):
    settings = {
        "DATABASE_URL": f"sqlite:///{tmp_path}/stopbox.db",
        "GITLAB_URL": f"{issuer.url}/api/v4",
        "GITLAB_TOKEN": "token",
        "GITLAB_WEBHOOK_SECRET": "secret",
        **more,
    }
    return wire(Settings({f"STOPBOX_{name}": value for name, value in settings.items()}))


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({"PUBLIC_URL": f"{AUDIENCE}/"}, 202),
        ({"OIDC_AUDIENCE": AUDIENCE}, 202),
        ({"PUBLIC_URL": AUDIENCE, "OIDC_AUDIENCE": "another"}, 401),
        ({}, 401),
    ],
)
def test_the_forges_identity_tokens_are_taken_once_there_is_an_audience(tmp_path, issuer, settings, status):
    wiring = wired(tmp_path, issuer, **settings)
    wiring.store.repos.remember(Repo(RepoRef("gitlab", issuer.url.removeprefix("http://"), 7), "acme/infra"))
    headers = {"Authorization": f"Bearer {issuer.token(GITLAB_CI)}"}
    response = (
        web_app(wiring).test_client().post("/api/v1/uploads", json={"kind": "apply", "commit": HEAD}, headers=headers)
    )
    assert response.status_code == status


def test_webhooks_with_no_secret_take_nothing(tmp_path, issuer):
    client = web_app(wired(tmp_path, issuer)).test_client()
    assert client.post("/webhooks/atlantis", headers={"Authorization": "Bearer "}).status_code == 401
    assert client.post("/webhooks/hcp/run-task", headers={"X-TFC-Task-Signature": ""}).status_code == 404


def test_organisations_cannot_be_listed_without_a_token(tmp_path, issuer):
    with pytest.raises(InputError, match="STOPBOX_HCP_TOKEN"):
        wired(tmp_path, issuer, HCP_URL=issuer.url, HCP_ORGANIZATIONS="acme")

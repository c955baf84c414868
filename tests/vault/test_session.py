"""What a community Vault cannot show: it ignores namespaces, and always answers as Vault."""

import pytest
import responses

from bot.server.settings import Settings
from bot.vault.session import VaultError

URL = "https://vault.example"
SETTINGS = {"STOPBOX_VAULT_URL": URL, "STOPBOX_VAULT_TOKEN": "hunter2", "STOPBOX_VAULT_NAMESPACE": "admin/team"}


@responses.activate
def test_every_call_names_the_namespace():
    responses.get(f"{URL}/v1/auth/token/lookup-self", json={"data": {"ttl": 0}})
    responses.get(f"{URL}/v1/kv/stopbox", json={"data": {"token": "value"}})

    assert Settings(SETTINGS).vault().get("kv/stopbox") == {"token": "value"}
    assert [call.request.headers["X-Vault-Namespace"] for call in responses.calls] == ["admin/team"] * 2


@responses.activate
@pytest.mark.parametrize(
    "reply", [{"body": "<html>hunter2"}, {"json": ["hunter2"]}, {"status": 502, "body": "hunter2"}]
)
def test_a_strange_reply_is_an_outage_and_is_not_quoted(reply):
    responses.get(f"{URL}/v1/auth/token/lookup-self", **reply)

    with pytest.raises(VaultError, match="lookup-self") as raised:
        Settings(SETTINGS).vault().get("kv/stopbox")
    assert "hunter2" not in str(raised.value)

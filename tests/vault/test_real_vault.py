import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256

from bot.basics.errors import InputError
from bot.server.settings import Settings
from bot.vault.kv import KvField
from bot.vault.session import VaultError
from bot.vault.transit import TransitKey
from tests.support.servers import free_port
from tests.support.vault import approle_settings, import_transit_key, token_settings

pytestmark = pytest.mark.stack

REFERENCE = "secret/stopbox#token"


def secret(settings, reference=REFERENCE):
    return Settings({**settings, "STOPBOX_X_VAULT": reference}).secret("X")


def test_both_kv_versions_are_read_with_a_narrow_policy(vault):
    vault.put("stopbox", token="two", app_id=12)
    vault.root.sys.enable_secrets_engine("kv", "old/kv", options={"version": "1"})
    vault.root.secrets.kv.v1.create_or_update_secret("stopbox", {"token": "one"}, "POST", "old/kv")
    settings = token_settings(vault, no_default_policy=True)

    references = (REFERENCE, "secret/stopbox#app_id", "old/kv/stopbox#token")
    assert [secret(settings, reference)() for reference in references] == ["two", "12", "one"]


def test_start_up_names_the_path_tried_and_no_secret(vault):
    def refusal(settings, reference=REFERENCE):
        with pytest.raises(InputError) as raised:
            secret(settings, reference)
        message = str(raised.value)
        assert message.startswith("STOPBOX_X_VAULT: ")
        assert reference in message
        assert not any(word in message for word in ("hunter2", login["STOPBOX_VAULT_SECRET_ID"]))
        return message

    login = approle_settings(vault)
    assert "secret/data/stopbox: nothing is there" in refusal(login)
    vault.put("stopbox", token="hunter2")
    assert "its fields are: token" in refusal(login, "secret/stopbox#tokn")
    assert "secret/data/other: permission denied" in refusal(login, "secret/other#token")
    assert "auth/approle/login: it refused" in refusal({**login, "STOPBOX_VAULT_SECRET_ID": "hunter2"})
    assert "cannot be reached" in refusal({**login, "STOPBOX_VAULT_URL": f"http://127.0.0.1:{free_port()}"})
    vault.seal()
    assert "sealed" in refusal(login)


def test_a_process_that_starts_during_a_rotation_accepts_the_old_value_too(vault):
    settings = token_settings(vault)
    vault.put("stopbox", token="old")
    vault.put("stopbox", token="new")

    assert secret(settings).accepted() == ["new", "old"]
    assert secret({**settings, "STOPBOX_SECRET_OVERLAP_SECONDS": "0"}).accepted() == ["new"]
    vault.root.secrets.kv.v2.destroy_secret_versions("stopbox", [1])
    assert secret(settings).accepted() == ["new"]


@pytest.mark.parametrize(
    "login",
    [
        pytest.param(lambda vault: token_settings(vault, ttl="4s"), id="renewed"),
        pytest.param(lambda vault: approle_settings(vault, token_ttl="2s", token_max_ttl="3s"), id="logged in again"),
    ],
)
def test_a_login_outlives_its_first_token(vault, login):
    vault.put("stopbox", token="value")
    session = Settings(login(vault)).vault()
    field = KvField(session, REFERENCE)
    field.read()

    for _ in range(25):
        time.sleep(0.2)
        session.keep_alive()

    assert field.read() == "value"


def test_a_revoked_token_is_replaced_from_its_file(vault, tmp_path):
    vault.put("stopbox", token="value")
    first, second = (token_settings(vault)["STOPBOX_VAULT_TOKEN"] for _ in range(2))
    file = tmp_path / "token"
    file.write_text(first + "\n")
    field = KvField(
        Settings({"STOPBOX_VAULT_URL": vault.url, "STOPBOX_VAULT_TOKEN_FILE": str(file)}).vault(), REFERENCE
    )
    field.read()

    vault.root.auth.token.revoke(first)
    with pytest.raises(VaultError, match="permission denied"):
        field.read()
    file.write_text(second + "\n")

    assert field.read() == "value"


def test_transit_signs_as_the_key_itself_would(vault):
    key = rsa.generate_private_key(65537, 2048)
    import_transit_key(vault, key)
    session = Settings(token_settings(vault)).vault()

    for name in ("stopbox", "transit/stopbox", "transit/keys/stopbox"):
        assert TransitKey(session, name).sign(b"claims") == key.sign(b"claims", padding.PKCS1v15(), SHA256())


class TokenReviews(BaseHTTPRequestHandler):
    """The one call of a Kubernetes API server that Vault makes."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        user = {"username": "system:serviceaccount:bots:stopbox", "uid": "1"}
        self.send_response(201)
        self.end_headers()
        self.wfile.write(json.dumps({"status": {"authenticated": True, "user": user}}).encode())


def test_a_pod_logs_in_with_its_service_account(vault, tmp_path):
    vault.put("stopbox", token="value")
    token_settings(vault)
    claims = {"kubernetes.io": {"namespace": "bots", "serviceaccount": {"name": "stopbox", "uid": "1"}}}
    pod_token = tmp_path / "token"
    pod_token.write_text(
        jwt.encode(
            {**claims, "nbf": int(time.time()), "exp": int(time.time()) + 600},
            rsa.generate_private_key(65537, 2048),
            "RS256",
        )
    )
    with HTTPServer(("127.0.0.1", 0), TokenReviews) as cluster:
        threading.Thread(target=cluster.handle_request, daemon=True).start()
        vault.root.sys.enable_auth_method("kubernetes", path="cluster")
        host = f"http://127.0.0.1:{cluster.server_port}"
        vault.root.auth.kubernetes.configure(host, disable_local_ca_jwt=True, mount_point="cluster")
        vault.root.auth.kubernetes.create_role(
            "bot", ["stopbox"], ["bots"], policies=["stopbox"], mount_point="cluster"
        )
        settings = {
            "STOPBOX_VAULT_URL": vault.url,
            "STOPBOX_VAULT_ROLE": "bot",
            "STOPBOX_VAULT_AUTH_MOUNT": "cluster",
            "STOPBOX_VAULT_POD_TOKEN_FILE": str(pod_token),
        }

        assert secret(settings)() == "value"

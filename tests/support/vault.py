"""Set a dev Vault up as docs/settings.md says."""

import base64

from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

POLICY = """
path "secret/data/stopbox" { capabilities = ["read"] }
path "old/kv/stopbox" { capabilities = ["read"] }
path "transit/sign/stopbox" { capabilities = ["update"] }
"""


def token_settings(vault, **options):
    vault.root.sys.create_or_update_policy("stopbox", POLICY)
    token = vault.root.auth.token.create(policies=["stopbox"], **options)["auth"]["client_token"]
    return {"STOPBOX_VAULT_URL": vault.url, "STOPBOX_VAULT_TOKEN": token}


def approle_settings(vault, **options):
    vault.root.sys.create_or_update_policy("stopbox", POLICY)
    vault.root.sys.enable_auth_method("approle")
    approle = vault.root.auth.approle
    approle.create_or_update_approle("stopbox", token_policies=["stopbox"], **options)
    return {
        "STOPBOX_VAULT_URL": vault.url,
        "STOPBOX_VAULT_ROLE_ID": approle.read_role_id("stopbox")["data"]["role_id"],
        "STOPBOX_VAULT_SECRET_ID": approle.generate_secret_id("stopbox")["data"]["secret_id"],
    }


def import_transit_key(vault, key):
    file = vault.folder / "key.b64"
    file.write_bytes(base64.b64encode(key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())))
    vault.root.sys.enable_secrets_engine("transit")
    vault.cli("transit", "import", "transit/keys/stopbox", f"@{file}", f"type=rsa-{key.key_size}")

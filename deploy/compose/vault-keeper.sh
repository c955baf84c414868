#!/bin/sh
# Sets Vault up for Stopbox, and then unseals it whenever it restarts. Every step is safe to repeat.
set -eu

# It exits 2 while Vault is sealed. Any error goes to the log.
status() { vault status -format=json || true; }
from_keys() { sed -n "s/^$1: //p" keys/init.txt; }
has_field() { vault kv get -field="$1" secret/stopbox >/dev/null 2>&1; }

initialise() {
  until status | grep -q '"initialized"'; do sleep 1; done
  if status | grep -q '"initialized": false'; then
    # Earlier keys may be the only way into a backup.
    [ ! -s keys/init.txt ] || mv keys/init.txt "keys/init-before-$(date +%s).txt"
    (umask 077 && vault operator init -key-shares=1 -key-threshold=1 >keys/init.txt)
    rm -f vault-login/secret-id
  fi
}

unseal() {
  if status | grep -q '"sealed": true'; then
    from_keys 'Unseal Key 1' | tr -d '\n' | vault write sys/unseal key=- >/dev/null
    echo "Unsealed Vault."
  fi
}

make_login() {
  vault auth list | grep -q '^approle/' || vault auth enable approle
  echo 'path "secret/data/stopbox" { capabilities = ["read"] }' | vault policy write stopbox -
  vault write auth/approle/role/stopbox token_policies=stopbox token_ttl=1h
  vault read -field=role_id auth/approle/role/stopbox/role-id >vault-login/role-id
  [ -s vault-login/secret-id ] ||
    vault write -force -field=secret_id auth/approle/role/stopbox/secret-id >vault-login/secret-id
}

store_database_url() {
  [ -s database-login/password ] || vault write -field=random_bytes sys/tools/random/24 format=hex >database-login/password
  vault secrets list | grep -q '^secret/' || vault secrets enable -path=secret kv-v2
  # A new engine refuses every call for a moment.
  until vault read secret/config >/dev/null 2>&1; do sleep 1; done
  has_field database-url ||
    echo "postgresql://stopbox:$(cat database-login/password)@$DATABASE_ADDRESS" |
    vault kv put -cas=0 secret/stopbox database-url=- >/dev/null
}

# A field that Vault has is left alone, so that an old file cannot undo a rotation.
import_secrets() {
  for file in secrets/*; do
    field=${file#secrets/}
    if [ -f "$file" ] && ! has_field "$field"; then
      vault kv patch secret/stopbox "$field=@$file" >/dev/null
      echo "Stored $field in Vault. Its file can be deleted."
    fi
  done
}

rm -f ready
initialise
unseal
VAULT_TOKEN=$(from_keys 'Initial Root Token')
export VAULT_TOKEN
make_login
store_database_url
import_secrets
touch ready

while sleep 2; do unseal; done

# Stopbox with PostgreSQL and Vault on one machine: see docs/operations.md.
name: stopbox

services:
  stopbox:
    build: ../..
    restart: unless-stopped
    env_file: stopbox.env
    environment:
      STOPBOX_VAULT_URL: http://vault:8200
      STOPBOX_VAULT_ROLE_ID_FILE: /run/vault-login/role-id
      STOPBOX_VAULT_SECRET_ID_FILE: /run/vault-login/secret-id
      STOPBOX_DATABASE_URL_VAULT: "secret/stopbox#database-url"
      STOPBOX_POLICY_FILE: /etc/stopbox/policy.yml
      STOPBOX_RECIPES_DIR: /etc/stopbox/recipes
    ports:
      - 127.0.0.1:${PORT:-8080}:8080 # For a proxy on this machine that ends TLS.
    volumes:
      - vault-login:/run/vault-login:ro
      - ./config:/etc/stopbox:ro
    networks: [default, private]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 25s
    depends_on:
      postgres: {condition: service_healthy}
      vault-keeper: {condition: service_healthy}

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: stopbox
      POSTGRES_PASSWORD_FILE: /run/database-login/password
    volumes:
      - postgres:/var/lib/postgresql
      - database-login:/run/database-login:ro
    networks: [private]
    healthcheck:
      # Over TCP, because the server that first makes the database listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, stopbox]
      interval: 5s
      start_period: 60s
    depends_on:
      vault-keeper: {condition: service_healthy}

  vault:
    image: &vault-image hashicorp/vault:2.0.1
    restart: unless-stopped
    command: [server]
    environment:
      VAULT_LOCAL_CONFIG: >-
        {"storage": {"file": {"path": "/vault/file"}},
        "listener": {"tcp": {"address": "0.0.0.0:8200", "tls_disable": true}},
        "disable_mlock": true}
    cap_add: [IPC_LOCK]
    volumes:
      - vault:/vault/file
    networks: [private]

  # Holds the unseal key and the root token, on the same disk as Vault's data.
  vault-keeper:
    image: *vault-image
    restart: unless-stopped
    user: root # To read secrets/, whoever owns it.
    cap_add: [IPC_LOCK] # The image's `vault` does not start without it, even as a client.
    init: true
    entrypoint: [sh, /vault-keeper.sh]
    environment:
      VAULT_ADDR: http://vault:8200
      DATABASE_ADDRESS: postgres:5432/stopbox
    working_dir: /keeper
    volumes:
      - ./vault-keeper.sh:/vault-keeper.sh:ro
      - ./secrets:/keeper/secrets:ro
      - vault-keys:/keeper/keys
      - vault-login:/keeper/vault-login
      - database-login:/keeper/database-login
    networks: [private]
    healthcheck:
      test: [CMD-SHELL, test -e ready && vault status]
      interval: 5s
      start_period: 60s
    depends_on: [vault]

networks:
  private:
    internal: true

volumes:
  postgres:
  vault:
  vault-keys:
  vault-login:
  database-login:

# Web and worker replicas on PostgreSQL, for GitLab, with every secret in Vault.
image:
  repository: registry.example.com/stopbox
publicUrl: https://stopbox.example.com

database: postgresql
web:
  replicas: 2
worker:
  replicas: 2

settings:
  STOPBOX_GITLAB_URL: https://gitlab.example.com

vault:
  url: https://vault.example.com
  role: stopbox
  secrets:
    STOPBOX_DATABASE_URL: secret/stopbox#database-url
    STOPBOX_GITLAB_TOKEN: secret/stopbox#gitlab-token
    STOPBOX_GITLAB_WEBHOOK_SECRET: secret/stopbox#gitlab-webhook-secret

policy:
  repositories:
    - match: "*"
      policy: {mode: comment}

ingress:
  enabled: true
  tlsSecret: stopbox-tls

metrics:
  podMonitor:
    enabled: true

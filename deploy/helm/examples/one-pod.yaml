# One pod on SQLite, with a GitHub App whose secrets are in a Kubernetes Secret.
image:
  repository: registry.example.com/stopbox
publicUrl: https://stopbox.example.com

settings:
  STOPBOX_GITHUB_APP_ID: 1234567

existingSecret:
  name: stopbox
  keys:
    STOPBOX_GITHUB_PRIVATE_KEY: github-private-key.pem
    STOPBOX_GITHUB_WEBHOOK_SECRET: github-webhook-secret

ingress:
  enabled: true
  tlsSecret: stopbox-tls

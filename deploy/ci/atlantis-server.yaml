# Merge into Atlantis's server configuration (--config), so that it reports each apply.
# Give it the secret through its environment:
#   ATLANTIS_WEBHOOK_HTTP_HEADERS='{"Authorization": "Bearer SECRET"}'
# where SECRET is the server's STOPBOX_ATLANTIS_WEBHOOK_SECRET.
webhooks:
  - event: apply
    kind: http
    url: https://stopbox.example.com/webhooks/atlantis

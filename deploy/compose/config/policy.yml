# The operator's policy: see docs/policy.md. After a change, run `docker compose restart stopbox`.
repositories: []

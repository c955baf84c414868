# The operator's policy: see docs/policy.md. Stopbox reads a change within a few seconds.
repositories: []

"""A local, stateful GitHub and GitLab over HTTP, for the demo and the tests."""

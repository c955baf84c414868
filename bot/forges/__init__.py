"""One small Protocol, with GitHub and GitLab behind it."""

"""GitHub and GitHub Enterprise Server, as an App or with a token."""

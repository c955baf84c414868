"""The pure decision on one pull request."""

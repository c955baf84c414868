"""Secrets that rotate without a restart, and the parts of HashiCorp Vault that supply them."""

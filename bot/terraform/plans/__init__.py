"""Terraform's plan and apply output, in every format."""

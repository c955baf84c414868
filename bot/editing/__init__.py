"""Edits to Terraform files that keep every other byte."""

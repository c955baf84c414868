"""Turning translated calls into changed files."""

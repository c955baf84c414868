"""Alembic revisions, and the code that runs them."""

"""Fetches the module that a call names, as a tree. Nothing that is fetched is run, or unpacked to disk."""

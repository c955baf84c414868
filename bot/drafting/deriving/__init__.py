"""The search for the edits to one call that make its forecast best."""

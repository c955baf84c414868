"""Which workspaces a module call reaches."""

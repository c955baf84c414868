"""Whether a workspace has applied a migration, and which `moved` blocks that migration owns."""

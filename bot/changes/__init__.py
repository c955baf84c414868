"""Two trees, and the module calls that differ between them."""

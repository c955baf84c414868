"""From two versions of a module to what breaks its callers."""

"""How fast the server is, and how large. Run `python -m benchmarks.server`."""

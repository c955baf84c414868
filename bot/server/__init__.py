"""Settings and wiring: the only place that puts the server together."""

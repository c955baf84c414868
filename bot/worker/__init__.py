"""Jobs, leases and the sweep."""

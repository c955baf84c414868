"""One plan of one workspace gives its findings."""

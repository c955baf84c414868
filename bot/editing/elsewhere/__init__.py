"""Translates inputs that are written outside the call: there if nothing else reads them, or else at the call."""

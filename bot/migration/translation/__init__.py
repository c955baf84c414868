"""Turning a call of the old module into a call of the new one."""

"""The checks after an apply, run in the team's CI with the team's credentials."""

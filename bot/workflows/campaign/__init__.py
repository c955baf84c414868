"""Finds the callers of a recipe's old module in an organisation, and opens their pull requests."""

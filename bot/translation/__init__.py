"""A call and a recipe give the new call."""

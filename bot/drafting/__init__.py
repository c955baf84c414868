"""Drafting a recipe from two versions of a module."""

"""Loading and checking recipes, and the built-in ones."""

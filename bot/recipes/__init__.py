"""The recipe format, its loader, and the built-in data. No Python file names a particular module or vendor."""

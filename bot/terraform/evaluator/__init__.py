"""What an expression is worth: a known value, a term for what only an apply can know, or an error."""

"""What an expression is worth, as far as the code shows."""

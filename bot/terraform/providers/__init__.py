"""What the forecast must know of the providers."""

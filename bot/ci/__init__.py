"""What runs in a team's CI, and how the server knows that an upload came from there."""

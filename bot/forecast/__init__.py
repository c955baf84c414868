"""From two trees to the plan to expect, and the problems that the code alone shows."""

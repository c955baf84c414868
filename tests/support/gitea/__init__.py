"""Real Gitea, as a third forge that shares none of the sandbox's blind spots. It is not part of the product."""

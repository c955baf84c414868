"""Review, follow a rollout, clean up, campaign: the only code that joins forge, store and rules."""

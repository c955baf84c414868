"""Runs a state machine through seeded stories."""

from hypothesis import HealthCheck, Phase, settings
from hypothesis.stateful import run_state_machine_as_test


def explore(machine, *, runs, steps):
    limits = settings(
        max_examples=runs,
        stateful_step_count=steps,
        phases=[Phase.generate],  # Shrinking would replay hundreds of whole stories.
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=limits)

"""Seeded fuzzing of the HCL reader, the evaluator, and the policy and recipe readers. A refusal is no crash."""

import random

import pytest

from tests.support.pumping import definitions, drawn


def crashes(pumps, times):
    found = []
    for pump in pumps:
        try:
            pump.read(pump.text(times))
        except Exception as error:
            found.append((pump, error))
    return found


def test_repeated_fragments_crash_no_reader():
    draw = random.Random(1)
    assert crashes((drawn(draw) for _ in range(400)), times=3) == []


@pytest.mark.stack
def test_locals_that_build_on_each_other_crash_nothing():
    assert crashes(random.Random(1).sample(list(definitions()), 6), times=3) == []

"""What a whole review on the sandbox costs when one thing in it grows tenfold.

Run with `python -m benchmarks.growth [CASE ...]`. Exits 1 if a case costs over 15 times as much.
"""

import gc
import sys
import tempfile
import time
from collections.abc import Callable
from typing import NamedTuple

from bot.sandbox.pull_request import PullRequest
from tests.support import growing
from tests.support.installation import Installation, installed

MOST_GROWTH = 15
ROUNDS = 3


class Case(NamedTuple):
    open_pull: Callable[[Installation, int], PullRequest]
    usual: int
    state: str
    """The check that both sizes must get, so that a refusal cannot pass for speed."""


CASES = {
    "declared workspaces": Case(growing.declared_workspaces, 200, "pending"),
    "root modules": Case(growing.root_modules, 200, "pending"),
    "count": Case(growing.counted_call, 200, "pending"),
    "wrappers": Case(growing.doubling_wrappers, 200, "pending"),
    "plans": Case(growing.planned_workspaces, 100, "success"),
    "plans of other roots": Case(growing.plans_of_other_roots, 100, "success"),
    "skipped workspaces": Case(growing.skipped_workspaces, 200, "success"),
    "inputs": Case(growing.many_inputs, 200, "pending"),
    "long value": Case(growing.long_value, 4000, "pending"),
    "dollar signs": Case(growing.dollar_signs, 6000, "pending"),
    "named workspaces": Case(growing.named_workspaces, 720, "pending"),
    "named by a stranger": Case(growing.named_by_a_stranger, 720, "pending"),
}


def seconds_to_review(case: Case, size: int) -> float:
    with tempfile.TemporaryDirectory() as folder, installed("github", folder) as stopbox:
        pull = case.open_pull(stopbox, size)
        gc.collect()
        started = time.process_time()
        state = stopbox.check(pull)
        seconds = time.process_time() - started
        if state != case.state or "cannot read" in pull.check().title:
            raise SystemExit(f"at {size}, the check is {state}: {pull.check().title}")
        return seconds


def main(names: list[str]) -> int:
    ratios = []
    for name in names or CASES:
        case = CASES[name]
        sizes = (case.usual, case.usual * 10)
        usual, large = (min(seconds_to_review(case, size) for _ in range(ROUNDS)) for size in sizes)
        ratios.append(large / usual)
        print(f"{name}: {usual:.2f} s at {sizes[0]:,}, {large:.2f} s at {sizes[1]:,}, ratio {ratios[-1]:.1f}")
    return int(max(ratios) > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""Fuzzes the readers for time: repeats a fragment n and 10n times, and reports what grows much faster than that.

Run with `python -m benchmarks.pumping [--draws N] [--seed N] [READER ...]`. Exits 1 on a finding.
"""

import argparse
import gc
import random
import signal
import sys
import time
from collections import Counter
from itertools import count

from tests.support.pumping import Pump, definitions, drawn, singles

MOST_GROWTH = 15
NOTICEABLE_SECONDS = 0.1
LONGEST_SECONDS = 3

_serial = count()


class TooSlowError(BaseException):
    pass


def seconds_to_read(pump: Pump, times: int) -> float:
    # Files are cached by their content, so each run gets another one.
    text = pump.text(times) + " " * (next(_serial) % 97)
    signal.setitimer(signal.ITIMER_VIRTUAL, LONGEST_SECONDS)
    started = time.process_time()
    try:
        pump.read(text)
    except TooSlowError:
        pass
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        seconds = time.process_time() - started
        gc.collect(0)
    return seconds


def finding(pump: Pump) -> str | None:
    """A suspect is timed again, since a busy machine makes one of any input now and then."""
    usual = 30 if pump.reader == "evaluator" else 800
    try:
        large = seconds_to_read(pump, usual * 10)
        if large < NOTICEABLE_SECONDS:
            return None
        if large >= LONGEST_SECONDS:
            return f"over {LONGEST_SECONDS} s at {usual * 10:,}"
        small = seconds_to_read(pump, usual)
        if large > MOST_GROWTH * small:
            large = min(large, seconds_to_read(pump, usual * 10))
    except Exception as error:
        return f"crashed with {type(error).__name__}"
    return f"{small:.3f} s, then {large:.3f} s" if large > max(MOST_GROWTH * small, NOTICEABLE_SECONDS) else None


def _interrupt(*_: object) -> None:
    raise TooSlowError


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", nargs="*")
    parser.add_argument("--draws", type=int, default=1000, help="random inputs, after every fragment in every frame")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    signal.signal(signal.SIGVTALRM, _interrupt)
    gc.disable()
    draw = random.Random(options.seed)
    pumps = dict.fromkeys([*definitions(), *singles(), *(drawn(draw) for _ in range(options.draws))])
    chosen = [pump for pump in pumps if not options.readers or pump.reader in options.readers]
    findings = 0
    for pump in chosen:
        if found := finding(pump):
            findings += 1
            print(f"{pump.reader}: {pump.unit!r} in {pump.frame[-50:]!r}: {found}", flush=True)
    print(f"{findings} findings in {len(chosen):,} inputs: {dict(Counter(pump.reader for pump in chosen))}")
    return int(findings > 0)


if __name__ == "__main__":
    sys.exit(main())

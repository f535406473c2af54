"""The time that a command has left, and how a fit is made to keep to its share."""

import functools
import math
import time
import timeit
from dataclasses import dataclass

import numpy as np

# What a booster needs to run its course; a narrow table is widened, or takes more rounds, and costs as much.
_TALLIES_PER_CELL = 250
_NARROW = 150
_PREPARING = 0.3  # the share of that time which larger steps do not shorten
_MAX_HASTE = 4.0
_MIN_ROWS = 5_000
LEAST_SECONDS_PER_FIT = 0.5  # for a fit that cannot be done without


@dataclass(frozen=True)
class Budget:
    deadline: float = math.inf  # on the clock of `time.time`

    @classmethod
    def of(cls, seconds: float | None, started: float | None = None) -> "Budget":
        return cls((started or time.time()) + (seconds or math.inf))

    @property
    def remaining(self) -> float:
        return max(self.deadline - time.time(), 0.0)

    def share(self, fraction: float) -> "Budget":
        return Budget(time.time() + fraction * self.remaining)

    def keeping_back(self, seconds: float) -> "Budget":
        return Budget(self.deadline - seconds)


@dataclass(frozen=True)
class Shortcuts:
    """How a fit makes do with too little time: first by larger steps, then by fewer rows."""

    haste: float = 1.0
    max_rows: int | None = None

    @classmethod
    def within(cls, seconds: float, rows: int, columns: int) -> "Shortcuts":
        share = seconds / usual_seconds(rows, columns)
        if share >= 1:
            return cls()
        least_share = _PREPARING + (1 - _PREPARING) / _MAX_HASTE
        if share >= least_share:
            return cls(round((1 - _PREPARING) / (share - _PREPARING), 1))
        max_rows = max(int(rows * share / least_share), _MIN_ROWS)
        return cls(_MAX_HASTE, max_rows if max_rows < rows else None)


def usual_seconds(rows: int, columns: int) -> float:
    """For one fit on this machine."""
    return rows * max(columns, _NARROW) * _TALLIES_PER_CELL * _seconds_per_tally()


@functools.cache
def _seconds_per_tally() -> float:
    """Machines differ severalfold. A booster spends its time adding numbers to histograms, so time that."""
    bins, amounts = np.random.default_rng(0).integers(64, size=2**16), np.ones(2**16)
    return min(timeit.repeat(lambda: np.bincount(bins, amounts), number=1, repeat=20)) / len(bins)

"""The time that a command has left, and how a fit is made to keep to its share."""

import math
import time
from dataclasses import dataclass

# A booster needs about this long per cell of its matrix to get most of the way; narrow tables pay by the row.
_SECONDS_PER_CELL = 1.2e-7
_NARROW = 60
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


def affordable_rows(seconds: float, rows: int, columns: int) -> int | None:
    """How many of the rows a fit can use in this time, or None for all."""
    affordable = max(seconds / (_SECONDS_PER_CELL * max(columns, _NARROW)), _MIN_ROWS)
    return None if affordable >= rows else int(affordable)

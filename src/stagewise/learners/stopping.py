"""Early stopping that keeps a row's own label out of its prediction."""

import math
import time
from dataclasses import dataclass, field

from stagewise.arrays import Floats, Ints, Mask
from stagewise.features.matrix import Matrix


@dataclass(frozen=True)
class HeldOut:
    rows: Matrix
    labels: Ints
    first_half: Mask  # never splits a person


@dataclass
class Stopping:
    """Tells a learner that works in rounds when to stop.

    Stopping on the rows that are then scored flatters the score. So each half of the held-out rows is predicted at the
    round that the other half chose, and only the model that is kept uses the round that both chose together.
    """

    held_out: HeldOut | None = None
    max_rounds: int | None = None  # with no held-out rows: exactly how many to run
    deadline: float = math.inf  # on the clock of `time.time`; the learner wraps up with what it has

    # Left by a learner that works in rounds, and None after any other.
    rounds: int | None = field(default=None, init=False)  # in the model that it returned
    rounds_run: int | None = field(default=None, init=False)  # as `max_rounds`, this repeats a fit that the clock cut
    held_out_risk: Floats | None = field(default=None, init=False)

    @property
    def out_of_time(self) -> bool:
        return time.time() > self.deadline

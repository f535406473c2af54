"""Early stopping that keeps a row's own label out of its prediction."""

import math
import time
from dataclasses import dataclass, field

import numpy as np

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

    def watch(self, rounds: int, patience: int | None) -> "Watch":
        """Follow one fit of at most `rounds`. With no patience it never stops early, and keeps its last round."""
        held_out = None if patience is None else self.held_out
        if self.max_rounds is not None:
            rounds = min(rounds, self.max_rounds) if self.held_out else self.max_rounds
        return Watch(self, max(rounds, 1), held_out, patience or 0)


@dataclass
class _Choice:
    """The best round so far, in the eyes of some of the held-out rows."""

    patience: float
    loss: float = math.inf
    round: int = 0
    frozen: bool = False

    def takes(self, loss: float, round: int) -> bool:
        if self.frozen:
            return False
        # A tie goes to the later round, so rows too few to tell rounds apart do not stop the fit.
        if loss <= self.loss or not self.round:
            self.loss, self.round = loss, round
        self.frozen = round - self.round >= self.patience
        return self.round == round


class Watch:
    """One fit under the two-halves rule. The learner reports each round until `done`, and keeps `best_round`."""

    def __init__(self, stopping: Stopping, limit: int, held_out: HeldOut | None, patience: int) -> None:
        self.limit = limit
        self.held_out = held_out
        self.round = self.best_round = 0
        self.done = False
        self._stopping = stopping
        self._together = _Choice(math.inf)
        self._halves = (_Choice(patience), _Choice(patience))
        if held_out:
            self._rows = (np.flatnonzero(held_out.first_half), np.flatnonzero(~held_out.first_half))
            self._negative = 1.0 - held_out.labels
            self._risk = stopping.held_out_risk = np.empty(len(held_out.labels))

    def report(self, risk: Floats | None = None) -> None:
        """Count a round, given the risk of the `held_out` rows after it, if there are any."""
        self.round += 1
        if risk is None:
            self.best_round = self.round
        else:
            self._judge(risk)
        self._stopping.rounds, self._stopping.rounds_run = self.best_round, self.round
        exhausted = all(half.frozen for half in self._halves)
        self.done = exhausted or self.round >= self.limit or self._stopping.out_of_time

    def _judge(self, risk: Floats) -> None:
        losses = -np.log(np.abs(risk - self._negative) + 1e-12)
        by_half = [float(losses[rows].sum()) for rows in self._rows]
        for half, loss, other_rows in zip(self._halves, by_half, reversed(self._rows), strict=True):
            if half.takes(loss, self.round):
                self._risk[other_rows] = risk[other_rows]
        if self._together.takes(sum(by_half), self.round):
            self.best_round = self.round

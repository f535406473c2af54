"""Early stopping that keeps a row's own label out of its prediction."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from stagewise.arrays import Floats, Ints, Mask
from stagewise.features.matrix import Matrix
from stagewise.risks import row_losses


@dataclass(frozen=True)
class HeldOut:
    rows: Matrix
    labels: Ints
    first_half: Mask  # never splits a person

    @property
    def halves(self) -> tuple[Ints, Ints]:
        return np.flatnonzero(self.first_half), np.flatnonzero(~self.first_half)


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

    def stopper(self, rounds: int, patience: int | None) -> "EarlyStopper":
        """Follow one fit of at most `rounds`. With no patience it never stops early, and keeps its last round."""
        held_out = None if patience is None else self.held_out
        if self.max_rounds is not None:
            rounds = min(rounds, self.max_rounds) if self.held_out else self.max_rounds
        return EarlyStopper(self, max(rounds, 1), held_out, patience or 0)


@dataclass
class _Choice:
    """The best round so far, in the eyes of some of the held-out rows."""

    patience: float
    loss: float = math.inf
    round: int = 0
    frozen: bool = False

    def consider(self, loss: float, round: int) -> None:
        # A tie goes to the later round, so a half with no rows never stops the fit.
        if not self.frozen and (loss <= self.loss or not self.round):
            self.loss, self.round = loss, round
        self.frozen = round - self.round >= self.patience


class EarlyStopper:
    """One fit under the two-halves rule. The learner reports each round until `done`, and keeps `best_round`."""

    def __init__(self, stopping: Stopping, limit: int, held_out: HeldOut | None, patience: int) -> None:
        self.limit = limit
        self.held_out = held_out
        self.round = self.best_round = 0
        self.done = False
        self._stopping = stopping
        self._together = _Choice(math.inf)
        self._choices = (_Choice(patience), _Choice(patience))
        if held_out:
            self._halves = held_out.halves
            self._labels, self._weights = held_out.labels, held_out.rows.weights_or_ones
            self._risk = stopping.held_out_risk = np.empty(len(held_out.labels))

    def report(self, risk: Floats | None = None) -> None:
        """Count a round, given the risk of the `held_out` rows after it, if there are any."""
        if risk is None:
            self.report_losses(())
        else:
            losses = self._weights * row_losses(self._labels, risk)
            self.report_losses([losses[rows].sum() for rows in self._halves])
            self.collect(lambda _: risk, since=self.round)

    def report_losses(self, by_half: Sequence[float]) -> None:
        """For a library that tells only each half's summed log loss. Call `collect` when the fit is over."""
        self.round += 1
        for choice, loss in zip(self._choices, by_half, strict=False):
            choice.consider(loss, self.round)
        self._together.consider(sum(by_half), self.round)
        self.best_round = self._stopping.rounds = self._together.round
        self._stopping.rounds_run = self.round
        exhausted = all(choice.frozen for choice in self._choices)
        self.done = exhausted or self.round >= self.limit or self._stopping.out_of_time

    def collect(self, risk_at: Callable[[int], Floats], since: int = 1) -> None:
        """Predict each half at the round that the other half chose."""
        for choice, other_half in zip(self._choices, reversed(self._halves), strict=True):
            if choice.round >= since:
                self._risk[other_half] = risk_at(choice.round)[other_half]

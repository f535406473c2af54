"""Does a batch still look like the training data?

A topic is judged by its first column, which stands for it. The others are narrow slices, such as one day or one hour,
that any holiday or outage empties.
"""

import math
from dataclasses import dataclass

import numpy as np

from stagewise.arrays import Floats
from stagewise.evaluation.bins import BLANK, Bins, enough_rows, totals
from stagewise.features.matrix import Column, Matrix
from stagewise.storage import stored

MIN_ROWS = 50  # a smaller batch says nothing about a population
MAX_ROWS = 5_000  # more would cost time and change no verdict
LEAST_SHIFT = 0.15  # about 0.4 standard deviations, for a bell curve
LEAST_USE = 0.02  # a column that was rarer than this in training is not missed
FALSE_ALARM_RATE = 0.001  # for the whole batch, shared among its columns


@dataclass(frozen=True)
class Drift:
    """One topic that has changed."""

    topic: str
    description: str
    shift: float  # the share of rows that would have to move to match training
    vanished: bool  # zero or blank for everyone: more often a broken export than a change in people

    def __str__(self) -> str:
        return self.description


@stored("drift-profile")
@dataclass(frozen=True)
class Profile:
    """How each topic's column was spread in training: shares of rows per bin, and no row."""

    bins: Bins
    shares: Floats  # columns by bins
    in_use: Floats  # per column: the share of rows that are neither zero nor blank
    rows: int

    @classmethod
    def fit(cls, rows: Matrix) -> "Profile":
        seen = _judged(rows)
        bins = Bins.fit(seen)
        return cls(bins, totals(bins.of(seen.values)) / len(seen), _in_use(seen), len(seen))

    def compare(self, rows: Matrix) -> list[Drift]:
        """The topics that differ by more than chance and by enough to matter: vanished ones first, then by size."""
        if len(rows) < MIN_ROWS:
            return []
        batch = _judged(rows)
        change = totals(self.bins.of(batch.values)) / len(batch) - self.shares
        surprise = math.log(2 * len(batch.columns) / FALSE_ALARM_RATE)
        # The Kolmogorov-Smirnov bound, which holds for any distribution.
        chance = math.sqrt(surprise / 2 * (1 / len(batch) + 1 / self.rows))
        expected_in_use = self.in_use * min(len(batch), self.rows)
        vanished = (_in_use(batch) == 0) & (self.in_use >= LEAST_USE) & (expected_in_use > 2 * surprise)

        drifts = []
        for index, column in enumerate(batch.columns):
            if vanished[index] and column.levels is None:
                share = float(self.in_use[index])
                text = f"{column.label} is zero or blank for everyone, though {share:.0%} had it in training"
                drifts.append(Drift(column.topic, text, share, vanished=True))
            elif (drift := _largest_shift(column, change[index])).shift > max(LEAST_SHIFT, chance):
                drifts.append(drift)
        return sorted(drifts, key=lambda each: (each.vanished, each.shift), reverse=True)


def _judged(rows: Matrix) -> Matrix:
    first: dict[str, int] = {}
    for index, column in enumerate(rows.columns):
        first.setdefault(column.topic, index)
    return rows.take(enough_rows(rows, MAX_ROWS)).select(list(first.values()))


def _largest_shift(column: Column, change: Floats) -> Drift:
    blanks, known = change[BLANK], change[:BLANK]
    moves = np.cumsum(known) if column.levels is None else known
    move = moves[np.argmax(np.abs(moves))]
    if abs(blanks) > 0.75 * abs(move):  # new blanks drain the other bins, which only looks like a move
        how = f"is {'blank' if column.levels is None else 'blank or new'} {'more' if blanks > 0 else 'less'} often"
    elif column.levels is None:
        how = f"is {'lower' if move > 0 else 'higher'}"
    else:
        how = "is mixed differently"
    shift = float(max(abs(blanks), abs(move)))
    return Drift(column.topic, f"{column.label} {how} than in training ({shift:.0%} of rows moved)", shift, False)


def _in_use(rows: Matrix) -> Floats:
    return (np.abs(rows.values) > 0).mean(axis=0)

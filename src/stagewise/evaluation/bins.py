"""A coarse view of every column at once, from which drift, reasons and the one-column rule are worked out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stagewise.arrays import Floats, Ints
from stagewise.features.matrix import Matrix
from stagewise.storage import stored

EDGES = 15
# Each edge is a bin of its own, so that a common value such as 0 is never mixed with its neighbours.
BLANK = 2 * EDGES + 1
BINS = BLANK + 1
PRIOR_ROWS = 20  # pulls the mean of a nearly empty bin towards the overall mean
MAX_CELLS, MIN_SAMPLE = 4_000_000, 2_000

Binned = NDArray[np.uint8]


@stored("bins")
@dataclass(frozen=True)
class Bins:
    edges: Floats  # EDGES by columns

    @classmethod
    def fit(cls, rows: Matrix) -> "Bins":
        """Cut numbers at their quantiles, and give each level of a small category its own bin."""
        ordered = np.sort(rows.values, axis=0)  # blanks last
        known = np.count_nonzero(~np.isnan(ordered), axis=0)
        places = np.arange(1, EDGES + 1)[:, None] * known // (EDGES + 1)
        edges = np.nan_to_num(np.take_along_axis(ordered, places, axis=0))
        by_level = [column.levels is not None and len(column.levels) <= BLANK for column in rows.columns]
        edges[:, by_level] = np.arange(1, BLANK, 2)[:, None]
        return cls(edges)

    def of(self, values: Floats) -> Binned:
        binned = np.isnan(values).view(np.uint8) * np.uint8(BLANK)
        for edge in self.edges:
            binned += (values >= edge).view(np.uint8)
            binned += (values > edge).view(np.uint8)
        return binned


def totals(binned: Binned, weights: Floats | Ints | None = None) -> Floats:
    """Columns by BINS: the number of rows in each bin, or the sum of their weights."""
    return np.array([np.bincount(column, weights, BINS) for column in binned.T], dtype=float).reshape(-1, BINS)


def shrunk_means(sums: Floats, counts: Floats) -> Floats:
    overall = sums.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True)
    return (sums + PRIOR_ROWS * overall) / (counts + PRIOR_ROWS)


def sample(rows: int, at_most: int) -> Ints:
    """The same few row numbers every time, in order."""
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, at_most), replace=False))


def enough_rows(rows: Matrix, at_most: int) -> Ints:
    """A sample to bin. Of a very wide table it is smaller, so that the cost stays about the same."""
    return sample(len(rows), min(at_most, max(MAX_CELLS // max(len(rows.columns), 1), MIN_SAMPLE)))

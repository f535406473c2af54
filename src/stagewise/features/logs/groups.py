"""Sums, extremes and quantiles within groups. None of them depends on the order of the entries."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stagewise.arrays import Floats, Ints, Mask
from stagewise.features.logs.feature import ratio
from stagewise.storage import stored

MIN_PEERS = 5  # the statistics of fewer people are mostly noise, and all but name them
KNOTS = 31  # one less than a power of two, for the binary search


class Groups:
    """The group of each entry, out of `count` groups. Blank values are skipped."""

    def __init__(self, index: Ints, count: int) -> None:
        self.index, self.count = index.astype(np.intp, copy=False), count

    def sizes(self) -> Ints:
        return np.bincount(self.index, minlength=self.count)

    def sum(self, values: Floats | Ints | Mask) -> Floats:
        # Single-precision terms add up without rounding in double precision, so their order cannot matter.
        terms = values.astype(np.float32)
        terms[np.isnan(terms)] = 0
        return np.bincount(self.index, terms, self.count).astype(np.float64, copy=False)

    def mean(self, values: Floats | Ints) -> Floats:
        return ratio(self.sum(values), self.sum(~np.isnan(values)))

    def min(self, values: Floats | Ints) -> Floats:
        return self._reduce(np.fmin, values)

    def max(self, values: Floats | Ints) -> Floats:
        return self._reduce(np.fmax, values)

    def members(self) -> Iterator[Ints]:
        """The entries of each group in turn."""
        # NumPy sorts narrow integers in linear time.
        order = np.argsort(self.index.astype(np.min_scalar_type(self.count)), kind="stable")
        return iter(np.split(order, np.cumsum(self.sizes())[:-1])[: self.count])

    def _reduce(self, how: np.ufunc, values: Floats | Ints) -> Floats:
        result = np.full(self.count, np.nan)
        how.at(result, self.index, values.astype(np.float64, copy=False))
        return result


def run_starts(ordered: Ints) -> Ints:
    """Where each run of equal values begins."""
    starts = np.ones(len(ordered), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return np.flatnonzero(starts)


def knots(values: Floats) -> Floats:
    """Evenly spaced quantiles of the known values along the last axis. The middle one is the median."""
    ordered = np.sort(values)
    known = np.count_nonzero(~np.isnan(ordered), axis=-1, keepdims=True)
    return np.take_along_axis(ordered, known * (2 * np.arange(KNOTS) + 1) // (2 * KNOTS), axis=-1)


@stored("quantiles")
@dataclass(frozen=True)
class Quantiles:
    """Many distributions, each kept as a few of its quantiles."""

    table: Floats  # distributions by knots

    def rank(self, values: Floats, distribution: Ints) -> Floats:
        """The share of its distribution that lies below each value, with ties counted as half."""
        flat, start = self.table.ravel(), distribution * KNOTS
        below, up_to = start.copy(), start.copy()
        for step in (16, 8, 4, 2, 1):
            ahead = flat[step - 1 :]
            below += (ahead.take(below) < values) * np.int8(step)
            up_to += (ahead.take(up_to) <= values) * np.int8(step)
        ranks = (below + up_to - 2 * start).astype(np.float32) / np.float32(2 * KNOTS)
        ranks[np.isnan(values) | np.isnan(flat.take(start))] = np.nan
        return ranks

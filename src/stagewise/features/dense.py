"""Any matrix as centred numbers with no blanks, for every model that is not made of trees."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.special import ndtri

from stagewise.arrays import Floats, Ints
from stagewise.features.matrix import Matrix
from stagewise.storage import stored

# Numbers are centred and scaled; or mapped by rank onto a normal curve; or that, and cut into piecewise-linear bins.
Scaling = Literal["standard", "rank", "bins"]

SAMPLE_ROWS = 4096  # enough to place a quantile
RANK_QUANTILES = np.array([0, 0.01, 0.04, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.96, 0.99, 1])
BINS_PER_COLUMN = 8
MAX_BINS = 256  # more would triple the time of a net on a wide matrix, and add nothing
MAX_LEVELS = 256  # over all categories, the commonest first
MIN_LEVEL_SHARE = 0.0005
# A block of work stays in the processor's cache. In smaller ones, threads spend their time handing over the GIL.
BLOCK_CELLS = 2**19


def blocks(rows: int, width: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Slices that cover the rows, each with about so many cells."""
    step = max(cells // max(width, 1), 1)
    return (slice(start, start + step) for start in range(0, rows, step))


@stored("ramps")
@dataclass(frozen=True)
class Ramps:
    """Functions that are 0 up to `low`, rise in a straight line, and are flat from `high` on."""

    low: Floats
    high: Floats
    slope: Floats

    @classmethod
    def rising(cls, low: Floats, high: Floats, rise: Floats | float) -> Self:
        run = high.astype(np.float64) - low
        slope = np.divide(rise, run, out=np.zeros_like(run), where=run > 1e-30)
        return cls(low, high, slope.astype(np.float32))

    def __call__(self, values: Floats) -> Floats:
        heights = np.maximum(values, self.low)
        np.minimum(heights, self.high, out=heights)
        heights -= self.low
        heights *= self.slope
        return heights


@stored("dense_inputs")
@dataclass(frozen=True)
class DenseInputs:
    """Gives, side by side: scaled numbers, their bins, a flag for each common level, and flags for blanks."""

    numbers: Ints
    medians: Floats  # stand in for blanks
    curve: Ramps  # pieces by numbers; a number's pieces add up to its scaled value
    binned: Ints  # for each bin, its place among `numbers`
    bins: Ramps
    level_columns: Ints
    level_codes: Floats
    blank_columns: Ints
    centre: Floats

    @classmethod
    def fit(cls, rows: Matrix, scaling: Scaling) -> Self:
        numbers = np.flatnonzero([column.levels is None for column in rows.columns])
        medians, sample = _sorted_sample(rows.values, numbers)
        curve = _standard_curve(sample) if scaling == "standard" else _rank_curve(sample)
        per_column = min(BINS_PER_COLUMN, MAX_BINS // max(len(numbers), 1)) if scaling == "bins" else 0
        blank_columns = np.flatnonzero(np.isnan(rows.values).any(axis=0))
        parts = (numbers, medians, curve, *_bins(sample, per_column), *_common_levels(rows), blank_columns)
        uncentred = cls(*parts, np.zeros(1, np.float32))._block(_sample(rows.values, SAMPLE_ROWS // 4))
        return cls(*parts, uncentred.mean(axis=0, dtype=np.float64).astype(np.float32))

    @property
    def width(self) -> int:
        return len(self.centre)

    def directions(self, of_columns: list[int]) -> Ints:
        """For each input. A number's curve and bins rise with it, and no flag tells two of its values apart."""
        of_numbers = np.array(of_columns)[self.numbers]
        rising = np.concatenate([of_numbers, of_numbers[self.binned]])
        return np.pad(rising, (0, self.width - len(rising)))

    def transform(self, rows: Matrix) -> Floats:
        inputs = np.empty((len(rows), self.width), np.float32)
        for block in blocks(len(rows), self.curve.low.size + self.width):
            inputs[block] = self._block(rows.values[block])
        return inputs

    def apply(self, score: Callable[[Floats], Floats], rows: Matrix) -> Floats:
        """One score for each row, computed a block of inputs at a time."""
        scores = np.empty(len(rows))
        for block in blocks(len(rows), self.curve.low.size + self.width):
            scores[block] = score(self._block(rows.values[block]))
        return scores

    def _block(self, values: Floats) -> Floats:
        numbers = values.take(self.numbers, axis=1)
        np.copyto(numbers, self.medians, where=np.isnan(numbers))
        parts = (
            self.curve(numbers[:, None, :]).sum(axis=1),
            self.bins(numbers.take(self.binned, axis=1)),
            values.take(self.level_columns, axis=1) == self.level_codes,
            np.isnan(values.take(self.blank_columns, axis=1)),
        )
        return np.concatenate(parts, axis=1, dtype=np.float32) - self.centre


def _sample(values: Floats, size: int) -> Floats:
    return values if len(values) <= size else values[np.random.default_rng(0).choice(len(values), size, replace=False)]


def _sorted_sample(values: Floats, numbers: Ints) -> tuple[Floats, Floats]:
    """The medians, and a sorted sample (columns by rows) that spans each column's whole range and has no blanks."""
    extremes = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    sample = np.sort(np.vstack([_sample(values, SAMPLE_ROWS), *extremes]).T[numbers].clip(-1e30, 1e30), axis=1)
    blank = np.isnan(sample)
    medians = np.nan_to_num(sample[np.arange(len(numbers)), (~blank).sum(axis=1) // 2])
    return medians, np.sort(np.where(blank, medians[:, None], sample), axis=1)


def _knots(sample: Floats, quantiles: Floats) -> Floats:
    return np.ascontiguousarray(sample[:, np.round(quantiles * (sample.shape[1] - 1)).astype(np.intp)].T)


def _standard_curve(sample: Floats) -> Ramps:
    low, high = np.split(_knots(sample, np.array([0.0, 1.0])), 2)
    spread = sample.std(axis=1, dtype=np.float64)
    return Ramps.rising(low, high, (high - low) / np.where(spread > 0, spread, 1))


def _rank_curve(sample: Floats) -> Ramps:
    knots = _knots(sample, RANK_QUANTILES)
    mid_ranks = np.empty(knots.shape)
    for index, (column, points) in enumerate(zip(sample, knots.T, strict=True)):
        mid_ranks[:, index] = (column.searchsorted(points, "left") + column.searchsorted(points, "right")) / 2
    return Ramps.rising(knots[:-1], knots[1:], np.diff(ndtri(mid_ranks / sample.shape[1]), axis=0))


def _bins(sample: Floats, per_column: int) -> tuple[Ints, Ramps]:
    knots = _knots(sample, np.linspace(0, 1, per_column + 1))
    low, high = knots[:-1], knots[1:]
    useful = (high > low) & ((high > low).sum(axis=0) > 1)  # a lone bin would only repeat its number
    return np.nonzero(useful)[1], Ramps.rising(low[useful], high[useful], 1.0)


def _common_levels(rows: Matrix) -> tuple[Ints, Floats]:
    found = [np.empty((3, 0))]
    for index, column in enumerate(rows.columns):
        if column.levels is not None:
            codes = rows.values[:, index]
            counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp))
            seen = np.flatnonzero(counts > max(MIN_LEVEL_SHARE * len(rows), 1))
            found.append(np.stack([np.full(len(seen), index), seen, counts[seen]]))
    columns, codes, counts = np.hstack(found)
    kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_LEVELS])
    return columns[kept].astype(np.intp), codes[kept].astype(np.float32)

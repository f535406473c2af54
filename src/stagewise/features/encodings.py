"""Rows sorted into cells by one column or a few, and what training saw in each cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stagewise.arrays import Floats, Ints, Mask
from stagewise.features.matrix import Column
from stagewise.storage import stored

MAX_EXACT_VALUES = 200  # a number with no more values may really be a code
MAX_BANDS = 32  # of a column that keeps its values apart in a cross
NUMBER_BANDS = 8  # of one that does not
INNER_FOLDS = 5
PRIOR_ROWS = 20


@stored("coder")
@dataclass(frozen=True)
class Coder:
    """Gives each value of a column a code, and each code one of a few bands. Blanks have the last code."""

    edges: Floats
    bands: Ints
    distinct: int  # values in training

    @classmethod
    def fit(cls, values: Floats, column: Column) -> Self:
        known = values[~np.isnan(values)]
        if not len(known):
            return cls(np.array([np.inf], np.float32), np.arange(2), 0)
        if column.levels is not None:
            counts = np.bincount(known.astype(np.intp), minlength=len(column.levels))
            edges = np.arange(len(counts), dtype=np.float32)
            bands = np.argsort(np.argsort(-counts, kind="stable")).clip(max=MAX_BANDS - 1)
        else:
            edges, counts = np.unique(known, return_counts=True)
            bands = np.arange(len(edges)) if len(edges) <= MAX_BANDS else _even_bands(counts)
            if len(edges) > MAX_EXACT_VALUES:
                ends = np.flatnonzero(np.diff(bands, append=-1))
                edges, bands = edges[ends], bands[ends]
        edges[-1] = np.inf
        return cls(edges, np.append(bands, bands.max() + 1), int(np.count_nonzero(counts)))

    @property
    def exact(self) -> bool:
        """Whether each value seen in training has a code of its own."""
        return len(self.edges) >= self.distinct


def _even_bands(counts: Ints) -> Ints:
    # Capped, so that a very common value such as zero leaves bands for the rest.
    weights = np.minimum(counts, counts.sum() / NUMBER_BANDS)
    return np.unique((np.cumsum(weights) - weights / 2) * NUMBER_BANDS // weights.sum(), return_inverse=True)[1]


@stored("cells")
@dataclass(frozen=True)
class Cells:
    """Several ways to sort rows into cells: by one coder's codes, or by the bands of a few. No two share a cell."""

    coders: tuple[Coder, ...]  # one for each column
    parts: Ints  # for each way, its three rows of `_codes`
    strides: Ints  # and what each is multiplied by; 0 if it is unused
    starts: Ints  # each way's first cell, and then the number of cells

    @classmethod
    def of(cls, coders: Sequence[Coder], ways: Sequence[Sequence[int]]) -> Self:
        """Each way names one to three of the coders."""
        parts, strides, starts = np.zeros((len(ways), 3), np.intp), np.zeros((len(ways), 3), np.intp), [0]
        for index, way in enumerate(ways):
            crossed = len(way) > 1
            sizes = [coders[each].bands.max() + 1 if crossed else len(coders[each].bands) for each in way]
            parts[index, : len(way)] = 2 * np.array(way) + crossed
            strides[index, : len(way)] = np.cumprod([1, *sizes[:-1]])
            starts.append(starts[-1] + np.prod(sizes))
        return cls(tuple(coders), parts, strides, np.array(starts))

    def __call__(self, by_column: Floats) -> Ints:
        """Ways by rows, from columns by rows."""
        codes, cells = self._codes(by_column), np.repeat(self.starts[:-1, None], by_column.shape[1], axis=1)
        for parts, strides in zip(self.parts.T, self.strides.T, strict=True):
            cells += codes.take(parts, axis=0) * strides[:, None]
        return cells

    def _codes(self, by_column: Floats) -> Ints:
        codes = np.empty((2 * len(by_column), by_column.shape[1]), np.intp)
        for index, coder in enumerate(self.coders):
            codes[2 * index] = found = coder.edges.searchsorted(by_column[index])
            codes[2 * index + 1] = coder.bands.take(found)
        return codes


def inner_folds(groups: Ints, seed: int) -> Ints:
    """A fold for each row; the rows of a group share one."""
    distinct, group_of_row = np.unique(groups, return_inverse=True)
    return (np.random.default_rng(seed).permutation(len(distinct)) % INNER_FOLDS)[group_of_row]


def target_lifts(cells: Ints, size: int, labels: Ints, folds: Ints, weights: Floats | None) -> tuple[Floats, Floats]:
    """How far each cell's positive rate is from the overall one, and the same for each row without its own fold."""
    slots = cells + folds * size

    def tally(rows: Mask | slice) -> Ints:
        each_way = None if weights is None else np.tile(weights[rows], len(slots))
        return np.bincount(slots[:, rows].ravel(), each_way, INNER_FOLDS * size).reshape(INNER_FOLDS, size)

    def lifts(positives: Ints, counts: Ints) -> Floats:
        rate = positives.sum(axis=-1, keepdims=True) / counts.sum(axis=-1, keepdims=True).clip(1)
        return ((positives - rate * counts) / (counts + PRIOR_ROWS)).astype(np.float32)

    positives, counts = tally(labels == 1), tally(slice(None))
    all_positives, all_counts = positives.sum(axis=0), counts.sum(axis=0)
    return lifts(all_positives, all_counts), lifts(all_positives - positives, all_counts - counts).take(slots)

"""Columns made from a table's important columns: target and frequency encodings, crosses and arithmetic."""

from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Self

import numpy as np

from stagewise.arrays import Floats, Ints
from stagewise.features.dense import blocks
from stagewise.features.encodings import MAX_BANDS, Cells, Coder, inner_folds, target_lifts
from stagewise.features.matrix import Column, Matrix
from stagewise.features.numbered_columns import NumberedColumns
from stagewise.features.selection import boosted_gains
from stagewise.storage import stored

FEATURE_SET = "engineered"

# How many of the most important columns take part in each kind of new column.
ENCODED, COUNTED, PAIRED, TRIPLED = 24, 8, 8, 4
DIVIDED, MULTIPLIED = 8, 4
RELATIVE_NUMBERS, RELATIVE_GROUPS = 4, 3


@stored("arithmetic")
@dataclass(frozen=True)
class Arithmetic:
    """Ratios and differences of some pairs of numbers, and products and sums of others."""

    opposed: Ints  # pairs by (first, second)
    joined: Ints

    def __call__(self, by_column: Floats) -> list[Floats]:
        (first, second), (one, other) = by_column[self.opposed.T], by_column[self.joined.T]
        return [first / second, first - second, one * other, one + other]

    def describe(self, labels: list[str]) -> list[str]:
        kinds = (("/", self.opposed), ("-", self.opposed), ("*", self.joined), ("+", self.joined))
        return [f"{labels[first]} {sign} {labels[second]}" for sign, pairs in kinds for first, second in pairs]


@stored("relative")
@dataclass(frozen=True)
class Relative:
    """Numbers over their usual size in the row's cell."""

    numbers: Ints
    ways: Ints
    usual: Floats  # numbers by cells

    @classmethod
    def fit(cls, by_column: Floats, numbers: list[int], cells: Ints, ways: list[int]) -> Self:
        chosen = cells[ways].ravel()
        usual = np.empty((len(numbers), chosen.max(initial=0) + MAX_BANDS + 2), np.float32)
        for row, sizes in zip(usual, np.abs(by_column[numbers]), strict=True):
            known = np.tile(~np.isnan(sizes), len(ways))
            totals = np.bincount(chosen[known], np.tile(sizes, len(ways))[known], len(row))
            # One row of the overall mean stands in where a cell is empty.
            row[:] = (totals + np.nanmean(sizes, dtype=float)) / (np.bincount(chosen[known], minlength=len(row)) + 1)
        return cls(np.array(numbers, np.intp), np.array(ways, np.intp), usual)

    def __call__(self, by_column: Floats, cells: Ints) -> Floats:
        ratios = by_column[self.numbers, None] / self.usual.take(cells[self.ways], axis=1)
        return ratios.reshape(-1, cells.shape[1])


@stored("engineered")
@dataclass(frozen=True)
class Engineered:
    series: NumberedColumns
    sources: Ints  # the most important columns, best first; the parts below count columns in this order
    cells: Cells
    lifts: Floats  # by cell
    counted_ways: Ints
    counts: Floats  # by cell
    relative: Relative
    arithmetic: Arithmetic
    columns: tuple[Column, ...]  # the new ones

    @classmethod
    def fit(cls, rows: Matrix, labels: Ints, groups: Ints, seed: int) -> tuple[Self, Matrix]:
        """Also gives the training rows widened. Their target means come from the rows of other groups only."""
        series = NumberedColumns.among(rows.columns)
        summarised = rows.beside(Matrix(series(rows).T, _columns(series.labels))) if series.members else rows
        ranked = np.argsort(-boosted_gains(summarised, labels, seed), kind="stable")
        # An encoding or a ratio of a column would not keep its direction.
        sources = ranked[[not summarised.columns[index].direction for index in ranked]][:ENCODED]
        best = summarised.select(sources)
        by_column = np.ascontiguousarray(best.values.T)
        coders = [Coder.fit(values, column) for values, column in zip(by_column, best.columns, strict=True)]
        varied = [index for index, coder in enumerate(coders) if coder.distinct > 1]
        many_valued = [index for index in varied if coders[index].distinct > 2]
        coded = [index for index in many_valued if coders[index].exact]
        numbers = [index for index in many_valued if best.columns[index].levels is None]
        ways = [*combinations(coded, 1), *combinations(varied[:PAIRED], 2), *combinations(varied[:TRIPLED], 3)]

        cells = Cells.of(coders, ways)
        placed = cells(by_column)
        lifts, out_of_fold = target_lifts(placed, cells.starts[-1], labels, inner_folds(groups, seed), rows.weights)
        counted = np.arange(min(len(coded), COUNTED))
        counts = np.bincount(placed[counted].ravel(), minlength=cells.starts[len(counted)]).astype(np.float32)
        amounts = [index for index in numbers if coders[index].distinct > MAX_BANDS][:RELATIVE_NUMBERS]
        classes = [way for way, index in enumerate(coded) if len(coders[index].edges) <= MAX_BANDS][:RELATIVE_GROUPS]
        relative = Relative.fit(by_column, amounts, placed, classes)
        arithmetic = Arithmetic(_pairs(numbers[:DIVIDED]), _pairs(numbers[:MULTIPLIED]))

        labelled = [column.label for column in best.columns]
        described = [
            *series.labels,
            *("risk by " + " and ".join(labelled[index] for index in way) for way in ways),
            *(f"how common the {labelled[coded[way]]} is" for way in counted),
            *(f"{labelled[each]} for its {labelled[coded[way]]}" for each, way in product(amounts, classes)),
            *arithmetic.describe(labelled),
        ]
        fitted = cls(series, sources, cells, lifts, counted, counts, relative, arithmetic, _columns(described))
        return fitted, fitted._widen(rows, out_of_fold)

    def transform(self, rows: Matrix) -> Matrix:
        """The rows with the new columns after their own."""
        return self._widen(rows, None)

    def _widen(self, rows: Matrix, lifts: Floats | None) -> Matrix:
        values = np.empty((len(rows), len(rows.columns) + len(self.columns)), np.float32)
        summaries = self.series(rows)
        width = len(rows.columns) + len(summaries)
        np.concatenate([rows.values, summaries.T], axis=1, out=values[:, :width])
        for block in blocks(len(rows), len(self.columns)):
            by_column = values[block].T[self.sources]
            cells = self.cells(by_column)
            encoded = self.lifts.take(cells) if lifts is None else lifts[:, block]
            with np.errstate(all="ignore"):
                computed = self.relative(by_column, cells), *self.arithmetic(by_column)
            new = np.concatenate([encoded, self.counts.take(cells[self.counted_ways]), *computed])
            values[block, width:] = new.clip(-1e30, 1e30, out=new).T  # a ratio to zero stays the most extreme one
        return replace(rows, values=values, columns=rows.columns + self.columns)


def _columns(labels: list[str]) -> tuple[Column, ...]:
    return tuple(Column(f"{FEATURE_SET}_{n}", label, FEATURE_SET, label) for n, label in enumerate(labels, 1))


def _pairs(columns: list[int]) -> Ints:
    return np.array(list(combinations(columns, 2)), np.intp).reshape(-1, 2)

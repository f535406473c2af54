"""The best rule on a single column: what a team could do with no model at all."""

from dataclasses import dataclass
from statistics import fmean, mode

import numpy as np

from stagewise.arrays import Floats, Ints
from stagewise.evaluation.bins import BLANK, Bins, enough_rows, shrunk_means, totals
from stagewise.features.matrix import Matrix
from stagewise.risks import auc, has_both_outcomes, weights_of

MAX_ROWS = 10_000  # to choose the rule on; it is judged on all rows
_REACH = 5  # bands


@dataclass(frozen=True)
class Baseline:
    label: str  # of the column that most folds chose
    auc: float


@dataclass(frozen=True)
class OneRule:
    """Ranks rows by how often those in the same band of one column were positive."""

    column: int
    bands: Bins
    rates: Floats

    @classmethod
    def fit(cls, rows: Matrix, labels: Ints) -> "OneRule":
        seen = enough_rows(rows, MAX_ROWS)
        bins, weights = Bins.fit(rows.take(seen)), rows.weights_or_ones[seen]
        binned = bins.of(rows.values[seen])
        return cls.best(rows, bins, totals(binned, weights * labels[seen]), totals(binned, weights))

    @classmethod
    def best(cls, rows: Matrix, bins: Bins, positives: Floats, counts: Floats) -> "OneRule":
        is_number = np.array([[column.levels is None] for column in rows.columns])
        rates = shrunk_means(*(np.where(is_number, _with_neighbours(each), each) for each in (positives, counts)))
        column = int(np.argmax(_pairs_ranked_rightly(rates, positives, counts - positives)))
        return cls(column, Bins(bins.edges[:, column]), rates[column])

    def risk(self, rows: Matrix) -> Floats:
        return self.rates[self.bands.of(rows.values[:, self.column])]


def one_column_baseline(rows: Matrix, labels: Ints, folds: Ints) -> Baseline | None:
    """Each fold is judged by the rule from the other folds. None if no fold has both outcomes on both sides."""
    seen = enough_rows(rows, MAX_ROWS)
    bins = Bins.fit(rows.take(seen))
    binned = bins.of(rows.values[seen])
    weights = rows.weights_or_ones[seen]
    cases = weights * labels[seen]
    positives, counts = totals(binned, cases), totals(binned, weights)
    chosen, aucs = [], []
    for fold in np.unique(folds):
        held_out, own = folds == fold, folds[seen] == fold
        if not (has_both_outcomes(labels[held_out]) and has_both_outcomes(labels[seen][~own])):
            continue
        rule = OneRule.best(
            rows, bins, positives - totals(binned[own], cases[own]), counts - totals(binned[own], weights[own])
        )
        chosen.append(rows.columns[rule.column].label)
        aucs.append(auc(labels[held_out], rule.risk(rows)[held_out], weights_of(held_out, rows.weights)))
    return Baseline(mode(chosen), fmean(aucs)) if aucs else None


def _with_neighbours(by_band: Floats) -> Floats:
    """A number's bands are too narrow to be judged alone on a few hundred rows."""
    distance = np.abs(np.subtract.outer(np.arange(BLANK), np.arange(BLANK)))
    return np.column_stack([by_band[:, :BLANK] @ np.maximum(1 - distance / _REACH, 0), by_band[:, BLANK]])


def _pairs_ranked_rightly(rates: Floats, positives: Floats, negatives: Floats) -> Floats:
    order = np.argsort(rates, axis=1)
    positives, negatives = (np.take_along_axis(each, order, axis=1) for each in (positives, negatives))
    return (positives * (np.cumsum(negatives, axis=1) - negatives / 2)).sum(axis=1)

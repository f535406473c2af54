"""Naive Bayes, with a kernel or a normal density for each number."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat
from scipy.special import expit

from stagewise.arrays import Floats, Ints, Mask
from stagewise.features.dense import blocks
from stagewise.features.matrix import Matrix
from stagewise.learners._linear import platt_scale
from stagewise.learners.base import FittedModel, Learner
from stagewise.learners.stopping import Stopping
from stagewise.risks import in_rows
from stagewise.storage import stored

if TYPE_CHECKING:
    import optuna

GRID_POINTS = 512
FLOOR = 1e-6  # under any probability, so that no single value has a veto


@stored("evidence")
@dataclass(frozen=True)
class Evidence:
    """Each column's log likelihood ratio, as a table: its blank, then its levels or an even grid over its range."""

    low: Floats
    step: Floats
    last: Ints  # each column's last point, counted from 0
    starts: Ints  # of each column's blank in `ratios`
    ratios: Floats

    def total(self, values: Floats) -> Floats:
        totals = np.empty(len(values))
        for block in blocks(*values.shape):
            position = np.clip((values[block] - self.low) / self.step, 0, self.last)
            position = np.fmax(position + 1, 0) + self.starts
            below = position.astype(np.intp)
            lower, upper = self.ratios.take(below), self.ratios.take(below + 1, mode="clip")
            totals[block] = (lower + (position - below) * (upper - lower)).sum(axis=1)
        return totals


@stored("naive_bayes")
@dataclass(frozen=True)
class NaiveBayesModel:
    evidence: Evidence
    slope: float  # related columns repeat their evidence, and taken whole it would round to a risk of 0 or 1
    intercept: float

    def predict(self, rows: Matrix) -> Floats:
        return expit(self.slope * self.evidence.total(rows.values) + self.intercept)


class NaiveBayes(Learner):
    laplace: NonNegativeFloat = 1.0  # added to the count of each level
    kernel: bool = True
    bandwidth: PositiveFloat = 1.0  # times Scott's rule

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> FittedModel:
        positive, weights, grids, tables = labels == 1, rows.weights_or_ones, [], []
        for values, column in zip(rows.values.T, rows.columns, strict=True):
            known = ~np.isnan(values)
            present = values[known].astype(float)
            classes = [(present[side], weights[known][side]) for side in (positive[known], ~positive[known])]
            if column.levels is None:
                low, high = (present.min(), present.max()) if len(present) else (0.0, 0.0)
                step = (high - low) / (GRID_POINTS - 1) or 1.0
                chances = [self._density((each - low) / step, counts) for each, counts in classes]
            else:
                low, step = 0.0, 1.0
                chances = [self._shares(each, counts, max(len(column.levels), 1)) for each, counts in classes]
            blank_ratio, known_ratio = _blank_ratios(known, positive, weights)
            ratios = np.log(chances[0] + FLOOR) - np.log(chances[1] + FLOOR) + known_ratio
            grids.append((low, step))
            tables.append(np.append(blank_ratio, ratios))
        sizes = np.array([len(table) for table in tables])
        lows, steps = np.array(grids).T
        evidence = Evidence(lows, steps, sizes - 2, np.cumsum(sizes) - sizes, np.concatenate(tables))
        return NaiveBayesModel(evidence, *platt_scale(evidence.total(rows.values), labels, weights))

    def _shares(self, codes: Floats, weights: Floats, levels: int) -> Floats:
        counts = np.bincount(codes.astype(np.intp), weights, levels) + self.laplace
        return counts / (counts.sum() or 1)

    def _density(self, positions: Floats, weights: Floats) -> Floats:
        """One class's density at each point of the grid, from its values in units of the grid."""
        if not len(positions):
            return np.full(GRID_POINTS, 1 / GRID_POINTS)
        mean, rows = np.average(positions, weights=weights), in_rows(weights).sum()
        variance = np.average(np.square(positions - mean), weights=weights)
        spread = np.sqrt(variance * rows / (rows - 1)) if rows > 1 else GRID_POINTS
        if not self.kernel:
            return _normal(np.arange(GRID_POINTS) - mean, spread)
        below = np.minimum(positions.astype(np.intp), GRID_POINTS - 2)
        beyond = positions - below
        mass = np.bincount(below, weights * (1 - beyond), GRID_POINTS)
        mass += np.bincount(below + 1, weights * beyond, GRID_POINTS)
        bump = _normal(np.arange(1.0 - GRID_POINTS, GRID_POINTS), self.bandwidth * spread * rows**-0.2)
        return np.convolve(bump, mass / weights.sum(), mode="valid")

    @classmethod
    def search_space(cls, trial: "optuna.Trial") -> dict[str, Any]:
        return {
            "laplace": trial.suggest_float("laplace", 0.1, 10, log=True),
            "kernel": trial.suggest_categorical("kernel", [True, False]),
            "bandwidth": trial.suggest_float("bandwidth", 0.3, 4, log=True),
        }


def _normal(offsets: Floats, spread: float) -> Floats:
    spread = max(spread, 0.5)  # the grid cannot show a narrower one
    return np.exp(-np.minimum(np.square(offsets / spread) / 2, 100)) / (spread * np.sqrt(2 * np.pi))


def _blank_ratios(known: Mask, positive: Mask, weights: Floats) -> Floats:
    """The log likelihood ratio of being blank, and of not being so. Both are 0 if training had no blank."""
    overall = np.bincount(known, weights, 2) / weights.sum() + FLOOR
    counts = [np.bincount(known[rows], weights[rows], 2) for rows in (positive, ~positive)]
    shares = [(each + overall) / (each.sum() + 1) for each in counts]
    return np.zeros(2) if known.all() else np.log(shares[0] / shares[1])

"""How good a risk is: its ranking, with DeLong's intervals, and its calibration."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stagewise.arrays import Floats, Ints, Mask
from stagewise.risks import average_precision, flagged_by_threshold, or_ones, placements, row_losses, weights_of

Z_95 = 1.959964
REDUNDANT_ABOVE = 0.8  # two models whose risks correlate more than this add little to each other
_DRAWS = 40


@dataclass(frozen=True)
class Estimate:
    """A value with its standard error. `low` and `high` bound the 95% interval."""

    value: float
    error: float
    limits: tuple[float, float] = (-math.inf, math.inf)  # of the values that the measure can take

    @property
    def low(self) -> float:
        return max(self.value - Z_95 * self.error, self.limits[0])

    @property
    def high(self) -> float:
        return min(self.value + Z_95 * self.error, self.limits[1])


@dataclass(frozen=True)
class Curve:
    """What flagging `risk >= threshold` gives, for every distinct risk from the highest down."""

    thresholds: Floats
    hits: Floats
    false_alarms: Floats

    @classmethod
    def of(cls, labels: Ints, risk: Floats, weights: Floats | None = None) -> "Curve":
        return cls(*flagged_by_threshold(labels, risk, weights))

    @property
    def recall(self) -> Floats:
        return self.hits / self.hits[-1]

    @property
    def false_alarm_rate(self) -> Floats:
        return self.false_alarms / self.false_alarms[-1]

    @property
    def precision(self) -> Floats:
        return self.hits / (self.hits + self.false_alarms)


@dataclass(frozen=True)
class Calibration:
    """Predicted against observed, for each tenth of the risk scale that holds any row."""

    predicted: Floats
    observed: Floats
    rows: Ints
    weights: Floats

    @classmethod
    def of(cls, labels: Ints, risk: Floats, weights: Floats | None = None) -> "Calibration":
        tenth = np.clip((risk * 10).astype(np.intp), 0, 9)
        rows, counts = np.bincount(tenth), or_ones(weights, len(labels))
        totals, predicted, observed = (np.bincount(tenth, counts * each)[rows > 0] for each in (1, risk, labels))
        return cls(predicted / totals, observed / totals, rows[rows > 0], totals.astype(float))


def auc_estimate(labels: Ints, risk: Floats, persons: Ints | None = None, weights: Floats | None = None) -> Estimate:
    """AUC with DeLong's error. The rows of one person count as one cluster (Obuchowski)."""
    return replace(_delong(labels, placements(labels, risk, weights), persons, weights), limits=(0, 1))


def auc_gain(
    labels: Ints, risk: Floats, baseline_risk: Floats, persons: Ints | None = None, weights: Floats | None = None
) -> Estimate:
    """How far the AUC of `risk` lies above that of `baseline_risk` on the same rows, with the paired error."""
    gains = placements(labels, risk, weights) - placements(labels, baseline_risk, weights)
    return _delong(labels, gains, persons, weights)


def log_loss_gain(
    labels: Ints, risk: Floats, baseline_risk: Floats, persons: Ints | None = None, weights: Floats | None = None
) -> Estimate:
    """How far the log loss of `risk` lies below that of `baseline_risk`."""
    return mean_estimate(row_losses(labels, baseline_risk) - row_losses(labels, risk), persons, weights)


def average_precision_gain(
    labels: Ints, risk: Floats, baseline_risk: Floats, persons: Ints | None = None, weights: Floats | None = None
) -> Estimate:
    """The error is that of a Bayesian bootstrap over people, which never loses a rare class."""

    def gain(counts: Floats) -> float:
        return average_precision(labels, risk, counts) - average_precision(labels, baseline_risk, counts)

    person = np.arange(len(labels)) if persons is None else np.unique(persons, return_inverse=True)[1]
    random, counts = np.random.default_rng(0), or_ones(weights, len(labels))
    draws = [gain(counts * random.exponential(size=person.max() + 1)[person]) for _ in range(_DRAWS)]
    return Estimate(gain(counts), float(np.std(draws, ddof=1)))


def mean_estimate(values: Floats, persons: Ints | None = None, weights: Floats | None = None) -> Estimate:
    """A mean with its error, clustered by person."""
    return Estimate(float(np.average(values, weights=weights)), _clustered_error(_influence(values, weights), persons))


def brier(labels: Ints, risk: Floats, weights: Floats | None = None) -> float:
    return float(np.average((risk - labels) ** 2, weights=weights))


def calibration_error(labels: Ints, risk: Floats, weights: Floats | None = None) -> float:
    """The expected calibration error, over ten bins of equal width."""
    bins = Calibration.of(labels, risk, weights)
    return float(np.average(np.abs(bins.predicted - bins.observed), weights=bins.weights))


def precision_recall(labels: Ints, flagged: Mask, weights: Floats | None = None) -> tuple[float, float]:
    """The share of flagged rows that are positive, and of positive rows that are flagged; 0 where there are none."""
    counts, positive = or_ones(weights, len(labels)), labels == 1
    hits = counts[flagged & positive].sum()
    return (float(hits / counts[flagged].sum()), float(hits / counts[positive].sum())) if hits else (0.0, 0.0)


def correlations(risks: Sequence[Floats | Ints]) -> Floats:
    """Pearson's correlation of each pair, on the rows that all of them cover. A constant risk correlates with none."""
    stacked = np.array(risks, dtype=float)
    covered = stacked.compress(np.isfinite(stacked).all(axis=0), axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.nan_to_num(np.atleast_2d(np.corrcoef(covered)))


def count_people(persons: Ints) -> int:
    return int(np.count_nonzero(np.diff(np.sort(persons)))) + (len(persons) > 0)


def _delong(labels: Ints, placed: Floats, persons: Ints | None, weights: Floats | None) -> Estimate:
    positive = labels == 1
    influence = np.empty(len(labels))
    for side in (positive, ~positive):
        influence[side] = _influence(placed[side], weights_of(side, weights))
    value = np.average(placed[positive], weights=weights_of(positive, weights))
    return Estimate(float(value), _clustered_error(influence, persons))


def _influence(values: Floats, weights: Floats | None) -> Floats:
    """Each value's part in the error of their mean: the squares sum to its variance."""
    counts = or_ones(weights, len(values))
    deviations = (values - np.average(values, weights=weights)) * (counts / counts.mean())
    return deviations / math.sqrt(len(values) * max(len(values) - 1, 1))


def _clustered_error(influence: Floats, persons: Ints | None) -> float:
    if persons is not None:
        influence = np.bincount(np.unique(persons, return_inverse=True)[1], influence).astype(float)
    return math.sqrt(np.square(influence).sum())

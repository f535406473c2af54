"""How good a risk is: its ranking, with DeLong's intervals, and its calibration."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stagewise.arrays import Floats, Ints, Mask
from stagewise.risks import require_both_outcomes, share_below

Z_95 = 1.959964
REDUNDANT_ABOVE = 0.8  # two models whose risks correlate more than this add little to each other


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
    hits: Ints
    false_alarms: Ints

    @classmethod
    def of(cls, labels: Ints, risk: Floats) -> "Curve":
        require_both_outcomes(labels)
        order = np.argsort(risk)[::-1]
        ends = np.flatnonzero(np.append(np.diff(risk[order]) != 0, True))
        hits = np.cumsum(labels[order], dtype=np.int64)[ends]
        return cls(risk[order][ends], hits, ends + 1 - hits)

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

    @classmethod
    def of(cls, labels: Ints, risk: Floats) -> "Calibration":
        tenth = np.clip((risk * 10).astype(np.intp), 0, 9)
        rows = np.bincount(tenth)
        used = rows > 0
        predicted, observed = (np.bincount(tenth, each)[used] / rows[used] for each in (risk, labels))
        return cls(predicted, observed, rows[used])


def auc_estimate(labels: Ints, risk: Floats, persons: Ints | None = None) -> Estimate:
    """AUC with DeLong's error. The rows of one person count as one cluster (Obuchowski)."""
    return replace(_delong(labels, _placements(labels, risk), persons), limits=(0, 1))


def auc_gain(labels: Ints, risk: Floats, baseline_risk: Floats, persons: Ints | None = None) -> Estimate:
    """How far the AUC of `risk` lies above that of `baseline_risk` on the same rows, with the paired error."""
    return _delong(labels, _placements(labels, risk) - _placements(labels, baseline_risk), persons)


def mean_estimate(values: Floats, persons: Ints | None = None) -> Estimate:
    """A mean with its error, clustered by person."""
    return Estimate(float(values.mean()), _clustered_error(_influence(values), persons))


def average_precision(labels: Ints, risk: Floats) -> float:
    curve = Curve.of(labels, risk)
    return float(np.diff(curve.recall, prepend=0) @ curve.precision)


def brier(labels: Ints, risk: Floats) -> float:
    return float(np.mean((risk - labels) ** 2))


def calibration_error(labels: Ints, risk: Floats) -> float:
    """The expected calibration error, over ten bins of equal width."""
    bins = Calibration.of(labels, risk)
    return float(np.average(np.abs(bins.predicted - bins.observed), weights=bins.rows))


def precision_recall(labels: Ints, flagged: Mask) -> tuple[float, float]:
    """The share of flagged rows that are positive, and of positive rows that are flagged; 0 where there are none."""
    hits = int(labels[flagged].sum())
    return hits / max(int(flagged.sum()), 1), hits / max(int(labels.sum()), 1)


def correlations(risks: Sequence[Floats | Ints]) -> Floats:
    """Pearson's correlation of each pair, on the rows that all of them cover. A constant risk correlates with none."""
    stacked = np.array(risks, dtype=float)
    covered = stacked.compress(np.isfinite(stacked).all(axis=0), axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.nan_to_num(np.atleast_2d(np.corrcoef(covered)))


def count_people(persons: Ints) -> int:
    return int(np.count_nonzero(np.diff(np.sort(persons)))) + (len(persons) > 0)


def _placements(labels: Ints, risk: Floats) -> Floats:
    """For each row, the share of the other class against which it is ranked rightly."""
    require_both_outcomes(labels)
    order = np.argsort(risk)
    positives, negatives = order[labels[order] == 1], order[labels[order] != 1]
    placements = np.empty(len(risk))
    placements[positives] = share_below(risk[positives], risk[negatives])
    placements[negatives] = 1 - share_below(risk[negatives], risk[positives])
    return placements


def _delong(labels: Ints, placements: Floats, persons: Ints | None) -> Estimate:
    positive = labels == 1
    influence = np.empty(len(labels))
    for side in (positive, ~positive):
        influence[side] = _influence(placements[side])
    return Estimate(float(placements[positive].mean()), _clustered_error(influence, persons))


def _influence(values: Floats) -> Floats:
    """Each value's part in the error of their mean: the squares sum to its variance."""
    return (values - values.mean()) / math.sqrt(len(values) * max(len(values) - 1, 1))


def _clustered_error(influence: Floats, persons: Ints | None) -> float:
    if persons is not None:
        influence = np.bincount(np.unique(persons, return_inverse=True)[1], influence).astype(float)
    return math.sqrt(np.square(influence).sum())

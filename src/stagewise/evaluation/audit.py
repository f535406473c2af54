"""Does the model serve some group worse than the others?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from itertools import pairwise
from statistics import NormalDist

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints, Mask
from stagewise.evaluation.metrics import Estimate, auc_estimate, count_people, mean_estimate
from stagewise.risks import in_rows, or_ones

MIN_PER_OUTCOME = 20  # a group with fewer people of either outcome is too small to judge
MIN_NAMED = 10  # a group of fewer people is pooled, since its name could point to a person
MAX_GROUPS = 20  # per column; numbers with more values are cut into quarters
FALSE_FINDING_RATE = 0.01  # for the whole audit, shared among its comparisons (Bonferroni)
POOLED = "(other, smaller groups)"


class Measure(Enum):
    """What is compared: its heading, and the least gap that is worth a finding, negative where less is worse."""

    AUC = "AUC", -0.03
    MISS_RATE = "Missed", 0.05
    FALSE_ALARM_RATE = "False alarms", 0.05
    CALIBRATION = "Predicted minus actual", 0.03

    def __init__(self, heading: str, least_gap: float) -> None:
        self.heading, self.least_gap = heading, least_gap

    def show(self, value: float) -> str:
        if self is Measure.CALIBRATION:
            return f"{value:+z.1%}"
        return format(value, ".3f" if self is Measure.AUC else ".0%")


@dataclass(frozen=True)
class Finding:
    measure: Measure
    value: float
    others: float

    def __str__(self) -> str:
        match self.measure:
            case Measure.AUC:
                return f"ranked less well (AUC {self.value:.2f} against {self.others:.2f})"
            case Measure.MISS_RATE:
                return f"missed more often ({self.value:.0%} against {self.others:.0%})"
            case Measure.FALSE_ALARM_RATE:
                return f"flagged in error more often ({self.value:.0%} against {self.others:.0%})"
            case Measure.CALIBRATION:
                return f"risk {'over' if self.value > 0 else 'under'}stated by {abs(self.value) * 100:.0f} points"


@dataclass(frozen=True)
class Group:
    column: str
    name: str
    rows: int
    weight: float  # of all its rows
    estimates: dict[Measure, Estimate]  # empty if the group is too small
    findings: tuple[Finding, ...] = ()

    @property
    def too_small(self) -> bool:
        return not self.estimates


def audit(
    groups: pl.DataFrame,
    labels: Ints,
    risk: Floats,
    flagged: Mask,
    persons: Ints | None = None,
    weights: Floats | None = None,
) -> list[Group]:
    """Measure each group of each column, and find where it fares clearly worse than that column's other groups."""
    persons = np.arange(len(labels)) if persons is None else persons
    counts = or_ones(weights, len(labels))

    def estimates(rows: Ints) -> dict[Measure, Estimate]:
        return _estimates(labels[rows], risk[rows], flagged[rows], persons[rows], counts[rows])

    measured = [
        Group(column.name, name, len(rows), float(counts[rows].sum()), estimates(rows))
        for column in groups
        for name, rows in _split(column, persons)
    ]
    judged = [group for group in measured if not group.too_small]
    critical = -NormalDist().inv_cdf(FALSE_FINDING_RATE / max(2 * len(Measure) * len(judged), 1))
    return [replace(group, findings=tuple(_findings(group, judged, critical))) for group in measured]


def _split(column: pl.Series, persons: Ints) -> list[tuple[str, Ints]]:
    values = column.fill_nan(None) if column.dtype.is_float() else column
    table = pl.DataFrame({"value": values, "name": _names(values), "person": persons}).with_row_index("rows")
    groups = table.group_by("name").agg("rows", pl.col("value").min(), people=pl.col("person").n_unique())
    groups = groups.sort("value", nulls_last=True).with_columns(
        named=(pl.col("people") >= MIN_NAMED) & (pl.col("people").rank("ordinal", descending=True) <= MAX_GROUPS)
    )
    named, pooled = groups.filter("named"), groups.filter(~pl.col("named"))
    split = [(name, rows.to_numpy()) for name, rows in zip(named["name"], named["rows"], strict=True)]
    return [*split, (POOLED, pooled["rows"].explode().to_numpy())] if pooled.height else split


def _names(values: pl.Series) -> pl.Series:
    if values.dtype.is_numeric() and values.n_unique() > MAX_GROUPS:
        numbers = values.cast(pl.Float64).to_numpy()
        edges = np.unique(np.nanquantile(numbers, [0.25, 0.5, 0.75], method="lower"))
        above = [f"over {low:g}, up to {high:g}" for low, high in pairwise(edges)]
        bands = pl.Series([f"up to {edges[0]:g}", *above, f"over {edges[-1]:g}"])
        values = bands.gather(np.searchsorted(edges, numbers)).set(values.is_null(), None)
    return values.cast(pl.String).fill_null("(blank)")


def _estimates(labels: Ints, risk: Floats, flagged: Mask, persons: Ints, weights: Floats) -> dict[Measure, Estimate]:
    positive = labels == 1
    if min(count_people(persons[positive]), count_people(persons[~positive])) < MIN_PER_OUTCOME:
        return {}
    return {
        Measure.AUC: auc_estimate(labels, risk, persons, weights),
        Measure.MISS_RATE: _rate(~flagged[positive], persons[positive], weights[positive]),
        Measure.FALSE_ALARM_RATE: _rate(flagged[~positive], persons[~positive], weights[~positive]),
        Measure.CALIBRATION: mean_estimate(risk - labels, persons, weights),
    }


def _rate(happened: Mask, persons: Ints, weights: Floats) -> Estimate:
    """The error is at least Agresti and Coull's, so that a rate of 0 or 1 is not taken as certain."""
    rate, rows = mean_estimate(happened.astype(float), persons, weights), in_rows(weights).sum()
    padded = (rate.value * rows + 2) / (rows + 4)
    return Estimate(rate.value, max(rate.error, math.sqrt(padded * (1 - padded) / (rows + 4))), (0, 1))


def _findings(group: Group, judged: list[Group], critical: float) -> Iterator[Finding]:
    others = [other for other in judged if other.column == group.column and other is not group]
    if not others:
        return
    weights = np.array([other.weight for other in others]) / sum(other.weight for other in others)
    for measure, own in group.estimates.items():
        rest = float(weights @ [other.estimates[measure].value for other in others])
        error = math.hypot(own.error, *(weights * [other.estimates[measure].error for other in others]))
        gap = own.value - rest
        if measure is Measure.CALIBRATION:
            # It can be wrong either way, and only as far as the group is itself off does it have a complaint.
            gap = min(abs(gap), abs(own.value)) if gap * own.value > 0 else 0.0
        if gap / measure.least_gap >= 1 and abs(gap) > critical * error:
            yield Finding(measure, own.value, rest)

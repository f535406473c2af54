"""Who is flagged: everyone at or above a threshold, or as many people as the advisers can contact."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from stagewise.arrays import Floats, Ints, Mask
from stagewise.errors import StagewiseError
from stagewise.evaluation.metrics import Curve
from stagewise.risks import weights_of


def corner_threshold(labels: Ints, risk: Floats, weights: Floats | None = None) -> float:
    """The threshold whose ROC point lies nearest the perfect corner."""
    curve = Curve.of(labels, risk, weights)
    return float(curve.thresholds[np.argmin(np.hypot(1 - curve.recall, curve.false_alarm_rate))])


def recall_threshold(labels: Ints, risk: Floats, recall: float, weights: Floats | None = None) -> float:
    """The highest threshold that finds at least this share of the positive rows."""
    if not 0 < recall <= 1:
        raise StagewiseError(f"The wanted recall must be above 0 and at most 1, such as 0.8; got {recall}.")
    curve = Curve.of(labels, risk, weights)
    return float(curve.thresholds[np.searchsorted(curve.recall, recall)])


def sensitivity_specificity(
    labels: Ints, risk: Floats, threshold: float, weights: Floats | None = None
) -> tuple[float, float]:
    flagged = risk >= threshold
    found, false_alarms = (
        np.average(flagged[side], weights=weights_of(side, weights)) for side in (labels == 1, labels == 0)
    )
    return float(found), float(1 - false_alarms)


@dataclass(frozen=True)
class Capacity:
    """How many people can be contacted: a count, or a percentage of the people present.

    >>> Capacity.parse("2").flag(np.array([0.9, 0.8, 0.7, 0.6]), persons=np.array([5, 5, 6, 7])).tolist()
    [True, True, True, False]
    """

    amount: Fraction
    is_percentage: bool

    @classmethod
    def parse(cls, text: str) -> "Capacity":
        if match := re.fullmatch(r"(\d{1,12})|(\d{1,3}(?:\.\d{1,6})?) ?%", text.strip()):
            count, percentage = match.groups()
            amount = Fraction(count or percentage)
            if amount > 0 and (count or amount <= 100):
                return cls(amount, is_percentage=not count)
        raise StagewiseError(f"A capacity is a number of people, such as 200, or a share, such as 10%; got {text!r}.")

    def people(self, present: int) -> int:
        """A percentage rounds up, so that a small cohort is not passed over."""
        return min(present, math.ceil(self.amount * present / 100 if self.is_percentage else self.amount))

    def flag(self, risk: Floats, persons: Ints | None, cohorts: Ints | None = None, free: Mask | None = None) -> Mask:
        """Flag rows from the riskiest down, and stop before the first person too many; in each cohort, if given.

        Among equal risks the lower person number comes first. Without `persons` each row is a person.
        A person whose rows are `free` is flagged in their turn, but takes up no place.
        """
        persons = np.arange(len(risk)) if persons is None else persons
        cohorts = np.zeros(len(risk), dtype=int) if cohorts is None else cohorts
        order = np.lexsort((persons, -risk, cohorts))
        flagged = np.zeros(len(risk), dtype=bool)
        for rows in np.split(order, np.flatnonzero(np.diff(cohorts[order])) + 1):
            first_rows = np.sort(np.unique(persons[rows], return_index=True)[1])
            counted = first_rows if free is None else first_rows[~free[rows[first_rows]]]
            stop = np.append(counted, len(rows))[min(self.people(len(first_rows)), len(counted))]
            flagged[rows[:stop]] = True
        return flagged

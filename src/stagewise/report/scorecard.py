"""How well some risks did: by their ranking, at the default flag, and in lists of a few lengths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stagewise.arrays import Floats, Ints, Mask
from stagewise.evaluation import metrics
from stagewise.evaluation.flagging import Capacity, sensitivity_specificity
from stagewise.risks import or_ones

LENGTHS = (10, 20, 50, 100, 200, 500, 1_000, 2_000, 5_000, 10_000, 20_000, 50_000, 100_000, 200_000, 500_000)
USUAL_LENGTH = 200
MAX_LISTS = 8


@dataclass(frozen=True)
class Reach:
    """What a list of the riskiest people holds."""

    people: int
    rows: int
    cases: int
    by_chance: int  # the cases in as many rows drawn at random
    precision: float
    recall: float


@dataclass(frozen=True)
class Scorecard:
    labels: Ints
    risk: Floats
    threshold: float
    persons: Ints | None = None
    weights: Floats | None = None

    @property
    def rows(self) -> int:
        return len(self.labels)

    @cached_property
    def people(self) -> int:
        return self.rows if self.persons is None else metrics.count_people(self.persons)

    @property
    def base_rate(self) -> float:
        return float(np.average(self.labels, weights=self.weights))

    @property
    def cases(self) -> int:
        return round(self.base_rate * self.rows)

    @cached_property
    def auc(self) -> metrics.Estimate:
        return metrics.auc_estimate(self.labels, self.risk, self.persons, self.weights)

    @cached_property
    def curve(self) -> metrics.Curve:
        """Its weights add up to the rows, which the page counts in."""
        weights = or_ones(self.weights, self.rows)
        return metrics.Curve.of(self.labels, self.risk, weights / weights.mean())

    @property
    def flagged(self) -> Mask:
        return self.risk >= self.threshold

    @property
    def flagged_share(self) -> float:
        return float(np.average(self.flagged, weights=self.weights))

    @property
    def precision(self) -> float:
        return metrics.precision_recall(self.labels, self.flagged, self.weights)[0]

    @property
    def recall(self) -> float:
        return metrics.precision_recall(self.labels, self.flagged, self.weights)[1]

    @property
    def false_alarm_rate(self) -> float:
        return 1 - sensitivity_specificity(self.labels, self.risk, self.threshold, self.weights)[1]

    @cached_property
    def lists(self) -> list[Reach]:
        """Of round lengths up to half of the people, with the usual one among them where that fits."""
        lengths = [each for each in LENGTHS if each <= self.people / 2] or [max(self.people // 2, 1)]
        longest = lengths[-MAX_LISTS:]
        return [self._reach(each) for each in lengths if each in longest or each == USUAL_LENGTH]

    @property
    def usual_list(self) -> Reach:
        return [each for each in self.lists if each.people <= USUAL_LENGTH][-1]

    def _reach(self, people: int) -> Reach:
        """The list is as long as `predict --top` makes it. Rows that tie at its end count in part."""
        rows, curve = int(Capacity.parse(str(people)).flag(self.risk, self.persons).sum()), self.curve
        cases = float(np.interp(rows, np.append(0, curve.hits + curve.false_alarms), np.append(0, curve.hits)))
        return Reach(people, rows, round(cases), round(self.base_rate * rows), cases / rows, cases / curve.hits[-1])

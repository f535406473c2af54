"""Who is compared with whom."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from stagewise.arrays import Floats, Ints, Mask
from stagewise.data.dataset import Coded, Dataset
from stagewise.features.groups import Groups
from stagewise.features.layout import places, positions
from stagewise.storage import stored

MIN_PEERS = 5  # the statistics of fewer people are mostly noise, and all but name them
NO_COHORT = ""


def cohorts_of(dataset: Dataset) -> Coded:
    """Each row's cohort. Rows without one form a cohort together."""
    if dataset.cohorts is None:
        return Coded(np.zeros(len(dataset), dtype=np.intp), [NO_COHORT])
    levels = [*dataset.cohorts.levels, NO_COHORT]
    return Coded(dataset.cohorts.codes.astype(np.intp) % len(levels), levels)


def names_in(cohorts: Coded) -> list[str]:
    return sorted({cohorts.levels[code] for code in np.unique(cohorts.codes)})


def earliest_rows(cohorts: Coded, periods: Coded | None) -> Mask:
    """The rows of each cohort's first snapshot. Statistics of later ones would show these rows their future."""
    if periods is None:
        return np.ones(len(cohorts.codes), dtype=bool)
    period = np.where(periods.codes < 0, len(periods.levels), periods.codes.astype(np.intp))
    return period == Groups(cohorts.codes, len(cohorts.levels)).min(period)[cohorts.codes]


@stored("cohorts")
@dataclass(frozen=True)
class Cohorts:
    """Tables of cohort statistics have an entry for each of these, and a last one that pools them all."""

    names: list[str]
    sizes: Ints

    @classmethod
    def of(cls, cohorts: Coded, counted: Mask) -> Self:
        names = names_in(cohorts)
        index = positions(cohorts.levels, places(names), len(names))[cohorts.codes[counted]]
        return cls(names, np.append(np.bincount(index, minlength=len(names)), len(index)))

    @cached_property
    def place(self) -> dict[str, int]:
        return places(self.names)

    @property
    def pooled(self) -> int:
        return len(self.names)

    def index(self, cohorts: Coded) -> Ints:
        return positions(cohorts.levels, self.place, self.pooled)[cohorts.codes]

    def tabulate(self, summary: Callable[..., Floats], values: Floats | Mask, index: Ints) -> Floats:
        """A summary of each cohort's values, which come as measures by rows. A tiny cohort gets the pooled one.

        Rows whose index is `pooled` belong to no cohort, and are not counted.
        """
        counted = index != self.pooled
        pooled = summary(values if counted.all() else values[:, counted])
        own = [
            summary(values.take(rows, axis=1)) if MIN_PEERS <= len(rows) < len(index) else pooled
            for rows in islice(Groups(index, self.pooled + 1).members(), self.pooled)
        ]
        return np.array([*own, pooled], dtype=np.float32)

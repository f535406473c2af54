"""Who is compared with whom."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stagewise.arrays import Floats, Ints, Mask
from stagewise.data.dataset import Coded, Dataset
from stagewise.data.threads import in_threads
from stagewise.features.logs.axes import folded_places, positions_by_name
from stagewise.features.logs.groups import MIN_PEERS, Groups
from stagewise.storage import stored

NO_COHORT = ""
CELLS_AT_ONCE = 1 << 20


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
        index = positions_by_name(cohorts.levels, folded_places(names), len(names))[cohorts.codes[counted]]
        return cls(names, np.append(np.bincount(index, minlength=len(names)), len(index)))

    @cached_property
    def place(self) -> dict[str, int]:
        return folded_places(self.names)

    @property
    def pooled(self) -> int:
        return len(self.names)

    def index(self, cohorts: Coded) -> Ints:
        return positions_by_name(cohorts.levels, self.place, self.pooled)[cohorts.codes]

    def tabulate(self, summary: Callable[..., Any], measures: Sequence[NDArray] | NDArray, index: Ints) -> Floats:
        """Cohorts by measures: what `summary` makes of each cohort's values, which it gets as measures by rows.

        A tiny cohort gets the pooled summary. Rows whose index is `pooled` belong to no cohort, and are not counted.
        """
        members = list(Groups(index, self.pooled + 1).members())[:-1]
        order, ends = np.concatenate(members), np.cumsum([len(rows) for rows in members])
        step = max(CELLS_AT_ONCE // len(index), 1)

        def table_from(start: int) -> Floats:
            values = np.array([each.take(order) for each in measures[start : start + step]])
            pooled, parts = summary(values), np.split(values, ends[:-1], axis=1)
            own = [summary(part) if MIN_PEERS <= part.shape[1] < len(order) else pooled for part in parts]
            return np.array([*own, pooled], dtype=np.float32)

        tables = in_threads(table_from, range(0, len(measures), step), len(measures) * len(index))
        return np.hstack(tables) if tables else np.zeros((self.pooled + 1, 0), dtype=np.float32)

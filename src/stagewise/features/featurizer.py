"""From a `Dataset` to a `Matrix`: the one path for training, batch scoring and the server."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stagewise.arrays import Ints, Mask
from stagewise.data.dataset import Coded, Dataset
from stagewise.errors import StagewiseError
from stagewise.features.attributes import Attributes
from stagewise.features.cohorts.membership import cohorts_of
from stagewise.features.cohorts.statistics import CohortStatistics, Measured
from stagewise.features.logs import person
from stagewise.features.logs.axes import LogAxes
from stagewise.features.logs.groups import MIN_PEERS
from stagewise.features.logs.item_matrix import ItemMatrix
from stagewise.features.logs.summary import LogSummary
from stagewise.features.matrix import Column, Matrix
from stagewise.storage import stored

YARDSTICK_ROWS = 100_000


@stored("gauge")
@dataclass(frozen=True)
class FeatureDefinitions:
    """Measures each row on its own, in the way that training fixed."""

    attributes: Attributes
    axes: list[LogAxes]
    has_cohorts: bool
    has_weekday: bool
    has_tenure: bool
    has_elsewhere: bool

    @classmethod
    def fit(cls, dataset: Dataset, writers: Ints | None) -> Self:
        logs = sorted(dataset.logs.items(), key=lambda log: (-len(log[1].row), log[0]))
        return cls(
            Attributes.fit(dataset.attributes, dataset.persons, dataset.texts, writers),
            [
                LogAxes.of(name, events, dataset.persons, is_busiest=place == 0)
                for place, (name, events) in enumerate(logs)
            ],
            has_cohorts=dataset.cohorts is not None,
            has_weekday=dataset.weekday is not None,
            has_tenure=dataset.tenure is not None,
            has_elsewhere=dataset.elsewhere is not None,
        )

    def measure(self, dataset: Dataset) -> Measured:
        rows = len(dataset)
        if self.axes and self.has_weekday and dataset.weekday is None:
            raise StagewiseError("This model was trained on calendar dates, so it cannot score day offsets.")
        weekday = dataset.weekday if self.has_weekday else None
        logs = [LogSummary.of(axes, dataset.logs.get(axes.name), rows, weekday) for axes in self.axes]
        personal = [person.tenure(dataset.tenure, rows)] if self.has_tenure else []
        if self.has_elsewhere:
            personal += person.other_enrolments(dataset.elsewhere, rows)
        attributes = self.attributes.transform(dataset.attributes)
        if not attributes.columns:  # a frame without columns has no height
            attributes = Matrix(np.zeros((rows, 0), dtype=np.float32), ())
        return Measured(cohorts_of(dataset), attributes, logs, personal, self.has_cohorts, not dataset.has_own_cutoffs)


@stored("featurizer")
@dataclass(frozen=True)
class Featurizer:
    """A row's features depend on this state and on that person's data, never on who else is scored."""

    definitions: FeatureDefinitions
    statistics: list[
        CohortStatistics
    ]  # training's, then refreshes', newest first; the first that knows a cohort serves it
    item_matrix: ItemMatrix
    columns: tuple[Column, ...]

    @classmethod
    def fit(cls, dataset: Dataset, writers: Ints | None = None) -> tuple[Self, Matrix]:
        """The featurizer, and what it makes of this data set. No label is read.

        `writers` is equal for rows whose texts count as one person's, where more is known of that than their ids say.
        """
        if not len(dataset):
            raise StagewiseError("There is nobody to make features for. Check the data and the cutoff.")
        definitions = FeatureDefinitions.fit(dataset, dataset.persons if writers is None else writers)
        measured = definitions.measure(dataset)
        statistics, matrix = CohortStatistics.fit(measured, dataset.periods)
        item_matrix = ItemMatrix.fit(measured.logs)
        matrix = replace(matrix, items=item_matrix.transform(measured.logs), words=measured.attributes.words)
        return cls(definitions, [statistics], item_matrix, matrix.columns), matrix

    @property
    def attributes(self) -> Attributes:
        return self.definitions.attributes

    @property
    def directions(self) -> dict[str, int]:
        """By label, of the columns that have one."""
        return {column.label: column.direction for column in self.columns if column.direction}

    def transform(self, dataset: Dataset) -> Matrix:
        measured = self.definitions.measure(dataset)
        values = np.empty((len(dataset), len(self.columns)), dtype=np.float32)
        for statistics, rows, index in self._served(measured.cohorts):
            np.copyto(values, statistics.compare(measured, index, self.columns), where=rows[:, None])
        return Matrix(values, self.columns, self.item_matrix.transform(measured.logs), words=measured.attributes.words)

    def refresh(self, dataset: Dataset) -> Self:
        """With this data set's statistics for each cohort that training did not see. Itself if it has them already."""
        if self.familiar(dataset).all():
            return self
        if len(dataset) < MIN_PEERS:
            raise StagewiseError(
                f"Cohort statistics need at least {MIN_PEERS} people, and this data has {len(dataset)}. "
                "Refresh with the whole term's export."
            )
        statistics, _ = CohortStatistics.fit(self.definitions.measure(dataset), dataset.periods)
        trained, *earlier = self.statistics
        covered = {*trained.cohorts.place, *statistics.cohorts.place}
        needed = [each for each in earlier if not covered.issuperset(each.cohorts.place)]
        refreshed = replace(self, statistics=[trained, statistics, *needed])
        if self.without_statistics(dataset).any():
            return refreshed
        old, new = (each.transform(dataset).values for each in (self, refreshed))
        return self if np.allclose(old, new, equal_nan=True) else refreshed

    def without_statistics(self, dataset: Dataset) -> Mask:
        """The rows whose cohort neither training nor a refresh has seen."""
        cohorts = cohorts_of(dataset)
        is_unknown = [each.cohorts.index(cohorts) == each.cohorts.pooled for each in self.statistics]
        return np.logical_and.reduce(is_unknown) & bool(self.definitions.axes and not dataset.has_own_cutoffs)

    def familiar(self, dataset: Dataset) -> Mask:
        """The rows whose cohort, and so its items, was seen in training: only there can `Matrix.items` be trusted."""
        trained = self.statistics[0].cohorts
        return trained.index(cohorts_of(dataset)) != trained.pooled

    def with_yardstick(self, dataset: Dataset, rows: Matrix, do_well: Mask) -> Self:
        """Let `typical` describe only those who do well. `dataset` is the one that was last fitted or refreshed."""
        statistics, place = list(self.statistics), min(len(self.statistics) - 1, 1)
        if len(chosen := np.flatnonzero(do_well)) >= MIN_PEERS:
            chosen = np.random.default_rng(0).permutation(chosen)[:YARDSTICK_ROWS]
            index = statistics[place].cohorts.index(cohorts_of(dataset))
            statistics[place] = statistics[place].with_yardstick(rows.take(chosen), index[chosen])
        return replace(self, statistics=statistics)

    def typical(self, dataset: Dataset) -> Matrix:
        """For each row, the median of every number and the commonest level of every category in its yardstick."""
        values = np.empty((len(dataset), len(self.columns)), dtype=np.float32)
        for statistics, rows, index in self._served(cohorts_of(dataset)):
            values[rows] = statistics.yardstick[index[rows]]
        return Matrix(values, self.columns)

    def _served(self, cohorts: Coded) -> Iterator[tuple[CohortStatistics, Mask, Ints]]:
        """Each set of statistics that is needed, the rows that it serves, and every row's place in its tables."""
        indexes = [each.cohorts.index(cohorts) for each in self.statistics]
        knows = [index != each.cohorts.pooled for each, index in zip(self.statistics, indexes, strict=True)]
        server = np.argmax(knows, axis=0)  # training's, where none knows the cohort
        for place in np.unique(server):
            yield self.statistics[place], server == place, indexes[place]

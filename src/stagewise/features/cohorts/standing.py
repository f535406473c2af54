"""Where a person stands in their cohort: ranks, and distances from its mean."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from stagewise.arrays import Floats, Ints
from stagewise.data.threads import in_threads
from stagewise.features.cohorts.membership import Cohorts
from stagewise.features.logs.feature import GRADEBOOK, Feature, Form, ratio, row_blocks, stack
from stagewise.features.logs.groups import KNOTS, Quantiles, knots
from stagewise.storage import stored

_RANK, _DISTANCE = "{}, rank in the cohort", "{}, in standard deviations from the cohort's mean"


@stored("standing")
@dataclass(frozen=True)
class Standing:
    quantiles: Quantiles  # a distribution for each cohort and ranked feature
    mean: Floats  # cohorts by standardised features
    deviation: Floats

    @classmethod
    def fit(cls, features: Sequence[Feature], cohorts: Cohorts, index: Ints) -> Self:
        ranked, standardised = (
            [each.values for each in _in(form, features)] for form in (Form.RANKED, Form.STANDARDISED)
        )
        return cls(
            Quantiles(cohorts.tabulate(knots, ranked, index).reshape(-1, KNOTS)),
            mean=cohorts.tabulate(partial(np.mean, axis=1, dtype=np.float64), standardised, index),
            deviation=cohorts.tabulate(partial(np.std, axis=1, dtype=np.float64), standardised, index),
        )

    def compare(self, features: Sequence[Feature], index: Ints) -> Iterator[Feature]:
        """Every feature in the form in which it enters the matrix."""
        yield from (each for each in features if each.form is not Form.STANDARDISED)
        if ranked := _in(Form.RANKED, features):
            yield from self._ranks(ranked, index)
        if standardised := _in(Form.STANDARDISED, features):
            yield from self._distances(standardised, index)

    def _ranks(self, features: list[Feature], index: Ints) -> Iterator[Feature]:
        table, offset = np.empty((len(features), len(index)), dtype=np.float32), np.arange(len(features))[:, None]

        def fill(rows: slice) -> None:
            table[:, rows] = self.quantiles.rank(stack(features, rows), index[rows] * len(features) + offset)

        in_threads(fill, row_blocks(len(index)), table.size)
        for each, ranks in zip(features, table, strict=True):
            feature_set = GRADEBOOK if each.feature_set == GRADEBOOK else "cohort"
            yield each._replace(label=_RANK.format(each.label), values=ranks, feature_set=feature_set, is_relative=True)

    def _distances(self, features: list[Feature], index: Ints) -> Iterator[Feature]:
        table = ratio(stack(features, slice(None)) - self.mean[index].T, self.deviation[index].T, 0)
        for each, distances in zip(features, table.astype(np.float32), strict=True):
            yield each._replace(label=_DISTANCE.format(each.label), values=distances, is_relative=True)


def labels_from(features: Sequence[Feature]) -> list[str]:
    """The labels of what `Standing.compare` makes of these features."""
    return [
        *(each.label for each in features if each.form is not Form.STANDARDISED),
        *(_RANK.format(each.label) for each in _in(Form.RANKED, features)),
        *(_DISTANCE.format(each.label) for each in _in(Form.STANDARDISED, features)),
    ]


def making(labels: Collection[str], features: Sequence[Feature]) -> list[Feature]:
    """The features behind these columns. A model does not know of those that a later release added."""
    return [
        each
        for each in features
        if (_DISTANCE.format(each.label) if each.form is Form.STANDARDISED else each.label) in labels
    ]


def _in(form: Form, features: Sequence[Feature]) -> list[Feature]:
    return [each for each in features if each.form is form]

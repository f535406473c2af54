"""One measure of every row, with the words that describe it."""

import enum
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stagewise.arrays import Floats, Ints, Mask
from stagewise.features.matrix import Column

GRADEBOOK = "gradebook"
ROWS_AT_ONCE = 1024

_LARGEST = float(np.finfo(np.float32).max)


class Form(enum.Enum):
    """How a measure enters the matrix."""

    PLAIN = enum.auto()
    RANKED = enum.auto()  # as it is, and again as a rank within the cohort
    STANDARDISED = enum.auto()  # only as a distance from the cohort's mean


class Feature(NamedTuple):
    label: str
    values: Floats
    form: Form
    feature_set: str
    topic: str
    needs_cohort: bool  # it means nothing without the cohort's own items, calendar or schedule
    is_relative: bool = False  # a rank in the cohort, or a distance from its mean


class Topic(NamedTuple):
    """Makes the features that state one fact about a person. The first one made stands for them all."""

    name: str
    feature_set: str
    needs_cohort: bool = False

    def plain(self, label: str, values: Floats | Ints | Mask, form: Form = Form.PLAIN) -> Feature:
        return Feature(label, values.astype(np.float32), form, self.feature_set, self.name, self.needs_cohort)

    def ranked(self, label: str, values: Floats | Ints) -> Feature:
        return self.plain(label, values, Form.RANKED)

    def standardised(self, label: str, values: Floats) -> Feature:
        return self.plain(label, values, Form.STANDARDISED)


def stack(features: Sequence[Feature], rows: slice) -> Floats:
    """The values of these rows, features by rows."""
    values = np.array([each.values[rows] for each in features], dtype=np.float32)
    return np.clip(values, -_LARGEST, _LARGEST, out=values)


def row_blocks(rows: int) -> Iterator[slice]:
    """Consecutive rows, few enough for all their features to stay in the processor's cache."""
    return (slice(start, start + ROWS_AT_ONCE) for start in range(0, rows, ROWS_AT_ONCE))


def joined(blocks: Iterable[Iterable[Feature]]) -> list[Feature]:
    """The features of all rows, from the same features of consecutive blocks of rows."""
    return [
        parts[0]._replace(values=np.concatenate([part.values for part in parts])) if len(parts) > 1 else parts[0]
        for parts in zip(*map(list, blocks), strict=True)
    ]


def describe(features: Sequence[Feature], before: Sequence[Column], has_cohorts: bool) -> tuple[Column, ...]:
    """The columns `before`, then one for each feature, named after its label."""
    columns = {column.name: column for column in before}
    for each in features:
        name = re.sub(r"\W+", "_", each.label).strip("_").lower()
        while name in columns:
            name += "_"
        is_relative = has_cohorts and (each.needs_cohort or each.is_relative)
        columns[name] = Column(name, each.label, each.feature_set, each.topic, needs_statistics=is_relative)
    return tuple(columns.values())


def ratio(part: Floats | Ints, whole: Floats | Ints, otherwise: float = np.nan) -> Floats:
    """`part / whole`, or `otherwise` where there is no whole."""
    return np.divide(part, whole, out=np.full(part.shape, otherwise, np.float64), where=whole != 0)

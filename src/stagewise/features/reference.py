"""The cohort statistics taken from one data set, without its labels, and the matrix that they give."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from stagewise.arrays import Floats, Ints, Mask
from stagewise.data.dataset import Coded
from stagewise.features.cohorts import Cohorts, earliest_rows
from stagewise.features.digest import Digest, filed
from stagewise.features.feature import Feature, Form, Topic, describe, stack
from stagewise.features.matrix import Column, Matrix
from stagewise.features.norms import Norms
from stagewise.features.standing import Standing
from stagewise.storage import stored

COLUMNS_AT_ONCE = 64  # bounds the copies made on the way


@dataclass(frozen=True)
class Measured:
    """All that can be said of each row without looking at any other."""

    cohorts: Coded
    attributes: Matrix
    logs: list[Digest]
    personal: list[Feature]
    has_cohorts: bool


@stored("reference")
@dataclass(frozen=True)
class Reference:
    cohorts: Cohorts
    norms: list[Norms]  # one for each log
    standing: Standing
    typical: Floats  # cohorts by columns

    @classmethod
    def fit(cls, measured: Measured, periods: Coded | None) -> tuple[Self, Matrix]:
        counted = earliest_rows(measured.cohorts, periods)
        cohorts = Cohorts.of(measured.cohorts, counted)
        index = cohorts.index(measured.cohorts)
        peers = np.where(counted, index, cohorts.pooled)
        norms = [Norms.fit(digest, cohorts, peers) for digest in measured.logs]
        features = _gather(measured, cohorts, norms, index)
        standing = Standing.fit(features, cohorts, peers)
        features = list(standing.compare(features, index))
        values, columns = _assemble(measured.attributes, features), describe(features, measured.attributes.columns)
        typical = _typical(values, columns, cohorts, index)
        return cls(cohorts, norms, standing, typical), Matrix(values, columns)

    def compare(self, measured: Measured, index: Ints) -> Floats:
        features = list(self.standing.compare(_gather(measured, self.cohorts, self.norms, index), index))
        values = _assemble(measured.attributes, features)
        unknown = index == self.cohorts.pooled
        if unknown.any():
            # Measured against other cohorts' items and deadlines, a whole new class would seem to have done nothing.
            moot = len(measured.attributes.columns) + np.flatnonzero([each.needs_cohort for each in features])
            moot = moot.astype(np.intp)
            values[np.ix_(unknown, moot)] = self.typical[self.cohorts.pooled, moot]
        return values


def _gather(measured: Measured, cohorts: Cohorts, norms: list[Norms], index: Ints) -> list[Feature]:
    features = []
    for digest, its_norms in zip(measured.logs, norms, strict=True):
        features += digest.features + filed(its_norms.compare(digest, index), digest.layout)
    if not features:
        return []
    features += measured.personal
    if not measured.has_cohorts:  # a rank among everyone would only repeat the measure
        return [each._replace(form=Form.PLAIN) if each.form is Form.RANKED else each for each in features]
    size = Topic("size of the cohort", "cohort", needs_cohort=True)
    return [*features, size.plain("people in the cohort", cohorts.sizes[index])]


def _assemble(attributes: Matrix, features: Sequence[Feature]) -> Floats:
    rows, width = attributes.values.shape
    values = np.empty((rows, width + len(features)), dtype=np.float32)
    values[:, :width] = attributes.values
    for start in range(0, len(features), COLUMNS_AT_ONCE):
        values[:, width + start : width + start + COLUMNS_AT_ONCE] = stack(
            features[start : start + COLUMNS_AT_ONCE], rows
        ).T
    return values


def _typical(values: Floats, columns: Sequence[Column], cohorts: Cohorts, index: Ints) -> Floats:
    is_category = np.array([column.levels is not None for column in columns], dtype=bool)
    tables = [np.zeros((cohorts.pooled + 1, 0), dtype=np.float32)]
    for start in range(0, len(columns), COLUMNS_AT_ONCE):
        part = slice(start, start + COLUMNS_AT_ONCE)
        summary = partial(_median_or_mode, is_category=is_category[part])
        tables.append(cohorts.tabulate(summary, np.ascontiguousarray(values[:, part].T), index))
    return np.hstack(tables)


def _median_or_mode(values: Floats, is_category: Mask) -> Floats:
    """Of each measure; blank where most of its values are."""
    ordered = np.sort(values)
    known = np.count_nonzero(~np.isnan(ordered), axis=1)
    typical = ordered[np.arange(len(ordered)), known // 2]
    for measure in np.flatnonzero(is_category & (known > 0)):
        typical[measure] = np.bincount(ordered[measure, : known[measure]].astype(np.intp)).argmax()
    return np.where(2 * known >= values.shape[1], typical, np.nan)

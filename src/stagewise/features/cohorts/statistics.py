"""The cohort statistics taken from one data set, without its labels, and the matrix that they give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stagewise.arrays import Floats, Ints
from stagewise.data.dataset import Coded
from stagewise.data.threads import in_threads
from stagewise.errors import StagewiseError
from stagewise.features.cohorts.log_statistics import LogStatistics
from stagewise.features.cohorts.membership import Cohorts, earliest_rows
from stagewise.features.cohorts.standing import Standing, labels_from, making
from stagewise.features.logs.feature import Feature, Form, Topic, describe, row_blocks, stack
from stagewise.features.logs.summary import LogSummary, filed
from stagewise.features.matrix import Column, Matrix
from stagewise.storage import stored


@dataclass(frozen=True)
class Measured:
    """All that can be said of each row without looking at any other."""

    cohorts: Coded
    attributes: Matrix
    logs: list[LogSummary]
    personal: list[Feature]
    has_cohorts: bool
    has_peers: bool  # whether rows share their cutoffs, and so may be compared


@stored("reference")
@dataclass(frozen=True)
class CohortStatistics:
    cohorts: Cohorts
    of_logs: list[LogStatistics]  # one for each log
    standing: Standing
    typical: Floats  # cohorts by columns
    yardstick: Floats  # the same of only those who did well. It serves reasons, and never a feature

    @classmethod
    def fit(cls, measured: Measured, periods: Coded | None) -> tuple[Self, Matrix]:
        counted = earliest_rows(measured.cohorts, periods)
        cohorts = Cohorts.of(measured.cohorts, counted)
        index = cohorts.index(measured.cohorts)
        peers = np.where(counted, index, cohorts.pooled)
        of_logs = [
            LogStatistics.fit(summary, cohorts, peers) if measured.has_peers else LogStatistics.of_nobody(summary)
            for summary in measured.logs
        ]
        features = _gather(measured, cohorts, of_logs, index)
        standing = Standing.fit(features, cohorts, peers)
        features = list(standing.compare(features, index))
        values = _assemble(measured.attributes, features)
        columns = describe(features, measured.attributes.columns, measured.has_cohorts)
        typical = _typical(
            [*measured.attributes.values.T, *(each.values for each in features)], columns, cohorts, index
        )
        return cls(cohorts, of_logs, standing, typical, yardstick=typical), Matrix(values, columns)

    def with_yardstick(self, rows: Matrix, index: Ints) -> Self:
        yardstick, pooled = _typical(rows.values.T, rows.columns, self.cohorts, index), self.cohorts.pooled
        # A new cohort's people are given typical values for these, which must not be held against them.
        np.copyto(yardstick[pooled], self.typical[pooled], where=[each.needs_statistics for each in rows.columns])
        return replace(self, yardstick=yardstick)

    def compare(self, measured: Measured, index: Ints, columns: Sequence[Column]) -> Floats:
        trained = [column.label for column in columns[len(measured.attributes.columns) :]]
        features = making(set(trained), _gather(measured, self.cohorts, self.of_logs, index))
        if labels_from(features) != trained:
            raise StagewiseError(
                "This model's features cannot be made. That is a fault in Stagewise: please report it."
            )
        features = list(self.standing.compare(features, index))
        values = _assemble(measured.attributes, features)
        unknown = index == self.cohorts.pooled
        if unknown.any():
            # Measured against other cohorts' items and deadlines, a whole new class would seem to have done nothing.
            moot = len(measured.attributes.columns) + np.flatnonzero([each.needs_cohort for each in features])
            values[np.ix_(unknown, moot)] = self.typical[self.cohorts.pooled, moot]
        return values


def _gather(measured: Measured, cohorts: Cohorts, of_logs: list[LogStatistics], index: Ints) -> list[Feature]:
    features = []
    for summary, of_log in zip(measured.logs, of_logs, strict=True):
        features += summary.features + filed(of_log.compare(summary, index, measured.cohorts), summary.axes)
    if not features:
        return []
    features += measured.personal
    if not measured.has_peers:
        return [each._replace(form=Form.PLAIN) for each in features if not each.needs_cohort]
    if not measured.has_cohorts:  # a rank among everyone would only repeat the measure
        return [each._replace(form=Form.PLAIN) if each.form is Form.RANKED else each for each in features]
    size = Topic("size of the cohort", "cohort", needs_cohort=True)
    return [*features, size.plain("people in the cohort", cohorts.sizes[index])]


def _assemble(attributes: Matrix, features: Sequence[Feature]) -> Floats:
    if not features:
        return attributes.values
    width = len(attributes.columns)
    values = np.empty((len(attributes), width + len(features)), dtype=np.float32)

    def fill(rows: slice) -> None:
        values[rows, :width], values[rows, width:] = attributes.values[rows], stack(features, rows).T

    in_threads(fill, row_blocks(len(values)), values.size)
    return values


def _typical(measures: Sequence[Floats] | Floats, columns: Sequence[Column], cohorts: Cohorts, index: Ints) -> Floats:
    typical = cohorts.tabulate(_medians, measures, index)
    categories = [place for place, column in enumerate(columns) if column.levels is not None]
    modes = cohorts.tabulate(_modes, [measures[place] for place in categories], index)
    typical[:, categories] = np.where(np.isnan(typical[:, categories]), np.nan, modes)
    return typical


def _medians(values: Floats) -> Floats:
    """Of each measure's known values; blank where most are blank."""
    ordered = np.sort(values)
    known = np.count_nonzero(~np.isnan(ordered), axis=1)
    return np.where(2 * known >= values.shape[1], ordered[np.arange(len(ordered)), known // 2], np.nan)


def _modes(codes: Floats) -> Floats:
    return np.array([np.bincount(each[each >= 0].astype(np.intp), minlength=1).argmax() for each in codes])

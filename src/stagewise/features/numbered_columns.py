"""Summaries of numbered columns, such as `bill_1` to `bill_6`, which trees could only piece together split by split."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np

from stagewise.arrays import Floats, Ints
from stagewise.features.matrix import Column, Matrix
from stagewise.storage import stored

SUMMARIES = ("mean", "trend", "spread", "highest", "lowest", "count above zero")
MIN_LENGTH, MAX_LENGTH = 3, 60  # a longer run is more likely a table whose columns have no names
MAX_SERIES = 12


@stored("series")
@dataclass(frozen=True)
class NumberedColumns:
    members: dict[str, Ints]  # by their common name, such as "bill_#"

    @classmethod
    def among(cls, columns: tuple[Column, ...]) -> Self:
        """Only a user's own numbers count: features from logs come with their summaries."""
        members = defaultdict(list)
        for index, column in sorted(enumerate(columns), key=lambda each: _place_in_run(each[1].name)):
            if column.feature_set == "attributes" and column.levels is None and not column.direction:
                members[re.sub(r"\d+", "#", column.name)].append(index)
        runs = [(name, np.array(run)) for name, run in members.items() if MIN_LENGTH <= len(run) <= MAX_LENGTH]
        return cls(dict(runs[:MAX_SERIES]))

    @property
    def labels(self) -> list[str]:
        return [f"{summary} of {name}" for name in self.members for summary in SUMMARIES]

    def __call__(self, rows: Matrix) -> Floats:
        """Summaries by rows. Blanks are passed over."""
        summaries = [each for run in self.members.values() for each in _summaries(rows.values.T[run])]
        return np.array(summaries).clip(-1e30, 1e30).astype(np.float32).reshape(len(summaries), len(rows))


def _place_in_run(name: str) -> int:
    """Of two numbers, as in `q1_2024`, either may lead: those keep the file's order."""
    numbers = re.findall(r"\d+", name)
    return int(numbers[0]) if len(numbers) == 1 else 0


def _summaries(by_column: Floats) -> list[Floats]:
    known = ~np.isnan(by_column)
    values, count = np.where(known, by_column, 0).astype(np.float64), known.sum(axis=0)
    with np.errstate(invalid="ignore"):
        mean = values.sum(axis=0) / count
        deviations = (values - mean) * known
        spread = np.sqrt(np.square(deviations).sum(axis=0) / count)
    trend = (deviations * np.linspace(-1, 1, len(values))[:, None]).sum(axis=0)
    return [mean, trend, spread, np.fmax.reduce(by_column), np.fmin.reduce(by_column), (values > 0).sum(axis=0)]

"""What a sound export looked like in training: counts and shares by cohort, and nothing of any one person."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from stagewise.data.columns.spellings import folded
from stagewise.data.dataset import Cutoff
from stagewise.storage import stored

SMALLEST_COHORT = 5  # fewer people than this may really all be silent
ENOUGH = 20  # people or values, to judge by
_QUANTILES = (0.25, 0.5, 0.75, 0.9)
_FEW_LEVELS = 20


@stored("spread")
@dataclass(frozen=True)
class Spread:
    """Of one column's values."""

    count: int
    filled: float  # the share that is not blank
    zeros: float  # the share of the filled
    sizes: list[float]  # quantiles of the numbers other than zero, if there are enough
    ends: list[float]  # between which nearly all of them lie
    is_whole: bool
    levels: dict[str, float]  # of a category with few, the share of each that many rows have

    @classmethod
    def of(cls, values: pl.Series) -> Self:
        known, numbers, levels = values.drop_nulls(), np.zeros(0), {}
        if known.dtype.is_numeric():
            numbers = np.abs(known.cast(pl.Float64).to_numpy())
        elif known.dtype == pl.String and len(counts := known.alias("level").value_counts()) <= _FEW_LEVELS:
            levels = {
                folded(level): count / len(known) for level, count in counts.sort("level").rows() if count >= ENOUGH
            }
        sized = numbers[np.isfinite(numbers) & (numbers > 0)]
        found = np.quantile(sized, [0.01, *_QUANTILES, 0.99]).tolist() if len(sized) >= ENOUGH else []
        filled, zeros = len(known) / max(len(values), 1), np.count_nonzero(numbers == 0) / max(len(known), 1)
        return cls(len(values), filled, zeros, found[1:-1], found[:1] + found[-1:], not (sized % 1).any(), levels)


@stored("usage")
@dataclass(frozen=True)
class Usage:
    """What one cohort, or everyone, has in one log, in the days that the model sees."""

    cohort: str | None
    course: str | None  # the cohort without its term
    people: int
    never_active: int
    silent: int
    events: int
    visits: int  # one person on one day
    begins: float  # the day of the course, or the date's number
    pace: float  # people a day, in the last weeks
    id_step: float  # the mean distance between the active people's ids, or NaN
    is_timed: bool
    is_doubled: bool  # every event is written twice
    sampled: int  # events, of which the rest is told
    kinds: dict[str, float]  # the share of each common type; for a grade sheet, of each column
    values: dict[str, Spread]
    top_marks: dict[str, list[float]]  # of a gradebook: the lowest and the highest that its pieces of work reach


@stored("log-profile")
@dataclass(frozen=True)
class LogProfile:
    share_of_strangers: float
    share_undated: float
    usage: list[Usage]  # everyone's first
    delays: dict[str, float]  # by kind of work: the most days past a deadline before it was in the log
    least_handed_in: float | None  # of any cohort, the share that handed in its best-attended work

    def of_course(self, usage: Usage) -> list[Usage]:
        """The same cohort, or else the same course in other terms."""
        same = [each for each in self.usage if each.cohort == usage.cohort and each.course == usage.course]
        return same or [each for each in self.usage if each.course == usage.course]

    def nearest(self, usage: Usage) -> list[Usage]:
        return (usage.course is not None and self.of_course(usage)) or self.usage


@stored("export-profile")
@dataclass(frozen=True)
class ExportProfile:
    cutoff: float  # the latest, on the common count of days
    as_of: Cutoff  # and `accepted`: what the user said of the export
    accepted: list[str]
    cohorts: list[str]  # training's own
    logs: dict[str, LogProfile]
    daily_people: dict[int, int]  # with a dated cutoff: how many the first log has on each of its last days
    attributes: dict[str, Spread]
    outcomes: dict[str, float]  # the share of each common class

    def with_cohorts_of(self, newer: "ExportProfile") -> Self:
        def merged(own: LogProfile, new: LogProfile) -> LogProfile:
            added = {each.cohort: each for each in new.usage if each.cohort and each.cohort not in self.cohorts}
            return replace(own, usage=[*(each for each in own.usage if each.cohort not in added), *added.values()])

        return replace(self, logs={name: merged(own, newer.logs[name]) for name, own in self.logs.items()})

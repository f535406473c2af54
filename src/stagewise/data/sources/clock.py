"""One count of days for all of a recipe's times: since 1970 where there is a calendar, else since the term's start."""

import datetime
import re
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from stagewise.arrays import Floats
from stagewise.data.columns.casting import as_datetime, as_number
from stagewise.data.columns.spellings import MICROSECONDS_A_DAY
from stagewise.errors import StagewiseError
from stagewise.recipe import Recipe

START = "__start"  # the column that holds each person's day 0

_EPOCH = datetime.date(1970, 1, 1)
_LARGEST_OFFSET = 20_000  # a larger number is a date in disguise
_SAMPLE = 100
_NUMBER = re.compile(r" *[-+]?\d+(\.\d*)?(e[-+]?\d+)? *")


def day_of(date: datetime.date) -> int:
    return date.toordinal() - _EPOCH.toordinal()


def date_of(day: float) -> datetime.date:
    return _EPOCH + datetime.timedelta(days=int(day))


@dataclass(frozen=True)
class Time:
    """A column of dates or of day offsets, as expressions."""

    written: pl.Expr  # whole days, as the column counts them
    second: pl.Expr | None  # since midnight; only dates have one

    @property
    def dated(self) -> bool:
        return self.second is not None

    @property
    def day(self) -> pl.Expr:
        """On the common count. Needs the column `START`."""
        return self.written if self.dated else self.written + pl.col(START)


@dataclass(frozen=True)
class Clock:
    recipe: Recipe

    def time(self, frame: pl.DataFrame | pl.LazyFrame, name: str) -> Time:
        """How to read a column of the frame. Dates and offsets mix only where the cohorts' starts are known."""
        dtype = frame.collect_schema()[name]
        dated = dtype.is_temporal() or self._holds_dates(frame, name)
        self._check(dated, f"Column {name!r}")
        if not dated:
            number = pl.col(name) if dtype.is_integer() else as_number(pl.col(name), dtype).floor()
            return Time(number.cast(pl.Int32, strict=False), None)
        # Databases write 0 for a time that was never set.
        column = pl.when(pl.col(name) != 0).then(name) if dtype.is_numeric() else pl.col(name)
        ticks = as_datetime(column, dtype, self.recipe.time_zone).cast(pl.Int64)
        return Time(
            (ticks // MICROSECONDS_A_DAY).cast(pl.Int32), (ticks % MICROSECONDS_A_DAY // 1_000_000).cast(pl.Int32)
        )

    def days(self, when: int | datetime.date, start: Floats) -> Floats:
        """One day, as the user writes it, on the common count for people with these starts."""
        self._check(isinstance(when, datetime.date), f"The day {when}")
        return np.full(len(start), float(day_of(when))) if isinstance(when, datetime.date) else start + when

    def yesterday(self) -> int:
        return day_of(datetime.datetime.now(ZoneInfo(self.recipe.time_zone)).date()) - 1

    def latest_possible(self) -> float:
        """Nothing can have happened after this day, in any time zone."""
        return self.yesterday() + 2 if self.recipe.on_calendar else np.inf

    def _holds_dates(self, frame: pl.DataFrame | pl.LazyFrame, name: str) -> bool:
        if isinstance(frame, pl.DataFrame):
            sample = frame[name].drop_nulls().head(_SAMPLE).to_list()
        else:  # the top is far cheaper to read than the first values that are not blank
            sample = frame.select(name).head(_SAMPLE).collect()[name].drop_nulls().to_list()
            sample = sample or frame.select(name).drop_nulls().head(_SAMPLE).collect(engine="streaming")[name].to_list()
        if not sample:
            return self.recipe.on_calendar
        sizes = [abs(float(value)) for value in sample if _NUMBER.fullmatch(str(value))]
        return not sizes or max(sizes) > _LARGEST_OFFSET

    def _check(self, dated: bool, what: str) -> None:
        if self.recipe.people.starts_at is None and dated != self.recipe.dated:
            has, other = ("is a date", "a day number") if dated else ("is a day number", "a date")
            raise StagewiseError(
                f"{what} {has}, but the cutoff is {other}. Write both the same way, or name the column "
                "with each cohort's start date under `people.starts_at`."
            )

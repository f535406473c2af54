"""One count of days for all of a recipe's times: since 1970 where there is a calendar, else since the term's start."""

import datetime
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from stagewise.arrays import Floats, Ints, Mask
from stagewise.data.columns.spellings import MICROSECONDS_A_DAY, MOMENT
from stagewise.errors import StagewiseError
from stagewise.notation import YEARLY, parse_day
from stagewise.recipe import Recipe

START = "__start"  # the column that holds each person's day 0

_EPOCH = datetime.date(1970, 1, 1)
_CHRISTMAS = "12-20 to 01-06"


def day_of(date: datetime.date) -> int:
    return date.toordinal() - _EPOCH.toordinal()


def date_of(day: float) -> datetime.date:
    return _EPOCH + datetime.timedelta(days=int(day))


def end_of(days: Floats | Ints) -> Floats:
    """Each day's last moment. A moment counts microseconds from day 0, which a float holds exactly."""
    return (days + 1.0) * MICROSECONDS_A_DAY - 1


def ticks(name: str, dtype: pl.DataType) -> pl.Expr:
    """A column of dates or of day numbers, in microseconds as it counts them."""
    if dtype.is_temporal():
        return pl.col(name).cast(MOMENT).cast(pl.Int64)
    return (pl.col(name).cast(pl.Float64) * MICROSECONDS_A_DAY).round().cast(pl.Int64, strict=False)


def moments(name: str, dtype: pl.DataType, is_timed: bool | pl.Expr = False) -> pl.Expr:
    """Like `ticks`, but midnight stands for the end of that day, unless it `is_timed`."""
    is_a_day = (ticks(name, dtype) % MICROSECONDS_A_DAY == 0) & (
        not is_timed if isinstance(is_timed, bool) else ~is_timed
    )
    return (ticks(name, dtype) + is_a_day.cast(pl.Int64) * (MICROSECONDS_A_DAY - 1)).cast(pl.Float64)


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
        is_blank = isinstance(frame, pl.DataFrame) and not frame[name].count()
        if dtype.is_temporal() and not self.recipe.on_calendar and not is_blank:
            is_blank = frame.lazy().select(name).drop_nulls().head(1).collect(engine="streaming").is_empty()
        dated = self.recipe.on_calendar if is_blank else dtype.is_temporal()
        self._check(dated, f"Column {name!r}")
        if not dated:
            number = pl.col(name) if dtype.is_integer() else pl.col(name).cast(pl.Float64).floor()
            return Time(number.cast(pl.Int32, strict=False), None)
        day, time = ticks(name, pl.Datetime()) // MICROSECONDS_A_DAY, ticks(name, pl.Datetime()) % MICROSECONDS_A_DAY
        return Time(day.cast(pl.Int32), (time // 1_000_000).cast(pl.Int32))

    def moment(self, frame: pl.DataFrame | pl.LazyFrame, name: str, is_timed: bool | pl.Expr = False) -> pl.Expr:
        """On the common count. Needs the column `START`."""
        if self.time(frame, name).dated:
            return moments(name, pl.Datetime(), is_timed)
        return moments(name, pl.Float64(), is_timed) + pl.col(START).cast(pl.Float64) * MICROSECONDS_A_DAY

    def days(self, when: int | datetime.date, start: Floats) -> Floats:
        """One day, as the user writes it, on the common count for people with these starts."""
        self._check(isinstance(when, datetime.date), f"The day {when}")
        return np.full(len(start), float(day_of(when))) if isinstance(when, datetime.date) else start + when

    def name(self, day: float) -> str:
        return str(date_of(day)) if self.recipe.on_calendar else f"day {day:.0f}"

    def is_closed(self, days: Ints, start: float) -> Mask:
        """Which of these days lie in one of the recipe's closures, or around Christmas."""
        closed = np.zeros(len(days), bool)
        for closure in [*self.recipe.closed, *([_CHRISTMAS] if self.recipe.on_calendar else [])]:
            first, _, last = closure.partition(" to ")
            if YEARLY.fullmatch(first):
                in_year = np.array([date_of(day).strftime("%m-%d") for day in days], str)
                ends = in_year >= first, in_year <= (last or first)
                closed |= np.logical_and(*ends) if first <= (last or first) else np.logical_or(*ends)
            else:
                begin, end = (self.days(parse_day(each), np.array([start]))[0] for each in (first, last or first))
                closed |= (days >= begin) & (days <= end)
        return closed

    def yesterday(self) -> int:
        return day_of(datetime.datetime.now(ZoneInfo(self.recipe.time_zone)).date()) - 1

    def latest_possible(self) -> float:
        """Nothing can have happened after this day, in any time zone."""
        return self.yesterday() + 2 if self.recipe.on_calendar else np.inf

    def _check(self, dated: bool, what: str) -> None:
        if self.recipe.people.starts_at is None and dated != self.recipe.dated:
            has, other = ("is a date", "a day number") if dated else ("is a day number", "a date")
            raise StagewiseError(
                f"{what} {has}, but the cutoff is {other}. Write both the same way, or name the column "
                "with each cohort's start date under `people.starts_at`."
            )
